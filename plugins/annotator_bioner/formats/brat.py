"""brat's standoff: `NAME.txt` is a text, and `NAME.ann` beside it has its entities."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from annotator.plugin import LABEL_ERROR, DataError, Feature, Fit, Note, Piece, Reader, Record, lines_of, text_file

_ENTITY = re.compile(r"T\S+\s+(\S+)\s+(\d{1,9}) (?:\d+;\d+ )*(\d{1,9})\s+(.*)")
_OTHER = re.compile(r"[REAMN#]\S*\s|\*\s")  # Relations, events, attributes, normalisations, notes.
_NORMALISATION = re.compile(r"N\S+\s+\S+ (T\S+) (\S+)")


class Brat(Reader):
    name = "brat"
    content = "text"
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if suffix == ".ann" and (_ENTITY.search(head) or _OTHER.match(head)) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        if not (path := Path(piece.source).with_suffix(".txt")).is_file():
            raise DataError(f"{piece.source}: brat's entities need their text, and there is no {path}")
        with text_file(path) as file:
            yield with_standoff(Record(path.name, file.read(), "", piece.source, 1), path)


def with_standoff(record: Record, path: Path) -> Record:
    """With the entities of the `.ann` beside its file, if there is one."""
    if path.suffix != ".txt" or not (standoff := path.with_suffix(".ann")).is_file():
        return record
    # brat counts a byte order mark, and both characters of a Windows line end.
    unseen = [one.start() for one in re.finditer("\\A\ufeff|\r(?=\n)", path.read_bytes().decode(errors="replace"))]
    entities: dict[str, Feature] = {}
    rows = [line.rstrip("\n") for _, line in lines_of(standoff)]
    for number, row in enumerate(rows, 1):
        if found := _ENTITY.fullmatch(row):
            start, end, mention = int(found[2]), int(found[3]), found[4]
            moved = start - bisect_left(unseen, start), end - bisect_left(unseen, end)
            start, end = (start, end) if record.sequence[start:end] == mention else moved
            is_whole = ";" not in row[: found.start(4)]
            entities[row.split()[0]] = Feature("", found[1], start, end, mention if is_whole else None)
        elif row.strip() and not _OTHER.match(row):
            LABEL_ERROR[record] = Note(str(standoff), number, record.id, "this line is not brat's 'T1 Type 0 7 text'")
    for found in filter(None, map(_NORMALISATION.match, rows)):
        if found[1] in entities:
            entities[found[1]].attributes = {"identifier": found[2]}
    record.features = sorted(entities.values(), key=lambda one: one.start)
    return record
