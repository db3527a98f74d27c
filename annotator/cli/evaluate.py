from typing import Any

import click

from annotator.cli import flags
from annotator.cli.comparison import show
from annotator.cluster.flags import long_command
from annotator.training.evaluate import evaluate


@click.command("evaluate")
@click.argument("data", nargs=-1, required=True)
@click.option("-m", "--model", "models", multiple=True, required=True, metavar="MODEL", help="May be repeated.")
@flags.decoders
@flags.as_json
@flags.strict
@flags.input_format
@long_command
@flags.declared(one for one in flags.offered("tasks", "encoders") if not one.training)
def command(data: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Score models against labelled files.

    \b
    Example:
      annotator evaluate test.3line -m membrane -m my-model.npz
    """
    comparison = evaluate(data, **settings)
    show(comparison, as_json)
