"""How many workers this process may start."""

import os

WORKER_MEGABYTES = 600
# What Slurm, PBS, Grid Engine and LSF grant on this node. Not every site enforces it.
_CPUS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "NSLOTS", "LSB_DJOB_NUMPROC")


def workers() -> int:
    """One for each CPU of the allocation, if its memory holds so many and the driver."""
    from dask.system import cpu_count

    cpus = min(cpu_count(), *filter(None, map(_number, _CPUS)), 1 << 20)
    megabytes = _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * cpus
    if cpus > 1 and not megabytes:
        from distributed.system import MEMORY_LIMIT

        megabytes = MEMORY_LIMIT >> 20
    return max(1, min(cpus, megabytes // WORKER_MEGABYTES - 1))


def _number(name: str) -> int:
    return int(text) if (text := os.environ.get(name, "")).isdecimal() else 0
