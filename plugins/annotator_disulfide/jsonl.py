"""Proteins as JSON Lines, with what is known of their bonds and their location."""

import re
from collections.abc import Iterator

import msgspec

from annotator.plugin import Feature, Fit, Note, Piece, Reader, Record, Slot

BOND, INTERCHAIN = "disulfide_bond", "interchain_cysteine"
BONDS_UNKNOWN = Slot[bool]("bonds unknown")  # Its features are about something else.
# For training and evaluation: its place; or its compartments and its kind of organism.
TRUE_LOCATION = Slot[str | None]("location")
STATED_LOCATION = Slot[tuple[list[str] | None, str | None]]("compartments and organism")


class _Line(msgspec.Struct):
    """Positions count from 1."""

    id: str | int
    sequence: str
    bonds: list[tuple[int, int]] | None = None
    interchain: list[int] | None = None
    bacello_class: str | None = None
    compartments: list[str] | None = None
    organism_kind: str | None = None


class ProteinLines(Reader):
    name = "protein-jsonl"
    border = re.compile(r"\{(?<=\n\{)")

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.match(r'\s*\{.*"sequence"\s*:\s*"', head) and '"text"' not in head else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        decoder = msgspec.json.Decoder(_Line, strict=False)  # A data frame writes 2 as 2.0.
        for line, row in enumerate(piece.text.split("\n"), piece.line):
            try:
                if row.strip():
                    yield _record(decoder.decode(row.lstrip("\ufeff")), piece.source, line)
            except (msgspec.DecodeError, RecursionError) as error:
                yield Note(piece.source, line, "", f"not a protein record: {error}")


def _record(read: _Line, source: str, line: int) -> Record | Note:
    record = Record(str(read.id).strip(), "".join(read.sequence.split()), "", source, line)
    record.features = [Feature("", BOND, min(pair) - 1, max(pair)) for pair in read.bonds or ()]
    record.features += [Feature("", INTERCHAIN, position - 1, position) for position in read.interchain or ()]
    TRUE_LOCATION[record], BONDS_UNKNOWN[record] = read.bacello_class, read.bonds is None
    STATED_LOCATION[record] = read.compartments, read.organism_kind
    return record if record.id else record.note("it has no id")
