"""The plain kernels: one sequence, in log space, with sums in float64.

They define what the tuned kernels must give, and they take over where scaling cannot be trusted.

They take `source`, `target` and `weights` by arc, `column` and `label` by state, `scores[position, column]`
and `allowed[position, label]`. Weights and scores are natural logarithms, and may be -inf. The caller ensures
that every index is in range.
"""

import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.lattice.jit import allocating_kernel


@allocating_kernel
def _emissions(column: Integers, label: Integers, scores: Floats, allowed: Flags, position: int) -> Floats:
    """Each state's score. The boundary is the only state past the last position, and no state before it."""
    emission = np.full(len(column) + 1, -np.inf)
    if position == len(scores):
        emission[-1] = 0.0
    else:
        for state in range(len(column)):
            if allowed[position, label[state]]:
                emission[state] = scores[position, column[state]]
    return emission


@allocating_kernel
def viterbi(
    source: Integers,
    target: Integers,
    weights: Floats,
    column: Integers,
    label: Integers,
    scores: Floats,
    allowed: Flags,
) -> tuple[float, Integers]:
    """The best path's score and states; -inf and -1s if there is none. Of tied arcs, the first wins."""
    length, boundary = len(scores), len(column)
    previous = np.zeros((length + 1, boundary + 1), np.int32)
    best = np.full(boundary + 1, -np.inf)
    best[boundary] = 0.0
    # v_t(s) = e_t(s) + max over arcs a into s of [v_{t-1}(source a) + w_a]
    for position in range(length + 1):
        reached = np.full(boundary + 1, -np.inf)
        for arc in range(len(source)):
            if best[source[arc]] + weights[arc] > reached[target[arc]]:
                reached[target[arc]] = best[source[arc]] + weights[arc]
                previous[position, target[arc]] = source[arc]
        best = reached + _emissions(column, label, scores, allowed, position)

    path = np.full(length, -1, np.int32)
    if best[boundary] > -np.inf:
        state = boundary
        for position in range(length, 0, -1):
            state = previous[position, state]
            path[position - 1] = state
    return best[boundary], path


@allocating_kernel
def _forward(
    source: Integers,
    target: Integers,
    weights: Floats,
    column: Integers,
    label: Integers,
    scores: Floats,
    allowed: Flags,
    before: Floats,
    low: int,
    high: int,
) -> Floats:
    """f_t(s) = e_t(s) * sum over arcs a into s of f_{t-1}(source a) * w_a. Row 0 is `before`, and row 1 is t = low."""
    forward = np.full((high - low + 1, len(column) + 1), -np.inf)
    forward[0] = before
    for row in range(high - low):
        emission = _emissions(column, label, scores, allowed, low + row)
        for arc in range(len(source)):
            step = forward[row, source[arc]] + weights[arc] + emission[target[arc]]
            if step > -np.inf:
                forward[row + 1, target[arc]] = np.logaddexp(forward[row + 1, target[arc]], step)
    return forward


@allocating_kernel
def forward_backward(
    source: Integers,
    target: Integers,
    weights: Floats,
    column: Integers,
    label: Integers,
    scores: Floats,
    allowed: Flags,
    group: Integers,
    posteriors: Floats,
    block: int,
) -> tuple[float, Floats]:
    """log Z and each arc's expected count. It fills `posteriors[position, group]`. Without a path: -inf and zeros.

    The forward table covers `block` positions, and is computed again from the row that each block started from.
    """
    length, boundary = len(scores), len(column)
    starts = np.full((length // block + 2, boundary + 1), -np.inf)
    starts[0, boundary] = 0.0
    for number in range(len(starts) - 1):
        low, high = number * block, min((number + 1) * block, length + 1)
        forward = _forward(source, target, weights, column, label, scores, allowed, starts[number], low, high)
        starts[number + 1] = forward[-1]
    log_z, counts = starts[-1, boundary], np.zeros(len(source))
    posteriors[:] = 0
    if log_z == -np.inf:
        return log_z, counts

    # b_{t-1}(s) = sum over arcs a out of s of w_a * e_t(target a) * b_t(target a)
    backward = np.zeros(boundary + 1)
    for position in range(length, -1, -1):
        if position < low:
            low, high = low - block, low
            forward = _forward(source, target, weights, column, label, scores, allowed, starts[low // block], low, high)
        before, emission = forward[position - low], _emissions(column, label, scores, allowed, position)
        earlier, sums = np.full(boundary + 1, -np.inf), np.zeros(posteriors.shape[1])
        for arc in range(len(source)):
            rest = weights[arc] + emission[target[arc]] + backward[target[arc]]
            if rest + before[source[arc]] == -np.inf:  # Under a mask, most arcs are on no path.
                continue
            earlier[source[arc]] = np.logaddexp(earlier[source[arc]], rest)
            probability = np.exp(before[source[arc]] + rest - log_z)
            counts[arc] += probability
            if target[arc] != boundary:
                sums[group[target[arc]]] += probability
        if position < length:
            posteriors[position] = sums
        backward = earlier
    return log_z, counts


@allocating_kernel
def dead_end(
    source: Integers,
    target: Integers,
    weights: Floats,
    column: Integers,
    label: Integers,
    scores: Floats,
    allowed: Flags,
) -> int:
    """The first position that no path reaches, or else the length."""
    alive = np.arange(len(column) + 1) == len(column)
    for position in range(len(scores)):
        emission, reached = _emissions(column, label, scores, allowed, position), np.zeros_like(alive)
        for arc in range(len(source)):
            reached[target[arc]] |= alive[source[arc]] and weights[arc] + emission[target[arc]] > -np.inf
        if not reached.any():
            return position
        alive = reached
    return len(scores)
