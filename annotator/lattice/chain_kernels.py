"""The kernels of a chain: one window of one sequence, in float64, from the row that the window before it left.

`into` has the arcs sorted by their target, and `slots[position, slot[state]]` is a state's score, with -inf where it is
masked. A row has the states and then BEGIN. Row 0 of a table is the one before the window.
"""

from typing import NamedTuple

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.lattice.jit import allocating_kernel, helper, kernel
from annotator.lattice.lanes import ONE
from annotator.lattice.vectors import select

FLOOR = 1e-90
LEAST_EXPONENT = -230.0  # Its exponential is far under the floor, and two of them times the floor do not underflow.


class Into(NamedTuple):
    """The arcs into state s are `first[s]:first[s + 1]`. The last state is END."""

    first: Integers
    source: Integers
    weight: Floats


@allocating_kernel
def exponentials(slots: Floats) -> tuple[Floats, float]:
    """exp(score - the position's best score), and the sum of the best scores.

    exp(x) is Taylor's polynomial at x / 1024, squared ten times. That calls no function, so the loop is vectorised.
    """
    factors, shift = np.empty(slots.shape), 0.0
    for position in range(len(slots)):
        peak = -1e30
        for slot in range(slots.shape[1]):
            peak = max(peak, slots[position, slot])
        shift += peak
        for slot in range(slots.shape[1]):
            factors[position, slot] = slots[position, slot] - peak
    flat = factors.reshape(-1)
    for index in range(len(flat)):
        x, power = max(flat[index], LEAST_EXPONENT) / 1024, 1 / 40320
        for coefficient in (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
            power = power * x + coefficient
        for _ in range(10):
            power *= power
        flat[index] = power if flat[index] > -np.inf else 0.0
    return factors, shift


@kernel
def scaled_forward(into: Into, slot: Integers, factors: Floats, tiny: float, table: Floats) -> float:
    """f_t(s) = e_t(s) sum over arcs a into s of w_a f_{t-1}(source a), with each row scaled to the sum 1.

    A value under FLOOR becomes `tiny`. With 0 the total is a lower bound, and with FLOOR an upper one.
    Gives the logarithm of the scales, which is -inf where no path is left.
    """
    first, source, weight = into
    states, scale, logarithm = len(slot), 1.0, 0.0
    for position in range(len(factors)):
        total = 0.0
        for state in range(states):
            arc = first[state]  # Most states have one arc, and so never start the loop.
            value = table[position, source[arc]] * weight[arc]
            for other in range(arc + ONE, first[state + 1]):
                value += table[position, source[other]] * weight[other]
            value *= factors[position, slot[state]]
            value = (tiny if value > 0 else 0.0) if value < FLOOR else value
            table[position + 1, state] = value
            total += value
        if total == 0:
            return -np.inf
        inverse = 1 / total
        for state in range(states):
            table[position + 1, state] *= inverse
        table[position + 1, states] = 0.0
        scale *= total
        if not 1e-150 < scale < 1e150:
            scale, logarithm = 1.0, logarithm + np.log(scale)
    return logarithm + np.log(scale)


@kernel
def log_forward(into: Into, slot: Integers, slots: Floats, table: Floats) -> None:
    """The same in log space, unscaled."""
    first, source, weight = into
    for position in range(len(slots)):
        for state in range(len(slot)):
            value, score = -np.inf, slots[position, slot[state]]
            for arc in range(first[state], first[state + 1]):
                step = table[position, source[arc]] + weight[arc]
                if step + score > -np.inf:  # Under a mask, most arcs are on no path.
                    value = np.logaddexp(value, step)
            table[position + 1, state] = value + score
        table[position + 1, len(slot)] = -np.inf


@helper
def _shares(into: Into, table: Floats, row: int, is_log: bool, state: int, shares: Floats) -> float:
    """For each arc into the state, w_a f(source a) up to a factor; and their sum."""
    first, source, weight = into
    total, peak = 0.0, -np.inf
    if is_log:
        for arc in range(first[state], first[state + 1]):
            peak = max(peak, table[row, source[arc]] + weight[arc])
    for arc in range(first[state], first[state + 1]):
        before = table[row, source[arc]]
        shares[arc] = np.exp(before + weight[arc] - peak) if is_log else before * weight[arc]
        total += shares[arc]
    return total


@allocating_kernel
def smooth(
    into: Into, table: Floats, is_log: bool, later: Floats, group: Integers, posteriors: Floats, counts: Floats
) -> Floats:
    """From the states' posteriors at the table's last row, gives those at its first. On the way it adds to
    `posteriors[position, group]`, and to the `counts` of the arcs.

    Given the state at t, the arc into it depends on nothing later, so its posterior is g_t(s) times its share.
    """
    first, source, _ = into
    later, earlier, shares = later.copy(), np.empty(len(later)), np.empty(len(source))
    for position in range(len(posteriors) - 1, -1, -1):
        earlier[:] = 0.0
        for state in range(len(later)):
            posterior = later[state]
            if posterior < 1e-100:  # No sum would show it, and denormals are slow.
                continue
            posteriors[position, group[state]] += posterior
            posterior /= _shares(into, table, position, is_log, state, shares)
            for arc in range(first[state], first[state + 1]):
                earlier[source[arc]] += posterior * shares[arc]
                counts[arc] += posterior * shares[arc]
        later, earlier = earlier, later
    return later


@allocating_kernel
def sample(
    into: Into, table: Floats, is_log: bool, last: Integers, uniform: Floats, log_probability: Floats
) -> Integers:
    """`[path, row]`: states, drawn backwards from each path's `last`. It adds to each one's `log_probability`."""
    first, source, _ = into
    states, shares = np.empty((len(last), len(table)), np.int64), np.empty(len(source))
    states[:, -1] = last
    for path in range(len(last)):
        for row in range(len(table) - 2, -1, -1):
            state = states[path, row + 1]
            total = _shares(into, table, row, is_log, state, shares)
            left, drawn = uniform[path, row] * total, first[state]
            for arc in range(first[state], first[state + 1]):
                if shares[arc] > 0 and left >= 0:
                    left, drawn = left - shares[arc], arc
            states[path, row] = source[drawn]
            log_probability[path] += np.log(shares[drawn] / total)
    return states


@allocating_kernel
def viterbi_forward(into: Into, slot: Integers, slots: Floats, before: Floats, pointers: Integers) -> Floats:
    """`best_forward` for one rank, where there are no lists to merge."""
    first, source, weight = into
    before, here = before.copy(), np.empty_like(before)
    for position in range(len(slots)):
        here[len(here) - 1, 0] = -np.inf
        for state in range(len(slot)):
            arc = first[state]  # Most states have one arc, and so never start the loop.
            best, origin = before[source[arc], 0] + weight[arc], np.int64(source[arc])
            for other in range(arc + ONE, first[state + 1]):
                value = before[source[other], 0] + weight[other]
                best, origin = max(value, best), select(value > best, source[other], origin)
            here[state, 0], pointers[position, state, 0] = best + slots[position, slot[state]], origin
        for state in range(len(here)):
            before[state, 0] = here[state, 0]
    return before


@allocating_kernel
def best_forward(into: Into, slot: Integers, slots: Floats, before: Floats, pointers: Integers) -> Floats:
    """`[state, rank]`: the scores of the best paths into each state at the last position, from those `before`.

    Each state merges the sorted lists of its arcs, and at a tie the first arc wins. `pointers[position, state, rank]`
    becomes ranks * source + the rank there. For the step past the end, `slot` has one for END too.
    """
    first, source, weight = into
    ranks, before = before.shape[1], before.copy()
    here, taken = np.empty_like(before), np.zeros(len(source), np.int64)
    for position in range(len(slots)):
        for state in range(len(slot)):
            score = slots[position, slot[state]]
            for arc in range(first[state], first[state + 1]):
                taken[arc] = 0
            for rank in range(ranks):
                best, winner = -np.inf, -1
                for arc in range(first[state], first[state + 1]):
                    value = before[source[arc], taken[arc]] + weight[arc]
                    if value > best:
                        best, winner = value, np.int64(arc)  # type: ignore[assignment]
                here[state, rank] = best + score
                if winner >= 0:
                    pointers[position, state, rank] = ranks * source[winner] + taken[winner]
                    taken[winner] += 1
        for state in range(len(slot), len(here)):  # No path comes back to BEGIN.
            for rank in range(ranks):
                here[state, rank] = -np.inf
        before, here = here, before
    return before


@allocating_kernel
def trace(pointers: Integers, last: Integers) -> Integers:
    """`[path, row]`: ranks * state + rank, back from each path's `last`."""
    cells, steps = pointers.reshape(len(pointers), -1), np.empty((len(last), len(pointers) + 1), np.int64)
    for path in range(len(last)):
        steps[path, -1] = step = last[path]
        for row in range(len(pointers) - 1, -1, -1):
            steps[path, row] = step = cells[row, np.uint64(step)]
    return steps
