"""FASTA, and the three-line format that adds a line of labels to each record."""

import re
from collections.abc import Iterator, Mapping

from annotator.errors import DataError
from annotator.formats.base import Fit, Piece, Reader, Writer
from annotator.options import Options
from annotator.records import Note, Record, Remark, Result
from annotator.tasks.task import Task

# Files that were joined with `cat` have a byte-order mark before a header in their middle.
_HEADER = re.compile(r"\n[ \t\ufeff]*>")
# A header that was commented out is no comment: the lines after it would join the record before.
_COMMENT = re.compile(r"^[ \t]*[;#!](?![ \t]*>).*", re.MULTILINE)
_BARE_SEQUENCE = re.compile(r"^[ \t]*[A-Za-z*]{25,}[ \t]*$", re.MULTILINE)
_DIGIT = re.compile("[0-9]")
LONGEST_LAYOUT = 4_000_000  # An error in a longer record is placed at its header.
_FASTA_WIDTHS = {50, 60, 61, 64, 70, 72, 75, 76, 80, 100, 120}


class Fasta(Reader):
    name = "fasta"
    border = re.compile(r">(?<=\n>)")  # With the rarer character first, a search is many times quicker.
    opening = ">"

    def fit(self, head: str, suffix: str) -> Fit:
        first = _HEADER.search("\n" + head)
        if not first:
            return Fit.NONE
        return Fit.POSSIBLE if _COMMENT.sub("", head[: first.start()]).strip() else Fit.LIKELY

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        before, *entries = _HEADER.split("\n" + piece.text)
        entries.reverse()  # Each is dropped once it is read, since a chromosome should not be there many times.
        if _BARE_SEQUENCE.search(before):
            yield Note(piece.source, piece.line, "", "a sequence comes before the first '>' line, so it has no id")
        elif _COMMENT.sub("", before).strip():
            yield Remark(piece.source, piece.line, "", "the text before the first '>' line is skipped")
        line = piece.line + before.count("\n")
        while entries:
            lines = entries[-1].count("\n") + 1
            header, _, body = entries.pop().partition("\n")
            id_, description = [*header.split(None, 1), "", ""][:2]
            record = Record(id_, "", description.strip(), piece.source, line)
            yield self.filled(record, body) if id_ else record.note("its '>' line has no id")
            line += lines

    def filled(self, record: Record, body: str) -> Record | Note:
        record.layout = _COMMENT.sub("", body) if ";" in body or "#" in body or "!" in body else body
        if "0" in record.layout or "1" in record.layout:
            record.layout = _without_positions(record.layout)
        record.sequence = _without_blanks(record.layout)
        if ">" not in record.sequence:
            record.layout = record.layout if len(body) < LONGEST_LAYOUT else ""
            return record
        swallowed = [*record.layout.partition(">")[2].partition("\n")[0].split(), ""][0]
        reason = f"a '>' stands inside its sequence, so it runs into the record '{swallowed[:80]}'; neither is used"
        return record.note(reason, record.sequence.index(">"))


class ThreeLine(Fasta):
    """The letters and the labels may each be wrapped, in the same way."""

    name = "3line"

    def fit(self, head: str, suffix: str) -> Fit:
        """A FASTA record may have two equal halves by chance, but then all its lines are as wide as the others'."""
        entries = [_rows(entry.partition("\n")[2]) for entry in _HEADER.split("\n" + head)[1:]]
        if entries and suffix == ".3line":
            return Fit.CERTAIN
        paired = [rows for rows in entries if _halves(rows)]
        widths = {len(row) for rows in paired for row in rows}
        labelled = [rows for rows in paired if _looks_like_labels(*_halves(rows))]
        if not 2 * len(paired if len(widths) > 1 else labelled) >= len(entries) > 0:
            return Fit.NONE
        if len(labelled) < 3 and len(widths) == 1 and widths <= _FASTA_WIDTHS:
            raise DataError("the second half of a record may be letters or labels; give --input-format fasta or 3line")
        return Fit.CERTAIN

    def filled(self, record: Record, body: str) -> Record | Note:
        rows = _rows(body)
        if len(rows) == 2 and not _halves(rows):
            return record.note(f"it has {len(rows[0]):,} letters but {len(rows[1]):,} labels")
        if len(rows) != 1 and not _halves(rows):
            return record.note(f"its {len(rows)} lines after the header are not letters and then as many labels")
        record.layout = body if len(body) < LONGEST_LAYOUT else ""
        record.sequence, record.labels = _halves(rows) or (rows[0], None)
        return record


class FastaWriter(Writer):
    name = "fasta"
    suffixes = (".faa", ".fasta", ".fa", ".pep")
    content = "sequence"
    gives_way = True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return fasta_entry(result.id, result.description or "", result.letters())


def fasta_entry(id_: str, description: str, letters: str) -> str:
    header = " ".join([">" + "_".join(id_.split()), *description.split()])
    return "\n".join([header, *(letters[at : at + 60] for at in range(0, len(letters), 60)), ""])


def _without_blanks(text: str) -> str:
    return "".join("".join(text[at : at + LONGEST_LAYOUT].split()) for at in range(0, len(text), LONGEST_LAYOUT))


def _without_positions(body: str) -> str:
    """Without the numbers of a sequence that was pasted from a database's page, if each is the right position.

    GenBank gives that of a line's first letter, EMBL that of its last, and UniProt every tenth on a line above.
    """
    rows, letters, ruled = [], 0, 0
    for words in (row.split() for row in body.split("\n")):
        if words in (["//"], ["ORIGIN"]):
            words = []
        elif words and words == [str(ruled + 10 * step) for step in range(1, len(words) + 1)]:
            words, ruled = [], ruled + 10 * len(words)
        elif len(words) > 1:
            words = words[1:] if words[0] == str(letters + 1) else words
            words = words[:-1] if words[-1] == str(letters + len("".join(words[:-1]))) else words
        rows.append("".join(words))
        letters += len(rows[-1])
    # Other digits may be the alphabet, or show that a line has been lost.
    plain = "\n".join(rows)
    return body if _DIGIT.search(plain) or not letters or ruled > letters + 9 else plain


def _rows(body: str) -> list[str]:
    return [row for line in body.split("\n") if (row := "".join(line.split())) and not line.startswith(("# ", ";"))]


def _halves(rows: list[str]) -> list[str]:
    """The two halves, if their lines are alike in length."""
    first, second = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    return ["".join(first), "".join(second)] if first and [*map(len, first)] == [*map(len, second)] else []


def _looks_like_labels(sequence: str, labels: str) -> bool:
    """Far fewer runs or far fewer kinds of letter than the sequence has, and no mere filler."""

    def changes(text: str) -> int:
        return sum(map(str.__ne__, text, text[1:]))

    simpler = 3 * changes(labels) < changes(sequence) or 2 * len(set(labels)) < len(set(sequence))
    return simpler and not set(labels.upper()) <= set("XN")
