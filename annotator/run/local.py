"""A Dask cluster on this machine, on loopback only.

The workers are plain child processes. Dask's own launcher would import the caller's script again in each of
them, so that every script would need a `__main__` guard, and it takes twice as long to start and stop.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.errors import AnnotatorError

if TYPE_CHECKING:
    from distributed import Client

LOOPBACK = "127.0.0.1"
STARTUP_SECONDS = 300
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
    "distributed.admin.system-monitor.gil.enabled": False,
}


class _Worker(threading.Thread):
    """Keeps one worker process running."""

    def __init__(self, folder: Path) -> None:
        super().__init__(daemon=True)
        self.folder, self.log = folder, folder / "workers.log"
        self.lock, self.wanted, self.replace = threading.Lock(), True, False
        self.process = self._launch()
        self.start()

    def _launch(self) -> "subprocess.Popen[bytes]":
        paths = os.pathsep.join(path or str(Path.cwd()) for path in sys.path)
        environment = {**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONPATH": paths}
        command = [sys.executable, "-P", "-m", __name__, str(self.folder)]
        with self.log.open("ab") as log:
            # In a session of its own, it leaves Ctrl-C to the driver. It ends when its standard input closes.
            return subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def run(self) -> None:
        while True:
            self.process.wait()
            with self.lock:
                if self.process.stdin:
                    self.process.stdin.close()
                if not (self.wanted and self.replace):
                    return
                self.process = self._launch()

    def stop(self) -> None:
        with self.lock:
            self.wanted = False
            self.process.kill()
        self.join()


@contextmanager
def local_cluster(size: int) -> Iterator["Client"]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="annotator-")))
        workers = [_Worker(folder) for _ in range(size)]  # They import Dask while this process does.
        for worker in workers:
            stack.callback(worker.stop)
        import dask
        from distributed import Client, LocalCluster

        stack.enter_context(dask.config.set({**DASK_SETTINGS, "temporary-directory": str(folder)}))
        stack.enter_context(dask.config.set({"distributed.scheduler.worker-ttl": None}))  # A death closes its socket.
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed")
        cluster = LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={
                "dashboard_address": f"{LOOPBACK}:0",
                "scheduler_file": str(folder / "scheduler"),
            },
        )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        deadline = time.monotonic() + STARTUP_SECONDS
        while len(client.nthreads()) < size:
            if time.monotonic() > deadline or not all(worker.is_alive() for worker in workers):
                last = ["", *workers[0].log.read_text(errors="replace").splitlines()][-1]
                raise AnnotatorError(f"the workers did not start; -j 1 runs without them. {last}")
            time.sleep(0.02)
        client.forward_logging("annotator", logging.INFO)
        for worker in workers:
            worker.replace = True
            stack.callback(worker.stop)  # First of all, since the scheduler would wait for a busy worker.
        yield client


def _serve(folder: Path) -> None:
    import asyncio

    import dask
    from distributed import Worker

    async def work() -> None:
        worker = Worker(
            scheduler_file=str(folder / "scheduler"),
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            nthreads=1,
            memory_limit=0,  # Its shards must stay in memory, and the driver bounds what is in flight.
            local_directory=str(folder),
        )
        async with worker:
            await worker.finished()

    def follow_driver() -> None:
        os.read(sys.stdin.fileno(), 1)
        shutil.rmtree(folder, ignore_errors=True)  # The driver was killed, or it would have ended this process.
        os._exit(0)

    threading.Thread(target=follow_driver, daemon=True).start()
    logging.getLogger("annotator").setLevel(logging.INFO)
    with dask.config.set(DASK_SETTINGS):
        asyncio.run(work())


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
