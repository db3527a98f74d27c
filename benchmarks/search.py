"""Search: how fast a query is answered, and, run as a script, how well each ranker does against judgements."""

import gzip
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ir_measures
import msgspec
import numpy as np
from ir_measures import AP, P, R, nDCG
from measuring import ANNOTATOR, DATA, Row, cost, records, seconds
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import annotator
from annotator_bioner.search import Index, QueryError, build_index
from annotator_bioner.search.index import RANKERS

RETRIEVAL = DATA / "text/retrieval"
ALL_MODELS = ("jnlpba", "bc5cdr", "ncbi-disease", "bc2gm")


class Collection(NamedTuple):
    texts: dict[str, str]
    queries: dict[str, str]
    relevant: dict[str, dict[str, int]]


def _text(name: str) -> str:
    with gzip.open(RETRIEVAL / name, "rt") as file:
        return file.read()


def _judgements(lines: list[str]) -> dict[str, dict[str, int]]:
    relevant: dict[str, dict[str, int]] = {}
    for query, document, grade in map(str.split, lines):
        relevant.setdefault(query, {})[document] = int(grade)
    return relevant


def med() -> Collection:
    def smart(name: str) -> dict[str, str]:
        _, *parts = re.split(r"^\.I (\d+)\s+\.W", _text(name), flags=re.MULTILINE)
        return {id_: " ".join(text.split()) for id_, text in zip(parts[::2], parts[1::2], strict=True)}

    return Collection(
        smart("med/MED.ALL.gz"), smart("med/MED.QRY.gz"), _judgements(_text("med/MED.REL.gz").splitlines())
    )


def scifact(split: str) -> Collection:
    relevant = _judgements(_text(f"scifact/qrels.{split}.tsv.gz").splitlines()[1:])
    texts, queries = (
        {one.id: one.sequence for one in records(RETRIEVAL / f"scifact/{name}.jsonl.gz")}
        for name in ("corpus", "queries")
    )
    return Collection(texts, {id_: queries[id_] for id_ in relevant}, relevant)


def judged(index: Index, collection: Collection, ranker: str) -> list[float]:
    """MAP, nDCG@10, and precision, recall and F of the first ten. A query without an answer counts as zero."""
    run = {}
    for id_, query in collection.queries.items():
        try:
            run[id_] = {hit.id: hit.score for hit in index.search(query, 1000, ranker)}
        except QueryError:
            run[id_] = {}
    measures = [AP, nDCG @ 10, P @ 10, R @ 10]
    means = ir_measures.calc_aggregate(measures, collection.relevant, run)
    *_, precision, recall = values = [means[one] for one in measures]
    return [*values, 2 * precision * recall / (precision + recall)]


def print_quality(path: Path) -> None:
    rows: dict[str, list[float]] = {}
    for collection in (med(), scifact("test")):
        for models, rankers in (((), RANKERS), (ALL_MODELS, ("fused", "entities", "entities+lsi"))):
            build_index(collection.texts, path, models=models, jobs=1)
            for ranker in rankers:
                name = f"`{ranker}`, four models" if models else f"`{ranker}`"
                rows.setdefault(name, []).extend(judged(Index(path), collection, ranker))
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}'[1:] for value in values)} |")


def rows() -> Iterator[Row]:
    """The larger corpus is the smaller one ten times over, for both sides."""
    texts = {one.id: one.sequence for one in records(*sorted((DATA / "text/pubmed").glob("*.xml.gz")))}
    results = annotator.annotate(texts, models="jnlpba", jobs=1)
    queries = list(scifact("train").queries.values())[:50]
    vectoriser = TfidfVectorizer(stop_words="english", sublinear_tf=True, dtype=np.float32)
    matrix = vectoriser.fit_transform([one.text for one in results])
    svd = TruncatedSVD(100, random_state=0).fit(matrix)
    vectors, projection, peaks = normalize(svd.transform(matrix)), np.ascontiguousarray(svd.components_.T), []
    for copies in (1, 10):
        repeated = np.tile(np.arange(len(results)), copies)
        by_term, latent = matrix[repeated].T.tocsr(), vectors[repeated]

        def peer(query: str, by_term=by_term, latent=latent) -> np.ndarray:
            terms = vectoriser.transform([query])
            scores = (terms @ by_term).toarray()[0] + latent @ normalize(terms @ projection)[0]
            return np.argpartition(-scores, 10)[:10]

        with tempfile.TemporaryDirectory() as folder:
            tagged, path = Path(folder, "tagged.jsonl"), Path(folder, "index")
            with tagged.open("wb") as file:
                for copy, one in ((copy, one) for copy in range(copies) for one in results):
                    file.write(msgspec.json.encode(msgspec.structs.replace(one, id=f"{copy}_{one.id}")) + b"\n")
            built = cost([*ANNOTATOR, "index", tagged, "-o", path, "-j", 1])
            peaks.append(f"{built.cpu:.0f} s, {built.megabytes:.0f} MB, a file of {path.stat().st_size / 1e6:.0f} MB")
            index = Index(path)
            ours, theirs = (
                1000 * seconds(lambda ask=ask: list(map(ask, queries))) / len(queries) for ask in (index.search, peer)
            )
            work = f"A query to {len(index):,} records"
            yield Row(
                work, f"{ours:.1f} ms", f"scikit-learn {theirs:.1f}", f"{ours / theirs:.1f}x the time", "2x at most"
            )
    yield Row("`index` of those records, already tagged", "; ".join(peaks), "", "", "flat memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_quality(Path(scratch, "index"))
