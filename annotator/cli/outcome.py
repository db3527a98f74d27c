"""What `annotate`, `merge` and `convert` share: the flags for the output, and the account of the run."""

import platform
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
import msgspec

from annotator.console import say
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, check_writable, complete_file, refuse_as_output, same_destination
from annotator.registry import plugins
from annotator.runner.outputs import Outputs
from annotator.runner.sources import listed
from annotator.runner.summary import Summary

FORMAT = 1
_FLAGS = (
    click.option(
        "-o",
        "--output",
        default=["-"],
        multiple=True,
        metavar="OUT",
        help="A file, or FOLDER/ for one for each input. May be repeated. [default: -]",
    ),
    click.option(
        "--format", multiple=True, metavar="FORMAT", help=f"One of {', '.join(plugins().writers)}. [default: by suffix]"
    ),
    click.option("--strict", is_flag=True, help="Exit with 1 if any record is rejected. The rest is still written."),
    click.option(
        "--rename-duplicates", is_flag=True, help="Give a repeated id the ending _2, _3... instead of stopping."
    ),
    click.option("--allow-empty", is_flag=True, help="Accept inputs without records."),
    click.option("--summary", "summary_path", metavar="FILE", help="Write the account of the run as JSON."),
)


keep_flag = click.option(
    "--keep",
    multiple=True,
    metavar="CONDITION",
    help="Write only the records that meet it, as in membrane_class=SP or 'length<300', for any column of the table. "
    "May be repeated.",
)


def output_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def check_summary(
    path: str, outputs: Sequence[str], formats: Sequence[str], inputs: Sequence[PathLike], *also_read: Any
) -> None:
    """Refuse a `--summary` that would replace a result, or a file that is read."""
    results: list[PathLike] = list(outputs)
    inputs = list(listed(inputs))
    for folder in Outputs(outputs, formats) if outputs[0].endswith("/") else ():
        results += folder.files_for(inputs).values()
        if Path(path).parent.resolve() == folder.path.resolve():
            folder.path.mkdir(exist_ok=True)
    check_writable(path)
    refuse_as_output(path, inputs, *also_read)
    if any(same_destination(path, result) for result in results):
        raise UsageError("the results and --summary would both be written to one place")


def account_for(summary: Summary, path: str | None, strict: bool) -> None:
    say(f"{summary}\ndone in {summary.seconds:.1f} s")
    if path:
        with complete_file(path) as file:
            file.writelines(_as_json(summary))
    if strict and summary.rejected:
        raise DataError(f"--strict is on, and records were rejected: {len(summary.rejected):,}")


def _as_json(summary: Summary) -> Iterator[bytes]:
    """The notes come last, one a line, so that they need never be in memory together."""
    libraries = {name: version(name) for name in ("numpy", "numba", "dask")}
    document = {
        "format": FORMAT,
        "read": summary.read,
        **vars(summary),
        "tally": dict(summary.tally),
        "skipped": dict(summary.skipped),
        "seconds": round(summary.seconds, 3),
        "records_per_second": round(summary.read / summary.seconds, 1),
        "versions": {"python": platform.python_version(), **libraries, "plugins": dict(plugins().loaded)},
    }
    notes = {key: document.pop(key) for key in ("rejected", "warnings")}
    yield msgspec.json.format(msgspec.json.encode(document)).removesuffix(b"\n}")
    for key, own in notes.items():
        yield f',\n  "{key}": ['.encode()
        for number, note in enumerate(own):
            yield (b",\n    " if number else b"\n    ") + msgspec.json.encode(note)
        yield b"\n  ]" if own else b"]"
    yield b"\n}\n"
