"""Real processes: a driver, Dask clusters on loopback, and a plugin whose records misbehave."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import annotator
from annotator import Record

HERE = Path(__file__).parent
COMMAND = [sys.executable, "-m", "annotator"]
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Bench:
    """A folder with `in.faa`, and `trap.npz` for the task of `trap/annotator_trap.py`."""

    def __init__(self, folder):
        self.folder, self.started = folder, []
        (folder / "tmp").mkdir()
        self.environment = os.environ | {"PYTHONPATH": str(HERE / "trap"), "TMPDIR": str(folder / "tmp")}

    def write(self, count=120, name="in.faa", **special):
        """Ten records make a shard."""
        draw = random.Random(0)
        ids = [special.get(f"p{number}", f"p{number}") for number in range(count)]
        (self.folder / name).write_text("".join(f">{id_}\n{''.join(draw.choices('ABCD', k=95))}\n" for id_ in ids))

    def start(self, *arguments, command=COMMAND, environment=None, **more):
        process = subprocess.Popen(
            [*command, *map(str, arguments)], cwd=self.folder, env=self.environment | (environment or {}),
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            # A shell has its background jobs ignore SIGINT, and their children would inherit that.
            **{"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)} | more,
        )  # fmt: skip
        self.started.append(process)
        return process

    def run(self, *arguments, **more):
        process = self.start(*arguments, **more)
        said = process.communicate(timeout=200)[0]
        return process.returncode, said

    def annotate(self, *flags, wait=True, **more):
        return (self.run if wait else self.start)("annotate", "in.faa", "-m", "trap.npz", *flags, **more)

    def dask(self, role, *flags, **more):
        return self.start(
            role, *flags, *QUIET, "--scheduler-file", "dask.json", command=[sys.executable, "-m", "dask"], **more
        )

    def tried(self):
        """For each record that a worker has begun, its id and that process's."""
        path = self.folder / "tried"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def files(self):
        return {str(path.relative_to(self.folder)) for path in self.folder.rglob("*")} - {
            "tmp",
            "tried",
            "in.faa",
            "trap.npz",
        }


@pytest.fixture(scope="session")
def trap_model():
    sys.path.append(str(HERE / "trap"))
    from annotator_trap import Trap

    sys.path.pop()
    records = [Record("a", "ABABCDCD" * 3, labels="xxxxyyyy" * 3)]
    model = annotator.train(records, "custom", "crf", window=1, jobs=1)
    model.task = Trap()
    return model


@pytest.fixture
def bench(tmp_path, trap_model):
    bench = Bench(tmp_path)
    trap_model.save(tmp_path / "trap.npz")
    bench.write()
    yield bench
    for process in (process for process in bench.started if process.poll() is None):
        with suppress(psutil.Error):
            for own in (*psutil.Process(process.pid).children(recursive=True), process):
                own.kill()
        process.communicate()
