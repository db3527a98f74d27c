"""Scaled forward-backward in float32, on many sequences side by side.

With emissions e and arc weights w, each divided by their maximum, and r_t = 1 / sum_s f_t(s):

    f_t(s) = r_{t-1} e_t(s) sum_{a into s} w_a f_{t-1}(source a) + FLOOR      (no floor where s is masked)
    z      = sum_{a into END} w_a f_last(source a) + FLOOR
    b_t(s) = sum_{a out of s} w_a c_{t+1}(target a),    c_t(s) = r_{t-1} e_t(s) b_t(s),    c(END) = 1 / z

The factors r cancel: f_t(s) b_t(s) is the posterior, and f_{t-1}(source) w c_t(target) that of an arc.

Scaling alone can be silently wrong: a branch underflows to zero, and later turns out to be the best. The
floor keeps every branch alive, at more than any underflow can lose, by starting false paths. Their share of
the total is exactly FLOOR * (1 / z + sum of b). If that is tiny the result is right, and if not, the caller
does the sequence again in log space. The floor also keeps denormal numbers, which are slow, out of the loop.

A table row holds the states, then BEGIN, then r.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.lattice import lanes, vectors
from annotator.lattice.graph import Graph
from annotator.lattice.jit import helper, kernel
from annotator.lattice.lanes import ONE, TOP, Arcs, Emissions, Schedule, block_at, gather, running_at
from annotator.lattice.vectors import (
    LANES,
    Vector,
    copy,
    exp,
    fill,
    if_greater,
    load,
    maximum,
    splat,
    store,
    store_at,
    transpose,
)

FLOOR = 1e-30
LARGEST_FLOOR_SHARE = 1e-5


class _Work(NamedTuple):
    """Scratch space; the last axis is the lane."""

    table: Floats
    saved: Floats
    emission: Floats  # e, for each position of the block and each slot
    shift: Floats  # for each position of the block, the logarithm that was taken out of e
    carried: Floats  # c at this position and the next, in turn
    posterior: Floats  # by state
    by_group: Floats  # their sums, for each position of the block
    flow: Floats  # by arc, sum of f c over the block
    lane_flow: Floats  # the same over all blocks, in float64
    lane_log_z: Floats
    lane_scale: Floats  # the product of the factors r that log Z still lacks
    lane_share: Floats


class _Result(NamedTuple):
    log_z: Floats
    posteriors: Floats  # Flattened.
    flow: Floats  # Empty if arcs are not counted.


def forward_backward(
    graph: Graph,
    weights: Floats,
    scores: Floats,
    bounds: Integers,
    allowed: Flags | None,
    group: Integers,
    groups: int,
    count_arcs: bool,
    longest: int,
) -> tuple[Floats, Floats, Floats]:
    """log Z of each sequence, `posteriors[position, group]`, and each arc's expected count.

    log Z is NaN for a sequence that must be done in log space, and for one that is empty or past `longest`. Such a
    sequence adds nothing to the counts, and its posteriors mean nothing.
    """
    weight_shift = weights.max(initial=-1e30)
    factors = np.exp(weights - weight_shift)
    opening, into = lanes.arcs_into(graph, factors)
    out_of = lanes.arcs_by(graph.source, graph.target, factors, graph.states)
    emissions = lanes.emissions_of(graph, scores, allowed)
    schedule = lanes.schedule_of(bounds, graph.states, longest)
    counted = graph.arcs if count_arcs else 0
    work = _Work(
        table=vectors.empty((schedule.block + 1) * (graph.states + 2), LANES),
        saved=lanes.saved_rows(schedule, graph.states + 2),
        emission=vectors.empty(schedule.block * len(emissions.slot_column), LANES),
        shift=vectors.empty(schedule.block, LANES),
        carried=vectors.empty(2 * (graph.states + 1), LANES),
        posterior=vectors.empty(graph.states, LANES),
        by_group=vectors.empty(schedule.block * groups + LANES, LANES),
        flow=vectors.empty(counted, LANES),
        lane_flow=np.empty((counted, LANES)),
        lane_log_z=np.empty(LANES),
        lane_scale=np.empty(LANES),
        lane_share=np.empty(LANES),
    )
    posteriors = np.empty((len(scores), groups), np.float32)
    result = _Result(np.full(len(bounds) - 1, np.nan), posteriors.ravel(), np.zeros(counted))
    _forward_backward(opening, into, out_of, lanes.sorted_by(group, groups), emissions, schedule, work, result)

    counts = np.zeros(graph.arcs)
    if count_arcs:
        counts[np.argsort(graph.source, kind="stable")] = result.flow * out_of.weight
    return result.log_z + weight_shift * (np.diff(bounds) + 1), posteriors, counts


@helper
def _exponentiate(emission: Floats, first: int, last: int, shift: Floats, row: int) -> None:
    """Turn scores into e. Only a score of -inf gives 0; what the limit at -85 adds is far below the floor."""
    peak = splat(-1e30)
    for slot in range(first, last):
        peak = maximum(load(emission, slot), peak)
    store(shift, row, peak)
    for slot in range(first, last):
        score = load(emission, slot)
        factor = exp(maximum(score - peak, splat(-85.0)))
        store(emission, slot, if_greater(score, splat(-np.inf), factor, splat(0.0)))


@helper
def _forward(
    opening: Arcs, into: Arcs, emissions: Emissions, start: Integers, length: Integers, low: int, high: int, work: _Work
) -> None:
    """f_t for low <= t < high, from the table's first row."""
    table, emission, slot = work.table, work.emission, emissions.slot
    states, slots, zero = len(slot), len(emissions.slot_column), splat(0.0)
    for position in range(low, high):
        first, source, weight = into if position else opening
        before, emitted = (position - low) * (states + 2), (position - low) * slots
        here = before + states + 2
        gather(emissions, start, length, position, emission, emitted)
        _exponentiate(emission, emitted, emitted + slots, work.shift, position - low)
        rescale, total = load(table, before + states + 1), zero
        for state in range(states):
            arc = first[state]  # Most states have one arc, and so never start the loop.
            reached = load(table, before + source[arc]) * splat(weight[arc])
            for other in range(arc + ONE, first[state + 1]):
                reached = load(table, before + source[other]) * splat(weight[other]) + reached
            factor = load(emission, emitted + slot[state])
            value = reached * rescale * factor + if_greater(factor, zero, splat(FLOOR), zero)
            store(table, here + state, value)
            total = total + value
        store(table, here + states, zero)
        store(table, here + states + 1, splat(1.0) / total)


