"""Keeps a number of batch jobs submitted."""

import logging
import math
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.cluster.roster import FAILURE_KEY, MOST_STARTS
from annotator.errors import AnnotatorError

if TYPE_CHECKING:
    from distributed import Client

LOST_SECONDS = 15  # A job whose workers have all been gone for so long has ended. One that crashed restarts sooner.
log = logging.getLogger("annotator")


class JobKeeper(threading.Thread):
    """Replaces the jobs that are lost or have expired. Dask's own `adapt` does not notice those with several workers.

    If jobs keep ending before their workers arrive, it leaves the reason with the scheduler.
    """

    def __init__(self, cluster: Any, client: "Client", jobs: int, folder: Path) -> None:
        super().__init__(daemon=True)
        self.cluster, self.client, self.jobs, self.folder = cluster, client, jobs, folder
        self.stopped = threading.Event()

    def submit(self) -> None:
        """Awaiting a cluster starts the jobs of its specification. `scale` would hide a refusal in the background."""
        from distributed import Status

        async def started() -> None:
            await self.cluster

        while len(self.cluster.worker_spec) < self.jobs:
            self.cluster.worker_spec.update(self.cluster.new_worker_spec())
        try:
            self.cluster.sync(started)
        except RuntimeError as error:
            for name in [name for name, job in self.cluster.workers.items() if job.job_id is None]:
                del self.cluster.worker_spec[name]
                self.cluster.workers.pop(name).status = Status.failed
            reason = str(error).rpartition("stderr:")[2].strip().partition("\n")[0]
            raise AnnotatorError(f"the batch system refused a job: {reason}") from None

    def run(self) -> None:
        seen_at: dict[str, float] = {}
        failed_starts, refused_at = 0, -math.inf
        while not self.stopped.wait(1):
            now = time.monotonic()
            workers = [f"{name}-" for name in self.client.run_on_scheduler(_worker_names)]
            ended = {path.name.split(".")[1] for path in self.folder.glob("ended.*")}
            for name, job in dict(self.cluster.workers).items():
                if any(worker.startswith(f"{name}-") for worker in workers):
                    seen_at[name], failed_starts = now, 0
                elif job.job_id in ended or now - seen_at.get(name, now) > LOST_SECONDS:
                    if seen_at.pop(name, None) is None:
                        failed_starts += 1
                    if failed_starts >= MOST_STARTS * self.jobs:
                        reason = f"jobs keep ending before their workers arrive. The last said: {self._last_words()}"
                        self.client.set_metadata(FAILURE_KEY, reason)
                        return
                    log.warning("the job of %s has ended; submitting another", name)
                    self.cluster.sync(self.cluster.scale_down, [name])
            if len(self.cluster.worker_spec) < self.jobs and now - refused_at > LOST_SECONDS:
                try:
                    self.submit()
                except AnnotatorError as error:  # The run goes on with the jobs that it has.
                    log.info("%s; trying again", error)
                    refused_at = now

    def _last_words(self) -> str:
        logs = sorted(path for path in self.folder.iterdir() if not path.name.startswith("."))
        return ["nothing", *(line for path in logs for line in path.read_text(errors="replace").splitlines())][-1]

    def stop(self) -> None:
        self.stopped.set()
        if self.is_alive():
            self.join()


def _worker_names(dask_scheduler: Any) -> list[str]:
    return [str(worker.name) for worker in dask_scheduler.workers.values()]
