"""Where a long command runs."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from annotator.cli.console import shown_progress


def long_command(command: Callable[..., None]) -> Callable[..., None]:
    """Give a click command the flags that say where it runs, and a progress bar.

    The command gets the keywords `jobs`, `client` and `progress`, which it hands on to the engine.
    """

    @click.option(
        "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Local Dask workers. [default: one a usable CPU]"
    )
    @wraps(command)
    def run(**arguments: Any) -> None:
        with shown_progress() as progress:
            command(**arguments, client=None, progress=progress)

    return run
