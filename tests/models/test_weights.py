"""Sparse weights, going on from a model, and showing one."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest
from lxml import etree
from oracles import HIDDEN_GRAMMAR, labelled_records

import annotator
from annotator.models import lbfgs

RECORDS = labelled_records(40)


def test_l1_reaches_the_lassos_optimum():
    from sklearn.linear_model import Lasso

    random = np.random.default_rng(0)
    matrix = random.normal(size=(60, 30))
    target = matrix[:, :5].sum(axis=1) + random.normal(size=60)

    def objective(point):
        residual = matrix @ point - target
        return residual @ residual / 2, (matrix.T @ residual).astype(np.float32)

    state = lbfgs.start(objective, np.zeros(30), np.ones(30), 6.0)
    for _ in range(100):
        state = lbfgs.step(objective, state, 6.0) or state
    expected = Lasso(6 / 60, fit_intercept=False, tol=1e-10).fit(matrix, target).coef_
    assert state["point"] == pytest.approx(expected, abs=1e-3) and np.array_equal(state["point"] == 0, expected == 0)


def test_a_sparse_crf_is_as_good_as_crfsuites_and_its_file_has_no_zeros(tmp_path):
    model = annotator.train(RECORDS, "custom", "crf", l1=3, window=5, output=tmp_path / "m.npz", jobs=1)
    trainer = pycrfsuite.Trainer(params={"c1": 3, "c2": 0.5, "feature.possible_states": True}, verbose=False)
    for one in RECORDS:
        near = [
            [f"{k}{one.sequence[at + k]}" for k in range(-2, 3) if 0 <= at + k < len(one.sequence)]
            for at in range(len(one.sequence))
        ]
        trainer.append(near, list(one.labels))
    trainer.train(str(tmp_path / "theirs"))
    # Ours also has weights for the first and the last label.
    assert model.card["training"]["objective"] == pytest.approx(trainer.logparser.last_iteration["loss"], rel=0.005)
    kept = np.count_nonzero(model.weights)
    with zipfile.ZipFile(tmp_path / "m.npz") as archive:
        assert sum(np.load(archive.open(one)).size for one in archive.namelist() if "nonzero" in one) == kept
    assert kept < model.weights.size / 2 and annotator.load_model(tmp_path / "m.npz").digest == model.digest


@pytest.mark.parametrize("kind", ["hmm", "memm", "crf", "crf2", "grhcrf", "neural"])
def test_every_kind_goes_on_from_itself_and_can_be_shown(cli, kind):
    model = annotator.train(RECORDS, "custom", kind, grammar=HIDDEN_GRAMMAR, iterations=3, output="m.npz", jobs=1)
    assert np.array_equal(annotator.train(RECORDS, start_from="m.npz", iterations=0, jobs=1).weights, model.weights)
    assert not np.array_equal(annotator.train(RECORDS, start_from=model, iterations=1, jobs=1).weights, model.weights)
    shown = cli("model", "show", "m.npz", "--plot", "m.svg")
    assert f"kind: {kind}" in shown.out and "\ntransitions (" in shown.out
    assert "(begin)" in "".join(etree.parse("m.svg").getroot().itertext())
    tables = json.loads(cli("model", "show", "m.npz", "--json").out)["tables"]
    assert tables["transitions"]["rows"] == list(model.tables()["transitions"].rows)


def test_the_names_are_those_of_the_weights():
    table = annotator.train(RECORDS, "custom", "crf", window=3, jobs=1).tables()["features"]
    assert [table.columns[row.argmax()] for row in table.values] == ["A at +0", "B at +0"] and table.rows == ("x", "y")
    helix = annotator.load_model("membrane-linear").tables()["features"]
    assert len(helix.columns) == len(set(helix.columns)) and "L at +0" in helix.columns


def test_paths_from_the_command(cli):
    annotator.hmm([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.3, 0.7]], symbols="HT").save("m.npz")
    assert cli("model", "sample", "m.npz", "-n", 2, "--length", 4, "-o", "a.3line").status == 0
    flags = ["-m", "m.npz", "--best-paths", 99, "--sampled-paths", 5]
    first, second = cli("annotate", "a.3line", *flags, "--format", "jsonl").records
    best = first["best_paths"]["custom"]
    assert len(best) == 16 and sum(one["probability"] for one in best) == pytest.approx(1, abs=1e-4)
    assert best[0]["labels"] == first["labels"]["custom"] and all(
        one in best for one in first["sampled_paths"]["custom"]
    )
    Path("b.3line").write_text("".join(Path("a.3line").read_text().splitlines(keepends=True)[3:]))
    assert cli("annotate", "b.3line", *flags, "--format", "jsonl").records == [second]
    assert "has no place for best paths" in cli("annotate", "a.3line", *flags).err


def test_the_stored_model_of_format_2():
    [result] = annotator.annotate({"a": "AAAAAABBBBBB"}, models=Path(__file__).parent.parent / "stored/model-2.npz")
    assert result.labels == {"custom": "xxxxxxyyyyyy"}
