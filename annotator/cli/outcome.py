"""What `annotate` and `merge` share: the flags for the output, and the account of the run."""

import platform
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import msgspec

from annotator.console import say
from annotator.errors import DataError, UsageError
from annotator.files import check_writable, complete_file
from annotator.registry import plugins
from annotator.runner.inputs import Sources, refuse_as_output
from annotator.runner.summary import Summary

FORMAT = 1
_FLAGS = (
    click.option(
        "-o", "--output", default="-", metavar="OUT", help="A file, or FOLDER/ for one for each input. [default: -]"
    ),
    click.option("--format", metavar="FORMAT", help=f"One of {', '.join(plugins().writers)}. [default: by suffix]"),
    click.option("--strict", is_flag=True, help="Exit with 1 if any record is rejected. The rest is still written."),
    click.option(
        "--rename-duplicates", is_flag=True, help="Give a repeated id the ending _2, _3... instead of stopping."
    ),
    click.option("--allow-empty", is_flag=True, help="Accept inputs without records."),
    click.option("--summary", "summary_path", metavar="FILE", help="Write the account of the run as JSON."),
)


def output_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def check_summary(path: str | None, output: str, *read: Sources) -> None:
    if path:
        if output.endswith("/") and Path(path).parent.resolve() == Path(output).resolve():
            Path(output).mkdir(exist_ok=True)
        check_writable(path)
        refuse_as_output(path, *read)
        if Path(path).resolve() == Path(output).resolve():
            raise UsageError("the results and --summary would both be written to one place")


def account_for(summary: Summary, path: str | None, strict: bool) -> None:
    say(f"{summary}\ndone in {summary.seconds:.1f} s")
    if path:
        libraries = {name: version(name) for name in ("numpy", "numba", "dask")}
        document = {
            "format": FORMAT,
            "read": summary.read,
            **vars(summary),
            "seconds": round(summary.seconds, 3),
            "records_per_second": round(summary.read / summary.seconds, 1),
            "versions": {"python": platform.python_version(), **libraries, "plugins": dict(plugins().loaded)},
        }
        with complete_file(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(document | {"tally": dict(summary.tally)})) + b"\n")
    if strict and summary.rejected:
        raise DataError(f"--strict is on, and records were rejected: {len(summary.rejected):,}")
