"""How likely a predicted segment or class is to be right.

A raw confidence comes from the posteriors. Each label and each class then has its own curve, fitted to proteins that
the model was not trained on.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from annotator.plugin import Annotation, Floats, Integers
from annotator_membrane.topology import CLASSES, LABELS, LEAST_OVERLAP, class_of
from annotator_proteins import fitted_curve, through_curves

CURVES = (*LABELS, *(f"class {name}" for name in CLASSES))  # The rows of a model's part "calibration".


def by_label(labels: Sequence[str], posteriors: Floats) -> dict[str, Floats]:
    """The columns of the posteriors, with zeros for each label that the grammar lacks."""
    return dict.fromkeys(LABELS, np.zeros(len(posteriors), np.float32)) | dict(zip(labels, posteriors.T, strict=True))


def of_classes(posteriors: Mapping[str, Floats], starts: Integers) -> Floats:
    """`[protein, class]`, raw. A protein has a helix at least as surely as its surest residue lies in one."""
    signal = posteriors["S"][starts]
    helix, barrel = (np.maximum.reduceat(posteriors[label], starts) for label in "MB")
    by_class = {
        "GLOB": (1 - signal) * (1 - helix) * (1 - barrel),
        "SP": signal * (1 - helix) * (1 - barrel),
        "TM": (1 - signal) * helix,
        "SP+TM": signal * helix,
        "BETA": barrel,
    }
    return np.column_stack([by_class[name] for name in CLASSES])


def calibrated(raw: Floats, curve: Integers, curves: Floats | None) -> Floats:
    return np.clip(raw, 0, 1) if curves is None else through_curves(raw[:, None], curves[curve])


def outcomes(true: str, found: Annotation) -> Iterator[tuple[str, float, bool]]:
    """For the class and each segment that the labels can judge: its curve, its confidence, and if it is right.

    A helix or strand is right if it overlaps a true one as in a correct topology, and any other segment if most
    of its residues are.
    """
    if "?" not in true:
        name = found.attributes["membrane_class"]
        yield f"class {name}", found.attributes["membrane_confidence"], name == class_of(true)
    for feature in found.features:
        label, known = (found.labels or "")[feature.start], true[feature.start : feature.end]
        if not re.search("[?-]", known):
            right = (
                label * LEAST_OVERLAP[label] in known if label in LEAST_OVERLAP else 2 * known.count(label) > len(known)
            )
            yield label, feature.score or 0.0, right


def fitted(judged: Iterable[tuple[str, float, bool]], names: Sequence[str] = CURVES) -> Floats:
    rows = list(judged)
    outcomes = (np.array([row[1:] for row in rows if row[0] == name], float).reshape(-1, 2) for name in names)
    return np.array([fitted_curve(own[:, :1], own[:, 1] > 0) for own in outcomes])
