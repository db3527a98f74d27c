"""Files of queries, and the formats of their answers."""

import csv
import io
import re
from collections.abc import Iterator
from urllib.parse import quote

import msgspec

from annotator.plugin import DataError, Note, Piece, inert, lines_of, read_table, suffix_of
from annotator_bioner.formats.jsonl import JsonLines
from annotator_bioner.search.counting import Counts
from annotator_bioner.search.index import Hit

FORMATS = ("text", "jsonl", "trec")


def read_queries(path: str) -> dict[str, tuple[str, str]]:
    """By id, each query's place and text."""
    queries: dict[str, tuple[str, str]] = {}
    for place, id_, text in _queries(path):
        if id_ in queries:
            raise DataError(f"{place}: the id '{id_[:80]}' is already used at {queries[id_][0]}")
        queries[id_] = place, text
    if not queries:
        raise DataError(f"there are no queries in {path}")
    return queries


def _queries(path: str) -> Iterator[tuple[str, str, str]]:
    if suffix_of(path) in (".tsv", ".csv"):
        rows = read_table(path, ("id|qid|_id", "text|query"), blanks=False)
        yield from ((place, id_, text) for place, (id_, text) in rows)
        return
    content = "".join(line for _, line in lines_of(path))
    if suffix_of(path) in (".jsonl", ".json") or content.lstrip().startswith("{"):
        for one in JsonLines().parse(Piece(path, "jsonl", 1, content)):
            if isinstance(one, Note):
                raise DataError(str(one))
            yield f"{path}:{one.line}", one.id, one.sequence
        return
    for number, line in enumerate(content.split("\n"), 1):
        id_, tab, text = line.lstrip().rstrip(" ").partition("\t")
        if id_:
            yield (f"{path}:{number}", id_, text) if tab else (f"{path}:{number}", str(number), id_)


def rendered(format_: str, query: str, hits: list[Hit], ranker: str) -> Iterator[str]:
    for rank, hit in enumerate(hits, 1):
        if format_ == "trec":
            yield f"{_one_word(query)} Q0 {_one_word(hit.id)} {rank} {hit.score:.6f} {ranker}\n"
        elif format_ == "jsonl":
            entities = [{"text": text, "type": type_} for text, type_ in hit.entities]
            row = {"query": query, "rank": rank, **msgspec.structs.asdict(hit), "entities": entities}
            yield msgspec.json.encode(row).decode() + "\n"
        else:
            yield printable(f"{hit.id}  {hit.score:.3f}  {hit.title}") + "\n"
            if hit.entities:
                yield printable(f"    {'; '.join(f'{text} ({type_})' for text, type_ in hit.entities)}") + "\n"


def count_table(counts: Counts, delimiter: str) -> str:
    """A row for each entity, and a column for each year that a matching document has."""
    years = sorted(counts.years, key=lambda year: year or 10_000) if any(counts.years) else []
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerow(["type", "identifier", "name", "documents", *(year or "no_year" for year in years)])
    for one in counts.entities:
        names = (inert(printable(own or "")) for own in (one.type, one.identifier, one.name))
        writer.writerow([*names, one.documents, *(one.years.get(year, 0) for year in years)])
    return text.getvalue()


def printable(text: str) -> str:
    """A title must not be able to steer the terminal."""
    return "".join(one if one.isprintable() else " " for one in text)


def _one_word(id_: str) -> str:
    return re.sub(r"[\s\x00-\x1f]", lambda match: quote(match[0]), id_)
