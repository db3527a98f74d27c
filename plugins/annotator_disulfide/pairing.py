"""Step 2: which bonded cysteine joins which.

A pair with the features x scores x @ linear + tanh(x @ hidden + bias) @ out. Training has each cysteine pick its
true partner by a softmax over the scores of its pairs. The pattern is the perfect matching with the largest sum.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from annotator.plugin import Flags, Floats, Model, Record, bounds_of
from annotator_disulfide.pairs import Candidates, candidates, features

Bond = tuple[int, int, float]  # Two residues, and the chance that they join each other if both are bonded.
MOST_AT_ONCE = 2000  # Cysteines. More are paired in runs of this many, which keeps the time linear.
UNITS, MEMBERS, ITERATIONS = 12, 3, 40
VARIANCE = {"linear": 0.1, "hidden": 0.1, "bias": 1.0, "out": 0.1}


def shapes(width: int, units: int) -> dict[str, tuple[int, ...]]:
    return {"linear": (width,), "hidden": (width, units), "bias": (units,), "out": (units,)}


def scores(rows: Floats, parts: Mapping[str, Floats]) -> Floats:
    return rows @ parts["linear"] + np.tanh(rows @ parts["hidden"] + parts["bias"]) @ parts["out"]


def paired(records: Sequence[Record], bonded: Sequence[Sequence[int]], model: Model) -> list[list[Bond]]:
    """For each record, the bonds among an even number of its cysteines."""
    bonds: list[list[Bond]] = [[] for _ in records]
    runs = [
        (index, own[at : at + MOST_AT_ONCE])
        for index, own in enumerate(bonded)
        for at in range(0, len(own), MOST_AT_ONCE)
    ]
    sizes = bounds_of(len(run) for _, run in runs)[:-1] // MOST_AT_ONCE
    for first, last in pairwise(np.flatnonzero(np.diff(sizes, prepend=-1, append=-1))):
        owners, sets = zip(*runs[first:last], strict=True)
        found = candidates([records[owner] for owner in owners], sets)
        weights = scores(features(found, model), model.parts).astype(np.float64)
        chances, owner = _chances(found, weights), found.owner
        for pair in best_matching(found, weights):
            one, other = found.first[pair], found.second[pair]
            bonds[owners[owner[one]]].append(
                (int(found.residues[one]), int(found.residues[other]), float(chances[pair]))
            )
    return bonds


def best_matching(found: Candidates, weights: Floats) -> list[int]:
    """The pairs of each set's maximum-weight perfect matching (Edmonds 1965). Neighbours always make one."""
    import rustworkx

    chosen, whole = [], np.rint(np.clip(weights, -1e3, 1e3) * 1e6).astype(int).tolist()
    for (start, end), (low, high) in zip(
        pairwise(found.bounds), pairwise(np.searchsorted(found.first, found.bounds)), strict=True
    ):
        graph = rustworkx.PyGraph()
        graph.add_nodes_from(range(end - start))
        ends = (found.first[low:high] - start).tolist(), (found.second[low:high] - start).tolist()
        graph.add_edges_from(list(zip(*ends, range(low, high), strict=True)))
        matching = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=whole.__getitem__)
        chosen += sorted(graph.get_edge_data(*edge) for edge in matching)
    return chosen


def _chances(found: Candidates, weights: Floats) -> Floats:
    """The exponentials of the scores, scaled until each cysteine's pairs sum to one (Sinkhorn 1964)."""
    chances = np.exp(np.clip(weights, -100, 100))
    for _ in range(30):
        totals = _totals(found, chances)
        chances /= np.sqrt(totals[found.first] * totals[found.second])
    return np.minimum(chances, 1)


def _totals(found: Candidates, values: Floats) -> Floats:
    """For each cysteine, the sum over its pairs."""
    count = len(found.residues)
    return np.add(np.bincount(found.first, values, count), np.bincount(found.second, values, count), dtype=float)


def fitted(found: Candidates, true: Flags, model: Model, seed: int) -> dict[str, Floats]:
    """The mean of a few networks, which is one network with all their units."""
    from scipy.optimize import minimize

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
    importance = _totals(found, true.astype(float)) * np.minimum(1, (6 / np.diff(found.bounds)) ** 0.5)[found.owner] / 2
    totals = _totals(found, np.exp(weights))
    wanted = true * (importance[found.first] + importance[found.second])
    per_total = importance / totals
    score_gradient = (np.exp(weights) * (per_total[found.first] + per_total[found.second]) - wanted).astype(rows.dtype)
    inner = np.outer(score_gradient, parts["out"]) * (1 - units * units)
    gradient = [score_gradient @ rows, (rows.T @ inner).ravel(), inner.sum(axis=0), score_gradient @ units]
    return float(importance @ np.log(totals) - wanted @ weights), np.concatenate(gradient)
