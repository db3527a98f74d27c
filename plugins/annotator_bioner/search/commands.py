"""`annotator index` and `annotator search`."""

import time
from typing import Any

import click

from annotator.plugin import (
    DataError,
    UsageError,
    check_writable,
    complete_file,
    long_command,
    refuse_as_output,
    say,
    suffix_of,
)
from annotator_bioner.search.building import build_index
from annotator_bioner.search.index import RANKERS, Index, QueryError
from annotator_bioner.search.queries import FORMATS, printable, read_queries, rendered


@click.command("index")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="INDEX", help="One file. An old index is replaced at the end.")
@click.option("-m", "--model", "models", multiple=True, metavar="MODEL", help="May be repeated. [default: jnlpba]")
@click.option("--dimensions", default=100, show_default=True, help="Of latent semantic indexing.")
@click.option("--input-format", metavar="FORMAT", help="[default: by content]")
@click.option("--strict", is_flag=True, help="Exit with 1 if any record is rejected. The rest is still indexed.")
@long_command
def index(inputs: tuple[str, ...], output: str, strict: bool, **settings: Any) -> None:
    """Index texts for search. The JSON Lines of `annotate` is not tagged again.

    \b
    Example:
      annotator index pubmed*.xml.gz -o pubmed.index
    """
    started = time.monotonic()
    summary = build_index(inputs, output, **settings)
    say(f"{summary}\ndone in {time.monotonic() - started:.1f} s")
    if strict and summary.rejected:
        raise DataError(f"--strict is on, and records were rejected: {len(summary.rejected):,}")


@click.command("search")
@click.argument("path", metavar="INDEX")
@click.argument("query", required=False)
@click.option("--queries", metavar="FILE", help="JSON Lines or a table with id and text, or one query a line.")
@click.option("-k", type=click.IntRange(min=1), default=10, show_default=True, help="The most documents for a query.")
@click.option("--ranker", type=click.Choice(RANKERS, case_sensitive=False), default=RANKERS[0], show_default=True)
@click.option("--entity", "entities", multiple=True, metavar="NAME", help="Require this entity. May be repeated.")
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Require an entity of this type. Likewise.")
@click.option("--format", "format_", type=click.Choice(FORMATS, case_sensitive=False), help="[default: by suffix]")
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
def search(path: str, query: str | None, queries: str | None, format_: str | None, output: str, **how: Any) -> None:
    """Search an index.

    \b
    Examples:
      annotator search pubmed.index "NF-kappa B activation in T cells" --type cell_line
      annotator search pubmed.index --queries topics.jsonl -k 1000 --format trec
    """
    if (query is None) == (queries is None):
        raise UsageError("give either a query, in quotes, or --queries FILE")
    if query is not None and not query.strip():
        raise UsageError("the query is empty")
    check_writable(output)
    refuse_as_output(output, path, queries)
    if not format_ and suffix_of(output) in (".json", ".tsv", ".csv"):
        raise UsageError(f"the formats are {', '.join(FORMATS)}; end the name {output} in one, or give --format")
    format_ = format_ or next((one for one in FORMATS if suffix_of(output) == f".{one}"), FORMATS[0])
    opened, asked, failed = Index(path), read_queries(queries) if queries else {"1": ("", query or "")}, 0
    with complete_file(output) as file:
        for id_, (place, text) in asked.items():
            try:
                hits = opened.search(text, **how)
            except QueryError as error:
                if not queries:
                    raise
                say(f"warning: {place}: {error}")
                failed += 1
                continue
            if not hits:
                say(f"{place}: no document matches" if queries else "no document matches")
            if queries and format_ == "text":
                file.write(f"{printable(f'# {id_}: {text}')}\n".encode())
            file.write("".join(rendered(format_, id_, hits, how["ranker"])).encode())
        if failed == len(asked):
            raise DataError(f"no query in {queries} can be answered")
    if queries:
        say(f"{len(asked):,} queries = {len(asked) - failed:,} answered + {failed:,} rejected")
