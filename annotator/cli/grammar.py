import shutil
import subprocess

import click

from annotator.errors import UsageError
from annotator.files import check_writable, complete_file, refuse_as_output, suffix_of
from annotator.grammar.drawing import dot
from annotator.loading import load_grammar


@click.group("grammar")
def command() -> None:
    """Check or draw a grammar.

    \b
    Example:
      annotator grammar check membrane
    """


@command.command()
@click.argument("grammar")
def check(grammar: str) -> None:
    """Compile a grammar file or a bundled grammar, and print its size.

    \b
    Example:
      annotator grammar check my-grammar.toml
    """
    compiled = load_grammar(grammar)
    graph, blocks = compiled.graph, compiled.blocks
    click.echo(
        f"{blocks.name}: {len(blocks.blocks)} blocks, {graph.states} states, {graph.arcs} arcs, "
        f"{graph.columns} emission classes, {graph.rules} transition weights; labels {' '.join(graph.labels)}"
    )


@command.command()
@click.argument("grammar")
@click.option("-o", "--output", default="-", help="A .dot file; or with Graphviz installed .svg, .png or .pdf.")
def draw(grammar: str, output: str) -> None:
    """Draw a grammar's blocks.

    \b
    Example:
      annotator grammar draw membrane -o membrane.svg
    """
    check_writable(output)
    refuse_as_output(output, grammar)
    drawing, suffix = dot(load_grammar(grammar).blocks).encode(), suffix_of(output)
    if suffix in (".svg", ".png", ".pdf"):
        if not shutil.which("dot"):
            raise UsageError(f"a {suffix} needs Graphviz; install it, or write a .dot file")
        drawing = subprocess.run(["dot", f"-T{suffix[1:]}"], input=drawing, capture_output=True, check=True).stdout
    elif suffix not in ("", ".dot", ".gv"):
        raise UsageError(f"cannot draw a {suffix}; name a .dot, .svg, .png or .pdf file")
    with complete_file(output) as file:
        file.write(drawing)
