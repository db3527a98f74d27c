"""`annotator index`, `search` and `count`."""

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
from annotator_bioner.search.index import RANKERS, Index
from annotator_bioner.search.queries import FORMATS, count_table, printable, read_queries, rendered
from annotator_bioner.search.syntax import QueryError
from annotator_bioner.search.updating import update_index

_ENTITY = click.option(
    "--entity", "entities", multiple=True, metavar="NAME", help="Require this name or identifier. May be repeated."
)


def _one_range(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:
        raise UsageError("give --year once, with a range such as 2020-2021")
    return given[0] if given else None


_YEAR = click.option(
    "--year",
    multiple=True,
    callback=_one_range,
    metavar="RANGE",
    help="Require a year: 2020, 2015-2020, 2015- or -2020.",
)


@click.command("index")
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="INDEX", help="One file. An old index is replaced at the end.")
@click.option("-m", "--model", "models", multiple=True, metavar="MODEL", help="May be repeated. [default: jnlpba]")
@click.option("--update", is_flag=True, help="Add to the index, with revisions and deletions, and with its models.")
@click.option("--dimensions", type=int, help="Of latent semantic indexing. [default: 100]")
@click.option("--input-format", metavar="FORMAT", help="[default: by content]")
@click.option("--strict", is_flag=True, help="Exit with 1 if any record is rejected. The rest is still indexed.")
@long_command
def index(
    inputs: tuple[str, ...], output: str, update: bool, dimensions: int | None, strict: bool, **settings: Any
) -> None:
    """Index texts for search. The JSON Lines of `annotate` is not tagged again.

    \b
    Examples:
      annotator index baseline/*.xml.gz -m biomed -o pubmed.index
      annotator index pubmed26n1300.xml.gz --update -o pubmed.index
    """
    started = time.monotonic()
    if dimensions is not None:
        if update:
            raise UsageError("an update keeps the dimensions of its index")
        settings["dimensions"] = dimensions
    summary = (update_index if update else build_index)(inputs, output, **settings)
    say(f"{summary}\ndone in {time.monotonic() - started:.1f} s")
    if strict and summary.rejected:
        raise DataError(f"--strict is on, and records were rejected: {len(summary.rejected):,}")


@click.command("search")
@click.argument("path", metavar="INDEX")
@click.argument("query", required=False)
@click.option("--queries", metavar="FILE", help="JSON Lines or a table with id and text, or one query a line.")
@click.option("-k", type=click.IntRange(min=1), default=10, show_default=True, help="The most documents for a query.")
@click.option("--ranker", type=click.Choice(RANKERS, case_sensitive=False), default=RANKERS[0], show_default=True)
@_ENTITY
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Require an entity of this type. Likewise.")
@_YEAR
@click.option("--format", "format_", type=click.Choice(FORMATS, case_sensitive=False), help="[default: by suffix]")
@click.option("-o", "--output", default="-", metavar="OUT", help="[default: standard output]")
def search(path: str, query: str | None, queries: str | None, format_: str | None, output: str, **how: Any) -> None:
    """Search an index.

    \b
    Examples:
      annotator search pubmed.index "NF-kappa B activation in T cells" --type cell_line
      annotator search pubmed.index '"breast cancer" NOT tamoxifen' --year 2020-
      annotator search pubmed.index --entity NCBIGene:7124
      annotator search pubmed.index --queries topics.jsonl -k 1000 --format trec
    """
    has_conditions = any(how[name] for name in ("entities", "types", "year"))
    if (query is None) == (queries is None) and (queries or not has_conditions):
        raise UsageError("give either a query, in quotes, or --queries FILE, or only conditions such as --entity")
    if query is not None and not query.strip() and not has_conditions:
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


class _CommandThatGivesWay(click.Command):
    gives_way = True  # Another plugin may have had the name first.


@click.command("count", cls=_CommandThatGivesWay)
@click.argument("path", metavar="INDEX")
@click.argument("query", default="")
@click.option("-k", type=click.IntRange(min=1), default=10, show_default=True, help="The most entities of a type.")
@_ENTITY
@click.option("--type", "types", multiple=True, metavar="TYPE", help="List this type. Likewise. [default: all]")
@_YEAR
@click.option("-o", "--output", default="-", metavar="OUT", help="A .csv, or with tabs. [default: standard output]")
def count(path: str, query: str, output: str, **how: Any) -> None:
    """Count the commonest entities in the documents that match, by type and year.

    \b
    Example:
      annotator count pubmed.index --entity "Alzheimer's disease" --type Gene --type Chemical --year 2015-
    """
    check_writable(output)
    refuse_as_output(output, path)
    if suffix_of(output) not in ("", ".csv", ".tsv", ".txt"):
        raise UsageError(f"a count is a table; end the name {output} in .csv or .tsv")
    opened = Index(path)
    counts = opened.count(query, **how)
    with complete_file(output) as file:
        file.write(count_table(counts, "," if suffix_of(output) == ".csv" else "\t").encode())
    say(f"{counts.documents:,} of {len(opened):,} documents match")
