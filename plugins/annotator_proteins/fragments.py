"""Which ends of a protein are missing, as its header says."""

import re
from typing import NamedTuple

from annotator.plugin import Option, Options, Record, Slot

FRAGMENTS = Option("fragments", "Take every protein as a fragment that may lack both its ends.", default=False)
_PRODIGAL = re.compile(r"# (-?1) # [^#]*\bpartial=([01])([01])\b")
_TRANSDECODER = re.compile(r"\btype:(5prime_partial|3prime_partial|internal)\b")
_EITHER_END = re.compile(r"\(Fragments?\)|, partial(?: \(\w+\))?(?: \[|$)")  # As UniProt and NCBI have it.


class Missing(NamedTuple):
    start: bool = False
    end: bool = False

    @property
    def name(self) -> str | None:
        if self.start and self.end:
            return "both"
        return "start" if self.start else "end" if self.end else None

    @classmethod
    def either_end(cls, sequence: str) -> "Missing":
        """Where a source does not say which, a first methionine is taken for the true start."""
        return cls(not sequence.startswith("M"), True)


MISSING = Slot[Missing]("missing ends")  # A reader that knows better than the header sets it.


def note_missing_ends(record: Record, options: Options) -> None:
    if options.get("fragments"):
        MISSING[record] = Missing(True, True)
    elif record not in MISSING:
        MISSING[record] = _by_header(record)


def missing_ends(record: Record) -> Missing:
    return MISSING.get(record, Missing())


def _by_header(record: Record) -> Missing:
    if found := _PRODIGAL.search(record.description[:1000]):
        # Its two digits are the gene's left and right edge on the contig, whichever strand it is on.
        left, right = found[2] == "1", found[3] == "1"
        return Missing(left, right) if found[1] == "1" else Missing(right, left)
    if found := _TRANSDECODER.search(record.description):
        return Missing(found[1] != "3prime_partial", found[1] != "5prime_partial")
    return Missing.either_end(record.sequence) if _EITHER_END.search(record.description) else Missing()
