"""Workers die, never come, or are not what the run needs."""

import os
import shutil
import signal
import sys
from itertools import repeat
from pathlib import Path

import psutil
import pytest
from numpy.testing import assert_array_equal
from oracles import labelled_records

import annotator
from annotator.cluster import allocation
from annotator.runner.on_disk import WholeFile
from annotator.runner.pieces import Reading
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


@pytest.mark.slow
def test_a_worker_killed_in_training_changes_nothing(monkeypatch):
    monkeypatch.setattr(Custom, "training_shard", 100)
    before = set(psutil.Process().children())

    def progress(text, share):
        if text.startswith("iteration 2,"):
            (set(psutil.Process().children()) - before).pop().kill()

    records = labelled_records(40)
    hurt = annotator.train(records, "custom", "crf", iterations=6, jobs=2, progress=progress)
    assert_array_equal(hurt.weights, annotator.train(records, "custom", "crf", iterations=6, jobs=1).weights)


@pytest.mark.slow
def test_records_that_raise_or_kill_are_named_and_the_rest_is_finished(bench):
    bench.write(p13="raises", p77="kills")
    status, said = bench.annotate("-o", "out.jsonl", "-j", 2)
    assert status == 0 and "120 read = 118 annotated + 2 rejected" in said
    assert "in.faa:27: raises: it raised ZeroDivisionError" in said and "in.faa:155: kills: it killed" in said


@pytest.mark.slow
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


def test_a_worker_that_cannot_see_the_input_says_so(tmp_path):
    (path := tmp_path / "in.faa").write_text(">a\nAB\n")
    sent = WholeFile.of(path, 6, Reading(None, None))
    path.write_text(">a\nBA\n")
    with pytest.raises(annotator.DataError, match="has changed during the run"):
        list(sent.pieces(repeat(100)))
    path.unlink()
    with pytest.raises(annotator.AnnotatorError, match="a worker cannot see"):
        list(sent.pieces(repeat(100)))


@pytest.mark.slow
def test_a_worker_that_dies_while_starting_is_replaced(bench):
    (bench.folder / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if '--preload' in sys.orig_argv and (os.environ['DEATHS'] == 'all' or not os.path.exists('died')):\n"
        "    open('died', 'w').close()\n"
        "    sys.exit('a fault of the node')\n"
    )
    paths = {"PYTHONPATH": f"{bench.folder}{os.pathsep}{bench.environment['PYTHONPATH']}"}
    status, said = bench.annotate("-o", "out.gff3", "-j", 2, environment=paths | {"DEATHS": "first"})
    assert status == 0 and "120 annotated" in said and "died" in bench.files()
    status, said = bench.annotate("-o", "out.gff3", "-j", 2, environment=paths | {"DEATHS": "all"})
    assert status == 1 and "did not start" in said and "a fault of the node" in said


@pytest.mark.parametrize(
    ("membership", "files", "limits"),
    [
        ("0::/job/step", {"job/step/memory.max": "max", "job/memory.max": "7", "job/step/memory.low": "1"}, [7]),
        ("4:memory:/job\n3:cpu:/other", {"memory/job/memory.limit_in_bytes": "5", "cpu/other/memory.max": "1"}, [5]),
        ("0::/seen/from/outside", {"memory.max": "9"}, [9]),
    ],
)
def test_the_hard_limits_of_the_own_cgroup_are_found(tmp_path, membership, files, limits):
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in contents.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(allocation.cgroup_memory_limits(tmp_path)) == limits


def test_a_cgroup_bounds_the_workers(monkeypatch):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 64)
    monkeypatch.setattr(allocation, "cgroup_memory_limits", lambda root: [2500 << 20])
    assert allocation.workers() == 3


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
