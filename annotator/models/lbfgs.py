"""L-BFGS (Nocedal and Wright, algorithm 7.4) as a function from one state to the next.

SciPy's keeps its history to itself, so a run could not be continued from a checkpoint, and it takes no scale
for each weight, which matters here: the counts of features span six orders of magnitude.

With `l1` it is OWL-QN (Andrew and Gao 2007), for the objective plus l1 |w|. Within one orthant that term is linear,
so a step stays within one, and a weight that would cross zero stops there.
"""

from collections.abc import Callable

import numpy as np

from annotator.arrays import Floats
from annotator.models.labeller import State

Objective = Callable[[Floats], tuple[float, Floats]]

HISTORY = 10
SUFFICIENT_DECREASE = 1e-4
TRIALS = 12


def start(objective: Objective, point: Floats, curvature: Floats, l1: float | None = None) -> State:
    """`curvature` is a guess at the diagonal of the Hessian, up to a factor."""
    point = point.astype(np.float32)
    value, gradient = objective(point)
    scale = (1 / curvature).astype(np.float32)
    return {
        "point": point,
        "objective": value + _penalty(point, l1),
        "gradient": gradient,
        "scale": scale,
        "moves": [],
        "changes": [],
    }


def step(objective: Objective, state: State, l1: float | None = None) -> State | None:
    """One move downhill, or None if there is none that rounding does not drown."""
    point, value, gradient = state["point"], state["objective"], state["gradient"]
    steepest = _steepest(point, gradient, l1) if l1 else gradient
    direction = _direction(state, steepest)
    if l1:  # A weight leaves zero only downhill.
        direction[(point == 0) & (direction * steepest >= 0)] = 0
    slope, length = float(steepest @ direction), 1.0
    for _ in range(TRIALS if slope < 0 else 0):
        moved = point + np.float32(length) * direction
        if l1:
            moved[moved * point < 0] = 0
        new_value, new_gradient = objective(moved)
        new_value += _penalty(moved, l1)
        expected = min(float(steepest @ (moved - point)), 0) if l1 else length * slope
        if new_value < value + SUFFICIENT_DECREASE * expected:
            moves, changes = list(state["moves"]), list(state["changes"])
            move, change = moved - point, new_gradient - gradient
            if l1:  # The curvature that matters is that among the weights that are free to move.
                change[move == 0] = 0
            if move @ change > 0:  # Otherwise the objective is not convex here, and the pair would mislead.
                moves, changes = [*moves, move][-HISTORY:], [*changes, change][-HISTORY:]
            reached = {"point": moved, "objective": new_value, "gradient": new_gradient}
            return state | reached | {"moves": moves, "changes": changes}
        # The minimum of the parabola through what is known, within safe limits.
        excess = new_value - value - slope * length
        best = -slope * length / (2 * excess) if 0 < excess < np.inf else 0
        length *= min(max(best, 0.1), 0.5)
    return step(objective, state | {"moves": [], "changes": []}, l1) if len(state["moves"]) else None


def _penalty(point: Floats, l1: float | None) -> float:
    return l1 * float(np.abs(point).sum(dtype=np.float64)) if l1 else 0.0


def _steepest(point: Floats, gradient: Floats, l1: float) -> Floats:
    """The shortest subgradient: at zero, the penalty takes up to l1 off the gradient."""
    return gradient + np.where(point == 0, -gradient.clip(-l1, l1), np.float32(l1) * np.sign(point))


def _direction(state: State, gradient: Floats) -> Floats:
    """-H g, by the two-loop recursion."""
    history = [(move, change, move @ change) for move, change in zip(state["moves"], state["changes"], strict=True)]
    direction, scale, alphas = -gradient, state["scale"], []
    if not history:
        direction = scale * direction
        # The objective cannot fall below zero, so the tangent says how far a first move can sensibly go.
        return direction * np.float32(abs(state["objective"]) / max(-float(gradient @ direction), 1e-30))
    for move, change, product in reversed(history):
        alphas.append(move @ direction / product)
        direction -= alphas[-1] * change
    _, change, product = history[-1]
    direction *= scale * (product / (change @ (scale * change)))
    for (move, change, product), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - change @ direction / product) * move
    return direction
