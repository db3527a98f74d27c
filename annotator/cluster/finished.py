"""Waiting for tasks, and what became of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from annotator.cluster.roster import Roster
from annotator.errors import AnnotatorError

if TYPE_CHECKING:
    from distributed import Future


class Killed(AnnotatorError):
    """One task killed several workers."""

    item: Any = None  # What it was given, if it was one of `Pool.unordered`.


class Finished:
    """Futures as they finish. While it waits, it keeps an eye on the workers."""

    def __init__(self, roster: Roster, futures: Iterable["Future"]) -> None:
        self.roster, self.queue = roster, SimpleQueue["Future"]()
        roster.start_waiting()
        for future in futures:
            self.watch(future)

    def watch(self, future: "Future") -> None:
        future.add_done_callback(self.queue.put)

    @property
    def ready(self) -> bool:
        return not self.queue.empty()

    def next(self) -> "Future":
        while True:
            with suppress(Empty):
                return self.queue.get(timeout=0.5)
            self.roster.threads()


def outcome_of(future: "Future") -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return Killed("the same task killed several workers; they may lack memory")
    except CancelledError:
        raise AnnotatorError("the scheduler has gone, or has cancelled the work") from None


def outcomes_of(futures: Sequence["Future"]) -> Iterator[Any]:
    """The finished ones are fetched in one request, and so from all their workers at once."""
    finished = {future.key: future for future in futures if future.status == "finished"}
    fetched = futures[0].client.gather(finished, errors="skip") if len(finished) > 1 else {}  # None if it failed since.
    for future in futures:
        yield outcome_of(future) if (outcome := fetched.pop(future.key, None)) is None else outcome