@helper
def _close(into: Arcs, length: Integers, position: int, row: int, end: int, work: _Work) -> None:
    """Add this position's scale to log Z, and set c(END), in row `end`, where a sequence stops here."""
    first, source, weight = into
    boundary = len(first) - 2
    here = (row + 1) * (boundary + 2)
    store(work.carried, end, splat(0.0))
    for lane in range(running_at(position, length)):
        work.lane_log_z[lane] += work.shift[np.uint64(row), lane]
        if position < length[lane] - 1:
            scale = work.lane_scale[lane] * work.table[np.uint64(here + boundary + 1), lane]
            if not 1e-200 < scale < 1e200:  # A logarithm at each position would cost as much as many arcs.
                work.lane_log_z[lane] -= math.log(scale)
                scale = 1.0
            work.lane_scale[lane] = scale
        else:
            z = FLOOR
            for arc in range(first[boundary], first[boundary + 1]):
                z += np.float64(work.table[here + source[arc], lane]) * weight[arc]
            work.carried[end, lane] = 1 / z
            work.lane_log_z[lane] += math.log(z)
            work.lane_share[lane] += FLOOR / z


@helper
def _follow(arc: Any, forward: Vector, onward: Vector, weight: Floats, flow: Floats) -> Vector:
    """An arc's term of b. Where arcs are counted, its flow grows too."""
    if len(flow):
        store(flow, arc, forward * onward + load(flow, arc))
    return onward * splat(weight[arc])


