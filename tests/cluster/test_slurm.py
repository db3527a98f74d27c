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


@pytest.fixture
def script(cli):
    """The job script for some flags, under a site's configuration."""
    dask = pytest.importorskip("dask_jobqueue") and pytest.importorskip("dask")

    def dry_run(system, *flags, **site):
        with dask.config.set({f"jobqueue.{system}.{name.replace('_', '-')}": value for name, value in site.items()}):
            outcome = cli("annotate", "in.faa", "--cluster", system, "--dry-run", *flags)
        return outcome.out + outcome.err

    return dry_run


@pytest.mark.parametrize("given", ["26:30:00", "1-02:30", "1590", "1590:00", "1d2h30m"])
def test_a_walltime_means_the_same_on_every_system(script, given):
    lines = {"slurm": "-t 26:30:00", "pbs": "walltime=26:30:00", "sge": "h_rt=26:30:00", "lsf": "-W 26:30"}
    for system, line in lines.items():
        assert f"{line}\n" in script(system, "--walltime", given)
    assert "takes a time such as" in script("slurm", "--walltime", "soon")


def test_flags_win_over_a_site_and_its_other_settings_are_kept(script):
    spec, flags = "select=1:ncpus=1:mem=4GB", ("--cores", 8, "--memory", "16G")
    assert "select=1:ncpus=8:mem=16384mb" in script("pbs", *flags, resource_spec=spec)
    assert spec in script("pbs", resource_spec=spec) and "--nworkers" not in script("pbs", resource_spec=spec)
    assert "--memory has no place in" in script("pbs", *flags, resource_spec="nodes=1:ppn=2")
    assert "--cpus-per-task=8\n#SBATCH --mem=16384mb" in script("slurm", *flags, job_cpu=1, job_mem="1G")
    assert "-n 8" in script("lsf", *flags, ncpus=1)
    older = script("sge", env_extra=["module load python"], job_extra=["-pe smp 1"], extra=["--lifetime", "9m"])
    assert all(text in older for text in ("\nmodule load python\n", "#$ -pe smp 1", "#$ -S /bin/bash", "--lifetime 9m"))


@pytest.mark.slow
@needs_slurm
def test_a_job_that_dies_while_starting_is_replaced(bench):
    once = {"DASK_JOBQUEUE__SLURM__JOB_SCRIPT_PROLOGUE": "['[ -e died ] || export PYTHONHOME=/nowhere', 'touch died']"}
    status, said = bench.annotate("-o", "out.gff3", *LOOPBACK, "--cores", 1, environment=once)
    assert status == 0 and "submitting another" in said and "120 annotated" in said


@pytest.mark.slow
@needs_slurm
def test_an_index_and_a_crossvalidation_on_jobs_are_the_local_ones(bench, examples):
    index, jobs = ("index", examples / "abstracts.jsonl", "-o"), (*LOOPBACK, "--cores", 2)
    assert bench.run(*index, "there.index", *jobs)[0] == bench.run(*index, "here.index")[0] == 0
    assert bench.read("there.index") == bench.read("here.index")
    (bench.folder / "set.3line").write_text("".join(f">{n}\n{'AB' * n}CDCD\n{'xx' * n}yyyy\n" for n in range(1, 9)))
    compare = ("crossvalidate", "set.3line", "-t", "custom", "--kind", "crf", "--kind", "hmm", "--folds", 2, "--json")
    there, here = (bench.run(*compare, *flags)[1] for flags in (jobs, ("-j", 1)))
    assert '"position accuracy"' in here and there[there.index("{") :] == here[here.index("{") :]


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


def test_sge_refuses_flags_that_its_job_would_not_request(script):
    assert "its own way to ask for cores" in script("sge", "--cores", 8, resource_spec="h_vmem=2G")
    assert "--memory cannot change" in script("sge", "--memory", "64GB", resource_spec="h_vmem=2G")
    assert "--nworkers 8" in script("sge", "--cores", 8, job_extra_directives=["-pe smp 8"])
