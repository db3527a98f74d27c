"""From the flags and a site's Dask configuration to the settings of a batch job. A flag that was given wins."""

import logging
import math
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from annotator.cluster.local import DASK_ENVIRONMENT, LOOPBACK
from annotator.errors import UsageError

_JOB_ID = {"slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID", "sge": "JOB_ID", "lsf": "LSB_JOBID"}
CORES, GIGABYTES_A_CORE = 4, 2
SAFE_IN_SCRIPTS = re.compile(r"[\w.@:/+,=][\w.@:/+,=-]*", re.ASCII)  # What means the same in every directive and shell.
_ENVIRONMENT = {
    **{name: value for name, value in DASK_ENVIRONMENT.items() if "__WORKER__" in name},
    # The driver bounds what is in flight, so there is nothing to gain by spilling or pausing.
    **{f"DASK_DISTRIBUTED__WORKER__MEMORY__{step}": "False" for step in ("TARGET", "SPILL", "PAUSE")},
}
_CLOCK = re.compile(r"(?:(\d+):(?=\d+:))?(\d+)(?::(\d\d?))?")  # [[hours:]minutes:]seconds, or minutes alone
_WITH_DAYS = re.compile(r"(\d+)-(\d+)(?::(\d\d?)(?::(\d\d?))?)?")
_WITH_UNITS = re.compile(r"(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m(?:in)?)?(?:(\d+)s)?", re.IGNORECASE)
# What overrides a job's cores and its memory, where a site has set it.
_OVERRIDES = {"slurm": {"cores": "job-cpu", "memory": "job-mem"}, "lsf": {"cores": "ncpus", "memory": "mem"}}
_PBS_RESOURCES = {"cores": re.compile(r"\b(ncpus|ppn)=(\d+)"), "memory": re.compile(r"\b(mem)=(\w+)")}


def job_settings(system: str, given: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Each core of a job runs one worker with one thread."""
    import dask

    site = {name.replace("_", "-"): value for name, value in dask.config.get(f"jobqueue.{system}").items()}
    for name, value in given.items():
        if value is not None and not SAFE_IN_SCRIPTS.fullmatch(
            str(value).replace(" ", "") if name == "memory" else str(value)
        ):
            raise UsageError(f"--{name} may hold only letters, digits and . @ : / + , = - _")
    values = {name: value or site.get(name) for name, value in given.items()}
    # Dask heeds the older name of a list only where the newer one is not set, and we do set those.
    prologue = site.get("job-script-prologue") or site.get("env-extra") or []
    directives = site.get("job-extra-directives") or site.get("job-extra") or []
    arguments = site.get("worker-extra-args") or site.get("extra") or []

    cores = given["cores"] or _cores_granted(system, site) or values["cores"] or (1 if system == "sge" else CORES)
    if system == "sge":
        _check_sge(" ".join([site.get("resource-spec") or "", *directives]), cores, given["memory"])
    memory = re.sub(r"(?i)(?<=\d) ?([kmgt])$", r"\1iB", str(values["memory"] or f"{cores * GIGABYTES_A_CORE}GiB"))
    if not re.fullmatch(r"(?i)\d+(\.\d+)? ?[kmgt]i?b", memory):
        raise UsageError(f"--memory takes a size with its unit, such as 8GB, and not '{memory}'")
    return {
        "queue": values["queue"],
        "project" if system in ("sge", "lsf") else "account": values["account"],
        "cores": cores,
        "processes": cores,
        "memory": memory,
        "walltime": _walltime(given["walltime"], system) if given["walltime"] else values["walltime"],
        "interface": values["interface"],
        "job_name": "annotator",
        "log_directory": str(folder),
        "local_directory": site.get("local-directory") or '"$scratch"',
        # These two ignore a script's first line, and would take the queue's shell or the user's.
        "job_extra_directives": [*directives, "-S /bin/bash"] if system in ("sge", "pbs") else directives,
        "job_script_prologue": [
            *prologue,
            *(f"export {name}={shlex.quote(value)}" for name, value in _ENVIRONMENT.items()),
            f"scratch=$(mktemp -d); trap 'rm -rf \"$scratch\"; touch {folder}/ended.${_JOB_ID[system]}' EXIT",
        ],
        "worker_extra_args": [*arguments, "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"],
        **_overriding_site_settings(system, site, given["cores"], given["memory"] and memory),
    }


def _check_sge(request: str, cores: int, memory: str | None) -> None:
    """An SGE job gets only what the site's settings request, whatever the flags say."""
    if cores > 1 and not re.search(r"-pe\b|slots|cpu|core|proc", request):
        raise UsageError("each SGE site has its own way to ask for cores; put it in jobqueue.sge.job-extra-directives")
    if memory and re.search(r"mem|h_data|rss", request):
        raise UsageError(f"--memory cannot change what jobqueue.sge requests, '{request.strip()}'; change it there")


def _cores_granted(system: str, site: Mapping[str, Any]) -> int | None:
    """Where a site fixes the cores that a job gets, more workers would only crowd them."""
    if system == "pbs":
        found = _PBS_RESOURCES["cores"].search(site.get("resource-spec") or "")
        granted = int(found[2]) if found else None
    else:
        granted = site.get(_OVERRIDES.get(system, {}).get("cores", ""))
    return min(granted, site.get("cores") or granted) if granted else None


def _overriding_site_settings(
    system: str, site: Mapping[str, Any], cores: int | None, memory: str | None
) -> dict[str, Any]:
    """The given cores and memory, in the site's own settings that would otherwise override them."""
    from dask.utils import parse_bytes

    size = parse_bytes(memory) if memory else 0
    amounts = {"cores": cores, "memory": size and (size if system == "lsf" else f"{math.ceil(size / 2**20)}mb")}
    given = {flag: amount for flag, amount in amounts.items() if amount}
    if system == "pbs" and (spec := site.get("resource-spec")):
        for flag, amount in given.items():
            spec, found = _PBS_RESOURCES[flag].subn(rf"\1={amount}", spec)
            if not found:
                raise UsageError(f"--{flag} has no place in jobqueue.pbs.resource-spec, '{spec}'; put it there instead")
        return {"resource_spec": spec}
    keys = _OVERRIDES.get(system, {})
    return {keys[flag].replace("-", "_"): amount for flag, amount in given.items() if site.get(keys.get(flag, ""))}


def _walltime(text: str, system: str) -> str:
    """It is read as Slurm reads it, or with units, and written as the system wants it."""
    if found := _CLOCK.fullmatch(text):
        fields = (None, *found.groups())
    elif found := _WITH_DAYS.fullmatch(text) or _WITH_UNITS.fullmatch(text):
        fields = found.groups()
    else:
        fields = ()
    total = sum(int(field or 0) * unit for field, unit in zip(fields, (86400, 3600, 60, 1), strict=False))
    if not total:
        raise UsageError(f"--walltime takes a time such as 02:30:00, 1-12:00:00 or 2h30m, and not '{text}'")
    if system != "lsf":
        return f"{total // 3600:02}:{total // 60 % 60:02}:{total % 60:02}"
    if text.count(":") == 1 and "-" not in text:
        logging.getLogger("annotator").warning("--walltime %s is minutes:seconds; for hours, give %s:00", text, text)
    return "{:02}:{:02}".format(*divmod(math.ceil(total / 60), 60))
