"""Flags that several commands share, and those that plugins declare."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from annotator.lattice.decoders import DECODERS
from annotator.options import Option
from annotator.registry import plugins

Command = TypeVar("Command", bound=Callable[..., Any])

DECODER = click.Choice(list(DECODERS))
input_format = click.option(
    "--input-format", metavar="FORMAT", help=f"One of {', '.join(plugins().readers)}. [default: by content]"
)
TASKS = f"One of {', '.join(plugins().tasks)}."
task = click.option("-t", "--task", required=True, metavar="TASK", help=TASKS)
grammar = click.option("-g", "--grammar", metavar="GRAMMAR", help="A file or a bundled name. [default: the task's]")
strict = click.option("--strict", is_flag=True, help="Stop if any record cannot be used.")
decoders = click.option(
    "--decoder", "decoders", type=DECODER, multiple=True, help="May be repeated. [default: the model's]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
KINDS = f"One of {', '.join(plugins().kinds)}."


def declared(options: Iterable[Option]) -> Callable[[Command], Command]:
    """Add a flag for each option. One that is not given is None, so that the task's default applies."""

    def decorate(command: Command) -> Command:
        for option in reversed({option.name: option for option in options}.values()):
            settings: dict[str, Any] = {"type": click.Choice(option.choices) if option.choices else option.type}
            if option.type is bool:
                settings = {"is_flag": True}
            elif option.type is Path:
                settings = {"type": click.Path()}
            flag = f"{option.flag}/--no-{option.flag[2:]}" if option.type is bool and option.default else option.flag
            usual = "" if option.default is None or option.type is bool else f" [usually {option.default}]"
            command = click.option(flag, option.name, default=None, help=option.help + usual, **settings)(command)
        return command

    return decorate


def offered(*catalogues: str) -> list[Option]:
    """The options of everything in the named catalogues."""
    return [option for name in catalogues for one in getattr(plugins(), name).values() for option in one.options]
