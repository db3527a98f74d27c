from typing import Any

import click

from annotator.cli import flags
from annotator.cli.comparison import show
from annotator.cluster.flags import long_command
from annotator.training.crossvalidate import crossvalidate
from annotator.training.plan import SCHEDULE


@click.command("crossvalidate")
@click.argument("data", nargs=-1, required=True)
@flags.task
@click.option("--kind", "kinds", multiple=True, required=True, metavar="KIND", help=f"{flags.KINDS} May be repeated.")
@flags.grammar
@click.option("--folds", default="5", metavar="FILE|N", help="A table of id and fold, or a number. [default: 5]")
@click.option("--test-fold", "test_folds", multiple=True, metavar="FOLD", help="Test on this fold. [default: on each]")
@flags.decoders
@flags.as_json
@flags.strict
@flags.input_format
@long_command
@flags.declared([*SCHEDULE, *flags.offered("kinds", "tasks", "encoders")])
def command(data: tuple[str, ...], folds: str, as_json: bool, **settings: Any) -> None:
    """Compare kinds of model by cross-validation.

    \b
    Example:
      annotator crossvalidate labelled.3line -t membrane --kind hmm --kind grhcrf --folds folds.tsv
    """
    comparison = crossvalidate(data, folds=int(folds) if folds.isdecimal() else folds, **settings)
    show(comparison, as_json)
