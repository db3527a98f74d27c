import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import HIDDEN_GRAMMAR, labelled_records, lattice_of

import annotator
from annotator.cluster.pool import Pool
from annotator.identity import Identity
from annotator.models.crf import GRHCRF
from annotator.tasks.custom import Custom
from annotator.training.checkpoint import Checkpoint
from annotator.training.data import Data
from annotator.training.fit import fit
from annotator.training.plan import options_for, plan_for
from annotator.training.shards import Shards

STORED = Path(__file__).parents[1] / "stored"
RECORDS = labelled_records(12)
KINDS = [{"kind": kind} for kind in ("hmm", "memm", "crf", "crf2", "grhcrf")] + [{"kind": "hmm", "conditional": True}]
KINDS += [{"kind": "neural", "channels": 8, "members": 2, "learning_rate": 0.1}]


def train(records=RECORDS, **options):
    defaults = {"kind": "grhcrf", "grammar": HIDDEN_GRAMMAR, "iterations": 8, "jobs": 1}
    return annotator.train(records, "custom", **defaults | options)


def interrupt(iteration, **options):
    def progress(text, share):
        if text.startswith(f"iteration {iteration},"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(progress=progress, **options)


def loss(model, records):
    lattice = lattice_of(model, records)
    clamped = lattice.masked(model.task.known_labels(model.task.split(records), "xy"))
    return lattice.expectations().log_z - clamped.expectations().log_z


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_kind_learns(options):
    model = train(labelled_records(300, unknown=0.2), iterations=30, **options)
    (score,) = annotator.evaluate(labelled_records(300, seed=1), model, decoders=["posterior-sum"], jobs=1).scores
    assert score.measures["position accuracy"].value > 0.8  # A letter alone gives 0.8, and guessing 0.5.


@pytest.mark.parametrize("options", [{"kind": "hmm"}, {"kind": "grhcrf"}, {"kind": "crf", "hold_out": 0.3}], ids=str)
def test_the_seed_decides_the_weights(options):
    first, again, other = (train(seed=seed, **options).weights for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_early_stopping_keeps_the_best_iteration():
    held_out, overfitting = labelled_records(20, seed=1), {"kind": "crf", "window": 11, "variance": 1000}
    reports = []
    model = train(
        validation=held_out, patience=4, iterations=100, progress=lambda *one: reports.append(one), **overfitting
    )
    assert model.card["training"]["stopped"] == "no gain on the held-out data"
    best = model.card["training"]["iterations"]
    assert len(reports) == best + 4
    unwatched = [train(iterations=count, **overfitting) for count in range(len(reports) + 1)]
    assert np.argmin([loss(one, held_out) for one in unwatched]) == best > 0
    assert_array_equal(model.weights, unwatched[best].weights)


def test_held_out_records_are_not_trained_on():
    data = train(hold_out=0.25).card["data"]
    assert (data["records"], data["held_out"]) == (9, 3)


def test_training_stops_when_it_has_converged():
    training = train(kind="hmm", iterations=1000, tolerance=1e-3).card["training"]
    assert training["stopped"] == "converged"
    assert training["iterations"] < 200


@pytest.mark.parametrize("options", [*KINDS, {"hold_out": 0.3}], ids=str)
def test_a_resumed_run_equals_an_unbroken_one(options, tmp_path):
    output, reports = tmp_path / "model.npz", []
    interrupt(1, output=output, **options)
    interrupt(4, output=output, resume=True, **options)
    assert not output.exists()
    resumed = train(output=output, resume=True, progress=lambda text, share: reports.append(text), **options)
    unbroken = train(**options)
    assert reports[0].startswith("iteration 5,")
    assert_array_equal(resumed.weights, unbroken.weights)
    assert resumed.card == unbroken.card
    assert list(tmp_path.iterdir()) == [output]


def test_a_run_that_dies_leaves_a_recent_checkpoint(tmp_path, monkeypatch):
    def die(text, share):
        if text.startswith("iteration 4,"):
            raise MemoryError

    monkeypatch.setattr("annotator.training.fit.CHECKPOINT_SECONDS", -1)
    with pytest.raises(MemoryError):
        train(output=tmp_path / "model.npz", progress=die)
    assert len(Checkpoint(tmp_path / "model.npz.checkpoint", Identity({})).load()["history"]) == 4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"records": RECORDS[1:]}, "data"),
        ({"validation": RECORDS[:2]}, "held-out data"),
        ({"variance": 2}, "--variance"),
        ({"seed": 1}, "--seed"),
        ({"kind": "hmm"}, "kind"),
        ({"grammar": HIDDEN_GRAMMAR.replace("[1, 3]", "[1, 4]")}, "grammar"),
    ],
    ids=lambda value: str(value)[:15],
)
def test_resume_refuses_another_run(change, named, tmp_path):
    interrupt(2, output=tmp_path / "model.npz")
    with pytest.raises(annotator.DataError, match=f"differs in: {named};"):
        train(output=tmp_path / "model.npz", resume=True, **change)


