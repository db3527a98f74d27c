"""The command, and what becomes of errors: one line and an exit status."""

import gc
import io
import os
import signal
import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from annotator.cluster.process import tune_memory
from annotator.console import log_to_console, say
from annotator.errors import AnnotatorError, UsageError, machine_error

_COMMANDS = (
    "annotate", "merge", "convert", "report", "plot", "train", "evaluate", "crossvalidate", "grammar", "model",
    "plugins", "compile",
)  # fmt: skip


class _Commands(click.Group):
    """Imports a command when it is called for."""

    def list_commands(self, context: click.Context) -> list[str]:
        from annotator.registry import plugins

        return [*_COMMANDS, *plugins().commands]

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        from annotator.registry import plugins

        if name not in _COMMANDS:
            return plugins().commands.get(name)
        command = import_module(f"annotator.cli.{name}").command
        for flag, count in Counter(flag for parameter in command.params for flag in parameter.opts).items():
            if count > 1:
                raise AnnotatorError(f"a plugin declares {flag}, which '{name}' has already; rename its option")
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lattice-annotator")
@click.option("--debug", is_flag=True, expose_value=False, help="Show the traceback of an error.")
def annotator() -> None:
    """Label biological sequences and text in bulk.

    \b
    Example:
      annotator annotate proteome.faa.gz -o proteome.gff3
    """


def _interrupt(number: int, frame: Any) -> None:
    raise KeyboardInterrupt


def run(arguments: list[str]) -> int:
    """The exit status: 0 done, 1 bad data, 2 bad usage, 130 interrupted."""
    debug = "--debug" in arguments
    try:
        with log_to_console():
            given = [argument for argument in arguments if argument != "--debug"]
            return annotator.main(given, "annotator", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message())
        return 2
    except click.ClickException as error:
        say(f"error: {error.format_message()}")
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        say("interrupted")
        return 130
    except Exception as error:
        if debug:
            raise
        if failure := machine_error(error):
            say(f"error: {failure}")
            return 1
        expected = isinstance(error, AnnotatorError | OSError)
        say(f"error: {error}" if expected else f"error: {type(error).__name__}: {error} (--debug shows where)")
        return 2 if isinstance(error, UsageError) else 1


def main() -> None:
    # Dask is the only source of parallel work, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    tune_memory()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _interrupt)
    if not sys.stderr:  # It was closed, and messages would go to standard output instead.
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    # Under PYTHONUNBUFFERED, what a full disk does not take of a write would be dropped without an error.
    if sys.stdout and isinstance(sys.stdout.buffer, io.RawIOBase):
        sys.stdout = open(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)  # noqa: SIM115
    if sys.stdout:
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    if status and sys.stdout:  # A write that has failed, and been reported, would be tried again at the exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # Spares the exit a search through all of Numba for cycles.
    sys.exit(status)
