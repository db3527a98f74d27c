"""Job scripts for every system, and a real Slurm where `.ci/slurm` has started one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"
LOOPBACK = ("--cluster", "slurm", "--interface", "lo", "--memory", "2GB")
needs_slurm = pytest.mark.skipif("ANNOTATOR_SLURM" not in os.environ, reason="ANNOTATOR_SLURM is not set")


def queued():
    return subprocess.run(["squeue", "-h", "-o", "%i"], capture_output=True, text=True, check=True).stdout.split()


@pytest.mark.parametrize(
    ("system", "directive"),
    [("slurm", "#SBATCH -A lab"), ("pbs", "#PBS -A lab"), ("sge", "#$ -P lab"), ("lsf", '#BSUB -P "lab"')],
)
def test_a_dry_run_prints_the_job_script(cli, system, directive):
    pytest.importorskip("dask_jobqueue")
    command = ("annotate", "in.faa", "--cluster", system, "--dry-run", "--memory", "16G", "--cores")
    assert cli(*command, 8).status == 2 * (system == "sge")
    command += (1 if system == "sge" else 8,)
    script = cli(*command, "--account", "lab").out
    assert directive in script and ("--nworkers 8" in script) == (system != "sge") and "--tls-ca-file" in script
    assert subprocess.run(["bash", "-n"], input=script, text=True).returncode == 0
    assert cli(*command, "--queue", "short\ntouch surprise").status == 2
    assert not list(Path().iterdir())


@pytest.mark.slow
@needs_slurm
def test_a_cancelled_job_is_replaced(bench):
    bench.write(p50="waits")
    driver = bench.annotate("-o", "out.gff3", *LOOPBACK, "--cores", 2, wait=False)
    bench.until(lambda: "waits" in dict(bench.tried()))
    subprocess.run(["scancel", *queued()], check=True)
    bench.until(lambda: not Path(f"/proc/{dict(bench.tried())['waits']}").exists())
    (bench.folder / "go").touch()
    said = driver.communicate(timeout=200)[0]
    assert driver.returncode == 0 and "submitting another" in said, said
    bench.until(lambda: not queued())
    bench.annotate("-o", "whole.gff3", "-j", 1)
    assert bench.read("out.gff3") == bench.read("whole.gff3")
    assert bench.files() == {"go", "out.gff3", "whole.gff3"}


@pytest.mark.slow
@needs_slurm
def test_an_interrupt_cancels_the_jobs(bench):
    bench.write(p50="waits")
    driver = bench.annotate("-o", "out.gff3", *LOOPBACK, "--cores", 1, wait=False)
    bench.until(lambda: "waits" in dict(bench.tried()))
    driver.terminate()
    assert driver.wait(100) == 130
    bench.until(lambda: not queued())


@pytest.mark.slow
@needs_slurm
def test_jobs_that_cannot_start_are_reported(bench):
    status, said = bench.annotate("-o", "out.gff3", *LOOPBACK, "--queue", "nowhere")
    assert status == 1 and "refused a job" in said and "partition" in said
    broken = {"DASK_JOBQUEUE__SLURM__PYTHON": "/no/such/python"}
    status, said = bench.annotate("-o", "out.gff3", *LOOPBACK, environment=broken)
    assert status == 1 and "/no/such/python" in said


@pytest.mark.slow
@needs_slurm
def test_training_on_jobs_gives_the_local_model(bench):
    (bench.folder / "set.3line").write_text(">a\nABABCDCD\nxxxxyyyy\n>b\nCDAB\nyyxx\n")
    train = ("train", "set.3line", "-t", "custom", "--kind", "crf", "--iterations", 5)
    assert (
        bench.run(*train, "-o", "there.npz", *LOOPBACK, "--cores", 1)[0] == bench.run(*train, "-o", "here.npz")[0] == 0
    )
    assert bench.read("there.npz") == bench.read("here.npz")


@pytest.mark.slow
@needs_slurm
@pytest.mark.parametrize("script", ["allocation.sbatch", "array.sh"])
def test_the_scripts_give_the_local_result(bench, script):
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "INTERFACE": "lo",
        "PARTS": "3",
    }
    command = ["sbatch", "--nodes=1", "--ntasks-per-node=2"] if script.endswith("sbatch") else ["bash"]
    assert (
        bench.run(DEPLOY / script, "out.gff3", "in.faa", "-m", "trap.npz", command=command, environment=environment)[0]
        == 0
    )
    bench.until(lambda: not queued())
    bench.annotate("-o", "whole.gff3", "-j", 1)
    assert bench.read("out.gff3") == bench.read("whole.gff3")
