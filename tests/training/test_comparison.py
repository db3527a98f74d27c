import re

import numpy as np
import pytest
from oracles import labelled_records, lattice_of

import annotator
from annotator.lattice.decoders import decode

RECORDS = labelled_records(24, labels="xyz")
QUICK = {"iterations": 5, "jobs": 1}
ROUNDED = 5.1e-5  # Measures are given to four decimals.


def predictions(model, records, decoder="viterbi"):
    return ["".join("xyz"[label] for label in decode(lattice_of(model, [one]), decoder).labels) for one in records]


def accuracy_and_mcc(records, predicted):
    """The MCC is the correlation of the one-hot labels, each column centred on its own."""
    both = zip("".join(record.labels for record in records), "".join(predicted), strict=True)
    judged = np.array([pair for pair in both if pair[0] != "?"])
    true, found = (np.equal.outer(column, list("xyz")) for column in judged.T)
    true, found = true - true.mean(axis=0), found - found.mean(axis=0)
    return np.mean(judged[:, 0] == judged[:, 1]), (true * found).sum() / np.sqrt((true**2).sum() * (found**2).sum())


def assert_measures(score, records, predicted):
    assert score.records == len(records)
    for name, value in zip(["position accuracy", "position MCC"], accuracy_and_mcc(records, predicted), strict=True):
        measure = score.measures[name]
        assert measure.value == pytest.approx(value, abs=ROUNDED)
        assert measure.low < measure.value < measure.high
        assert measure.count == sum(len(record.labels.replace("?", "")) for record in records)


@pytest.mark.parametrize("unknown", [0, 0.3])
def test_evaluate_equals_a_direct_computation(unknown):
    models = {kind: annotator.train(RECORDS, "custom", kind, **QUICK) for kind in ("hmm", "crf")}
    test, decoders = labelled_records(20, seed=1, labels="xyz", unknown=unknown), ["viterbi", "posterior-sum"]
    scores = annotator.evaluate(test, list(models.values()), decoders=decoders, jobs=1).scores
    assert [(score.model, score.decoder) for score in scores] == [(kind, one) for kind in models for one in decoders]
    for score in scores:
        assert_measures(score, test, predictions(models[score.model], test, score.decoder))


def test_segments_count_when_both_borders_are_right():
    def segments(texts):
        return {(number, run.span()) for number, text in enumerate(texts) for run in re.finditer("y+", text)}

    model = annotator.train(RECORDS, "custom", "crf", **QUICK)
    true, found = segments(record.labels for record in RECORDS), segments(predictions(model, RECORDS))
    measures = annotator.evaluate(RECORDS, model, jobs=1).scores[0].measures
    assert measures["y precision"].value == pytest.approx(len(true & found) / len(found), abs=ROUNDED)
    assert measures["y recall"].value == pytest.approx(len(true & found) / len(true), abs=ROUNDED)


def test_a_record_without_a_path_is_wrong_everywhere():
    model = annotator.hmm({"x": 1}, {"x": {"y": 1}, "y": {"end": 1}}, {"x": {"A": 1}, "y": {"A": 1}})
    records = [annotator.Record("fits", "AA", labels="xy"), annotator.Record("long", "AAAAAA", labels="xxxyyy")]
    assert annotator.evaluate(records, model, jobs=1).scores[0].measures["position accuracy"].value == 0.25


def test_a_constant_prediction_has_no_correlation():
    model = annotator.hmm({"x": 1, "y": 0}, {"x": {"x": 1}, "y": {"y": 1}}, {"x": {"A": 1}, "y": {"A": 1}})
    measures = annotator.evaluate([annotator.Record("r", "AAAA", labels="xxxy")], model, jobs=1).scores[0].measures
    assert (measures["position accuracy"].value, measures["position MCC"].value) == (0.75, 0)


def by_hand(kind, folds):
    """The records of the folds, and what a model that was trained on all other records says of each fold."""
    predicted = []
    for fold in folds:
        model = annotator.train([record for record in RECORDS if record not in fold], "custom", kind, **QUICK)
        predicted += predictions(model, fold)
    return [record for fold in folds for record in fold], predicted


@pytest.fixture
def folds(tmp_path):
    path = tmp_path / "folds.tsv"
    path.write_text("id\tfold\n" + "".join(f"{one.id}\t{'abc'[n // 8]}\n" for n, one in enumerate(RECORDS)))
    return path


def test_folds_from_a_file_equal_training_by_hand(folds):
    scores = annotator.crossvalidate(RECORDS, "custom", ["hmm", "crf"], folds=folds, **QUICK).scores
    for score, kind in zip(scores, ["hmm", "crf"], strict=True):
        assert_measures(score, *by_hand(kind, [RECORDS[:8], RECORDS[8:16], RECORDS[16:]]))


def test_one_fold_can_be_tested_alone(folds):
    (score,) = annotator.crossvalidate(RECORDS, "custom", "memm", folds=folds, test_folds=["b"], **QUICK).scores
    assert_measures(score, *by_hand("memm", [RECORDS[8:16]]))


def test_a_record_without_a_fold_is_named_and_left_out(folds):
    records = [*RECORDS, annotator.Record("stray", "AB", labels="xy")]
    comparison = annotator.crossvalidate(records, "custom", "hmm", folds=folds, **QUICK)
    assert [note.id for note in comparison.rejected] == ["stray"]
    assert comparison.scores[0].records == len(RECORDS)


def test_as_many_random_folds_as_records_leave_one_out():
    (score,) = annotator.crossvalidate(RECORDS, "custom", "hmm", folds=len(RECORDS), **QUICK).scores
    assert_measures(score, *by_hand("hmm", [[record] for record in RECORDS]))


def test_random_folds_follow_the_seed():
    first, again, other = (
        annotator.crossvalidate(RECORDS, "custom", "crf", folds=3, seed=n, **QUICK) for n in (1, 1, 2)
    )
    assert first == again != other
    assert first.scores[0].records == len(RECORDS)


@pytest.mark.parametrize("count", [1, 25])
def test_an_impossible_number_of_folds_is_refused(count):
    with pytest.raises(annotator.UsageError, match="number of folds"):
        annotator.crossvalidate(RECORDS, "custom", "crf", folds=count, **QUICK)
