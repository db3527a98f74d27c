import math
import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from annotator_bioner.search import Index, QueryError, build_index, latent, postings, segments
from annotator_bioner.search.index import RANKERS
from annotator_bioner.search.terms import name_of

QUERY = "w3 w17 w17 w38 unheard Xyz kinase Def9"


def words(text):
    return re.findall(r"\w+", text.lower())


def mentions(document):
    return [document["text"][one["start"] : one["end"]] for one in document["features"]]


def scores(index, ranker):
    found = {hit.id: hit.score for hit in index.search(QUERY, len(index), ranker)}
    assert list(found.values()) == sorted(found.values(), reverse=True)
    return np.array([found.get(f"d{number}", 0) for number in range(len(index))])


def tfidf(documents, field):
    """The documents and the query as scikit-learn's rows."""
    terms = [words(one["text"]) if field == "words" else mentions(one) for one in documents]
    vectoriser = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit(terms)
    query = words(QUERY) if field == "words" else ["Xyz kinase", "Def9"]
    return vectoriser, vectoriser.transform(terms).toarray(), vectoriser.transform([query]).toarray()


@pytest.mark.parametrize(("ranker", "field"), [("tfidf", "words"), ("entities", "entities")])
def test_cosines_are_those_of_scikit_learn(index, documents, ranker, field):
    _, rows, query = tfidf(documents, field)
    assert scores(index, ranker) == pytest.approx(rows @ query[0], abs=2e-6)  # Scores have six decimals.


@pytest.mark.parametrize(("ranker", "field", "k"), [("lsi", "words", 20), ("entities+lsi", "entities", 3)])
@pytest.mark.parametrize("stride", [1, 2])
def test_lsi_is_that_of_an_exact_svd_of_the_sample(tagged, documents, tmp_path, monkeypatch, ranker, field, k, stride):
    monkeypatch.setattr(latent, "MOST_SAMPLED", len(documents) // stride)
    build_index(tagged, tmp_path / "index", dimensions=k, jobs=1)
    vectoriser, sample, query = tfidf(documents[::stride], field)
    rows = vectoriser.transform([words(one["text"]) if field == "words" else mentions(one) for one in documents])
    right = np.linalg.svd(sample)[2][:k].T
    expected = normalize(rows @ right) @ normalize(query @ right)[0]
    assert scores(Index(tmp_path / "index"), ranker) == pytest.approx(expected.clip(0), abs=1e-4)  # A float32 SVD.


def test_bm25_follows_its_formula(index, documents):
    texts = [words(one["text"]) for one in documents]
    average, expected = np.mean(list(map(len, texts))), np.zeros(len(texts))
    for word in words(QUERY):
        having = sum(word in text for text in texts)
        idf = math.log(1 + (len(texts) - having + 0.5) / (having + 0.5))
        expected += [
            idf * one.count(word) / (one.count(word) + 1.2 * (0.25 + 0.75 * len(one) / average)) for one in texts
        ]
    assert scores(index, "bm25") == pytest.approx(expected, abs=1e-5)


def test_the_default_adds_three_rankers(index):
    bm25, lsi, entities = (scores(index, one) for one in ("bm25", "lsi", "entities"))
    expected = (bm25 / bm25.max()) ** 2 + lsi + 0.2 * entities
    assert scores(index, "fused")[lsi > 0] == pytest.approx(expected[lsi > 0], abs=1e-5)


def test_many_small_runs_give_the_same_index(tagged, index, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "RUN_BYTES", 2000)
    monkeypatch.setattr(postings, "MERGED_AT_ONCE", 20)
    build_index(tagged, tmp_path / "index", jobs=1)
    for ranker in RANKERS:
        assert scores(Index(tmp_path / "index"), ranker) == pytest.approx(scores(index, ranker), abs=1e-5)


@pytest.mark.parametrize("ranker", RANKERS)
def test_the_best_few_are_the_first_of_all(index, ranker):
    assert index.search(QUERY, 7, ranker) == index.search(QUERY, 500, ranker)[:7]


def test_requirements_filter_and_keep_the_order(index, documents):
    having = {one["id"] for one in documents if {"Abc-1", "blobocyte"} <= set(mentions(one))}
    hits = index.search("w0 w1", 500, entities=["ABC1"], types=["Cell Type"])
    assert [hit.id for hit in hits] == [hit.id for hit in index.search("w0 w1", 500) if hit.id in having]
    assert {one for hit in hits for one in hit.entities} == {("Abc-1", "gene"), ("blobocyte", "cell type")}


def test_spellings_of_a_name_are_one_entity():
    assert {name_of(one) for one in ("NF-kappa B", "nf-kappaB", "NF\u2011\u03baB")} == {"nfkappab"}
    assert name_of("Sj\u00f6gren antibodies") == name_of("sjogren antibody")


def test_other_forms_of_a_word_are_found(tmp_path):
    build_index({"one": "Activated bodies", "two": "Actin"}, tmp_path / "index", jobs=1)
    assert [hit.id for hit in Index(tmp_path / "index").search("activation", ranker="bm25")] == ["one"]


def test_one_document_without_entities(tmp_path):
    build_index({"only": "It rained all week."}, tmp_path / "index", jobs=1)
    index = Index(tmp_path / "index")
    assert [[hit.id for hit in index.search("week", ranker=one)] for one in RANKERS[:4]] == [["only"]] * 4
    with pytest.raises(QueryError, match="names no entity"):
        index.search("week", ranker="entities+lsi")


def test_documents_without_words(tmp_path):
    build_index({"one": "", "two": "of the"}, tmp_path / "index", jobs=1)
    with pytest.raises(QueryError, match="no word"):
        Index(tmp_path / "index").search("week")
