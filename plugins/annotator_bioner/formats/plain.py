"""A file of prose as one record, named after the file."""

import re
from collections.abc import Iterator
from pathlib import Path

from annotator.plugin import Fit, Note, Piece, Reader, Record

_PROSE = re.compile(r"\b[A-Za-z][a-z]{0,8} \w[\w-]{0,8}\b")
_NOT_PROSE = re.compile(r"\A\s*[<{>]|^[ \t]*>.*\n\s*[A-Za-z]{10}|^[\d ]*[A-Z]{25}", re.MULTILINE)


class PlainText(Reader):
    name = "text"
    content = "text"

    def fit(self, head: str, suffix: str) -> Fit:
        """A table or a sequence would be tagged as readily as prose, so anything else needs `--input-format`."""
        prose = suffix in ("", ".txt", ".text", ".md") and _PROSE.search(head) and not _NOT_PROSE.search(head)
        return Fit.LIKELY if prose else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        yield Record(Path(piece.source).name, piece.text, "", piece.source, 1)
