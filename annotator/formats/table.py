"""Small tables that people type or export from a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Sequence

from annotator.errors import DataError
from annotator.files import PathLike, shown, text_file

_SEPARATORS = "\t,; "
_TITLE_LINES = 20
_COMMENT = re.compile(r"\s*#(?!\d)")  # "#1" is an id.


def read_table(path: PathLike, columns: Sequence[str], blanks: bool = True) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, as `file:line`, and its cells in the order of `columns`.

    A header row names the columns in any order, and may have a title above it. Without one they come in order.

    Args:
        columns: A column's other names follow its own, as in "text|query".
        blanks: Blanks may separate the cells. That is unsafe where a cell may be several words.
    """
    with text_file(path) as file:
        lines = [(f"{shown(path)}:{number}", line) for number, line in enumerate(file, 1)]
    lines = [(place, line) for place, line in lines if line.strip(_SEPARATORS + '"\n')]
    skipped, separator, order = _layout(lines, columns, _SEPARATORS if blanks else _SEPARATORS[:-1])
    width = len(_cells(lines[skipped - 1][1].lstrip("#"), separator, "")) if skipped else len(columns)
    for place, line in lines[skipped:]:
        cells = _cells(line, separator, place)
        complete = len(cells) > max(order) and all(cells[index] for index in order)
        if _COMMENT.match(line) or (line.lstrip().startswith("#") and not complete):
            continue
        if not complete:
            raise DataError(f"{place}: a row needs {', '.join(column.partition('|')[0] for column in columns)}")
        if any(cells[width:]) and (skipped or separator != "\t"):
            raise DataError(f"{place}: this row has more cells than {width}; quote a cell that holds a separator")
        yield place, [cells[index] for index in order]


def _layout(lines: list[tuple[str, str]], columns: Sequence[str], separators: str) -> tuple[int, str, list[int]]:
    """How many lines come before the rows, what separates the cells, and where each column is."""
    for index, (place, line) in enumerate(lines[:_TITLE_LINES]):
        for separator in separators:
            names = [name.lower() for name in _cells(line.lstrip("#"), separator, place)]
            found = [[names.index(one) for one in column.split("|") if one in names] for column in columns]
            if all(found):
                return index + 1, separator, [places[0] for places in found]
    place, first = next((one for one in lines if not one[1].lstrip().startswith("#")), ("", ""))
    fitting = [one for one in separators if len(_cells(first, one, place)) >= len(columns)]
    separator = min(fitting, key=lambda one: (one != "\t", one == " ", first.find(one)), default="\t")
    return 0, separator, list(range(len(columns)))


def _cells(line: str, separator: str, place: str) -> list[str]:
    if separator == " ":
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise DataError(f"{place}: {error}") from None
