"""Keeps the workers busy with a stream of items, at little cost to the driver."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from annotator.cluster.finished import Finished, Killed, outcomes_of
from annotator.cluster.roster import Roster
from annotator.files.compression import packed, unpacked

if TYPE_CHECKING:
    from distributed import Future

MOST_WAITING = 64  # Tasks in flight beyond one for each worker.
MANY_WORKERS = 16  # From so many on, items are compressed, and several may share a task.
MOST_ITEMS = 8  # In one task.
BUSY, IDLE = 1 / 4, 1 / 16  # Shares of a CPU that the driver uses.
BYTES_FETCHED = 4_000_000  # In one request, if no outcome is larger than the largest so far.
MOST_FETCHED = 16  # Tasks in one request, which bounds it when they are.
BYTES_IN_FLIGHT = 200_000_000  # A task takes no further item once it has its worker's share of these.


class _Parcel(NamedTuple):
    """An item in flight. As bytes, it is not unpickled and pickled again by Dask's scheduler."""

    number: int
    content: bytes
    is_packed: bool

    @classmethod
    def of(cls, number: int, item: Any, pack: bool) -> "_Parcel":
        from distributed.protocol.pickle import dumps

        return cls(number, packed(dumps(item)) if pack else dumps(item), pack)

    def item(self) -> Any:
        from distributed.protocol.pickle import loads

        return loads(unpacked(self.content) if self.is_packed else self.content)


class Feeder:
    """It chooses each task's worker. Dask would put them all beside the one copy of the function, and then move them.

    A task costs the driver some milliseconds, however small it is. So after each round of tasks, those of the next take
    twice as many items if the driver was busy, and half as many if it was idle.
    """

    def __init__(self, roster: Roster, submit: Callable[..., "Future"], function: "Future") -> None:
        self._roster, self._submit, self._function = roster, submit, function
        self._finished = Finished(roster, [])
        self._running: dict[Future, tuple[list[_Parcel], str | None]] = {}
        self._loads, self._freed = Counter[str | None](), list[str | None]()
        self._items_a_task, self._sent_in_round = 1, 0
        self._largest_outcome = 0  # In bytes.
        self._round_began: tuple[float, float] | None = None  # By the CPU's time, and by the clock.

    def outcomes(self, numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        """Each item's number with its outcome, or with `Killed`, as they finish."""
        parcels: list[_Parcel] = []
        for number, item in numbered:
            workers = self._roster.size()
            parcels.append(_Parcel.of(number, item, pack=workers >= MANY_WORKERS))
            has_room = sum(len(one.content) for one in parcels) + len(parcels[-1].content) < BYTES_IN_FLIGHT / workers
            if has_room and len(parcels) < min(self._items_a_task, self._items_a_fetch):
                continue
            self._send(parcels)
            parcels, most = [], workers + min(workers, MOST_WAITING)
            self._sent_in_round += 1
            if workers >= MANY_WORKERS and self._sent_in_round > most:
                self._begin_round()
            while len(self._running) > most or self._finished.ready:
                yield from self._receive()
        if parcels:
            self._send(parcels)
        while self._running:
            yield from self._receive()

    @property
    def _items_a_fetch(self) -> int:
        return max(BYTES_FETCHED // self._largest_outcome, 1) if self._largest_outcome else 1

    def _begin_round(self) -> None:
        """The first round goes out all at once, and so says nothing of the driver's load."""
        cpu, clock = time.process_time(), time.perf_counter()
        if self._round_began:
            used, passed = cpu - self._round_began[0], clock - self._round_began[1]
            if used > BUSY * passed:
                self._items_a_task = min(2 * self._items_a_task, MOST_ITEMS)
            elif used < IDLE * passed:
                self._items_a_task = max(self._items_a_task // 2, 1)
        self._sent_in_round, self._round_began = 0, (cpu, clock)

    def _send(self, parcels: list[_Parcel]) -> None:
        address = self._idlest()
        placement = {"workers": [address], "allow_other_workers": True} if address else {}
        future = self._submit(partial(_apply, parcels), self._function, priority=-parcels[0].number, **placement)
        self._loads[address] += 1
        self._running[future] = parcels, address
        self._finished.watch(future)

    def _idlest(self) -> str | None:
        """A worker that has just become free, or else the one with the fewest tasks a thread, if there is any."""
        threads, loads = self._roster.threads(), self._loads
        if self._freed and (address := self._freed.pop()) and loads[address] < threads.get(address, 0):
            return address
        return min(threads, key=lambda one: loads.get(one, 0) / threads[one], default=None)

    def _receive(self) -> Iterator[tuple[int, Any]]:
        from dask.sizeof import sizeof

        futures, items = list["Future"](), 0
        while not futures or (self._finished.ready and items < self._items_a_fetch and len(futures) < MOST_FETCHED):
            futures.append(self._finished.next())
            items += len(self._running[futures[-1]][0])
        for future, outcomes in zip(futures, outcomes_of(futures), strict=True):
            parcels, address = self._running.pop(future)
            self._loads[address] -= 1
            self._freed.append(address)
            if not isinstance(outcomes, Killed):
                self._largest_outcome = max(self._largest_outcome, *map(sizeof, outcomes))
                yield from zip((one.number for one in parcels), outcomes, strict=True)
            elif len(parcels) == 1:
                outcomes.item = parcels[0].item()
                yield parcels[0].number, outcomes
            else:  # Only one of them may be to blame.
                for one in parcels:
                    self._send([one])


def _apply(parcels: list[_Parcel], function: Callable[[Any], Any]) -> list[Any]:
    return [function(one.item()) for one in parcels]
