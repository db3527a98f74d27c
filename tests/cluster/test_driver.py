"""The driver is stopped, its disk fills up, or it has a rival."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import annotator


def stuck(bench, *flags):
    """A run that has finished its first shards, and waits at its 96th record."""
    bench.write(p95="waits")
    driver = bench.annotate("-o", "out.gff3", *flags, wait=False)
    bench.until(lambda: any(id_ == "waits" for id_, _ in bench.tried()))
    return driver


def finishes_as_an_unbroken_run(bench):
    (bench.folder / "go").touch()
    (bench.folder / "tried").unlink()
    status, said = bench.annotate("-o", "out.gff3", "--resume", "-j", 1)
    kept = int(re.search(r"resumed with (\d+) of 12", said)[1])
    assert status == 0 and kept > 2 and len(bench.tried()) == 120 - 10 * kept
    bench.annotate("-o", "whole.gff3", "-j", 1)
    assert bench.read("out.gff3") == bench.read("whole.gff3")
    assert bench.files() == {"go", "out.gff3", "whole.gff3"}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_run_leaves_no_output_and_resumes(bench, number):
    driver = stuck(bench, "-j", 2)
    bench.until(lambda: "p119" in dict(bench.tried()) or "p85" in dict(bench.tried()))
    workers = psutil.Process(driver.pid).children()
    driver.send_signal(number)
    assert driver.wait(60) == (-9 if number == signal.SIGKILL else 130)
    bench.until(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in workers))
    assert len(workers) == 2 and bench.files() == {"out.gff3.unfinished"}
    finishes_as_an_unbroken_run(bench)


@pytest.mark.slow
def test_a_second_run_is_refused_and_so_is_resuming_another(bench):
    driver = stuck(bench, "-j", 1)
    assert "another run is writing" in bench.annotate("-o", "out.gff3")[1]
    driver.kill()
    driver.wait()
    for flags, named in ((["--decoder", "posterior"], "--decoder"), (["-t", "membrane"], "model")):
        status, said = bench.annotate("-o", "out.gff3", "--resume", *flags)
        assert status == 1 and f"differs in: {named}" in said
    bench.write(121)
    assert "differs in: input" in bench.annotate("-o", "out.gff3", "--resume")[1]


@pytest.mark.slow
def test_a_full_disk_keeps_the_finished_shards(bench):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    bench.annotate("-o", "/dev/null", "-j", 1)  # The kernels are compiled and cached.
    status, said = bench.annotate("-o", "out.gff3", "-j", 1, preexec_fn=limit)
    assert status == 1 and "File too large" in said and "--resume" in said
    assert bench.files() == {"out.gff3.unfinished"}
    finishes_as_an_unbroken_run(bench)


def installed(bench):
    """A copy of the engine that is also the home folder, and a function that makes it read-only."""
    site = bench.folder / "site"
    shutil.copytree(Path(annotator.__file__).parent, site / "annotator", ignore=shutil.ignore_patterns("__pycache__"))

    def freeze():
        for folder in (site, *(path for path in site.rglob("*") if path.is_dir())):
            folder.chmod(0o555)

    paths = f"{site}{os.pathsep}{bench.environment['PYTHONPATH']}"
    environment = {"PYTHONPATH": paths, "HOME": str(site), "XDG_CACHE_HOME": str(site), "NUMBA_CACHE_DIR": ""}
    # Without this capability, root too is bound by permissions.
    bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    return site, freeze, [*bound, sys.executable, "-m", "annotator"], environment


@pytest.mark.slow
def test_a_read_only_installation_and_home(bench):
    site, freeze, command, environment = installed(bench)
    freeze()
    status, said = bench.annotate("-o", "out.gff3", "-j", 1, command=command, environment=environment)
    assert status == 0 and "compiling" in said and not list(site.rglob("*.nbi"))
    status, said = bench.annotate("-o", site / "out.gff3", command=command)
    assert status == 2 and "read-only" in said
    refused = subprocess.run([*command, "compile"], cwd=bench.folder, env=os.environ | environment, capture_output=True)
    assert refused.returncode == 1 and b"NUMBA_CACHE_DIR" in refused.stderr


@pytest.mark.slow
def test_a_read_only_installation_uses_what_was_compiled_in_it(bench):
    site, freeze, command, environment = installed(bench)
    subprocess.run([*command, "compile"], cwd=bench.folder, env=os.environ | environment, check=True)
    freeze()
    for more in ({}, {"NUMBA_CACHE_DIR": str(bench.folder / "empty")}):
        status, said = bench.annotate("-o", "out.gff3", "-j", 1, command=command, environment=environment | more)
        assert status == 0 and "compiling" not in said
    for index in site.rglob("tuned_viterbi*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    status, said = bench.annotate("-o", "out.gff3", "-j", 1, command=command, environment=environment)
    assert status == 0 and "compiling" in said
