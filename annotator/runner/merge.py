"""Chunks in, in input order; then the entries that stand, once the whole input has been seen."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import msgspec
import numpy as np

from annotator.errors import DataError
from annotator.listed_rows import unused_row
from annotator.records import Deletion, Note, Result
from annotator.runner.chunks import INDEX, Chunk, Entry, hashed
from annotator.runner.journal import Journal
from annotator.runner.seen_ids import SeenIds, Standing
from annotator.runner.summary import Summary

MOST_UNUSED_SHOWN = 10
MOST_ATTRIBUTES = 1000
MOST_VERSIONS = 100
log = logging.getLogger("annotator")


class Merge:
    """Settles the rules that span the input. Chunks wait in the journal, since a later record may replace theirs.

    Entries are numbered in input order.

    Args:
        rename: A repeated id gets an ending. Then an entry's text must be its `Result` in MessagePack.
        by_source: The rules hold within each source alone.
        advice: Errors name the flags of `annotate` that get past them.
    """

    def __init__(self, journal: Journal, rename: bool = False, by_source: bool = False, advice: bool = True) -> None:
        self.journal, self.rename, self.by_source, self.advice = journal, rename, by_source, advice
        self.summary, self.used_rows, self.empty = Summary(), set[str](), list[str]()
        self.shards: list[int] = []
        self.dropped = bytearray()  # For each entry, whether it stays out of the output.
        self._effective: set[int] = set()  # The deletions that met a record.
        self._source: str | None = None
        self._seen, self._renamed, self._copies = SeenIds(), dict[int, str](), Counter[str]()
        self._made: set[tuple[int, int]] = set()  # The hashes of the ids that renaming has made.

    def add(self, shard: int) -> None:
        """The next shard, which the journal has."""
        self.shards.append(shard)
        for chunk in self.journal.chunks(shard):
            self._report(chunk.rejected, chunk.warnings)
            self.summary.skipped.update(chunk.skipped)
            self.used_rows.update(chunk.constrained)
            if chunk.empty:
                self.empty.append(chunk.source)
            if self.by_source and chunk.source != self._source:
                self._source, self._seen, self._copies, self._made = chunk.source, SeenIds(), Counter(), set()
            self._admit(chunk)
            self._remember(chunk)

    def _remember(self, chunk: Chunk) -> None:
        """What an output must know before its first record."""
        self.summary.attributes = list(dict.fromkeys([*self.summary.attributes, *chunk.attributes]))
        if len(self.summary.attributes) > MOST_ATTRIBUTES:
            raise DataError(f"{chunk.source}: the records of a run may have {MOST_ATTRIBUTES:,} different keys in all")
        if (np.frombuffer(chunk.index, INDEX)["size"] < 0).any():
            own = self.summary.deletions.setdefault(chunk.source, [])
            for number, one in enumerate(chunk.entries(), len(self.dropped) - len(chunk.index) // INDEX.itemsize):
                if one.text is None:
                    # What it has deleted here would have replaced the earlier versions in other files.
                    earlier = range(1, min(one.version or 0, MOST_VERSIONS)) if number in self._effective else ()
                    own += (Deletion(one.id, version) for version in (*earlier, one.version))

    def _report(self, rejected: Sequence[Note], warnings: Sequence[Note]) -> None:
        for note in rejected:
            log.warning("rejected %s", note)
        for note in warnings:
            log.warning("%s", note)
        self.summary.add_notes(rejected, warnings)

    def _admit(self, chunk: Chunk) -> None:
        index, first = np.frombuffer(chunk.index, INDEX), len(self.dropped)
        self.dropped += (index["size"] < 0).tobytes()
        seen = self._seen.admit(index, first)
        repeated = [
            place for place, standing in seen if not self._settle(first + place, index[place]["version"], standing)
        ]
        if repeated and not self.rename:
            self._refuse(first + repeated[0], index[repeated[0]])
        if self._made:  # An id of the input may equal one that was made.
            repeated = sorted({*repeated, *(at for at, row in enumerate(index.tolist()) if row[:2] in self._made)})
        entries = chunk.entries() if repeated else []
        for place in repeated:
            self._renamed[first + place] = self._free_id(entries[place].id)
        self.summary.renamed += len(repeated)

    def _settle(self, number: int, version: int, standing: Standing) -> bool:
        """Decide between an entry and the one that has its id. False if neither may replace the other."""
        earlier, earlier_version = standing.get()
        if earlier < 0:
            standing.set(-1 if self.dropped[number] else number, version)
        elif self.dropped[number]:
            if version == earlier_version or min(version, earlier_version) < 0:
                self.dropped[earlier] = True
                self.summary.deleted += 1
                self._effective.add(number)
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
            if (key := hashed(f"{original}_{copy}")) not in self._made and not self._seen.holds(*key):
                break
        self._made.add(key)
        self._copies[original] = copy
        return f"{original}_{copy}"

    def _refuse(self, number: int, row: np.void) -> None:
        uses = [
            (chunk.source, entries[place])
            for first, chunk in self._numbered()
            for index in [np.frombuffer(chunk.index, INDEX)]
            if len(places := np.flatnonzero(index["key"] == row["key"])) and (entries := chunk.entries())
            for place in places.tolist()
            if first + place <= number and not self.dropped[first + place]
        ]
        (earlier_source, earlier), (source, entry) = uses[-2:]
        place = f"line {earlier.line}" if earlier_source == source else f"{earlier_source}:{earlier.line}"
        remedy = "--rename-duplicates keeps both" + ("" if earlier_source == source else ", and so does -o FOLDER/")
        raise self._error(f"{source}:{entry.line}: the id '{entry.id[:80]}' is already used at {place}", remedy)

    def _error(self, message: str, remedy: str) -> DataError:
        return DataError(f"{message}; {remedy}" if self.advice else message)

    def _numbered(self) -> Iterator[tuple[int, Chunk]]:
        first = 0
        for chunk in (chunk for shard in self.shards for chunk in self.journal.chunks(shard)):
            size = len(chunk.index) // INDEX.itemsize
            yield first, chunk
            first += size

    def check_found(self, allow_empty: bool, listed_rows: Iterable[str] = ()) -> None:
        """An empty file is most often a failed earlier step, so it stops the run even among full ones."""
        unused = [unused_row(key) for key in listed_rows if key not in self.used_rows]
        self._report([], unused[:MOST_UNUSED_SHOWN])
        if more := unused[MOST_UNUSED_SHOWN:]:
            log.warning("no record has %d further ids of the tables; --summary lists them", len(more))
            self.summary.add_notes([], more)
        if self.summary.rejected and not self.dropped:
            raise DataError(f"no record could be annotated: {self.summary}")
        if not allow_empty and (self.empty or not self.dropped):
            sources = self.empty or list(dict.fromkeys(chunk.source for _, chunk in self._numbered()))
            named = ", ".join(sources[:5]) or "the input"
            raise self._error(f"there are no records in {named}", "--allow-empty accepts that")

    def chunks(self) -> Iterator[Chunk]:
        """The chunks, with only the entries that stand."""
        for first, chunk in self._numbered():
            last = first + len(chunk.index) // INDEX.itemsize
            if self._renamed or self.dropped.count(True, first, last):
                numbered = enumerate(chunk.entries(), first)
                chunk.fill([self._named(number, entry) for number, entry in numbered if not self.dropped[number]])
            yield chunk

    def texts(self) -> Iterator[bytes]:
        """This completes the summary."""
        return (entry.text or b"" for chunk in self.summary.counting(self.chunks()) for entry in chunk.entries())

    def _named(self, number: int, entry: Entry) -> Entry:
        if number not in self._renamed or not entry.text:
            return entry
        result = msgspec.msgpack.decode(entry.text, type=Result)
        result.id, result.attributes["original_id"] = self._renamed[number], entry.id
        return entry._replace(text=msgspec.msgpack.encode(result))
