"""The flags that say where a long command runs."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from typing import Any

import click

from annotator.cluster.batch_systems import SYSTEMS, batch_cluster, job_script
from annotator.cluster.job_settings import CORES, GIGABYTES_A_CORE
from annotator.cluster.roster import PATIENCE
from annotator.cluster.schedulers import running_cluster
from annotator.console import shown_progress
from annotator.errors import UsageError

SCHEDULER_WAIT, QUEUE_WAIT = 60, 6 * 3600
_JOB_FLAGS = ("queue", "account", "cores", "memory", "walltime", "interface")
_FLAGS = (
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Dask workers. [default: one a usable CPU; with --cluster, one job's]",
    ),
    click.option("--scheduler", metavar="ADDRESS|FILE", help="Run on this Dask cluster."),
    click.option("--cluster", type=click.Choice(list(SYSTEMS)), help="Submit the workers as batch jobs."),
    click.option("--queue", help="The jobs' queue or partition."),
    click.option("--account", help="The jobs' account or project."),
    click.option(
        "--cores", type=click.IntRange(min=1), metavar="N", help=f"Cores, and so workers, in a job. [default: {CORES}]"
    ),
    click.option("--memory", metavar="SIZE", help=f"A job's memory. [default: {GIGABYTES_A_CORE} GiB a core]"),
    click.option(
        "--walltime", metavar="TIME", help="A job's time limit, as 02:30:00 or 2h30m. One that expires is replaced."
    ),
    click.option("--interface", metavar="NAME", help="The network interface, such as ib0."),
    click.option(
        "--wait",
        type=click.FloatRange(min=1),
        metavar="SECONDS",
        help=f"How long to go without any worker. [default: {SCHEDULER_WAIT}; with --cluster, {QUEUE_WAIT}]",
    ),
    click.option("--dry-run", is_flag=True, help="Print the job script of --cluster, and stop."),
)


def long_command(command: Callable[..., None]) -> Callable[..., None]:
    """Give a click command the flags that say where it runs, and a progress bar.

    The command gets the keywords `jobs`, `client` and `progress`, which it hands on to the engine.
    """

    @wraps(command)
    def run(
        jobs: int | None,
        scheduler: str | None,
        cluster: str | None,
        wait: float | None,
        dry_run: bool,
        **arguments: Any,
    ) -> None:
        given = {name: arguments.pop(name) for name in _JOB_FLAGS}
        if scheduler and (cluster or jobs):
            raise UsageError("--scheduler goes with neither --cluster nor -j")
        if not cluster and (stray := [name for name, value in (given | {"dry-run": dry_run}).items() if value]):
            raise UsageError(f"--{stray[0]} is for the jobs of --cluster")
        if cluster and dry_run:
            click.echo(job_script(cluster, given))
            return
        with ExitStack() as stack:
            client = None
            if scheduler or cluster:
                import dask

                wait = wait or (QUEUE_WAIT if cluster else SCHEDULER_WAIT)
                stack.enter_context(dask.config.set({PATIENCE: wait}))
                started = batch_cluster(cluster, jobs, given) if cluster else running_cluster(scheduler or "", wait)
                client, jobs = stack.enter_context(started), None
            command(**arguments, jobs=jobs, client=client, progress=stack.enter_context(shown_progress()))

    for flag in reversed(_FLAGS):
        run = flag(run)
    return run
