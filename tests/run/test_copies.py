"""Copies of a sequence are labelled once, and nothing shows it."""

import pytest

import annotator
from annotator.pipeline.copies import labels_copies_alike
from annotator.pipeline.pipeline import Pipeline
from annotator.plugin import Step, Symbols


@pytest.fixture
def labelled(monkeypatch):
    """The ids that reach the models."""
    ids, label = [], Pipeline.label
    monkeypatch.setattr(Pipeline, "label", lambda self, own: ids.extend(one.id for one in own) or label(self, own))
    return ids


def test_each_copy_gets_what_it_would_get_alone(proteins, labelled):
    sequence = proteins["IFNA2_HUMAN"]
    records = [
        annotator.Record("first", sequence, "one"),
        annotator.Record("other", sequence[1:]),
        annotator.Record("copy", sequence.lower() + "*", "two"),
        annotator.Record("fragment", sequence, "# 1 # 564 # 1 # ID=1_1;partial=10;start_type=Edge"),
    ]
    together = annotator.annotate(records, posteriors=True, jobs=1)
    assert sorted(labelled) == ["first", "fragment", "other"]
    assert (together[2].id, together[2].description) == ("copy", "two")
    assert together[2].posteriors == together[0].posteriors
    for record, result in zip(records, together, strict=True):
        [alone] = annotator.annotate([record], jobs=1)
        assert result.labels == alone.labels
        assert [one.start for one in result.features] == [one.start for one in alone.features]
    assert together[3].labels != together[0].labels


def test_a_constraint_binds_only_the_copy_that_it_names(tmp_path, labelled):
    model, table = annotator.hmm([0.9, 0.1], [[0.9, 0.1], [0.1, 0.9]], [[1], [1]], symbols="A"), tmp_path / "own.tsv"
    table.write_text("b\t1\t3\t1\n")
    results = annotator.annotate(dict.fromkeys("abc", "AAA"), models=model, constraints=table, jobs=1)
    assert [one.labels["custom"] for one in results] == ["000", "111", "000"] and sorted(labelled) == ["a", "b"]


def test_every_copy_without_a_path_is_rejected_by_its_own_name():
    model = annotator.hmm([1, 0], [[1, 0], [0, 1]], [[1, 0], [0, 1]], symbols="AB")
    results = annotator.annotate({"a": "AB", "b": "AA", "c": "AB"}, models=model, jobs=1)
    assert [one.id for one in results] == ["b"] and [one.id for one in results.summary.rejected] == ["a", "c"]


def test_a_task_that_may_read_headers_sees_every_copy(monkeypatch, labelled):
    monkeypatch.setattr("annotator.tasks.custom.Custom.ignores_headers", False)
    annotator.annotate(dict.fromkeys("ab", "AA"), models=annotator.hmm([1], [[1]], [[1]], symbols="A"), jobs=1)
    assert labelled == ["a", "b"]


def test_a_step_changes_one_copy_alone(proteins):
    class Marker(Step):
        name = "marker"

        @classmethod
        def wanted(cls, options, tasks):
            return True

        def apply(self, records, results):
            for record, result in zip(records, results, strict=True):
                result.attributes["seen"] = result.features[0].text = record.id

    records = [annotator.Record(id_, proteins["IFNA2_HUMAN"]) for id_ in "ab"]
    results = dict(Pipeline([annotator.load_model("membrane")], steps=[Marker]).results(records))
    assert [(one.attributes["seen"], one.features[0].text) for one in results.values()] == [("a", "a"), ("b", "b")]


def test_a_subclass_does_not_inherit_the_promise():
    class Stranded(Symbols, frozen=True):
        pass

    model = annotator.hmm([1], [[1]], [[1]], symbols="A")
    assert labels_copies_alike(model)
    model.labeller.encoders = (Stranded("A"),)
    assert not labels_copies_alike(model)


def test_every_default_protein_model_labels_copies_once():
    names = ("membrane", "sorting", "localisation", "disulfide")
    assert all(labels_copies_alike(annotator.load_model(name + end)) for name in names for end in ("", "-esm"))
