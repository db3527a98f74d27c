"""A record that is scored in windows gives what it would give whole."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import HIDDEN_GRAMMAR, labelled_records

import annotator
from annotator.lattice import chain
from annotator.models.symbols import Place, Symbols
from annotator.pipeline import labelling
from annotator.tasks import letters
from annotator.tasks.custom import Custom

RECORDS = labelled_records(2, 9000, unknown=0.1)
GRAMMAR = HIDDEN_GRAMMAR.replace('shore  = { label = "y",', 'shore  = { label = "y", opens = true, order = 2,')


@pytest.fixture
def in_windows(monkeypatch):
    def start():
        for module in (letters, labelling):
            monkeypatch.setattr(module, "LONGEST_WHOLE", 100)
        monkeypatch.setattr(letters, "AT_ONCE", 4096)
        monkeypatch.setattr(chain, "WINDOW", 2048)

    return start


@pytest.mark.parametrize(
    ("kind", "options"), [("hmm", {}), ("hmm", {"conditional": True}), ("grhcrf", {}), ("crf2", {}), ("memm", {})]
)
def test_training(in_windows, kind, options):
    def trained():
        return annotator.train(RECORDS, "custom", kind, grammar=GRAMMAR, iterations=2, jobs=1, **options)

    whole = trained()
    in_windows()
    windowed = trained()
    assert windowed.card["training"]["objective"] == pytest.approx(whole.card["training"]["objective"], rel=1e-4)
    assert_allclose(windowed.weights, whole.weights, atol=0.01)


@pytest.mark.parametrize("kind", ["grhcrf", "neural"])
def test_results_scores_and_constraints(in_windows, tmp_path, kind):
    model = annotator.train(RECORDS, "custom", kind, grammar=GRAMMAR, iterations=3, jobs=1)
    (constraints := tmp_path / "known.tsv").write_text("r0\t4000\t4200\tx\n")

    def outcome():
        # Not Viterbi: islands of 2 and 4 letters score the same as of 4 and 2, and rounding would choose between them.
        how = {"decoder": "label-viterbi", "constraints": constraints, "posteriors": True, "best_paths": 2}
        [result] = annotator.annotate(RECORDS[:1], models=model, jobs=1, **how)
        return result, annotator.evaluate(RECORDS, model, decoders="label-viterbi", jobs=1)

    whole, scores = outcome()
    in_windows()
    windowed, own_scores = outcome()
    assert windowed.labels == whole.labels and windowed.labels["custom"][3999:4200] == "x" * 201
    assert [one.end for one in windowed.features] == [one.end for one in whole.features]
    assert_allclose([one.score for one in windowed.features], [one.score for one in whole.features], atol=1.1e-3)
    assert_allclose(windowed.posteriors["custom"]["y"], whole.posteriors["custom"]["y"], atol=2e-4)
    assert_allclose(
        *([one.log_probability for one in own.best_paths["custom"]] for own in (windowed, whole)), atol=0.01
    )
    assert own_scores.scores[0].measures == scores.scores[0].measures


def test_an_encoder_that_looks_too_far_is_refused(in_windows, monkeypatch):
    in_windows()
    monkeypatch.setattr(Custom, "encoders", lambda *_: [Symbols(), Place(100, 100)])
    with pytest.raises(annotator.UsageError, match="the encoder 'place' sees more than 1,024 letters"):
        annotator.train(RECORDS, "custom", "crf", jobs=1)


def test_a_soft_masked_chromosome_from_a_file(cli):
    bases = "at" * 300_000 + "GC" * 500 + "AT" * 300_000
    Path("a.fna").write_text(">chr\n" + "\n".join(bases[at : at + 60] for at in range(0, len(bases), 60)))
    emissions = [[0.4, 0.1, 0.1, 0.4], [0.1, 0.4, 0.4, 0.1]]
    annotator.hmm([1, 0], [[0.999, 0.001], [0.01, 0.99]], emissions, symbols="ACGT").save("m.npz")
    [result] = cli("annotate", "a.fna", "-m", "m.npz", "--format", "jsonl").records
    assert [one["end"] for one in result["features"]] == [600_000, 601_000, 1_201_000]
    assert np.isfinite(result["attributes"]["log_likelihood"])
