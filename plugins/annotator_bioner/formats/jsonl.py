"""JSON Lines: an object for each text, perhaps with known entities, or as `annotate` saved it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from annotator.plugin import LABEL_ERROR, DataError, Deletion, Feature, Fit, Note, Piece, Reader, Record, Section, Slot
from annotator_bioner.formats.citation import citation, place_of
from annotator_bioner.formats.keys import record_from, role_of
from annotator_bioner.tokens import TOKENISED

TAGGED = Slot[bool]("tagged")  # Its features are the output of an earlier run.
_HAS_TEXT = re.compile(r'"(text|title|abstract|data)"\s*:', re.IGNORECASE)
_SPANS = ("entities", "label", "labels", "spans")  # The last three are doccano's and Prodigy's.


class _Entity(msgspec.Struct):
    start: int | None = None
    end: int | None = None
    start_offset: int | None = None
    end_offset: int | None = None
    type: str | None = None
    label: str | None = None
    entity_group: str | None = None

    def row(self) -> tuple[int, int, str]:
        start, end = (self.start, self.end) if self.start_offset is None else (self.start_offset, self.end_offset)
        if start is None or end is None:
            raise ValueError("an entity needs 'start' and 'end'")
        return start, end, self.type or self.label or self.entity_group or "entity"


class _Saved(msgspec.Struct):
    """The keys of a result, besides its id and text."""

    features: list[Feature]
    attributes: dict[str, Any] = {}
    sections: list[Section] = []
    version: int | None = None
    deletions: list[Deletion] = []
    tasks: Any = None
    posteriors: Any = None
    positions: Any = None


class JsonLines(Reader):
    """A title goes on a line above the text. The offsets of known entities count from below it."""

    name = "jsonl"
    content = "text"
    border = re.compile(r"\{(?<=\n\{)")

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.LIKELY if re.match(r'(#.*\n)*[\s\[]*\{\s*"', head) and _HAS_TEXT.search(head) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        rows, decoder = piece.text.split("\n"), msgspec.json.Decoder(dict[str, Any])
        if re.match(r"\s*(\[|\{\s*\n)", piece.text) and piece.first:
            raise DataError(f"{piece.source}:1: JSON Lines has each object on one line, and no list around them")
        for line, row in enumerate(rows, piece.line):
            try:
                if row.strip() and not row.startswith("#"):
                    yield from _records(decoder.decode(row.lstrip("\ufeff")), piece.source, line)
            except (ValueError, RecursionError) as error:
                if line == piece.line + len(rows) - 1 and "truncated" in str(error):
                    raise DataError(f"{piece.source}:{line}: the file is cut short; fetch it again") from None
                yield Note(piece.source, line, "", f"not a text record: {error}")


def _records(given: dict[str, Any], source: str, line: int) -> Iterator[Record | Note]:
    if "text" not in given and isinstance(given.get("data"), str):  # An older doccano.
        given["text"] = given.pop("data")
    roles = set(map(role_of, given))
    if not roles & {"text", "title", "abstract"}:
        raise ValueError("it has no 'text', 'title' or 'abstract'")
    key = next((key for key in _SPANS if _holds_spans(key, given.get(key))), None)
    spans = given.pop(key) if key else None
    saved, fault = _saved(given) if spans is None else (None, "")
    record = record_from(given, source, line)
    if not record.id and "id" not in roles:
        record.id = place_of(record)
    if saved:
        yield from (Record(one.id, "", "", source, line, version=one.version, deleted=True) for one in saved.deletions)
        _restore(record, saved)
    elif spans is not None:
        title = next((value for name, value in given.items() if role_of(name) == "title"), None)
        fault = _add_known(record, spans, len(f"{title}\n") if title else 0)
        record.attributes |= {key: spans} if key and fault else {}
    if fault:
        LABEL_ERROR[record] = record.note(fault)
    if record.id.strip():
        yield record
    elif not (saved and saved.deletions):
        yield record.note("its id is empty")


def _holds_spans(key: str, value: Any) -> bool:
    """A `label` may also be a class of the whole text."""
    return value is not None and (
        key == "entities" or (isinstance(value, list) and not any(isinstance(one, str | int | float) for one in value))
    )


def _saved(given: dict[str, Any]) -> tuple[_Saved | None, str]:
    """If it is a result, its keys are taken out. Features of another shape are the user's own key."""
    if given.get("features") is None:
        return None, ""
    try:
        saved = msgspec.convert(given, _Saved, strict=False)
    except msgspec.ValidationError as error:
        return None, f"its features cannot be read: {error}"
    for key in _Saved.__struct_fields__:
        given.pop(key, None)
    return saved, ""


def _restore(record: Record, saved: _Saved) -> None:
    """A result of format 1 has no version. If its id is like a PMID, a later one replaces it."""
    TAGGED[record], record.features, record.sections = True, saved.features, saved.sections
    record.version = saved.version or (1 if record.id.isdecimal() else None)
    record.attributes |= citation({key: value for key, value in saved.attributes.items() if key != TOKENISED.name})


def _add_known(record: Record, spans: Any, shift: int) -> str:
    """Gives the fault, if there is one."""
    try:
        entities = msgspec.convert(spans, list[tuple[int, int, str] | _Entity], strict=False)
        rows = [one if isinstance(one, tuple) else one.row() for one in entities]
    except ValueError as error:
        return f"its entities cannot be read: {error}"
    record.features = [Feature("", type_ or "entity", shift + start, shift + end) for start, end, type_ in rows]
    if len({one.type == "entity" for one in record.features}) > 1:
        record.warnings.append("some of its entities have no 'type'")
    return ""
