from typing import Any

import click

from annotator.cli import flags
from annotator.cluster.flags import long_command
from annotator.console import say
from annotator.training.plan import SCHEDULE
from annotator.training.train import train


@click.command("train")
@click.argument("data", nargs=-1, required=True)
@click.option("-t", "--task", metavar="TASK", help=flags.TASKS)
@click.option("--kind", metavar="KIND", help=flags.KINDS)
@click.option("--from", "start_from", metavar="MODEL", help="Adapt this model. It gives the task and the kind.")
@flags.grammar
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--validation", multiple=True, type=click.Path(), help="Labelled data for early stopping.")
@click.option("--decoder", type=flags.DECODER, help="The decoder that the model will use. [default: the task's]")
@click.option("--resume", is_flag=True, help="Continue from MODEL.checkpoint, if there is one.")
@flags.strict
@flags.input_format
@long_command
@flags.declared([*SCHEDULE, *flags.offered("kinds", "tasks", "encoders")])
def command(data: tuple[str, ...], task: str | None, kind: str | None, output: str, **settings: Any) -> None:
    """Train a model on labelled files.

    \b
    Examples:
      annotator train labelled.3line -t membrane --kind grhcrf -o model.npz
      annotator train proteins.faa features.gff3 -t membrane --kind hmm -o model.npz
      annotator train mine.pubtator --from biomed -o model.npz
    """
    card = train(data, task, kind, output=output, **settings).card
    used, left_out, training = card["data"]["records"], card["data"]["left_out"], card["training"]
    held = card["data"]["held_out"]
    say(f"{used + held + left_out:,} read = {used:,} trained on + {held:,} held out + {left_out:,} left out")
    if card["data"]["unlabelled"]:
        say(f"{card['data']['unlabelled']:,} of the records had no labels")
    say(f"objective {training['objective']:,.2f} at iteration {training['iterations']}; {training['stopped']}")
