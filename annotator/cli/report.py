from pathlib import Path

import click

from annotator.console import say
from annotator.errors import DataError, UsageError
from annotator.files import check_writable, complete_file, is_stream, refuse_as_output, shown, suffix_of
from annotator.show.reading import read_results, read_summary
from annotator.show.report import MOST_RECORDS, report_of


@click.command("report")
@click.argument("results", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@click.option("-o", "--output", required=True, metavar="PAGE", help="The HTML file to write.")
@click.option("--most", type=click.IntRange(min=1), default=MOST_RECORDS, show_default=True, help="Records listed.")
@click.option("--summary", type=click.Path(exists=True), help="That of the run, to tell its models and rejections.")
def command(results: tuple[str, ...], output: str, most: int, summary: str | None) -> None:
    """Make one offline page from results in JSON Lines.

    \b
    Example:
      annotator report proteome.jsonl.gz -o report.html
    """
    check_writable(output)
    refuse_as_output(output, results, summary)
    if suffix_of(output) not in (".html", ".htm") and not is_stream(output):
        raise UsageError(f"a report is HTML, so end the name {output} in .html; 'annotator plot' saves pictures")
    title = Path(shown(results[0])).name
    if len(results) > 1:
        title += f" and {len(results) - 1:,} more"
    account = read_summary(summary) if summary else None
    page, read, listed = report_of((one for path in results for one in read_results(path)), title, most, account)
    if not read:
        raise DataError(f"there are no results in {title}")
    with complete_file(output) as file:
        file.write(page.encode())
    say(f"{read:,} records counted, " + (f"and the first {listed:,} listed" if listed < read else "and all listed"))
