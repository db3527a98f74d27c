"""Search: how fast a query is answered, and, run as a script, how well each ranker does against judgements."""

import gzip
import random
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
from annotator_bioner.search import Index, QueryError, build_index, update_index
from annotator_bioner.search.index import RANKERS

DAILY = 5000
RETRIEVAL = DATA / "text/retrieval"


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
        for model, rankers in (("jnlpba", RANKERS), ("biomed", ("fused", "entities", "entities+lsi"))):
            build_index(collection.texts, path, models=model, jobs=1)
            for ranker in rankers:
                rows.setdefault(f"`{ranker}`, `{model}`", []).extend(judged(Index(path), collection, ranker))
        # An update of a fifth is the largest that is not followed by a fresh build.
        texts = random.Random(0).sample(list(collection.texts.items()), len(collection.texts))
        build_index(texts[len(texts) // 5 :], path, models="biomed", jobs=1)
        update_index(texts[: len(texts) // 5], path, jobs=1)
        rows.setdefault("`fused`, `biomed`, a fifth by `--update`", []).extend(judged(Index(path), collection, "fused"))
    for name, values in rows.items():
        print(f"| {name} | {' | '.join(f'{value:.3f}'[1:] for value in values)} |")


def _count_and_update(path: Path, day: list[annotator.Result], build_seconds: float) -> Iterator[Row]:
    """Whole commands. Half of the update revises records of the index."""
    size = f"{len(Index(path)):,} records"
    counts = (cost([*ANNOTATOR, "count", path, *own]).cpu for own in (["--entity", "Alzheimer's disease"], []))
    yield Row(f"`count` in {size}: with one disease; all", "{:.1f} s; {:.1f} s".format(*counts), "", "", "2 s; 5 s")
    with (tagged := path.with_name("day.jsonl")).open("wb") as file:
        for number, one in enumerate(day):
            id_ = f"{'0' if number % 2 else 'new'}_{one.id}"
            file.write(msgspec.json.encode(msgspec.structs.replace(one, id=id_)) + b"\n")
    update = cost([*ANNOTATOR, "index", tagged, "--update", "-o", path, "-j", 1]).cpu
    work, peer = f"`--update` of {size} with {len(day):,}, already tagged", f"a build {build_seconds:.0f} s"
    yield Row(work, f"{update:.1f} s", peer, f"{update / build_seconds:.0%} of the time", "the same at both sizes")


def rows() -> Iterator[Row]:
    """The larger corpus is the smaller one ten times over, for both sides."""
    results = annotator.annotate(sorted((DATA / "text/pubmed").glob("*.xml.gz")), models="biomed", jobs=1)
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
            yield from _count_and_update(path, results[-DAILY:], built.cpu)
    yield Row("`index` of those records, already tagged", "; ".join(peaks), "", "", "flat memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_quality(Path(scratch, "index"))
