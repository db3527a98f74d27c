from collections.abc import Iterator

import click
import msgspec
import numpy as np

from annotator.files import check_writable, complete_file, refuse_as_output
from annotator.loading import load_model
from annotator.records import Record
from annotator.show.diagram import save_picture
from annotator.show.weights import card_lines, facts_of, heat_maps, table_lines


@click.group("model")
def command() -> None:
    """Look into a model, or sample from it.

    \b
    Example:
      annotator model show membrane-linear
    """


@command.command()
@click.argument("model")
@click.option(
    "--top", type=click.IntRange(min=1), default=10, show_default=True, help="The most weights of a long row."
)
@click.option("--json", "as_json", is_flag=True, help="Print the card and every weight as JSON.")
@click.option("--plot", metavar="PICTURE", help="Also draw the weights, into an .svg or .png file.")
def show(model: str, top: int, as_json: bool, plot: str | None) -> None:
    """Print a model's card, and its weights by their names in the grammar.

    \b
    Example:
      annotator model show my-model.npz --plot weights.svg
    """
    refuse_as_output(plot, model)
    loaded = load_model(model)
    facts, tables = facts_of(loaded), loaded.tables()
    if plot:
        save_picture(heat_maps(tables), plot)
    if as_json:
        plain = {name: vars(table) | {"values": table.values.tolist()} for name, table in tables.items()}
        click.echo(msgspec.json.encode({"card": facts, "tables": plain}).decode())
        return
    paragraphs = [card_lines(facts), *(table_lines(name, table, top) for name, table in tables.items())]
    click.echo("\n\n".join(map("\n".join, paragraphs)))


@command.command()
@click.argument("model")
@click.option("-n", "count", type=click.IntRange(min=1), default=1, show_default=True, help="How many sequences.")
@click.option("--length", type=click.IntRange(min=1), help="Of each. [default: until its path ends]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
def sample(model: str, count: int, length: int | None, seed: int, output: str) -> None:
    """Draw sequences with their labels from an HMM: letters in the three-line format, and the rest as a table.

    \b
    Example:
      annotator model sample my-hmm.npz -n 10 --length 500 -o samples.3line
    """
    check_writable(output)
    refuse_as_output(output, model)
    records = load_model(model).sample(count, length, seed)
    with complete_file(output) as file:
        file.writelines(line.encode() for line in _lines(records))


def _lines(records: list[Record]) -> Iterator[str]:
    if isinstance(records[0].sequence, str):
        yield from (f">{one.id}\n{one.sequence}\n{one.labels}\n" for one in records)
        return
    dimensions = int(np.prod(np.shape(records[0].sequence)[1:]))
    yield "\t".join(["id", "position", "label", *(f"value{number}" for number in range(1, dimensions + 1))]) + "\n"
    for one in records:
        rows = np.reshape(one.sequence, (-1, dimensions)).tolist()
        for position, (label, row) in enumerate(zip(one.labels or "", rows, strict=True), 1):
            yield "\t".join(map(str, [one.id, position, label, *row])) + "\n"
