"""A Dask cluster on this machine, on loopback only.

Each worker is Dask's own command, in a child process that we start and replace. Dask's nanny would import the
caller's script again in each of them, so that every script would need a `__main__` guard.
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
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from annotator.cluster.roster import MOST_STARTS
from annotator.errors import AnnotatorError
from annotator.files import temporary_place, writing_to

if TYPE_CHECKING:
    from distributed import Client, Worker

LOOPBACK = "127.0.0.1"
STARTUP_SECONDS = 300
_FOLDER = "DASK_TEMPORARY_DIRECTORY"
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
MESSAGES_KEPT = "distributed.admin.low-level-log-length"  # By default, each connection keeps 1,000, shards and all.
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.active-memory-manager.start": False,  # It would take the models from a worker that waits.
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    MESSAGES_KEPT: 0,
    "distributed.admin.large-graph-warning-threshold": "10GB",
    "distributed.admin.system-monitor.gil.enabled": False,
}
DASK_ENVIRONMENT = {
    f"DASK_{name.upper().replace('.', '__').replace('-', '_')}": str(value) for name, value in DASK_SETTINGS.items()
}


class _Supervisor(threading.Thread):
    """Keeps one worker process running."""

    def __init__(self, folder: Path) -> None:
        super().__init__(daemon=True)
        self.folder, self.log = folder, folder / "workers.log"
        self.lock, self.wanted, self.has_arrived = threading.Lock(), True, False
        self.process = self._launch()
        self.start()

    def _launch(self) -> "subprocess.Popen[bytes]":
        paths = os.pathsep.join(path or str(Path.cwd()) for path in sys.path)
        environment = {**os.environ, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONPATH": paths}
        environment |= {**DASK_ENVIRONMENT, _FOLDER: str(self.folder)}
        command = [
            *(sys.executable, "-P", "-m", "distributed.cli.dask_worker", "--no-nanny", "--nthreads", "1"),
            *("--scheduler-file", str(self.folder / "scheduler"), "--preload", __name__),
            *("--host", LOOPBACK, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"),
            *("--memory-limit", "0"),  # Its shards must stay in memory, and the driver bounds what is in flight.
        ]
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
        for start in count(1):
            self.process.wait()
            with self.lock:
                if self.process.stdin:
                    self.process.stdin.close()
                if not self.wanted or (start >= MOST_STARTS and not self.has_arrived):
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
        with writing_to(temporary_place()):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="annotator-")))
            (folder / "room").write_bytes(bytes(1 << 16))  # Dask would fail later, with an error that names no place.
            (folder / "room").unlink()
        workers = [_Supervisor(folder) for _ in range(size)]  # They import Dask while this process does.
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
            worker.has_arrived = True
            stack.callback(worker.stop)  # First of all, since the scheduler would wait for a busy worker.
        yield client


def dask_setup(worker: "Worker") -> None:
    """Dask calls this in each worker, which preloads this module. It makes the worker end with the driver."""

    def follow_driver() -> None:
        os.read(sys.stdin.fileno(), 1)
        # The driver was killed, or it would have ended this process.
        shutil.rmtree(os.environ[_FOLDER], ignore_errors=True)
        os._exit(0)

    threading.Thread(target=follow_driver, daemon=True).start()
    logging.getLogger("annotator").setLevel(logging.INFO)
