"""Shards go to the workers, and their parts into the journal as soon as they are finished."""

import logging
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annotator.errors import AnnotatorError
from annotator.run.inputs import Shard
from annotator.run.journal import Frame, Journal, decoded
from annotator.run.merge import Merge
from annotator.run.pool import Killed, Pool, Progress
from annotator.run.work import Order, Work

FAN = 16  # The search for a deadly record cuts the suspects into so many groups. Each round costs a few workers.
MOST_DEADLY = 10
log = logging.getLogger("annotator")


class Share(NamedTuple):
    """The shards whose number leaves the remainder `index - 1` when divided by `count`."""

    index: int = 1  # type: ignore[assignment]
    count: int = 1  # type: ignore[assignment]


class Driver:
    """One pass over the shards. Without a merge, they only go into the journal.

    Attributes:
        seen: How many shards the input has, and `checksum` a digest of them all.
        reused: How many the journal had already.
    """

    def __init__(self, work: Work, pool: Pool, journal: Journal, merge: Merge | None, progress: Progress) -> None:
        self.work, self.pool, self.journal, self.merge, self.progress = work, pool, journal, merge, progress
        self.seen = self.checksum = self.reused = 0
        self._waiting: dict[int, tuple[int, float | None]] = {}  # By shard, in order: its fingerprint and progress.

    def run(self, shards: Iterable[Shard], share: Share = Share()) -> None:  # noqa: B008
        suspects = []
        for (number, order), outcome in self.pool.unordered(self.work, self._orders(shards, share)):
            if isinstance(outcome, Killed):
                suspects.append((number, order))
                if len(suspects) > max(MOST_DEADLY, 4 * self.pool.size):
                    raise AnnotatorError("workers keep dying on many shards; they may lack memory")
            else:
                self._finish(number, outcome[1])
        # Now that nothing else runs, a death has only one cause.
        for number, order in suspects:
            self._finish(number, self._without_deadly(order))

    def _orders(self, shards: Iterable[Shard], share: Share) -> Iterator[tuple[int, Order]]:
        for number, shard in enumerate(shards):
            fingerprint = shard.fingerprint()
            self.seen, self.checksum = number + 1, zlib.crc32(fingerprint.to_bytes(4), self.checksum)
            if number % share.count == share.index - 1:
                self._waiting[number] = (fingerprint, shard.progress)
                if self.journal.has(number, fingerprint):
                    self.reused += 1
                    self._advance()
                else:
                    yield number, Order(shard)

    def _finish(self, number: int, content: bytes) -> None:
        self.journal.append(Frame(number, self._waiting[number][0], content))
        self._advance((number, content))

    def _advance(self, fresh: tuple[int, bytes] = (-1, b"")) -> None:
        """Merge what is finished and next in order."""
        while self._waiting and self.journal.has(number := next(iter(self._waiting)), self._waiting[number][0]):
            share = self._waiting.pop(number)[1]
            if self.merge:
                self.merge.add(number, decoded(fresh[1]) if number == fresh[0] else self.journal.parts(number))
            self.progress(f"{len(self.merge.dropped):,} records" if self.merge else f"shard {number + 1}", share)

    def _without_deadly(self, order: Order) -> bytes:
        source, deadly = order.shard.items[0].source, set[int]()
        log.info("workers died on a shard of %s; looking for the record that kills them", source)
        if isinstance(counted := self._try(order._replace(only=range(0))), Killed):
            raise AnnotatorError(f"{source}: reading it kills the workers; they may lack memory")
        suspects = [range(counted[0])]
        while suspects and len(deadly) < MOST_DEADLY:
            among = suspects.pop()
            step = -(-len(among) // FAN)
            for group in (among[start : start + step] for start in range(0, len(among), step or 1)):
                if isinstance(self._try(order._replace(only=group)), Killed):
                    suspects.append(group) if len(group) > 1 else deadly.update(group)
        if isinstance(outcome := self._try(order._replace(deadly=frozenset(deadly))), Killed):
            raise AnnotatorError(f"{source}: the same shard keeps killing workers; they may lack memory")
        return outcome[1]

    def _try(self, order: Order) -> tuple[int, bytes] | Killed:
        return next(self.pool.unordered(self.work, [(0, order)]))[1]
