"""Workers die, never come, or are not what the run needs."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from numpy.testing import assert_array_equal
from oracles import labelled_records

import annotator
from annotator.tasks.custom import Custom


def test_a_killed_worker_changes_nothing(bench):
    bench.write(p50="waits")
    driver = bench.annotate("-o", "out.jsonl", "-j", 2, wait=False)
    bench.until(lambda: "waits" in dict(bench.tried()))
    os.kill(int(dict(bench.tried())["waits"]), signal.SIGKILL)
    (bench.folder / "go").touch()
    assert driver.wait(120) == 0
    bench.annotate("-o", "whole.jsonl", "-j", 1)
    assert bench.read("out.jsonl") == bench.read("whole.jsonl")


def test_a_worker_killed_in_training_changes_nothing(monkeypatch):
    monkeypatch.setattr(Custom, "training_shard", 100)
    before = set(psutil.Process().children())

    def progress(text, share):
        if text.startswith("iteration 2,"):
            (set(psutil.Process().children()) - before).pop().kill()

    records = labelled_records(40)
    hurt = annotator.train(records, "custom", "crf", iterations=6, jobs=2, progress=progress)
    assert_array_equal(hurt.weights, annotator.train(records, "custom", "crf", iterations=6, jobs=1).weights)


def test_records_that_raise_or_kill_are_named_and_the_rest_is_finished(bench):
    bench.write(p13="raises", p77="kills")
    status, said = bench.annotate("-o", "out.jsonl", "-j", 2)
    assert status == 0 and "120 read = 118 annotated + 2 rejected" in said
    assert "in.faa:27: raises: it raised ZeroDivisionError" in said and "in.faa:155: kills: it killed" in said


def test_a_running_cluster(bench):
    bench.dask("scheduler", "--port", 0)
    flags = ("-o", "out.gff3", "--scheduler", "dask.json")
    bench.until((bench.folder / "dask.json").exists)
    assert "no worker for 1 s" in bench.annotate(*flags, "--wait", 1)[1]

    other = shutil.copytree(Path(__file__).with_name("trap"), bench.folder / "other")
    metadata = next(other.rglob("METADATA"))
    metadata.write_text(metadata.read_text().replace("Version: 1", "Version: 2"))
    for path, message in (("", "lacks a plugin of this run"), (other, "has annotator-trap 2"), (None, "120 annotated")):
        worker = bench.dask(
            "worker", "--no-nanny", "--nthreads", 2, environment={} if path is None else {"PYTHONPATH": str(path)}
        )
        assert message in bench.annotate(*flags)[1]
        worker.kill()
    bench.annotate("-o", "whole.gff3", "-j", 1)
    assert bench.read("out.gff3") == bench.read("whole.gff3")


def test_a_worker_that_cannot_see_the_input_says_so(bench):
    names = [f"{number}.faa" for number in range(20)]
    for number, name in enumerate(names):
        bench.write(10, name, p0="waits" if number == 0 else "p0")
    driver = bench.start("annotate", *names, "-m", "trap.npz", "-o", "out/", "-j", 1)
    bench.until(lambda: "waits" in dict(bench.tried()))
    (bench.folder / names[-1]).write_text(">another\nAB\n")
    (bench.folder / "go").touch()
    assert "a worker cannot see" in driver.communicate(timeout=100)[0]
    assert (bench.folder / "out/run.unfinished").exists()


@pytest.mark.parametrize(
    ("environment", "count"),
    [({"SLURM_CPUS_PER_TASK": "1"}, "1"), ({"NSLOTS": "1"}, "1"), ({"SLURM_MEM_PER_NODE": "1000"}, "1")],
)
def test_the_allocation_bounds_the_workers(bench, environment, count):
    code = "from annotator.cluster.allocation import workers; print(workers())"
    assert bench.run("-c", code, command=[sys.executable], environment=environment)[1].strip() == count


def test_a_scheduler_without_the_plugin_says_so(bench):
    bench.dask("scheduler", "--port", 0, environment={"PYTHONPATH": ""})
    status, said = bench.annotate("-o", "out.gff3", "--scheduler", "dask.json")
    assert status == 1 and "the scheduler lacks Annotator, or a plugin of this run" in said
