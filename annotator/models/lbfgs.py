"""L-BFGS (Nocedal and Wright, algorithm 7.4) as a function from one state to the next.

SciPy's keeps its history to itself, so a run could not be continued from a checkpoint, and it takes no scale
for each weight, which matters here: the counts of features span six orders of magnitude.
"""

from collections.abc import Callable

import numpy as np

from annotator.arrays import Floats
from annotator.models.labeller import State

Objective = Callable[[Floats], tuple[float, Floats]]

HISTORY = 10
SUFFICIENT_DECREASE = 1e-4
TRIALS = 12


def start(objective: Objective, point: Floats, curvature: Floats) -> State:
    """`curvature` is a guess at the diagonal of the Hessian, up to a factor."""
    point = point.astype(np.float32)
    value, gradient = objective(point)
    scale = (1 / curvature).astype(np.float32)
    return {
        "point": point,
        "objective": value,
        "gradient": gradient,
        "scale": scale,
        "moves": [],
        "changes": [],
    }


def step(objective: Objective, state: State) -> State | None:
    """One move downhill, or None if there is none that rounding does not drown."""
    point, value, gradient = state["point"], state["objective"], state["gradient"]
    direction = _direction(state)
    slope, length = float(gradient @ direction), 1.0
    for _ in range(TRIALS if slope < 0 else 0):
        moved = point + np.float32(length) * direction
        new_value, new_gradient = objective(moved)
        if new_value < value + SUFFICIENT_DECREASE * length * slope:
            moves, changes = list(state["moves"]), list(state["changes"])
            move, change = moved - point, new_gradient - gradient
            if move @ change > 0:  # Otherwise the objective is not convex here, and the pair would mislead.
                moves, changes = [*moves, move][-HISTORY:], [*changes, change][-HISTORY:]
            reached = {"point": moved, "objective": new_value, "gradient": new_gradient}
            return state | reached | {"moves": moves, "changes": changes}
        # The minimum of the parabola through what is known, within safe limits.
        best = -slope * length / (2 * (new_value - value - slope * length)) if np.isfinite(new_value) else 0
        length *= min(max(best, 0.1), 0.5)
    return step(objective, state | {"moves": [], "changes": []}) if len(state["moves"]) else None


def _direction(state: State) -> Floats:
    """-H g, by the two-loop recursion."""
    history = [(move, change, move @ change) for move, change in zip(state["moves"], state["changes"], strict=True)]
    direction, scale, alphas = -state["gradient"], state["scale"], []
    if not history:
        direction = scale * direction
        # The objective cannot fall below zero, so the tangent says how far a first move can sensibly go.
        return direction * np.float32(abs(state["objective"]) / max(-float(state["gradient"] @ direction), 1e-30))
    for move, change, product in reversed(history):
        alphas.append(move @ direction / product)
        direction -= alphas[-1] * change
    _, change, product = history[-1]
    direction *= scale * (product / (change @ (scale * change)))
    for (move, change, product), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - change @ direction / product) * move
    return direction
