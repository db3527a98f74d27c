"""Viterbi in float32, on many sequences side by side.

A table row holds the states, then BEGIN, then the row's maximum. Subtracting that maximum at the next
position keeps the values near zero, where float32 is fine enough for any length. No pointers are stored: the
traceback finds the best arc again, which costs a few arcs a position where storing would cost all of them.
"""

import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.lattice import lanes, vectors
from annotator.lattice.graph import Graph
from annotator.lattice.jit import helper, kernel
from annotator.lattice.lanes import ONE, TOP, Arcs, Emissions, Schedule, block_at, gather, running_at
from annotator.lattice.vectors import LANES, copy, fill, load, maximum, select, splat, store


def viterbi(
    graph: Graph, weights: Floats, scores: Floats, bounds: Integers, allowed: Flags | None, longest: int
) -> Integers:
    """The state at every position, or -1 throughout a sequence with no legal path. One past `longest` is left out."""
    into = lanes.arcs_by(graph.target, graph.source, weights, graph.states)
    emissions = lanes.emissions_of(graph, scores, allowed)
    schedule = lanes.schedule_of(bounds, graph.states, longest)
    table, saved = lanes.tables(schedule, graph.states + 2)
    path = np.empty(len(scores), np.int32)
    _viterbi(into, emissions, schedule, table, saved, vectors.empty(len(emissions.slot_column), LANES), path)
    return path


@helper
def _advance(
    into: Arcs,
    emissions: Emissions,
    start: Integers,
    length: Integers,
    low: int,
    high: int,
    table: Floats,
    emission: Floats,
) -> None:
    """v_t(s) = e_t(s) + max over arcs a into s of [v_{t-1}(source a) + w_a], for low <= t < high."""
    first, source, weight = into
    slot = emissions.slot
    states = len(slot)
    for position in range(low, high):
        before = (position - low) * (states + 2)
        here = before + states + 2
        gather(emissions, start, length, position, emission, TOP)
        shift = load(table, before + states + 1)
        peak = splat(-1e30)  # Finite, so that a lane without a path gives -inf and never NaN.
        for state in range(states):
            arc = first[state]  # Most states have one arc, and so never start the loop.
            best = load(table, before + source[arc]) + splat(weight[arc])
            for other in range(arc + ONE, first[state + 1]):
                best = maximum(load(table, before + source[other]) + splat(weight[other]), best)
            best = best - shift + load(emission, slot[state])
            store(table, here + state, best)
            peak = maximum(best, peak)
        store(table, here + states, splat(-np.inf))
        store(table, here + states + 1, peak)


@helper
def _predecessor(into: Arcs, table: Floats, row: int, lane: int, state: int) -> int:
    """The source of the first best arc into `state`, or -1 if it cannot be reached."""
    first, source, weight = into
    best, found = np.float32(-np.inf), -1
    for arc in range(first[np.uint64(state)], first[np.uint64(state + 1)]):
        value = table[np.uint64(row + source[arc]), lane] + weight[arc]
        found = select(value > best, source[arc], found)
        best = value if value > best else best
    return found


@kernel
def _viterbi(
    into: Arcs,
    emissions: Emissions,
    schedule: Schedule,
    table: Floats,
    saved: Floats,
    emission: Floats,
    path: Integers,
) -> None:
    boundary = len(emissions.slot)
    width, block = boundary + 2, schedule.block
    for turn in range(len(schedule.start)):
        start, length = schedule.start[turn], schedule.length[turn]
        blocks = -(-length[0] // block)
        fill(saved, TOP, boundary, -np.inf)
        fill(saved, boundary, width, 0.0)
        for step in range(1 - blocks, blocks):
            index = block_at(step, blocks)
            low = index * block
            high = low + block if index < blocks - 1 else length[0]
            copy(saved, index * width, table, TOP, width)
            _advance(into, emissions, start, length, low, high, table, emission)
            if step < 0:
                copy(table, block * width, saved, (index + 1) * width, width)
                continue
            for position in range(high - 1, low - 1, -1):
                row = (position - low + 1) * width
                for lane in range(running_at(position, length)):
                    at = np.uint64(start[lane] + position)
                    later = boundary if position == length[lane] - 1 else path[at + ONE]
                    path[at] = _predecessor(into, table, row, lane, later) if later >= 0 else -1
