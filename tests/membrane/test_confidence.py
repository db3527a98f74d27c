import numpy as np
import pytest

import annotator
from annotator import Feature, Record
from annotator.records import Annotation
from annotator_membrane import confidence


def test_a_known_distortion_is_recovered():
    random = np.random.default_rng(0)
    raw = random.uniform(0.01, 0.99, 20_000)
    truth = 1 / (1 + np.exp(-(0.5 * np.log(raw / (1 - raw)) - 1)))
    curves = confidence.fitted(
        ("M", one, right) for one, right in zip(raw, random.random(len(raw)) < truth, strict=True)
    )
    helix, strand = (np.full(len(raw), confidence.CURVES.index(label)) for label in "MB")
    assert confidence.calibrated(raw, helix, curves) == pytest.approx(truth, abs=0.02)  # Three standard errors.
    assert confidence.calibrated(raw, strand, curves) == pytest.approx(raw, abs=1e-4)


def test_what_counts_as_right():
    features = [Feature("", "", start, end, score=0.5) for start, end in ((0, 4), (4, 12), (12, 20))]
    found = Annotation(features, "IIIIMMMMMMMMOOOOOOOO", {"membrane_class": "TM", "membrane_confidence": 0.9})
    judged = [(curve, right) for curve, _, right in confidence.outcomes("OOOOOOOMMMMMMMIIIIII", found)]
    assert judged == [("class TM", True), ("I", False), ("M", True), ("O", False)]


def test_held_out_data_calibrates_a_model(proteins, tmp_path):
    results = annotator.annotate(proteins, tasks="membrane")
    records = [Record(one.id, one.sequence, labels=one.labels["membrane"]) for one in results]
    annotator.train(records, "membrane", "crf", iterations=3, hold_out=0.3, output=tmp_path / "model.npz")
    assert annotator.load_model(tmp_path / "model.npz").parts["calibration"].shape == (len(confidence.CURVES), 2)
