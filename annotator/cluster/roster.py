"""The workers of a Dask cluster: who is there, and whether they can do this run's work."""

import logging
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from annotator import registry
from annotator.errors import AnnotatorError

if TYPE_CHECKING:
    from distributed import Client

PATIENCE = "annotator.wait"  # In Dask's configuration: the most seconds without any worker.
USUAL_PATIENCE = 120
MOST_STARTS = 3  # The run gives up when this many workers in a row die while they start.
FAILURE_KEY = ["annotator", "trouble"]  # In the scheduler's metadata: why no worker will ever come.


class Roster:
    """A worker that cannot unpickle a task shuts down without a word, so each is checked when it is first seen.

    Args:
        is_local: The workers are this process's children, and have what it has.
    """

    def __init__(self, client: "Client", is_local: bool) -> None:
        self._client, self._is_local = client, is_local
        self.versions = dict(registry.plugins().loaded)
        self._threads: dict[str, int] = {}
        self._lacks_plugins: dict[str, bool] = {}  # By the address of each worker that has been checked.
        self._needed: list[Any] = []
        self._counted_at, self._staffed_at = 0.0, time.monotonic()

    def threads(self) -> dict[str, int]:
        """Each worker's threads, as of a second ago. It is an error if there has been none for too long."""
        import dask

        if (now := time.monotonic()) - self._counted_at > 1:
            self._counted_at, self._threads = now, self._client.nthreads()
            if self._threads:
                self._staffed_at = now
                self._check([address for address in self._threads if address not in self._lacks_plugins])
            elif trouble := self._client.get_metadata(FAILURE_KEY, None):
                raise AnnotatorError(trouble)
            if now - self._staffed_at > (patience := dask.config.get(PATIENCE, USUAL_PATIENCE)):
                raise AnnotatorError(f"the cluster has had no worker for {patience:g} s; --wait allows longer")
            if now - self._staffed_at > 10:
                logging.getLogger("annotator").info("waiting for workers")
        return self._threads

    def size(self) -> int:
        """The threads of all workers, and 1 while there is none."""
        return max(1, sum(self.threads().values()))

    def start_waiting(self) -> None:
        """Time that went by with no task to run does not count against the patience."""
        self._staffed_at = time.monotonic()

    def slots(self) -> list[str]:
        """A worker's address for each of its threads, once there are some and their number has settled."""
        self.start_waiting()
        before: dict[str, int] = {}
        while not (workers := self.threads()) or (workers != before and not self._is_local):
            before = workers
            time.sleep(1.05)
        return [address for address, threads in workers.items() for _ in range(threads)]

    def require(self, value: Any) -> None:
        """Make sure that the scheduler and the workers, those that come later too, can unpickle the value."""
        if self._is_local:
            return
        self._try_on_scheduler(value)
        self.start_waiting()
        while not self.threads():
            time.sleep(0.2)
        self._needed.append(value)
        self._try(value, [address for address in self._threads if self._lacks_plugins.get(address)])

    def _check(self, addresses: list[str]) -> None:
        if self._is_local or not addresses:
            return
        answers = self._client.run(_plugin_check(), self.versions, workers=addresses, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, ImportError):
                raise AnnotatorError(f"the worker {address} lacks this version of Annotator ({answer})")
            if isinstance(answer, AnnotatorError):
                raise answer
            if not isinstance(answer, OSError):  # Otherwise it has just left.
                self._lacks_plugins[address] = answer is not True
        for value in self._needed:
            self._try(value, [address for address in addresses if self._lacks_plugins.get(address)])

    def _try_on_scheduler(self, value: Any) -> None:
        """Dask's scheduler unpickles every task too."""
        try:
            if not self._client.run_on_scheduler(_plugin_check(), self.versions):
                self._client.run_on_scheduler(_receive, value)
        except (OSError, AnnotatorError):
            raise
        except Exception as error:  # Dask does not keep the type of an error in unpickling.
            raise AnnotatorError(f"the scheduler lacks Annotator, or a plugin of this run: {error}") from None

    def _try(self, value: Any, addresses: list[str]) -> None:
        """A worker may lack a plugin that the run does not use. Outside a task, it survives finding that out."""
        answers = self._client.run(_receive, value, workers=addresses, on_error="return") if addresses else {}
        for address, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise AnnotatorError(f"the worker {address} lacks a plugin of this run: {answer}")


def check_versions(versions: dict[str, str]) -> bool:
    """In a process of Dask's: refuse another version of one of the driver's plugins. True if it has them all."""
    own = registry.plugins().loaded
    for plugin, version in versions.items():
        if own.get(plugin, version) != version:
            raise AnnotatorError(f"Dask on {socket.gethostname()} has {own[plugin]}, and this machine {version}")
    return versions.keys() <= own.keys()


def _plugin_check() -> Callable[[dict[str, str]], bool]:
    """A nested function travels by value, so even a worker without Annotator can run it."""

    def check(versions: dict[str, str]) -> bool:
        from annotator.cluster import roster

        return roster.check_versions(versions)

    return check


def _receive(value: Any) -> None:
    pass
