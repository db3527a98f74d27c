"""A file of prose as one record, named after the file."""

import re
from collections.abc import Iterator
from pathlib import Path

from annotator.plugin import DataError, Fit, Note, Piece, Reader, Record
from annotator_bioner.formats.brat import with_standoff

_PROSE = re.compile(r"\b[A-Za-z][a-z]{0,8} \w[\w-]{0,8}\b")
_NOT_PROSE = re.compile(r"\A\s*[<{>]|^[ \t]*>.*\n\s*[A-Za-z]{10}|^[\d ]*[A-Z]{25}", re.MULTILINE)
_TAGGED = re.compile(r"^(PMID|TY) {0,2}- |^\w+\|t\|", re.MULTILINE)  # Another reader takes these.
# Exports of articles that cannot be read with certainty, each with what it starts like.
_EXPORTS = {
    "PubMed's abstract or summary text": r"\A\s*(?:1: [\s\S]{,900} PMID: \d+[.;]|.*\d{4}[\s\S]*?^PMID: \d+( +\[.*)?$)",
    "EndNote's tagged text": r"^%0 \w.*\n%\w ",
    "BibTeX": r"^@[A-Za-z]+\{.*,\s*\w+\s*=",
    "RefWorks' tagged text": r"^RT \w.*\n[A-Z][A-Z\d] ",
    "Scopus's plain text": r"\A\s*Scopus\s+EXPORT DATE",
    "Ovid's reprint text": r"^<\d+>\s*\n(?:[A-Z]{2} +- |Unique Identifier|Accession Number)",
    "the plain text of Embase or the Cochrane Library": r"^(?:RECORD 1\s*\n\s*TITLE|Record #1 of \d)",
    "a table without a header": r"\A\s*(?:\d{4,}\t.{40,}\n){2}",
}


class PlainText(Reader):
    name = "text"
    content = "text"

    def fit(self, head: str, suffix: str) -> Fit:
        """A table or a sequence would be tagged as readily as prose, so anything else needs `--input-format`."""
        prose = suffix in ("", ".txt", ".text", ".md") and _PROSE.search(head) and not _NOT_PROSE.search(head)
        for name, pattern in _EXPORTS.items() if prose and not _TAGGED.search(head) else ():
            if re.search(pattern, head[:30_000], re.MULTILINE):
                raise DataError(
                    f"this is {name}, which would be tagged as one text; export it as RIS, in PubMed's own format, "
                    "or as CSV with the columns title and abstract; if it is one text, give --input-format text"
                )
        return Fit.LIKELY if prose else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        path = Path(piece.source)
        yield with_standoff(Record(path.name, piece.text, "", piece.source, 1), path)
