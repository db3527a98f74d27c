"""Scores each pair of cysteines by itself, for a model that is linear or for chains. Training needs no PyTorch.

A pair with the features x scores x @ linear + tanh(x @ hidden + bias) @ out. Training has each cysteine pick its
true partner by a softmax over the scores of its pairs.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from annotator.plugin import Flags, Floats, Model, Record
from annotator_disulfide.jsonl import BOND
from annotator_disulfide.known import ends_of, true_bonds
from annotator_disulfide.pairs import Candidates, candidates, features

UNITS, MEMBERS, ITERATIONS = 12, 3, 40
VARIANCE = {"linear": 0.1, "hidden": 0.1, "bias": 1.0, "out": 0.1}


def shapes(width: int, units: int) -> dict[str, tuple[int, ...]]:
    return {"linear": (width,), "hidden": (width, units), "bias": (units,), "out": (units,)}


def scores(rows: Floats, parts: Mapping[str, Floats]) -> Floats:
    return rows @ parts["linear"] + np.tanh(rows @ parts["hidden"] + parts["bias"]) @ parts["out"]


def chances(found: Candidates, weights: Floats) -> Floats:
    """The exponentials of the scores, scaled until each cysteine's pairs sum to one (Sinkhorn 1964)."""
    scaled = np.exp(np.clip(weights, -100, 100))
    for _ in range(30):
        totals = found.totals(scaled)
        scaled /= np.sqrt(totals[found.first] * totals[found.second])
    return np.minimum(scaled, 1)


def fitted(records: Sequence[Record], model: Model, seed: int) -> dict[str, Floats]:
    """The mean of a few networks, which is one network with all their units."""
    from scipy.optimize import minimize

    found = candidates(records, [ends_of(record, BOND) for record in records])
    true = found.are_among(list(map(true_bonds, records)))
    rows, random, members = features(found, model), np.random.default_rng(seed), []
    layout = shapes(rows.shape[1], UNITS)
    spread = np.concatenate([np.full(shape, VARIANCE[name] ** 0.5).ravel() for name, shape in layout.items()])

    def objective(point: Floats) -> tuple[float, Floats]:
        loss, gradient = loss_of(model.labeller.arrays((point * spread).astype(np.float32), layout), rows, found, true)
        return loss + float(point @ point) / 2, gradient * spread + point

    for _ in range(MEMBERS):
        best = minimize(
            objective, random.normal(0, 0.2, len(spread)), jac=True, method="L-BFGS-B", options={"maxiter": ITERATIONS}
        )
        members.append(model.labeller.arrays((best.x * spread).astype(np.float32), layout))
    parts = {name: np.hstack([member[name] for member in members]) for name in ("hidden", "bias", "out")}
    return parts | {"linear": np.mean([member["linear"] for member in members], axis=0), "out": parts["out"] / MEMBERS}


def loss_of(parts: Mapping[str, Floats], rows: Floats, found: Candidates, true: Flags) -> tuple[float, Floats]:
    """The loss and its gradient. A protein counts as the root of its size, or a few large ones would rule."""
    units = np.tanh(rows @ parts["hidden"] + parts["bias"])
    weights = np.clip((rows @ parts["linear"] + units @ parts["out"]).astype(np.float64), -300, 300)
    importance = found.totals(true.astype(float)) * np.minimum(1, (6 / np.diff(found.bounds)) ** 0.5)[found.owner] / 2
    totals = found.totals(np.exp(weights))
    wanted = true * (importance[found.first] + importance[found.second])
    per_total = importance / totals
    score_gradient = (np.exp(weights) * (per_total[found.first] + per_total[found.second]) - wanted).astype(rows.dtype)
    inner = np.outer(score_gradient, parts["out"]) * (1 - units * units)
    gradient = [score_gradient @ rows, (rows.T @ inner).ravel(), inner.sum(axis=0), score_gradient @ units]
    return float(importance @ np.log(totals) - wanted @ weights), np.concatenate(gradient)
