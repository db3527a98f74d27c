"""JSON Lines with `id` or `_id`, `text`, and perhaps `title` and known entities."""

import re
from collections.abc import Iterator

import msgspec

from annotator.plugin import DataError, Feature, Fit, Note, Piece, Reader, Record, Slot

TAGGED = Slot[bool]("tagged")  # Its features are the output of an earlier run.


class _Entity(msgspec.Struct):
    start: int
    end: int
    type: str | None = None
    label: str | None = None
    entity_group: str | None = None


class _Line(msgspec.Struct):
    text: str | None
    id: str | int | None = None
    other_id: str | int | None = msgspec.field(default=None, name="_id")
    title: str | None = None
    abstract: str | None = None
    entities: list[tuple[int, int, str] | _Entity] | None = None
    features: list[Feature] | None = None


class JsonLines(Reader):
    """A title goes on a line above the text. The offsets of `entities` count in `text` alone."""

    name = "jsonl"
    content = "text"
    border = re.compile(r"\{(?<=\n\{)")

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.LIKELY if re.match(r'(#.*\n)*[\s\[]*\{\s*"', head) and '"text"' in head else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        rows, decoder = (
            piece.text.split("\n"),
            msgspec.json.Decoder(_Line, strict=False),
        )  # A data frame writes 2 as 2.0.
        if re.match(r"\s*(\[|\{\s*\n)", piece.text) and piece.first:
            raise DataError(f"{piece.source}:1: JSON Lines has each object on one line, and no list around them")
        for line, row in enumerate(rows, piece.line):
            try:
                if row.strip() and not row.startswith("#"):
                    yield _record(decoder.decode(row.lstrip("\ufeff")), piece.source, line)
            except (msgspec.DecodeError, RecursionError) as error:
                if line == piece.line + len(rows) - 1 and "truncated" in str(error):
                    raise DataError(f"{piece.source}:{line}: the file is cut short; fetch it again") from None
                yield Note(piece.source, line, "", f"not a text record: {error}")


def _record(given: _Line, source: str, line: int) -> Record | Note:
    id_ = next((str(one) for one in (given.id, given.other_id) if one is not None), "")
    title = f"{given.title}\n" if given.title else ""
    record = Record(
        id_, title + "\n".join(filter(None, (given.text, given.abstract))), "", source, line, features=given.features
    )
    if given.entities is not None:
        rows = (
            one if isinstance(one, tuple) else (one.start, one.end, one.type or one.label or one.entity_group)
            for one in given.entities
        )
        record.features = [Feature("", type_ or "entity", len(title) + a, len(title) + b) for a, b, type_ in rows]
        if len({one.type == "entity" for one in record.features}) > 1:
            record.warnings.append("some of its entities have no 'type'")
    elif given.features is not None:
        TAGGED[record], record.version = True, 1 if id_.isdecimal() else None  # A later PMID replaces it.
    return record if id_.strip() else record.note("it has no 'id' or '_id'")
