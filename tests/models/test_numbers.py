"""Numbers and words as observations, against hmmlearn and SciPy."""

from pathlib import Path

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM, GaussianHMM, PoissonHMM
from numpy.testing import assert_allclose
from scipy import stats

import annotator
from annotator import Record

CLOSE = {"rtol": 1e-4, "atol": 1e-4}  # Scores are in float32, and results have four decimals.


def twins(family, seed):
    random = np.random.default_rng(seed)
    start, moves, table = random.dirichlet([3] * 3), random.dirichlet([1] * 3, 3), random.uniform(1, 9, (2, 3, 2))
    if family == "gaussian":
        theirs = GaussianHMM(3, covars_prior=0, init_params="", n_iter=3, tol=0)
        theirs.n_features, theirs.means_, theirs.covars_ = 2, 1e6 + table[0], table[1]
        given = {"means": theirs.means_, "variances": table[1]}
    elif family == "poisson":
        theirs = PoissonHMM(3, init_params="", n_iter=3, tol=0)
        theirs.lambdas_, given = table[0], {"rates": table[0]}
    else:
        theirs = CategoricalHMM(3, n_features=12, init_params="", n_iter=3, tol=0)
        theirs.emissionprob_ = random.dirichlet([1] * 12, 3)
        given = {"emissions": theirs.emissionprob_}
    theirs.startprob_, theirs.transmat_ = start, moves
    return annotator.hmm(start, moves, **given), theirs, [theirs.sample(n, random_state=n)[0] for n in (300, 1, 80)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("family", ["gaussian", "poisson", "categorical"])
def test_decoding_and_training_equal_hmmlearns(tmp_path, family, seed):
    ours, theirs, data = twins(family, seed)
    ours.save(tmp_path / "m.npz")
    for result, own in zip(annotator.annotate(data, models=tmp_path / "m.npz", posteriors=True), data, strict=True):
        path = np.array(list(result.labels["custom"]), int)  # Two paths may tie, so their scores are compared.
        score = np.log([theirs.startprob_[path[0]], *theirs.transmat_[path[:-1], path[1:]]]).sum()
        assert score + theirs._compute_log_likelihood(own)[np.arange(len(own)), path].sum() == pytest.approx(
            theirs.decode(own)[0]
        )
        assert result.attributes["log_likelihood"] == pytest.approx(theirs.score(own), abs=2e-3)
        assert_allclose(np.transpose(list(result.posteriors["custom"].values())), theirs.predict_proba(own), **CLOSE)
    tables = annotator.train(data, start_from=ours, iterations=3, jobs=1).tables()
    if family == "gaussian":  # hmmlearn's variances lose their digits so far from zero.
        data, theirs.means_ = [one - 1e6 for one in data], theirs.means_ - 1e6
        tables["emissions"].values[:, :2] -= 1e6
    theirs.fit(np.vstack(data), list(map(len, data)))
    assert_allclose(tables["transitions"].values[:, :3], [theirs.startprob_, *theirs.transmat_], **CLOSE)
    if family == "gaussian":
        expected = np.hstack([theirs.means_, theirs.covars_.diagonal(axis1=1, axis2=2)])
    else:
        expected = theirs.lambdas_ if family == "poisson" else theirs.emissionprob_
    assert_allclose(tables["emissions"].values, expected, **CLOSE)


def test_a_missing_number_is_left_out():
    model = annotator.hmm([1], [[1]], means=[[1, 2]], variances=[[3, 4]])
    [result] = annotator.annotate(np.array([[0.5, np.nan], [np.nan, np.nan], [2, 7]]), models=model)
    expected = stats.norm.logpdf([0.5, 2, 7], [1, 1, 2], np.sqrt([3, 3, 4])).sum()
    assert result.attributes["log_likelihood"] == pytest.approx(expected, abs=1e-3) and result.sequence is None


@pytest.mark.parametrize(
    ("kind", "options"), [("hmm", {}), ("hmm", {"conditional": True}), ("crf", {}), ("memm", {}), ("grhcrf", {})]
)
@pytest.mark.parametrize("given", [{"means": [0, 0], "variances": [1, 30]}, {"rates": [1, 6]}])
def test_every_kind_learns_from_numbers(kind, options, given):
    *training, test = annotator.hmm([0.5, 0.5], [[0.97, 0.03], [0.03, 0.97]], **given).sample(4, 600)
    emissions = "poisson" if "rates" in given else None
    model = annotator.train(training, "custom", kind, emissions=emissions, iterations=25, jobs=1, **options)
    assert annotator.evaluate([test], model, jobs=1).scores[0].measures["position accuracy"].value > 0.9


@pytest.mark.parametrize(
    ("values", "emissions", "message"),
    [
        ([1.0, -2.0], "poisson", "it has -2 at position 2, and Poisson emissions take only counts"),
        ([1.5, 2.0], "poisson", "it has 1.5 at position 1"),
        ([1.0, np.inf], None, "it has inf at position 2"),
        (["a", "b"], "gaussian", "it holds words"),
        ([1, 2], None, "integers may be symbols, counts or measures"),
        ("AC", "gaussian", "the data holds letters"),
    ],
)
def test_values_that_do_not_fit_are_named(values, emissions, message):
    with pytest.raises(annotator.AnnotatorError, match=message):
        annotator.train([Record("a", values, labels="xy")], "custom", "hmm", emissions=emissions, jobs=1)


def test_words_and_named_states():
    weather = annotator.hmm(
        {"rainy": 0.6, "sunny": 0.4},
        {"rainy": {"rainy": 0.7, "sunny": 0.3}, "sunny": {"rainy": 0.4, "sunny": 0.6}},
        {"rainy": {"walk": 0.1, "shop": 0.4, "clean": 0.5}, "sunny": {"walk": 0.6, "shop": 0.3, "clean": 0.1}},
    )
    [result] = annotator.annotate({"days": ["walk", "shop", "clean"]}, models=weather, best_paths=1)
    assert [(one.type, one.end) for one in result.features] == [("sunny", 1), ("rainy", 3)]
    joint = 0.4 * 0.6 * 0.4 * 0.4 * 0.7 * 0.5
    likelihood = np.exp(result.attributes["log_likelihood"])
    assert result.best_paths["custom"][0].probability == pytest.approx(joint / likelihood, rel=1e-3)


def test_bedgraph_goes_by_its_bins(cli, validate_gff3):
    rows = ["track type=bedGraph", "c\t400\t1000\t9", "c\t0\t400\t0", "c\t1200\t1450\t1", "d 0 200 NA"]
    Path("a.txt").write_bytes("\r\n".join(rows).encode())
    annotator.hmm([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], rates=[0.5, 9]).save("m.npz")
    first, _ = cli("annotate", "a.txt", "-m", "m.npz", "--format", "jsonl").records
    assert [(one["start"], one["end"]) for one in first["features"]] == [(0, 400), (400, 1000), (1000, 1450)]
    assert (first["length"], first["attributes"]["bin"]) == (1450, 200)
    cli("annotate", "a.txt", "-m", "m.npz", "-o", "a.gff3", "-o", "a.html")
    validate_gff3("a.gff3")
    assert (
        cli("train", "a.txt", "a.gff3", "-t", "custom", "--kind", "hmm", "--emissions", "poisson", "-o", "n.npz").status
        == 0
    )
    assert annotator.load_model("n.npz").tables()["emissions"]["1", "rate"] == pytest.approx(9)
    Path("b.bedgraph").write_text("c\t0\t5\thigh\n")
    assert "b.bedgraph:1: a value is no number: 'high'" in cli("annotate", "b.bedgraph", "-m", "m.npz").err


def test_training_from_given_values_keeps_states_apart_and_their_scale():
    even = {"H": 0.5, "T": 0.5}
    coins = annotator.hmm({"F": 1}, {"F": {"F": 0.5, "L": 0.5}, "L": {"L": 1}}, {"F": even, "L": even})
    table = annotator.train([Record("a", "HHTT", labels="FFLL")], start_from=coins).tables()["emissions"]
    assert table["F", "H"] == table["L", "T"] == 1
    tiny = annotator.hmm([1], [[1]], means=[0], variances=np.array([[[1e-8]]]))
    masked = np.ma.masked_equal([1e-4, -999, -1e-4], -999)
    assert annotator.train(masked, start_from=tiny).tables()["emissions"]["0", "variance"] == pytest.approx(
        1e-8, rel=1e-4
    )