@helper
def _backward(out_of: Arcs, emissions: Emissions, row: int, later: int, now: int, work: _Work) -> None:
    """From c_{t+1} at `later`, make c_t at `now`, the states' posteriors and the arcs' flow."""
    first, target, weight = out_of
    table, emission, carried, posterior, flow = (
        work.table,
        work.emission,
        work.carried,
        work.posterior,
        work.flow,
    )
    slot, zero = emissions.slot, splat(0.0)
    states, emitted = len(slot), row * len(emissions.slot_column)
    here = (row + 1) * (states + 2)
    rescale, unmasked = load(table, here - 1), zero
    for state in range(states):
        forward, arc = load(table, here + state), first[state]
        backward = _follow(np.uint64(arc), forward, load(carried, later + target[arc]), weight, flow)
        for other in range(arc + ONE, first[state + 1]):
            backward = _follow(other, forward, load(carried, later + target[other]), weight, flow) + backward
        factor = load(emission, emitted + slot[state])
        # f is at most the number of arcs into a state, so a b under the floor carries no probability.
        backward = if_greater(factor, zero, if_greater(splat(FLOOR), backward, zero, backward), zero)
        unmasked = unmasked + backward
        store(posterior, state, forward * backward + splat(FLOOR))
        store(carried, now + state, factor * rescale * backward)
    store(carried, now + states, unmasked * splat(FLOOR))
    for lane in range(LANES):
        work.lane_share[lane] += carried[now + states, lane]


@helper
def _sum_by_group(members: tuple[Integers, Integers], row: int, work: _Work) -> None:
    first, member = members
    groups = len(first) - 1
    for group in range(groups):
        total = splat(0.0)
        for index in range(first[group], first[group + 1]):
            total = total + load(work.posterior, member[index])
        store(work.by_group, row * groups + group, total)


@helper
def _report(by_group: Floats, groups: int, start: Integers, length: Integers, low: int, high: int, out: Floats) -> None:
    """Hand each lane's sums for low <= t < high to its sequence, LANES numbers at a time."""
    for first in range(0, (high - low) * groups, LANES):
        transpose(by_group, first)
        for lane in range(LANES):
            at = (start[lane] + low) * groups + first
            left = (start[lane] + (high if high < length[lane] else length[lane])) * groups - at
            if left >= LANES:
                store_at(out, at, load(by_group, first + lane))
            else:
                for index in range(left):
                    out[at + index] = by_group[first + lane, index]


@kernel
def _forward_backward(
    opening: Arcs,
    into: Arcs,
    out_of: Arcs,
    members: tuple[Integers, Integers],
    emissions: Emissions,
    schedule: Schedule,
    work: _Work,
    result: _Result,
) -> None:
    boundary, counted = len(emissions.slot), len(result.flow)
    width, block = boundary + 2, schedule.block
    table, saved, flow, lane_flow = work.table, work.saved, work.flow, work.lane_flow
    for turn in range(len(schedule.start)):
        start, length = schedule.start[turn], schedule.length[turn]
        blocks = -(-length[0] // block)
        fill(saved, TOP, boundary, 0.0)
        fill(saved, boundary, width, 1.0)
        fill(work.carried, TOP, len(work.carried), 0.0)
        for lane in range(LANES):
            work.lane_log_z[lane], work.lane_scale[lane], work.lane_share[lane] = 0.0, 1.0, 0.0
        later, now = TOP, boundary + 1
        for step in range(1 - blocks, blocks):
            index = block_at(step, blocks)
            low = index * block
            high = low + block if index < blocks - 1 else length[0]
            copy(saved, index * width, table, TOP, width)
            _forward(opening, into, emissions, start, length, low, high, work)
            if step < 0:
                copy(table, block * width, saved, (index + 1) * width, width)
                continue
            fill(flow, TOP, counted, FLOOR)
            for position in range(high - 1, low - 1, -1):
                _close(into, length, position, position - low, later + boundary, work)
                _backward(out_of, emissions, position - low, later, now, work)
                _sum_by_group(members, position - low, work)
                later, now = now, later
            _report(work.by_group, len(members[0]) - 1, start, length, low, high, result.posteriors)
            if low == 0 and counted:  # f(BEGIN) = 1, so an arc out of BEGIN carries c_0 of its target.
                store(work.carried, later + boundary, splat(0.0))
                for arc in range(out_of.first[boundary], counted):
                    store(flow, arc, load(work.carried, later + out_of.other[arc]))
            for arc in range(counted):
                for lane in range(LANES):
                    lane_flow[arc, lane] = flow[arc, lane] + (lane_flow[arc, lane] if step else 0.0)

        for lane in range(LANES):
            if length[lane] and work.lane_share[lane] < LARGEST_FLOOR_SHARE:  # False for NaN.
                result.log_z[schedule.sequence[turn, lane]] = work.lane_log_z[lane] - math.log(work.lane_scale[lane])
                for arc in range(counted):
                    result.flow[arc] += lane_flow[arc, lane]
