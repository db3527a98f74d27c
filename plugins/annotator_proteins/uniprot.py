"""UniProt's flat files, in the current layout and the old one."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from annotator.plugin import Feature, Fit, Note, Piece, Reader, Record, Remark, Slot
from annotator_proteins.fragments import MISSING, Missing

UNPLACED = Slot[list[str]]("unplaced")  # The types of the known features whose place is unknown.
UNCERTAIN_ENDS = Slot[list[tuple[str, int]]]("uncertain ends")  # A feature's type, and a border written as in ?20.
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
    from Bio.SeqFeature import UncertainPosition, UnknownPosition

    record = Record(entry.accessions[0], entry.sequence, entry.entry_name, source, line)
    record.features, UNPLACED[record], UNCERTAIN_ENDS[record] = [], [], []
    for feature in (one for one in entry.features if not one.location.ref):  # The others belong to another isoform.
        note = feature.qualifiers.get("note") or feature.qualifiers.get("description")
        ends = (feature.location.start, feature.location.end)
        start, end = (None if isinstance(one, UnknownPosition) else int(one) for one in ends)
        if start is None or end is None:
            UNPLACED[record].append(feature.type)
        else:
            record.features.append(Feature("", feature.type, start, end, note))
            UNCERTAIN_ENDS[record] += [(feature.type, int(one)) for one in ends if isinstance(one, UncertainPosition)]
    if re.search(r"Flags:[\w; ]* Fragments?;|\(Fragments?\)", entry.description):
        cuts = [one.start for one in record.features if one.type == "NON_TER"]
        MISSING[record] = Missing(min(cuts) == 0, max(cuts) > 0) if cuts else Missing.either_end(entry.sequence)
    return record
