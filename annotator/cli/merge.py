from typing import Any

import click

from annotator.cli import flags
from annotator.cli.outcome import account_for, check_summary, output_flags
from annotator.runner.parts import Parts, merge


@click.command("merge")
@click.argument("parts", nargs=-1, required=True)
@output_flags
@flags.declared(flags.offered("writers"))
def command(
    parts: tuple[str, ...], output: tuple[str, ...], strict: bool, summary_path: str | None, **settings: Any
) -> None:
    """Join the parts that 'annotate --shard' wrote, in any order.

    \b
    Example:
      annotator merge parts/*.part -o proteins.gff3.gz
    """
    if summary_path:
        run = Parts(parts)
        check_summary(summary_path, output, settings["format"], run.inputs, run.reads)
    account_for(merge(parts, output, **settings), summary_path, strict)
