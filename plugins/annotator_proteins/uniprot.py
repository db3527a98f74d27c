"""UniProt's flat files, in the current layout and the old one."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from annotator.plugin import Feature, Fit, Note, Piece, Reader, Record, Remark, Slot

UNPLACED = Slot[list[str]]("unplaced")  # The types of the known features whose place is unknown.
_ENTRY = re.compile(r"^(?=ID   )", re.MULTILINE)


class UniProt(Reader):
    """A record's id is its first accession, and a feature has the file's key as its type and its note as text."""

    name = "uniprot"
    border = _ENTRY
    bulk = 10

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.search(r"^ID   .* AA\.\s+(?<=\n)AC   ", head, re.MULTILINE) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        from Bio import SwissProt

        before, *entries = _ENTRY.split(piece.text)
        if before.strip():
            yield Remark(piece.source, piece.line, "", "the text before the first entry is skipped")
        line = piece.line + before.count("\n")
        for text in entries:
            try:
                with warnings.catch_warnings(action="ignore"):
                    entry = SwissProt.read(io.StringIO("".join(row for row in text.splitlines(True) if row.strip())))
                if len(entry.sequence) != entry.sequence_length:
                    raise ValueError(f"it has {len(entry.sequence)} of its {entry.sequence_length} residues")
                yield _record(entry, piece.source, line)
            except (ValueError, IndexError, AssertionError) as error:
                yield Note(piece.source, line, "".join(text.split()[1:2]), f"a damaged or cut entry: {error}")
            line += text.count("\n")


def _record(entry: Any, source: str, line: int) -> Record:
    from Bio.SeqFeature import UnknownPosition

    features, unplaced = [], []
    for feature in entry.features:
        place, note = (
            feature.location,
            feature.qualifiers.get("note") or feature.qualifiers.get("description"),
        )
        if place.ref:  # It belongs to another isoform.
            continue
        if isinstance(place.start, UnknownPosition) or isinstance(place.end, UnknownPosition):
            unplaced.append(feature.type)
        else:
            features.append(Feature("", feature.type, int(place.start), int(place.end), note))
    record = Record(entry.accessions[0], entry.sequence, entry.entry_name, source, line, features=features)
    UNPLACED[record] = unplaced
    return record
