"""Shards go to the workers, and their chunks into the journal as soon as they are finished."""

import logging
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from annotator.cluster.finished import Killed
from annotator.cluster.pool import Pool, Progress
from annotator.errors import AnnotatorError, UsageError
from annotator.runner.inputs import Shard
from annotator.runner.journal import INPUT_TIMES, Frame, Journal
from annotator.runner.merge import Merge
from annotator.runner.processor import Processor, ShardRequest

SUSPECT_GROUPS = 16  # In each round of the search for a deadly record, which costs a few workers.
MOST_DEADLY = 10
log = logging.getLogger("annotator")


class PartNumber(NamedTuple):
    """The I/N of `--shard`. Part I has every Nth shard, from the Ith on."""

    number: int
    parts: int

    @classmethod
    def parse(cls, text: str) -> Self:
        numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
        if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
            raise UsageError(f"--shard takes I/N, where I counts from 1 to N, and not '{text}'")
        return cls(int(numbers[1]), int(numbers[2]))


EVERYTHING = PartNumber(1, 1)


def extended_checksum(checksum: int, fingerprint: int) -> int:
    """The checksum of an input, with one more shard."""
    return zlib.crc32(fingerprint.to_bytes(4), checksum)


class Dispatcher:
    """One pass over the shards.

    Attributes:
        seen: How many shards the input has, and `checksum` a digest of them all.
        reused: How many the journal had already.
    """

    def __init__(self, processor: Processor, pool: Pool, journal: Journal) -> None:
        self.processor, self.pool, self.journal = processor, pool, journal
        self.seen = self.checksum = self.reused = 0
        self._waiting: dict[int, tuple[int, float | None]] = {}  # By shard, in order: its fingerprint and progress.

    def finished(self, shards: Iterable[Shard], part: PartNumber) -> Iterator[tuple[int, float | None]]:
        """The number of each shard, and the fraction of the input up to it, once the journal has all so far."""
        suspects = []
        for number, outcome in self.pool.unordered(self.processor, self._requests(shards, part)):
            if isinstance(outcome, Killed):
                suspects.append((number, outcome.item))
                if len(suspects) > max(MOST_DEADLY, 4 * self.pool.size):
                    raise AnnotatorError("workers keep dying on many shards; they may lack memory")
            else:
                self._keep(number, outcome[1])
                yield from self._next_in_order()
        # Now that nothing else runs, a death has only one cause.
        for number, request in suspects:
            self._keep(number, self._without_deadly(request))
        yield from self._next_in_order()

    def merge_into(self, merge: Merge, shards: Iterable[Shard], progress: Progress) -> None:
        for number, fraction in self.finished(shards, EVERYTHING):
            merge.add(number)
            progress(f"{len(merge.dropped):,} records", fraction)

    def _requests(self, shards: Iterable[Shard], part: PartNumber) -> Iterator[tuple[int, ShardRequest]]:
        for number, shard in enumerate(shards):
            fingerprint = shard.fingerprint()
            self.seen, self.checksum = number + 1, extended_checksum(self.checksum, fingerprint)
            if number % part.parts == part.number - 1:
                self._waiting[number] = (fingerprint, shard.progress)
                # Format 1 knew a gzip file by its end alone, which is trusted only where its time of change is too.
                if INPUT_TIMES in self.journal.header.identity and self._has_under_old_fingerprint(number, shard):
                    self._keep(number, self.journal.content(number))
                if self.journal.has(number, fingerprint):
                    self.reused += 1
                else:
                    yield number, ShardRequest(shard)

    def _has_under_old_fingerprint(self, number: int, shard: Shard) -> bool:
        old = shard.fingerprint_in_format_1()
        return old != self._waiting[number][0] and self.journal.has(number, old)

    def _keep(self, number: int, content: bytes) -> None:
        self.journal.append(Frame(number, self._waiting[number][0], content))

    def _next_in_order(self) -> Iterator[tuple[int, float | None]]:
        while self._waiting and self.journal.has(number := next(iter(self._waiting)), self._waiting[number][0]):
            yield number, self._waiting.pop(number)[1]

    def _without_deadly(self, request: ShardRequest) -> bytes:
        source, deadly = request.shard.items[0].source, set[int]()
        log.info("workers died on a shard of %s; looking for the record that kills them", source)
        if isinstance(counted := self._try(request._replace(only=range(0))), Killed):
            raise AnnotatorError(f"{source}: reading it kills the workers; they may lack memory")
        suspects = [range(counted[0])]
        while suspects and len(deadly) < MOST_DEADLY:
            among = suspects.pop()
            step = -(-len(among) // SUSPECT_GROUPS)
            for group in (among[start : start + step] for start in range(0, len(among), step or 1)):
                if not isinstance(self._try(request._replace(only=group)), Killed):
                    continue
                if len(group) > 1:
                    suspects.append(group)
                else:
                    deadly.update(group)
        if isinstance(outcome := self._try(request._replace(deadly=frozenset(deadly))), Killed):
            raise AnnotatorError(f"{source}: the same shard keeps killing workers; they may lack memory")
        return outcome[1]

    def _try(self, request: ShardRequest) -> tuple[int, bytes] | Killed:
        return next(self.pool.unordered(self.processor, [(0, request)]))[1]
