"""Parts in, in input order; then the entries that stand, once the whole input has been seen."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import msgspec
import numpy as np

from annotator.errors import DataError
from annotator.records import Note, Result
from annotator.run.journal import Journal
from annotator.run.ledger import Ledger, Standing
from annotator.run.parts import INDEX, Entry, Part, hashed
from annotator.run.summary import Summary

log = logging.getLogger("annotator")


class Merge:
    """Settles the rules that span the input. Parts wait in the journal, since a later record may replace theirs.

    Entries are numbered in input order.

    Args:
        rename: A repeated id gets an ending. Then an entry's text must be its `Result` in MessagePack.
        by_source: The rules hold within each source alone.
        advice: Errors name the flags of `annotate` that get past them.
    """

    def __init__(self, journal: Journal, rename: bool = False, by_source: bool = False, advice: bool = True) -> None:
        self.journal, self.rename, self.by_source, self.advice = journal, rename, by_source, advice
        self.summary, self.constrained, self.empty = Summary(), set[str](), list[str]()
        self.shards: list[int] = []
        self.dropped = bytearray()  # For each entry, whether it stays out of the output.
        self._source: str | None = None
        self._ledger, self._renamed, self._copies = Ledger(), dict[int, str](), Counter[str]()
        self._made: set[tuple[int, int]] = set()  # The hashes of the ids that renaming has made.

    def add(self, shard: int, parts: Sequence[Part]) -> None:
        self.shards.append(shard)
        for part in parts:
            for note in part.rejected:
                log.warning("rejected %s", note)
            self.summary.rejected += part.rejected
            for note in part.warnings:
                self.warn(note)
            self.constrained.update(part.constrained)
            self.empty += [part.source] * part.empty
            if self.by_source and part.source != self._source:
                self._source, self._ledger, self._copies, self._made = part.source, Ledger(), Counter(), set()
            self._admit(part)

    def warn(self, note: Note) -> None:
        log.warning("%s", note)
        self.summary.warnings.append(note)

    def _admit(self, part: Part) -> None:
        index, first = np.frombuffer(part.index, INDEX), len(self.dropped)
        self.dropped += (index["size"] < 0).tobytes()
        seen = self._ledger.admit(index, first)
        repeated = [
            place for place, standing in seen if not self._settle(first + place, index[place]["version"], standing)
        ]
        if repeated and not self.rename:
            self._refuse(first + repeated[0], index[repeated[0]])
        if self._made:  # An id of the input may equal one that was made.
            repeated = sorted({*repeated, *(at for at, row in enumerate(index.tolist()) if row[:2] in self._made)})
        entries = part.entries() if repeated else []
        for place in repeated:
            self._renamed[first + place] = self._free_id(entries[place].id)
        self.summary.renamed += len(repeated)

    def _settle(self, number: int, version: int, standing: Standing) -> bool:
        """Decide between an entry and the one that has its id. False if neither may replace the other."""
        earlier, earlier_version = standing.get()
        if earlier < 0:
            standing.set(-1 if self.dropped[number] else number, version)
        elif self.dropped[number]:
            self.dropped[earlier] = True
            self.summary.deleted += 1
            standing.set(-1, -1)
        elif min(version, earlier_version) < 0:
            return False
        else:
            self.summary.superseded += 1
            self.dropped[earlier if version >= earlier_version else number] = True
            if version >= earlier_version:
                standing.set(number, version)
        return True

    def _free_id(self, original: str) -> str:
        for copy in count(max(self._copies[original], 1) + 1):
            if (key := hashed(f"{original}_{copy}")) not in self._made and not self._ledger.holds(*key):
                break
        self._made.add(key)
        self._copies[original] = copy
        return f"{original}_{copy}"

    def _refuse(self, number: int, row: np.void) -> None:
        uses = [
            (part.source, entries[place])
            for first, part in self._numbered()
            for index in [np.frombuffer(part.index, INDEX)]
            if len(places := np.flatnonzero(index["key"] == row["key"])) and (entries := part.entries())
            for place in places.tolist()
            if first + place <= number and not self.dropped[first + place]
        ]
        (earlier_source, earlier), (source, entry) = uses[-2:]
        place = f"line {earlier.line}" if earlier_source == source else f"{earlier_source}:{earlier.line}"
        remedy = "; --rename-duplicates keeps both" + ("" if earlier_source == source else ", and so does -o FOLDER/")
        raise DataError(
            f"{source}:{entry.line}: the id '{entry.id[:80]}' is already used at {place}{remedy * self.advice}"
        )

    def _numbered(self) -> Iterator[tuple[int, Part]]:
        first = 0
        for part in (part for shard in self.shards for part in self.journal.parts(shard)):
            size = len(part.index) // INDEX.itemsize
            yield first, part
            first += size

    def check_found(self, allow_empty: bool, constrained: Iterable[str] = ()) -> None:
        """An empty file is most often a failed earlier step, so it stops the run even among full ones."""
        for name in (name for name in constrained if name not in self.constrained):
            self.warn(Note("--constraints", 0, name, "no record has this id, so its constraints were not used"))
        if self.summary.rejected and not self.dropped:
            raise DataError(f"no record could be annotated: {self.summary}")
        if not allow_empty and (self.empty or not self.dropped):
            sources = self.empty or list(dict.fromkeys(part.source for _, part in self._numbered()))
            remedy = "; --allow-empty accepts that" * self.advice
            raise DataError(f"there are no records in {', '.join(sources[:5]) or 'the input'}{remedy}")

    def parts(self) -> Iterator[Part]:
        """The parts, with only the entries that stand. This completes the summary."""
        for first, part in self._numbered():
            last = first + len(part.index) // INDEX.itemsize
            if self._renamed or self.dropped.count(True, first, last):
                numbered = enumerate(part.entries(), first)
                part.fill([self._named(number, entry) for number, entry in numbered if not self.dropped[number]])
            self.summary.annotated += len(part.index) // INDEX.itemsize
            self.summary.tally.update(part.tally)
            yield part

    def texts(self) -> Iterator[bytes]:
        return (entry.text or b"" for part in self.parts() for entry in part.entries())

    def _named(self, number: int, entry: Entry) -> Entry:
        if number not in self._renamed:
            return entry
        result = msgspec.msgpack.decode(entry.text or b"", type=Result)
        result.id, result.attributes["original_id"] = self._renamed[number], entry.id
        return entry._replace(text=msgspec.msgpack.encode(result))