def test_resume_may_ask_for_more_iterations_or_find_no_checkpoint(tmp_path):
    interrupt(2, output=tmp_path / "model.npz")
    for _ in range(2):
        resumed = train(output=tmp_path / "model.npz", resume=True, iterations=11)
        assert_array_equal(resumed.weights, train(iterations=11).weights)


@pytest.mark.parametrize("format", [1, 2])
def test_a_stored_checkpoint_is_continued(tmp_path, format):
    options, reports = {"records": STORED / "checkpoint-1.3line", "kind": "crf", "window": 1, "iterations": 5}, []
    shutil.copy(STORED / f"checkpoint-{format}.npz", tmp_path / "model.npz.checkpoint")
    resumed = train(output=tmp_path / "model.npz", resume=True, progress=lambda *one: reports.append(one), **options)
    assert len(reports) == 2
    # Another CPU rounds the stored iterations differently, and L-BFGS magnifies that.
    assert_allclose(resumed.weights, train(**options).weights, atol=1e-3)


def test_a_damaged_checkpoint_is_refused_or_harmless(tmp_path):
    whole, path = (STORED / "checkpoint-1.npz").read_bytes(), tmp_path / "checkpoint"
    expected = Checkpoint(STORED / "checkpoint-1.npz", Identity({})).load()
    for at in range(0, len(whole), 5):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                np.testing.assert_equal(Checkpoint(path, Identity({})).load(), expected)
            except annotator.DataError as error:
                assert "damaged" in str(error)


def test_a_model_is_not_a_checkpoint():
    with pytest.raises(annotator.DataError, match="not a checkpoint"):
        Checkpoint(STORED / "model-1.npz", Identity({})).load()


def test_two_workers_give_what_one_process_gives(monkeypatch):
    monkeypatch.setattr(Custom, "training_shard", 100)
    task, records = Custom(), labelled_records(50)
    options = options_for(task, GRHCRF, {"iterations": 5})
    plan = plan_for(Data(task, records), GRHCRF, HIDDEN_GRAMMAR, options, None)
    outcomes = []
    for jobs in (1, 2):
        with Pool(jobs) as pool:
            model = fit(plan, records, pool)
            total = Shards(task, model.labeller, options, records, pool)
            outcomes.append((model, total("statistics", model.weights)))
            if jobs == 2:
                assert sum(map(bool, pool._client.has_what().values())) == 2
    (here, gradient_here), (there, gradient_there) = outcomes
    # Shards' terms are rounded to a grid on which sums are exact, so there is no tolerance.
    assert_array_equal(gradient_there, gradient_here)
    assert_array_equal(there.weights, here.weights)
    assert there.card["training"]["objective"] == here.card["training"]["objective"]
    assert gradient_here[0] == pytest.approx(loss(here, records), rel=1e-5)  # Unsharded, in float32.
