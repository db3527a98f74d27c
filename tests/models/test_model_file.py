import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import FLOAT32, HIDDEN_GRAMMAR, labelled_records, lattice_of

import annotator
from annotator.lattice.decoders import decode

STORED = Path(__file__).parents[1] / "stored" / "model-1.npz"


def assert_survives(model, path):
    model.save(path)
    loaded = annotator.load_model(path)
    assert (loaded.card, loaded.decoder, loaded.task.name) == (model.card, model.decoder, model.task.name)
    before, after = (decode(lattice_of(one, labelled_records(5, seed=1)), one.decoder) for one in (model, loaded))
    for found, expected in zip(after[1:], before[1:], strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("hmm", "memm", "crf", "crf2", "grhcrf")),
        *((kind, {"observed_transitions": True}) for kind in ("memm", "crf2", "grhcrf")),
        ("hmm", {"conditional": True}),
        ("hmm", {"open_ended": True, "pseudocount": 0}),
    ],
    ids=str,
)
def test_a_trained_model_survives_its_file(kind, options, tmp_path):
    options = options | {"grammar": HIDDEN_GRAMMAR, "decoder": "label-viterbi", "iterations": 3, "jobs": 1}
    assert_survives(annotator.train(labelled_records(8), "custom", kind, **options), tmp_path / "model.npz")


def test_given_probabilities_of_zero_survive(tmp_path):
    transitions = {"x": {"x": 0, "y": 1}, "y": {"x": 0.5, "y": 0.5}}
    emissions = {"x": {"A": 1}, "y": dict.fromkeys("ABCD", 0.25)}
    assert_survives(annotator.hmm({"y": 1}, transitions, emissions), tmp_path / "model.npz")


def test_format_1_gives_the_answers_that_it_gave():
    model = annotator.load_model(STORED)
    decoded = decode(lattice_of(model, [annotator.Record("r", "AAABBDBBCAAA")]), model.decoder)
    assert "".join("xy"[label] for label in decoded.labels) == "xxxyyyyyyxxx"
    assert_allclose(decoded.log_z, 9.201138, atol=FLOAT32)


def refusal(path):
    with pytest.raises(annotator.DataError) as caught:
        annotator.load_model(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ")
    assert "\n" not in message
    return message


def altered(path, fields=(), **arrays):
    with np.load(STORED) as archive:
        header = json.loads(archive["header"].tobytes()) | dict(fields)
        members = {**archive, "header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays}
    np.savez(path, **{name: array for name, array in members.items() if array is not None})
    return path


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format": 3}, "model format 3 is unknown"),
        ({"kind": "oracle"}, "'oracle'"),
        ({"task": "weather"}, "'weather'"),
        ({"decoder": "guess"}, "'guess'"),
        ({"grammar": "format = 1"}, "its grammar"),
        ({"grammar": HIDDEN_GRAMMAR}, "do not fit"),
        ({"encoders": []}, "do not fit"),
        ({"encoders": [{"name": "symbols", "settings": {"alphabet": "AB"}}]}, "do not fit"),
        ({"encoders": [{"name": "symbols", "settings": {"window": -1}}]}, "damaged"),
        ({"settings": {"variance": "large"}}, "--variance takes a value of the type float"),
        ({"card": None}, "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_wrong_header_is_refused(fields, message, tmp_path):
    assert message in refusal(altered(tmp_path / "model.npz", fields))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (None, "damaged"),
        (np.zeros(11, np.float32), "do not fit"),
        (np.zeros((12, 1), np.float32), "do not fit"),
        (np.zeros(12), "not an array of float32"),
        (np.full(12, np.nan, np.float32), "not finite"),
        (np.full(12, -np.inf, np.float32), "not finite"),
    ],
)
def test_a_wrong_array_is_refused(rules, message, tmp_path):
    assert message in refusal(altered(tmp_path / "model.npz", rules=rules))


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "fasta").write_text(">protein\nMKV\n")
    np.save(tmp_path / "array.npy", np.zeros(3))
    np.savez(tmp_path / "arrays.npz", weights=np.zeros(3))
    for path in tmp_path.iterdir():
        assert "not a model file" in refusal(path)
    assert "is a folder" in refusal(tmp_path)


def test_nothing_is_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    (tmp_path / "whole").write_bytes(pickle.dumps(Marker()))
    for path in (tmp_path / "whole", altered(tmp_path / "member.npz", rules=np.array([Marker()]))):
        assert "not a model file" in refusal(path)
    assert not (tmp_path / "unpickled").exists()


def test_damage_is_refused_or_harmless(tmp_path):
    whole, weights, path = STORED.read_bytes(), annotator.load_model(STORED).weights, tmp_path / "model.npz"
    for at in range(0, len(whole), 3):
        path.write_bytes(whole[:at])
        assert "damaged" in refusal(path)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert_array_equal(annotator.load_model(path).weights, weights)  # Such as a date in the archive.
        except annotator.DataError:
            refusal(path)


def test_notes_on_the_card_leave_the_digest_as_it_is():
    model = annotator.load_model("membrane-linear")
    noted, other = (dataclasses.replace(model, card=model.card | {key: ["more"]}) for key in ("notes", "scores"))
    assert model.digest == noted.digest != other.digest
