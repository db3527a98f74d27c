"""How many workers this process may start."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

WORKER_MEGABYTES = 600
# What Slurm, PBS, Grid Engine and LSF grant on this node. Not every site enforces it.
_CPUS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "NSLOTS", "LSB_DJOB_NUMPROC")


def workers() -> int:
    """One for each CPU of the allocation, if its memory holds so many and the driver."""
    from dask.system import cpu_count

    cpus = min([cpu_count(), *filter(None, map(_number, _CPUS))])
    granted = _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * cpus
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *cgroup_memory_limits(Path("/"))]
    megabytes = min(min(limits) >> 20, granted or min(limits))
    return max(1, min(cpus, megabytes // WORKER_MEGABYTES - 1))


def cgroup_memory_limits(root: Path) -> Iterator[int]:
    """The hard limits, in bytes, of this process's control group and of those above it, in both versions of cgroups.

    Dask looks at the top group alone, and takes `memory.low`, which is a guarantee, for a limit.
    """
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        top, file = (controllers, "memory.limit_in_bytes") if controllers else ("", "memory.max")
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):  # In a container only the last may be there.
            with suppress(OSError, ValueError):  # No limit reads "max".
                yield int((root / "sys/fs/cgroup" / top / level / file).read_text())


def _number(name: str) -> int:
    return int(text) if (text := os.environ.get(name, "")).isdecimal() else 0
