"""CSV and TSV with a column for a title, an abstract or a text. The other columns become attributes."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from annotator.plugin import DataError, Fit, Note, Options, Record, Remark, StreamReader
from annotator_bioner.formats.citation import identified
from annotator_bioner.formats.keys import record_from, role_of
from annotator_bioner.formats.tagged import WEB_OF_SCIENCE

TITLE_LINES = 20
LONGEST_CELL = 10_000_000
_TEXTS = {"title", "abstract", "text"}


class _Header(NamedTuple):
    place: int
    separator: str
    names: list[str]


def _names(cells: list[str]) -> list[str]:
    names = [" ".join(one.split()) for one in cells]
    if {"PT", "TI", "UT"} <= set(names):  # Its column ID has keywords.
        return [(WEB_OF_SCIENCE | {"ID": "keywords_plus"}).get(one, one) for one in names]
    return names


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:100_000].rstrip("\n")], delimiter=separator, skipinitialspace=separator != "\t"), [])


def _header(lines: list[str]) -> _Header | None:
    """The first line that names a column of text."""
    for place, line in enumerate(lines):
        names = _names(_cells(line, separator := max("\t,;", key=line.count)))
        if _TEXTS.intersection(map(role_of, names)) and all(len(one) < 100 for one in names):
            return _Header(place, separator, names)
    return None


class Table(StreamReader):
    name = "table"
    content = "text"
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        lines = head.lstrip().split("\n")[:TITLE_LINES]
        if re.match(r"\s*[<{\[>]", head) or not (header := _header(lines)):
            return Fit.NONE
        if {"type", "start", "end"} <= {name.lower() for name in header.names}:  # Mentions, as in our own tables.
            return Fit.NONE
        if suffix in (".csv", ".tsv", ".tab"):
            return Fit.LIKELY
        # Prose may say "title, abstract, and keywords" too.
        is_named = header.place == 0 and sum(role_of(name) is not None for name in header.names) > 1
        first_row = "".join(lines[1:2])
        is_aligned = header.separator == "\t" or len(_cells(first_row, header.separator)) == len(header.names)
        return Fit.LIKELY if is_named and is_aligned and ", " not in lines[0] else Fit.NONE

    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        first = next(((number, line) for number, line in lines if line.strip()), (1, ""))
        start = [first, *islice(lines, TITLE_LINES - 1)]
        if not (header := _header([line for _, line in start])):
            raise DataError(f"{source}:{first[0]}: a table needs a header with the column title, abstract or text")
        if header.place > 2:
            yield Remark(source, first[0], "", f"the {header.place} lines above the header are skipped")
        rows = _rows(chain(start[header.place :], lines), header.separator, source)
        yield from identified(_records(rows, _names(next(rows)[1]), header.separator, source))


def _rows(lines: Iterator[tuple[int, str]], separator: str, source: str) -> Iterator[tuple[int, list[str]]]:
    """Each after its first line. With tabs, a quote that does not enclose its cell is only a character."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
    for number, line in lines:
        if separator == "\t" and not _is_quoted(line):
            yield number, line.rstrip("\n").split("\t")
            continue
        texts = chain([line], (one for _, one in lines))
        try:
            yield number, next(csv.reader(texts, delimiter=separator, skipinitialspace=separator != "\t", strict=True))
        except csv.Error as error:
            message = f"a quoted cell does not end properly ({error}); write a quote within a cell twice"
            raise DataError(f"{source}:{number}: {message}") from None


def _is_quoted(line: str) -> bool:
    """Whether the cells that open with a quote go on as a spreadsheet would write them."""
    quoted = [cell for cell in line.rstrip("\n").split("\t") if cell.startswith('"')]
    return bool(quoted) and not any('"' in cell[1:].replace('""', "")[:-1] for cell in quoted)


def _records(
    rows: Iterator[tuple[int, list[str]]], names: list[str], separator: str, source: str
) -> Iterator[Record | Note]:
    only_titles = not {"abstract", "text"}.intersection(map(role_of, names))
    names = [name or f"column {number}" for number, name in enumerate(names, 1)]
    keys = [f"{name} {number}" if name in names[: number - 1] else name for number, name in enumerate(names, 1)]
    for line, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells == names:  # Exports that were joined have their header again.
            continue
        record = record_from(dict(zip(keys, cells, strict=False)), source, line)
        if any(cells[len(keys) :]):
            yield record.note(f"this row has more cells than {len(keys)}; quote a cell that holds a separator")
        elif separator == "\t" and any(cell.partition("\n")[2].count("\t") >= len(keys) - 1 > 0 for cell in cells):
            raise DataError(
                f"{source}:{line}: a quote that opens a cell here encloses later rows; close it or double it"
            )
        elif not record.sequence.strip():
            yield record.note("it has no text")
        else:
            if len(cells) < len(keys):
                record.warnings.append(f"this row has only {len(cells)} of {len(keys)} cells")
            if only_titles and (prose := [key for key, cell in zip(keys, cells, strict=False) if _is_prose(key, cell)]):
                record.warnings.append(f"only titles are tagged; to tag '{prose[0]}' too, name it 'abstract'")
                only_titles = False
            yield record


def _is_prose(key: str, cell: str) -> bool:
    return role_of(key) is None and (bool(re.search("abstract|summary", key, re.IGNORECASE)) or cell.count(" the ") > 2)
