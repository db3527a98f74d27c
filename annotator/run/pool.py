"""Where work runs: in this process, or on Dask workers. The work itself is the same."""

import logging
import pickle
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from annotator import registry
from annotator.errors import AnnotatorError, UsageError
from annotator.run import allocation, remote

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Progress = Callable[[str, float | None], None]  # Gets a few words, and the share that is done if it is known.
PATIENCE = "annotator.wait"  # In Dask's configuration: the most seconds without any worker.
USUAL_PATIENCE = 120


def silent(text: str, share: float | None) -> None:
    pass


class Killed(AnnotatorError):
    """One task killed several workers."""


class Pool:
    """The caller's Dask cluster, or a local one that starts when there is enough work for it.

    Args:
        jobs: The most local workers. By default, one for each CPU that the process may use.
    """

    def __init__(self, jobs: int | None = None, client: "Client | None" = None) -> None:
        if jobs is not None and (jobs < 1 or client is not None):
            raise UsageError("the number of workers is at least 1, and is not given with a running cluster")
        self.jobs, self.client = jobs, client
        self._stack, self._shared = ExitStack(), dict[int, tuple[Any, "Future"]]()
        self._counted_at, self._threads = 0.0, dict[str, int]()
        self._staffed_at = time.monotonic()

    def __enter__(self) -> Self:
        # A worker has one BLAS thread. With more, sums would be taken in another order here than there.
        self._stack.enter_context(threadpool_limits(1))
        return self

    def __exit__(self, *details: Any) -> None:
        self._shared.clear()
        self._stack.close()

    def client_for(self, tasks: int) -> "Client | None":
        """The cluster for this many tasks, or None if they should run here."""
        if self.client is None and tasks > 1 and self.size > 1:
            from annotator.run.local import local_cluster

            self.client = self._stack.enter_context(local_cluster(min(tasks, self.size)))
        return self.client

    @property
    def size(self) -> int:
        if self.client is not None:
            return max(1, sum(self._workers().values()))
        self.jobs = self.jobs or allocation.workers()
        return self.jobs

    def _workers(self) -> dict[str, int]:
        """Each worker's threads, as of a second ago. It is an error if there has been none for too long."""
        import dask

        assert self.client is not None
        if (now := time.monotonic()) - self._counted_at > 1:
            self._counted_at, self._threads = now, self.client.nthreads()
            self._staffed_at = now if self._threads else self._staffed_at
            if trouble := not self._threads and getattr(self.client.cluster, "trouble", None):
                raise AnnotatorError(trouble)
            if now - self._staffed_at > (patience := dask.config.get(PATIENCE, USUAL_PATIENCE)):
                raise AnnotatorError(f"the cluster has had no worker for {patience:g} s; --wait allows longer")
            if now - self._staffed_at > 10:
                logging.getLogger("annotator").info("waiting for workers")
        return self._threads

    def slots(self) -> list[str]:
        """A worker's address for each of its threads, once there are some and their number has settled."""
        self._staffed_at, before = time.monotonic(), dict[str, int]()
        while not (workers := self._workers()) or (workers != before and not self.jobs):
            before = workers
            time.sleep(1.05)
        return [address for address, threads in workers.items() for _ in range(threads)]

    def share(self, value: Any) -> "Future":
        """Send a value once, for `submit`. A task holds it, so it outlives a worker."""
        import cloudpickle

        assert self.client is not None
        if id(value) not in self._shared:
            content = [uuid.uuid4().hex, cloudpickle.dumps(value)]
            self._shared[id(value)] = (value, self.client.submit(tuple, content, pure=False))
        return self._shared[id(value)][1]

    def submit(self, function: Callable[..., Any], *arguments: Any, **placement: Any) -> "Future":
        from distributed import Future

        assert self.client is not None
        sent = [one if isinstance(one, Future) else pickle.dumps(one) for one in (function, *arguments)]
        return self.client.submit(remote.entry(), dict(registry.plugins().loaded), *sent, pure=False, **placement)

    def gather(self, futures: Sequence["Future"]) -> list[Any]:
        finished = _Finished(self, futures)
        for _ in futures:
            if isinstance(outcome := _outcome(finished.next()), Killed):
                raise outcome
        return list(map(_outcome, futures))

    def unordered(
        self, work: Callable[[Item], Outcome], numbered: Iterable[tuple[int, Item]]
    ) -> Iterator[tuple[tuple[int, Item], Outcome | Killed]]:
        """Each numbered item with its outcome, as they finish. Only a few for each worker are in flight."""
        numbered = iter(numbered)
        first = list(islice(numbered, 2))
        if len(first) > 1 and self.client is None:
            first += islice(numbered, max(self.size - 2, 0))
        if self.client_for(len(first)) is None:
            yield from ((pair, work(pair[1])) for pair in chain(first, numbered))
            return
        finished, running = _Finished(self, []), dict["Future", tuple[int, Item]]()
        for pair in chain(first, numbered, [None]):
            if pair:
                running[future := self.submit(_call, self.share(work), pair[1], priority=-pair[0])] = pair
                finished.watch(future)
            while running and (not pair or len(running) > 2 * self.size or finished.ready):
                future = finished.next()
                yield running.pop(future), _outcome(future)

    def ordered(self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """`map(work, items)`."""
        early, due = dict[int, Outcome](), 0
        for (number, _), outcome in self.unordered(work, enumerate(items)):
            if isinstance(outcome, Killed):
                raise outcome
            early[number] = outcome
            while due in early:
                yield early.pop(due)
                due += 1


class _Finished:
    """Futures as they finish."""

    def __init__(self, pool: Pool, futures: Iterable["Future"]) -> None:
        self.pool, self.queue = pool, SimpleQueue["Future"]()
        pool._staffed_at = time.monotonic()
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
            self.pool._workers()


def _outcome(future: "Future") -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return Killed("the same task killed several workers; they may lack memory")
    except ImportError as error:
        raise AnnotatorError(str(error)) from None
    except CancelledError:
        raise AnnotatorError("the scheduler has gone, or has cancelled the work") from None


def _call(work: Callable[[Item], Outcome], item: Item) -> Outcome:
    return work(item)
