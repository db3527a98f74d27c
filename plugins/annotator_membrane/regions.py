"""DeepTMHMM's table of regions, as known labels. It calls itself GFF3, and has four columns."""

import re
from collections.abc import Iterator

from annotator.plugin import DataError, Feature, Fit, Note, Piece, Reader, Record, whole_number

_ROW = re.compile(
    r"^[^#\t\n]+\t(signal|inside|outside|periplasm|TMhelix|Beta sheet)\t\d+\t\d+\s*$", re.MULTILINE | re.I
)


class Regions(Reader):
    """Its records have no sequences, so their FASTA file is given beside it."""

    name = "deeptmhmm"

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if _ROW.search(head) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        records: dict[str, Record] = {}
        for line, row in enumerate(piece.text.split("\n"), piece.line):
            if not row.strip() or row.lstrip().startswith(("#", "//")):
                continue
            id_, type_, *ends = [*(cell.strip() for cell in row.strip().split("\t")), ""]
            start, end = map(whole_number, ends[:2]) if len(ends) == 3 else (None, None)
            if not (start and end and start <= end):
                raise DataError(f"{piece.source}:{line}: a region has an id, a type, a start and an end, with tabs")
            record = records.setdefault(id_, Record(id_, "", source=piece.source, line=line))
            record.features = record.features or []
            record.features.append(Feature("", type_.lower(), start - 1, end))
        yield from records.values()
