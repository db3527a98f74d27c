"""FASTA, and the three-line format that adds a line of labels to each record."""

import re
from collections.abc import Iterator

from annotator.formats.base import Fit, Piece, Reader
from annotator.records import Note, Record, Remark

# Files that were joined with `cat` have a byte-order mark before a header in their middle.
_HEADER = re.compile(r"\n[ \t\ufeff]*>")
# A header that was commented out is no comment: the lines after it would join the record before.
_COMMENT = re.compile(r"^[ \t]*[;#!](?![ \t]*>).*", re.MULTILINE)
_BARE_SEQUENCE = re.compile(r"^\s*[A-Za-z*]{25,}\s*$", re.MULTILINE)


class Fasta(Reader):
    name = "fasta"
    border = re.compile(r"(?<=\n)>")

    def fit(self, head: str, suffix: str) -> Fit:
        first = _HEADER.search("\n" + head)
        if not first:
            return Fit.NONE
        return Fit.POSSIBLE if _COMMENT.sub("", head[: first.start()]).strip() else Fit.LIKELY

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        before, *entries = _HEADER.split("\n" + piece.text)
        if _BARE_SEQUENCE.search(before):
            yield Note(piece.source, piece.line, "", "a sequence comes before the first '>' line, so it has no id")
        elif _COMMENT.sub("", before).strip():
            yield Remark(piece.source, piece.line, "", "the text before the first '>' line is skipped")
        line = piece.line + before.count("\n")
        for entry in entries:
            header, _, body = entry.partition("\n")
            id_, description = [*header.split(None, 1), "", ""][:2]
            record = Record(id_, "", description.strip(), piece.source, line)
            yield self.filled(record, body) if id_ else record.note("its '>' line has no id")
            line += entry.count("\n") + 1

    def filled(self, record: Record, body: str) -> Record | Note:
        record.layout = _COMMENT.sub("", body) if ";" in body or "#" in body or "!" in body else body
        record.sequence = "".join(record.layout.split())
        if ">" not in record.sequence:
            return record
        swallowed = [*record.layout.partition(">")[2].partition("\n")[0].split(), ""][0]
        reason = f"a '>' stands inside its sequence, so it runs into the record '{swallowed[:80]}'; neither is used"
        return record.note(reason, record.sequence.index(">"))


class ThreeLine(Fasta):
    name = "3line"

    def fit(self, head: str, suffix: str) -> Fit:
        """A FASTA record may have two equal lines by chance, but then they are as wide as all the others."""
        entries = [_rows(entry.partition("\n")[2]) for entry in _HEADER.split("\n" + head)[1:]]
        if entries and suffix == ".3line":
            return Fit.CERTAIN
        pairs = [rows for rows in entries if len(rows) == 2 and len(rows[0]) == len(rows[1])]
        labelled = [rows for rows in entries if len(rows) == 2 and _looks_like_labels(*rows)]
        widths_vary = len({len(sequence) for sequence, _ in pairs}) > 1
        return Fit.CERTAIN if 2 * len(pairs if widths_vary else labelled) >= len(entries) > 0 else Fit.NONE

    def filled(self, record: Record, body: str) -> Record | Note:
        rows = _rows(body)
        if len(rows) not in (1, 2):
            return record.note(f"it has {len(rows)} lines after its header, not one of letters and one of labels")
        if len(rows[0]) != len(rows[-1]):
            return record.note(f"it has {len(rows[0]):,} letters but {len(rows[1]):,} labels")
        record.layout, record.sequence, record.labels = body, rows[0], rows[1] if len(rows) == 2 else None
        return record


def _rows(body: str) -> list[str]:
    return [row for line in body.split("\n") if (row := "".join(line.split())) and not line.startswith(("# ", ";"))]


def _looks_like_labels(sequence: str, labels: str) -> bool:
    """As long as the sequence, in far fewer runs, and not merely a stretch of low complexity."""

    def changes(text: str) -> int:
        return sum(map(str.__ne__, text, text[1:]))

    filler = set(labels.upper()) <= set("XN")
    return len(sequence) == len(labels) and 3 * changes(labels) < changes(sequence) and not filler
