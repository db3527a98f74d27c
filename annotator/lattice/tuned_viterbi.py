"""Viterbi in float32, on many sequences side by side.

A row of values holds the states, then BEGIN, then the row's maximum. Subtracting that maximum at the next position
keeps the values near zero, where float32 is fine enough for any length. Only two such rows are kept.

The table holds the rank of the best arc among those into a state. Most states of a grammar have one arc in, and they
all share a place in the table's row, which so stays short.
"""

from typing import Any, NamedTuple

import numpy as np

from annotator.arrays import Flags, Floats, Integers, native
from annotator.lattice import lanes, vectors
from annotator.lattice.graph import Graph
from annotator.lattice.jit import helper, kernel
from annotator.lattice.lanes import ONE, TOP, Arcs, Emissions, Schedule, block_at, gather, running_at
from annotator.lattice.vectors import LANES, Vector, copy, fill, if_greater, load, maximum, splat, store


class _Choices(NamedTuple):
    """The best arc into state s has the rank `table[row * places + place[s], lane]`."""

    table: Floats
    places: int
    place: Integers
    ranks: Floats  # 0, 1, 2 and so on, which are quicker to load than to convert.


class _Work(NamedTuple):
    """Scratch space; the last axis is the lane."""

    values: Floats  # at the even positions, then at the odd ones
    saved: Floats
    emission: Floats
    ending: Floats  # the value of END, and the rank of its best arc


def viterbi(
    graph: Graph, weights: Floats, scores: Floats, bounds: Integers, allowed: Flags | None, longest: int
) -> Integers:
    """The state at every position, or -1 throughout a sequence with no legal path. One past `longest` is left out."""
    opening, into = lanes.arcs_into(graph, weights)
    emissions = lanes.emissions_of(graph, scores, allowed)
    has_choice = np.diff(into.first)[:-1] > 1
    places = 1 + int(has_choice.sum())
    schedule = lanes.schedule_of(bounds, places, longest)
    choices = _Choices(
        table=vectors.empty(schedule.block * places, LANES),
        places=places,
        place=native(np.cumsum(has_choice) * has_choice, np.uint32),
        ranks=np.arange(np.diff(opening.first).max(), dtype=np.float32),
    )
    work = _Work(
        values=vectors.empty(2 * (graph.states + 2), LANES),
        saved=lanes.saved_rows(schedule, graph.states + 2),
        emission=vectors.empty(len(emissions.slot_column), LANES),
        ending=vectors.empty(2, LANES),
    )
    path = np.empty(len(scores), np.int32)
    _viterbi(opening, into, emissions, schedule, choices, work, path)
    return path


@helper
def _best_arc(into: Arcs, ranks: Floats, values: Floats, row: int, state: int) -> tuple[Vector, Vector]:
    """The maximum over arcs a into the state of v(source a) + w_a, and the rank of the first arc that has it."""
    first, source, weight = into
    arc = first[state]  # Most states have one arc, and so never start the loop.
    best, chosen = load(values, row + source[arc]) + splat(weight[arc]), splat(0.0)
    for other in range(arc + ONE, first[state + 1]):
        value = load(values, row + source[other]) + splat(weight[other])
        best, chosen = maximum(value, best), if_greater(value, best, splat(ranks[other - arc]), chosen)
    return best, chosen


@helper
def _advance(into: Arcs, slot: Integers, before: int, here: int, row: int, choices: _Choices, work: _Work) -> None:
    """v_t(s) = e_t(s) + the best arc's value, from the values at `before` to those at `here`."""
    values, states = work.values, len(slot)
    shift = load(values, before + states + 1)
    peak = splat(-1e30)  # Finite, so that a lane without a path gives -inf and never NaN.
    for state in range(states):
        best, chosen = _best_arc(into, choices.ranks, values, before, state)
        best = best - shift + load(work.emission, slot[state])
        store(values, here + state, best)
        store(choices.table, row * choices.places + choices.place[state], chosen)
        peak = maximum(best, peak)
    store(values, here + states, splat(-np.inf))
    store(values, here + states + 1, peak)


@helper
def _source(into: Arcs, state: Any, rank: float) -> int:
    return into.other[np.uint64(into.first[np.uint64(state)] + np.int32(rank))]


@kernel
def _viterbi(
    opening: Arcs, into: Arcs, emissions: Emissions, schedule: Schedule, choices: _Choices, work: _Work, path: Integers
) -> None:
    boundary, (values, saved, emission, ending) = len(emissions.slot), work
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
            before, here = TOP, width
            copy(saved, index * width, values, before, width)
            for position in range(low, high):
                gather(emissions, start, length, position, emission, TOP)
                _advance(into if position else opening, emissions.slot, before, here, position - low, choices, work)
                for lane in range(running_at(position + 1, length), running_at(position, length)):  # These end here.
                    best, chosen = _best_arc(into, choices.ranks, values, here, boundary)
                    store(ending, 0, best)
                    store(ending, 1, chosen)
                    last = _source(into, boundary, ending[1, lane]) if ending[0, lane] > -np.inf else -1
                    path[start[lane] + position] = last
                before, here = here, before
            if step < 0:
                copy(values, before, saved, (index + 1) * width, width)
                continue
            for position in range(high - 1, low - 1 if low else 0, -1):
                row = (position - low) * choices.places
                for lane in range(running_at(position, length)):
                    at = np.uint64(start[lane] + position)
                    state = path[at]
                    if state >= 0:
                        rank = choices.table[np.uint64(row + choices.place[np.uint64(state)]), lane]
                        state = _source(into, state, rank)
                    path[at - ONE] = state
