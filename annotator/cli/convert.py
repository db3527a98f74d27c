from typing import Any

import click

from annotator.cli import flags
from annotator.cli.outcome import account_for, check_summary, keep_flag, output_flags
from annotator.conversion import convert
from annotator.tasks.min_score import MinScore


@click.command("convert")
@click.argument("results", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@output_flags
@keep_flag
@flags.declared([*MinScore.options, *flags.offered("writers")])
def command(
    results: tuple[str, ...], output: tuple[str, ...], strict: bool, summary_path: str | None, **settings: Any
) -> None:
    """Write results that were saved as JSON Lines in other formats.

    \b
    Example:
      annotator convert proteome.jsonl.gz --keep 'helices>=7' -o receptors.csv -o receptors.faa
    """
    if summary_path:
        check_summary(summary_path, output, settings["format"], results)
    account_for(convert(results, output, **settings), summary_path, strict)
