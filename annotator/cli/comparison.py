"""Scores, printed side by side."""

import click
import msgspec

from annotator.console import say
from annotator.training.scores import Comparison, Measure


def show(comparison: Comparison, as_json: bool) -> None:
    scores, used, left_out = comparison.scores, comparison.scores[0].records, len(comparison.rejected)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(comparison)))
    else:
        names = sorted({name for score in scores for name in score.measures})
        rows = [["", *(score.model for score in scores)], ["", *(score.decoder for score in scores)]]
        rows += [[name, *(_cell(score.measures.get(name)) for score in scores)] for name in names]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            click.echo("   ".join(map(str.ljust, row, widths)).rstrip())
    say(f"{used:,} records scored, {left_out:,} left out; the intervals are 95%, over resampled records")


def _cell(measure: Measure | None) -> str:
    return f"{measure.value:.3f} ({measure.low:.3f} to {measure.high:.3f})" if measure else "-"
