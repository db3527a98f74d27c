"""A Dask cluster whose workers are the jobs of a batch system, through dask-jobqueue."""

import logging
import math
import shutil
import socket
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.cluster.job_keeper import JobKeeper
from annotator.cluster.job_settings import SAFE_IN_SCRIPTS, job_settings
from annotator.cluster.local import DASK_SETTINGS, LOOPBACK
from annotator.errors import UsageError

if TYPE_CHECKING:
    from distributed import Client, Security

SYSTEMS = {"slurm": "SLURMCluster", "pbs": "PBSCluster", "sge": "SGECluster", "lsf": "LSFCluster"}


def job_script(system: str, given: Mapping[str, Any]) -> str:
    from distributed import Security

    keys = {f"tls_{name}": f"SHARED/{name}" for name in ("ca_file", "worker_cert", "worker_key")}
    kind = _cluster_class(system)
    settings = job_settings(system, given, Path("SHARED"))
    # A job makes its folder for logs, and warns of the older names in a site's configuration.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        job = kind.job_cls(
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
    if not SAFE_IN_SCRIPTS.fullmatch(str(shared)):
        raise UsageError(
            f"jobs cannot keep keys and logs in '{shared}'; set Dask's jobqueue.{system}.shared-temp-directory"
        )
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix=".annotator-", dir=shared))
        stack.callback(_remove, folder)
        local = stack.enter_context(tempfile.TemporaryDirectory(prefix="annotator-"))
        stack.enter_context(dask.config.set({**DASK_SETTINGS, "temporary-directory": local}))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        settings = job_settings(system, given, folder)
        scheduler = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
        scheduler |= dask.config.get(f"jobqueue.{system}.scheduler-options", None) or {}
        if not (settings["interface"] or {"host", "interface"} & set(scheduler)):
            scheduler["host"] = socket.gethostname()  # Otherwise Dask asks for the route to a public address.
        cluster = kind(
            security=_security(folder / ".keys"),  # The files that are not hidden are the logs.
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


def _remove(folder: Path) -> None:
    """It is renamed first, since a job that is ending would leave its mark in it meanwhile."""
    with suppress(OSError):
        folder = folder.rename(f"{folder}.done")
    shutil.rmtree(folder, ignore_errors=True)


def _security(folder: Path) -> "Security":
    """Keys for this run, as files. dask-jobqueue's own files would be removed after their folder, with a traceback."""
    from distributed import Security

    folder.mkdir(mode=0o700)
    made, files = Security.temporary(), {}
    for name in (
        "ca_file",
        *(f"{role}_{part}" for role in ("client", "scheduler", "worker") for part in ("cert", "key")),
    ):
        (path := folder / name).touch(mode=0o600)
        path.write_text(getattr(made, f"tls_{name}"))
        files[f"tls_{name}"] = str(path)
    return Security(require_encryption=True, **files)


def _cluster_class(system: str) -> Any:
    """Importing it also loads its defaults into Dask's configuration."""
    try:
        import cryptography  # noqa: F401
        import dask_jobqueue
    except ImportError:
        raise UsageError("--cluster needs the extra 'hpc': in the source folder, run pip install '.[hpc]'") from None
    return getattr(dask_jobqueue, SYSTEMS[system])
