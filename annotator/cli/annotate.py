import time
from typing import Any

import click

from annotator.cli import flags
from annotator.cli.console import say
from annotator.cli.running import long_command
from annotator.errors import DataError
from annotator.registry import plugins
from annotator.run.annotate import annotate_to


@click.command("annotate")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-t", "--task", "tasks", multiple=True, metavar="TASK", help="May be repeated. [default: all that fit]")
@click.option(
    "-m",
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    help="A file or a bundled name; implies its task.",
)
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
@click.option("--format", metavar="FORMAT", help=f"One of {', '.join(plugins().writers)}. [default: by suffix]")
@click.option("--decoder", type=flags.DECODER, help="[default: the model's]")
@click.option("--constraints", type=click.Path(), help="A table of id, start, end and labels that are known.")
@click.option("--posteriors", is_flag=True, help="Write each label's probability at each position (JSON formats).")
@click.option("--strict", is_flag=True, help="Exit with 1 if any record is rejected. The rest is still written.")
@click.option("--rename-duplicates", is_flag=True, help="Give a repeated id the ending _2, _3... instead of stopping.")
@click.option("--allow-empty", is_flag=True, help="Accept inputs without records.")
@flags.input_format
@long_command
@flags.declared(one for one in flags.offered("tasks", "encoders", "writers") if not (one.training or one.labelled))
def command(inputs: tuple[str, ...], output: str, strict: bool, **settings: Any) -> None:
    """Annotate files, plain or compressed, or standard input (-).

    \b
    Examples:
      annotator annotate proteome.faa.gz -o proteome.gff3
      annotator annotate *.faa -m my-model.npz -o all.jsonl.gz -j 16
    """
    started = time.monotonic()
    summary = annotate_to(inputs, output, **settings)
    say(f"{summary}\ndone in {time.monotonic() - started:.1f} s")
    if strict and summary.rejected:
        raise DataError(f"--strict is on, and records were rejected: {len(summary.rejected):,}")
