import click

from annotator.errors import UsageError, suggestion
from annotator.files import refuse_as_output, shown
from annotator.records import Record
from annotator.show.reading import read_results


@click.command("plot")
@click.argument("results", type=click.Path(exists=True, allow_dash=True))
@click.argument("id_", metavar="ID")
@click.option("-o", "--output", required=True, metavar="PICTURE", help="An .svg or .png file.")
def command(results: str, id_: str, output: str) -> None:
    """Draw one sequence of results in JSON Lines, chosen by its id or accession.

    \b
    Example:
      annotator plot proteome.jsonl.gz P08100 -o rhodopsin.svg
    """
    refuse_as_output(output, results)
    found = [one for one in read_results(results) if id_ in Record(one.id, "").names()]
    found = [one for one in found if one.id == id_] or found
    if len(found) != 1:
        choice = f"; {suggestion(id_, (one.id for one in found[:10]))}" if found else ""
        raise UsageError(f"{shown(results)} has {len(found) or 'no'} results for '{id_}'{choice}")
    found[0].plot(output)
