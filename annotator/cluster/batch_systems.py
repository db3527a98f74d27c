"""A Dask cluster whose workers are the jobs of a batch system, through dask-jobqueue."""

import logging
import math
import re
import shlex
import shutil
import socket
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.cluster.job_keeper import JobKeeper
from annotator.cluster.local import DASK_ENVIRONMENT, DASK_SETTINGS, LOOPBACK
from annotator.errors import UsageError

if TYPE_CHECKING:
    from distributed import Client

SYSTEMS = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster", "lsf": "LSFCluster"}
_JOB_ID = {"slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID", "sge": "JOB_ID", "lsf": "LSB_JOBID"}
CORES, GIGABYTES_A_CORE = 4, 2
_PLAIN = re.compile(r"[\w.@:/+,=][\w.@:/+,=-]*", re.ASCII)  # What means the same in every directive and shell.
_ENVIRONMENT = {
    **{name: value for name, value in DASK_ENVIRONMENT.items() if "__WORKER__" in name},
    # The driver bounds what is in flight, so there is nothing to gain by spilling or pausing.
    **{f"DASK_DISTRIBUTED__WORKER__MEMORY__{step}": "False" for step in ("TARGET", "SPILL", "PAUSE")},
}


def job_script(system: str, given: Mapping[str, Any]) -> str:
    from distributed import Security

    keys = {f"tls_{name}": f"SHARED/{name}" for name in ("ca_file", "worker_cert", "worker_key")}
    settings = _job_settings(system, given, Path("SHARED"))
    with tempfile.TemporaryDirectory() as folder:  # A job makes its folder for logs.
        job = _cluster_class(system).job_cls(
            "tls://SCHEDULER:PORT",
            "NAME",
            protocol="tls://",
            security=Security(**keys),
            **settings | {"log_directory": folder},
        )
        return job.job_script().replace(folder, "SHARED")


@contextmanager
def batch_cluster(system: str, workers: int | None, given: Mapping[str, Any]) -> Iterator["Client"]:
    """Jobs for so many workers, by default one job. `given` has the flags; Dask's configuration gives the rest."""
    kind = _cluster_class(system)
    import dask
    from distributed import Client

    if not shutil.which(command := kind.job_cls.submit_command):
        raise UsageError(f"--cluster {system} needs '{command}', which is not on the PATH here")
    shared = Path(dask.config.get(f"jobqueue.{system}.shared-temp-directory", None) or ".").expanduser().resolve()
    if not _PLAIN.fullmatch(str(shared)):
        raise UsageError(
            f"jobs cannot keep keys and logs in '{shared}'; set Dask's jobqueue.{system}.shared-temp-directory"
        )
    with ExitStack() as stack:
        folder = Path(
            stack.enter_context(
                tempfile.TemporaryDirectory(prefix=".annotator-", dir=shared, ignore_cleanup_errors=True)
            )
        )
        local = stack.enter_context(tempfile.TemporaryDirectory(prefix="annotator-"))
        stack.enter_context(dask.config.set({**DASK_SETTINGS, "temporary-directory": local}))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        settings = _job_settings(system, given, folder)
        scheduler = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
        scheduler |= dask.config.get(f"jobqueue.{system}.scheduler-options", None) or {}
        if not (settings["interface"] or {"host", "interface"} & set(scheduler)):
            scheduler["host"] = socket.gethostname()  # Otherwise Dask asks for the route to a public address.
        cluster = kind(
            security=True,
            shared_temp_directory=str(folder),
            scheduler_options=scheduler,
            silence_logs=logging.CRITICAL,
            **settings,
        )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        client.forward_logging("annotator", logging.INFO)
        keeper = JobKeeper(cluster, client, math.ceil((workers or 1) / settings["cores"]), folder)
        stack.callback(keeper.stop)
        keeper.submit()
        keeper.start()
        yield client


def _cluster_class(system: str) -> Any:
    try:
        import cryptography  # noqa: F401
        import dask_jobqueue
    except ImportError:
        raise UsageError("--cluster needs the extra 'hpc': in the source folder, run pip install '.[hpc]'") from None
    return getattr(dask_jobqueue, SYSTEMS[system])


def _job_settings(system: str, given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Each core of a job runs one worker with one thread."""
    _cluster_class(system)  # Importing it loads its defaults.
    import dask

    configured = dask.config.get(f"jobqueue.{system}")
    for name, value in given.items():
        if value is not None and not _PLAIN.fullmatch(str(value).replace(" ", "") if name == "memory" else str(value)):
            raise UsageError(f"--{name} may hold only letters, digits and . @ : / + , = - _")
    values = {name: value or configured.get(name) for name, value in given.items()}
    cores = values["cores"] or (1 if system == "sge" else CORES)
    if (
        system == "sge"
        and cores > 1
        and not (configured.get("resource-spec") or configured.get("job-extra-directives"))
    ):
        raise UsageError("each SGE site has its own way to ask for cores; put it in jobqueue.sge.job-extra-directives")
    memory = re.sub(r"(?i)(?<=\d) ?([kmgt])$", r"\1iB", str(values["memory"] or f"{cores * GIGABYTES_A_CORE}GiB"))
    if not re.fullmatch(r"(?i)\d+(\.\d+)? ?[kmgt]i?b", memory):
        raise UsageError(f"--memory takes a size with its unit, such as 8GB, and not '{memory}'")
    prologue = [
        *(configured.get("job-script-prologue") or ()),
        *(f"export {name}={shlex.quote(value)}" for name, value in _ENVIRONMENT.items()),
    ]
    prologue += [f"scratch=$(mktemp -d); trap 'rm -rf \"$scratch\"; touch {folder}/ended.${_JOB_ID[system]}' EXIT"]
    return {
        "queue": values["queue"],
        "project" if system in ("sge", "lsf") else "account": values["account"],
        "cores": cores,
        "processes": cores,
        "memory": memory,
        "walltime": values["walltime"],
        "interface": values["interface"],
        "job_name": "annotator",
        "log_directory": str(folder),
        "local_directory": configured.get("local-directory") or '"$scratch"',
        "job_script_prologue": prologue,
        "worker_extra_args": [
            *(configured.get("worker-extra-args") or ()),
            "--no-dashboard",
            "--dashboard-address",
            f"{LOOPBACK}:0",
        ],
    }
