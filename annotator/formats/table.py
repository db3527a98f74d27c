"""Small tables that people type or export from a spreadsheet."""

import csv
import logging
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from annotator.errors import DataError
from annotator.files import PathLike, lines_of

_SEPARATORS = "\t,; "
_TITLE_LINES = 20
_COMMENT = re.compile(r"\s*#(?!\d)")  # "#1" is an id.
# Three zeros after a point or a comma may mean thousands.
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}([.,]00?)?|[0-9](\.[0-9]{1,17})?[eE]\+?[01]?[0-9]")
_Lines = Sequence[tuple[str, str]]  # Each after its place.


def whole_number(text: str) -> int | None:
    """Also as a data frame or a spreadsheet writes it: 12.0, 12,0 or 1e+05. None for any other text."""
    if len(text) < 19 and text.isdecimal():
        return int(text)
    if not _WHOLE_NUMBER.fullmatch(text):
        return None
    number = Decimal(text.replace(",", "."))
    return int(number) if number == int(number) else None


def read_table(
    path: PathLike, columns: Sequence[str], blanks: bool = True, optional: Sequence[str] = ()
) -> Iterator[tuple[str, list[str]]]:
    """Each row's place, as `file:line`, and its cells in the order of `columns`.

    A header row names the columns in any order, and may have a title above it. Without one they come in order.

    Args:
        columns: A column's other names follow its own, as in "text|query".
        blanks: Blanks may separate the cells. That is unsafe where a cell may be several words.
        optional: Further columns, whose cells follow the others. One that a row lacks is "".
    """
    lines = [(place, line) for place, line in lines_of(path) if line.strip()]
    at, separator, order = _layout(lines, columns, _SEPARATORS if blanks else _SEPARATORS[:-1])
    has_header = at > 0
    if has_header:
        names = [name.lower() for name in _cells(("", lines[at - 1][1].lstrip("#")), separator)]
    else:
        names = [column.partition("|")[0] for column in (*columns, *optional)]
    width, further = len(names), [_places(column, names) for column in optional]
    if optional and lines:
        _check_header(lines[max(at - 1, 0)], separator, has_header, columns, optional)
    while at < len(lines):
        place, line = lines[at]
        if _COMMENT.match(line) or _is_empty(line):
            at += 1
            continue
        cells, at = _row(lines, at, separator)
        complete = len(cells) > max(order) and all(cells[index] for index in order)
        if line.lstrip().startswith("#") and not complete:
            continue
        if not complete:
            raise DataError(f"{place}: a row needs {', '.join(column.partition('|')[0] for column in columns)}")
        if any(cells[width:]) and (has_header or separator != "\t"):
            raise DataError(f"{place}: this row has more cells than {width}; quote a cell that holds a separator")
        cells += [""] * (width - len(cells))
        yield place, [*(cells[index] for index in order), *(cells[own[0]] if own else "" for own in further)]


def _check_header(
    line: tuple[str, str], separator: str, is_header: bool, columns: Sequence[str], optional: Sequence[str]
) -> None:
    """With optional columns, a header that is not understood would be read as a row, or lose a column unseen."""
    known = {name for column in (*columns, *optional) for name in column.split("|")}
    cells = [cell.lower() for cell in _cells((line[0], line[1].lstrip("#")), separator) if cell]
    if not is_header and len(known.intersection(cells)) > 1:
        raise DataError(f"{line[0]}: a header needs the columns {' and '.join(columns)}")
    if is_header and (other := [cell for cell in cells if cell not in known]):
        message = "%s: the column '%s' is not read; those that are: %s"
        logging.getLogger("annotator").warning(message, line[0], other[0], ", ".join(sorted(known)))


def _places(column: str, names: Sequence[str]) -> list[int]:
    return [names.index(one) for one in column.split("|") if one in names]


def _is_empty(line: str) -> bool:
    return not line.strip(_SEPARATORS + '"\n')


def _layout(lines: _Lines, columns: Sequence[str], separators: str) -> tuple[int, str, list[int]]:
    """How many lines come before the rows, what separates the cells, and where each column is."""
    filled = [at for at, (_, line) in enumerate(lines) if not _is_empty(line)]
    for at in filled[:_TITLE_LINES]:
        place, line = lines[at]
        for separator in separators:
            names = [name.lower() for name in _cells((place, line.lstrip("#")), separator)]
            found = [_places(column, names) for column in columns]
            if all(found):
                return at + 1, separator, [places[0] for places in found]
    first = next((at for at in filled if not lines[at][1].lstrip().startswith("#")), None)
    if first is None:
        return 0, "\t", list(range(len(columns)))
    fitting = [one for one in separators if len(_row(lines, first, one)[0]) >= len(columns)]
    separator = min(fitting, key=lambda one: (one != "\t", one == " ", lines[first][1].find(one)), default="\t")
    return 0, separator, list(range(len(columns)))


def _row(lines: _Lines, at: int, separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts on a line, and the line after it. A cell in proper quotes may span lines."""
    if separator == " " or '"' not in lines[at][1]:
        return _cells(lines[at], separator), at + 1
    texts = (lines[index][1] for index in range(at, len(lines)))
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return [cell.strip() for cell in next(reader)], at + reader.line_num
    except csv.Error:
        return _cells(lines[at], separator), at + 1


def _cells(line: tuple[str, str], separator: str) -> list[str]:
    place, text = line
    if separator == " ":
        return text.split()
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise DataError(f"{place}: {error}") from None
