"""Small tables that people type or export from a spreadsheet."""

import csv
from collections.abc import Iterator, Sequence

from annotator.errors import DataError
from annotator.files import PathLike, shown, text_file

_SEPARATORS = "\t,; "
_TITLE_LINES = 20


def read_table(path: PathLike, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, as `file:line`, and its cells in the order of `columns`.

    A header row names the columns in any order, and may have a title above it. Without one they come in order.
    """
    with text_file(path) as file:
        lines = [(f"{shown(path)}:{number}", line) for number, line in enumerate(file, 1)]
    lines = [(place, line) for place, line in lines if line.strip(_SEPARATORS + '"\n')]
    skipped, separator, order = _layout(lines, columns)
    width = len(_cells(lines[skipped - 1][1].lstrip("#"), separator, "")) if skipped else None
    for place, line in lines[skipped:]:
        if line.lstrip().startswith("#"):
            continue
        cells = _cells(line, separator, place)
        if len(cells) <= max(order) or not all(cells[index] for index in order):
            raise DataError(f"{place}: a row needs {', '.join(columns)}")
        if width and any(cells[width:]):
            raise DataError(f"{place}: this row has more cells than the header; quote a cell that holds a separator")
        yield place, [cells[index] for index in order]


def _layout(lines: list[tuple[str, str]], columns: Sequence[str]) -> tuple[int, str, list[int]]:
    """How many lines come before the rows, what separates the cells, and where each column is."""
    for index, (place, line) in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = [name.lower() for name in _cells(line.lstrip("#"), separator, place)]
            if set(columns) <= set(names):
                return index + 1, separator, [names.index(column) for column in columns]
    place, first = next((one for one in lines if not one[1].lstrip().startswith("#")), ("", ""))
    separator = next((one for one in _SEPARATORS if len(_cells(first, one, place)) >= len(columns)), "\t")
    return 0, separator, list(range(len(columns)))


def _cells(line: str, separator: str, place: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise DataError(f"{place}: {error}") from None
