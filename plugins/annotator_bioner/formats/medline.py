"""MEDLINE's tagged text, which PubMed exports as .nbib."""

import re
from collections.abc import Iterator

from annotator.plugin import Fit, Note, Piece, Reader, Record, Remark

_ENTRY = re.compile(r"^(?=\ufeff?PMID {0,2}- )", re.MULTILINE)
_FIELD = re.compile(r"^\ufeff?([A-Z]{2,4}) {0,2}- ", re.MULTILINE)
_STRAY = re.compile(r"\n(?![A-Z]{2,4} {0,2}-(?: |\n|\Z))\S")


class Medline(Reader):
    name = "medline"
    content = "text"
    border = _ENTRY
    bulk = 3

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if _ENTRY.search(head) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        before, *entries = _ENTRY.split(piece.text)
        if before.strip():
            yield Remark(piece.source, piece.line, "", "the text before the first PMID is skipped")
        line = piece.line + before.count("\n")
        for entry in entries:
            fields: dict[str, list[str]] = {}
            _, *cells = _FIELD.split(entry)
            for tag, value in zip(cells[::2], cells[1::2], strict=True):
                fields.setdefault(tag, []).append(" ".join(value.split()))
            title = next((fields[tag][0] for tag in ("TI", "TT", "BTI") if tag in fields), "")
            record = Record(
                fields["PMID"][0], "\n".join([title, *fields.get("AB", ())]), "", piece.source, line, version=1
            )
            if stray := _STRAY.search(entry):
                place = line + entry.count("\n", 0, stray.end())
                yield Note(piece.source, place, record.id, "this line is neither a field such as 'AB  - ' nor indented")
            elif len(fields.get("TI", ())) > 1:
                yield record.note("it has two titles; the PMID of the next record must start a line")
            else:
                yield record if record.id.isdecimal() else record.note("its PMID is not a number")
            line += entry.count("\n")
