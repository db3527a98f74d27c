"""The plain kernels: one sequence, float64, log space.

They define what the tuned kernels must give, and they take over where scaling cannot be trusted.

Both take `source`, `target` and `weights` by arc, `column` and `label` by state, `scores[position, column]`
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
def forward_backward(
    source: Integers,
    target: Integers,
    weights: Floats,
    column: Integers,
    label: Integers,
    scores: Floats,
    allowed: Flags,
    group: Integers,
    groups: int,
) -> tuple[float, Floats, Floats]:
    """log Z, `posteriors[position, group]` and each arc's expected count; -inf and zeros without a path."""
    length, boundary = len(scores), len(column)
    # f_t(s) = e_t(s) * sum over arcs a into s of f_{t-1}(source a) * w_a.  Row t + 1 holds position t.
    forward = np.full((length + 2, boundary + 1), -np.inf)
    forward[0, boundary] = 0.0
    for position in range(length + 1):
        emission = _emissions(column, label, scores, allowed, position)
        for arc in range(len(source)):
            step = forward[position, source[arc]] + weights[arc] + emission[target[arc]]
            if step > -np.inf:
                forward[position + 1, target[arc]] = np.logaddexp(forward[position + 1, target[arc]], step)
    log_z = forward[length + 1, boundary]

    posteriors, counts = np.zeros((length, groups)), np.zeros(len(source))
    if log_z == -np.inf:
        return log_z, posteriors, counts
    # b_{t-1}(s) = sum over arcs a out of s of w_a * e_t(target a) * b_t(target a)
    backward = np.zeros(boundary + 1)
    for position in range(length, -1, -1):
        emission = _emissions(column, label, scores, allowed, position)
        earlier = np.full(boundary + 1, -np.inf)
        for arc in range(len(source)):
            rest = weights[arc] + emission[target[arc]] + backward[target[arc]]
            if rest + forward[position, source[arc]] == -np.inf:  # Under a mask, most arcs are on no path.
                continue
            earlier[source[arc]] = np.logaddexp(earlier[source[arc]], rest)
            probability = np.exp(forward[position, source[arc]] + rest - log_z)
            counts[arc] += probability
            if position < length and target[arc] != boundary:
                posteriors[position, group[target[arc]]] += probability
        backward = earlier
    return log_z, posteriors, counts
