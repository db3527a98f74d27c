"""Where work runs: in this process, or on Dask workers. The work itself is the same."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from annotator.errors import AnnotatorError, UsageError

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Progress = Callable[[str, float | None], None]  # Gets a few words, and the share that is done if it is known.


def silent(text: str, share: float | None) -> None:
    pass


class Pool:
    """The caller's Dask cluster, or a local one that starts when there is enough work for it.

    Args:
        jobs: The most local workers. By default, one for each CPU that the process may use.
    """

    def __init__(self, jobs: int | None = None, client: "Client | None" = None) -> None:
        if jobs is not None and (jobs < 1 or client is not None):
            raise UsageError("the number of workers is at least 1, and is not given with a running cluster")
        self.jobs, self.client = jobs, client
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        # A worker has one BLAS thread. With more, sums would be taken in another order here than there.
        self._stack.enter_context(threadpool_limits(1))
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        self._stack.close()
        if type(error).__name__ == "KilledWorker":
            raise AnnotatorError("the same shard killed several workers; they may lack memory") from error

    def client_for(self, tasks: int) -> "Client | None":
        """The cluster for this many tasks, or None if they should run here."""
        if self.client is None and tasks > 1 and self.size > 1:
            from annotator.run.local import local_cluster

            self.client = self._stack.enter_context(local_cluster(min(tasks, self.size)))
        return self.client

    @property
    def size(self) -> int:
        if self.client is not None:
            return max(1, sum(self.client.nthreads().values()))
        if self.jobs is None:
            from dask.system import cpu_count

            self.jobs = int(cpu_count())
        return self.jobs

    def share(self, value: Any) -> "Future":
        """Send a value once. A task unpacks it, so it outlives a worker, and a missing plugin is a clean error."""
        import cloudpickle

        assert self.client is not None
        return self.client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def ordered(self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """`map(work, items)`, with only a few items for each worker in flight."""
        items = iter(items)
        first = list(islice(items, 2))
        if len(first) > 1:
            first += islice(items, max(self.size - 2, 0))
        client = self.client_for(len(first))
        if client is None:
            yield from map(work, chain(first, items))
            return
        shared, waiting = self.share(work), deque["Future"]()
        for number, item in enumerate(chain(first, items)):
            # As bytes, an item is not searched for futures, nor unpacked by the scheduler.
            waiting.append(client.submit(_call, shared, pickle.dumps(item), pure=False, priority=-number))
            if len(waiting) > 2 * max(self.size, len(first)):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _call(work: Callable[[Any], Outcome], item: bytes) -> Outcome:
    return work(pickle.loads(item))
