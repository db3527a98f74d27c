"""Runs functions in this process, or on Dask workers. The work itself is the same."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache, partial
from itertools import chain, islice
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from annotator.cluster import allocation
from annotator.cluster.feeder import Feeder
from annotator.cluster.finished import Finished, Killed, outcome_of
from annotator.cluster.local import local_cluster
from annotator.cluster.process import tune_memory
from annotator.cluster.roster import Roster, check_versions
from annotator.errors import UsageError, machine_error

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Progress = Callable[[str, float | None], None]  # Gets a few words, and the fraction that is done if it is known.


def silent(text: str, fraction: float | None) -> None:
    pass


class Pool:
    """The caller's Dask cluster, or a local one that starts when there is enough work for it.

    Args:
        jobs: The most local workers. By default, one for each CPU that the process may use.
    """

    def __init__(self, jobs: int | None = None, client: "Client | None" = None) -> None:
        if jobs is not None and (not isinstance(jobs, Integral) or jobs < 1 or client is not None):
            raise UsageError("the number of workers is at least 1, and is not given with a running cluster")
        self._jobs: int | None = jobs
        self._client = client
        self._stack, self._broadcast = ExitStack(), dict[int, tuple[Any, "Future"]]()
        if client is not None:
            self.roster = Roster(client, is_local=False)

    def __enter__(self) -> Self:
        # A worker has one BLAS thread. With more, sums would be taken in another order here than there.
        self._stack.enter_context(threadpool_limits(1))
        return self

    def __exit__(self, *details: Any) -> None:
        self._broadcast.clear()
        self._stack.close()

    def distributes(self, tasks: int) -> bool:
        """Whether so many tasks go to workers, which are then running. If not, the caller does them itself."""
        if self._client is None and tasks > 1 and self.size > 1:
            self._client = self._stack.enter_context(local_cluster(min(tasks, self.size)))
            self.roster = Roster(self._client, is_local=True)
        return self._client is not None

    @property
    def size(self) -> int:
        if self._client is not None:
            return self.roster.size()
        self._jobs = self._jobs or allocation.workers()
        return self._jobs

    def broadcast(self, value: Any) -> "Future":
        """Send a value once, for `submit`. A task holds it, since scattered data would be lost with its workers."""
        if id(value) not in self._broadcast:
            self.roster.require(value)
            self._broadcast[id(value)] = (value, self.submit(partial(_same, value)))
        return self._broadcast[id(value)][1]

    def submit(self, function: Callable[..., Any], *futures: "Future", **placement: Any) -> "Future":
        """Call the function on what the futures hold. Bind other arguments to it, or Dask would search through them."""
        assert self._client is not None
        return self._client.submit(
            partial(_on_worker, self.roster.versions), function, *futures, pure=False, **placement
        )

    def gather(self, futures: Sequence["Future"]) -> list[Any]:
        finished, outcomes = Finished(self.roster, futures), dict["Future", Any]()
        for _ in futures:
            if isinstance(outcome := outcome_of(future := finished.next()), Killed):
                raise outcome
            outcomes[future] = outcome
        return [outcomes[future] for future in futures]

    def unordered(
        self, function: Callable[[Item], Outcome], numbered: Iterable[tuple[int, Item]]
    ) -> Iterator[tuple[int, Outcome | Killed]]:
        """Each item's number with its outcome, as they finish. Only one or two for each worker are in flight."""
        numbered = iter(numbered)
        first = deque(islice(numbered, 2))
        if len(first) > 1 and self._client is None:
            first += islice(numbered, max(self.size - 2, 0))
        pairs = chain((first.popleft() for _ in range(len(first))), numbered)  # They are not kept past their turn.
        if self.distributes(len(first)):
            yield from Feeder(self.roster, self.submit, self.broadcast(function)).outcomes(pairs)
        else:
            yield from ((number, function(item)) for number, item in pairs)

    def ordered(self, function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """`map(function, items)`."""
        early, due = dict[int, Outcome](), 0
        for number, outcome in self.unordered(function, enumerate(items)):
            if isinstance(outcome, Killed):
                raise outcome
            early[number] = outcome
            while due in early:
                yield early.pop(due)
                due += 1


def _on_worker(versions: dict[str, str], function: Callable[..., Outcome], *values: Any) -> Outcome:
    check_versions(versions)  # A worker that joins in mid-run gets tasks before the roster has seen it.
    _set_up_worker()
    try:
        return function(*values)
    except Exception as error:
        if (failure := machine_error(error)) and failure is not error:  # The cause may be in the traceback alone.
            raise failure from error
        raise


@cache
def _set_up_worker() -> None:
    threadpool_limits(1)
    tune_memory()


def _same(value: Item) -> Item:
    return value
