"""What the tuned kernels share: LANES sequences of like length, side by side.

A kernel's table has a row of vectors for each position. To keep it small however long a sequence is, it
covers one block of positions. The pass from the left saves the row that each block starts from, and the pass
from the right computes each block again from there. Sequences within one block are computed once.
"""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, native
from annotator.lattice import vectors
from annotator.lattice.graph import Graph
from annotator.lattice.jit import helper
from annotator.lattice.vectors import LANES, load, load_first, store, transpose

TABLE_BYTES = 8 << 20
ONE = np.uint32(1)  # Keeps an unsigned index unsigned, which spares it the test for a negative one.
TOP: Any = np.int64(0)  # The first row. For a plain 0, Numba would compile each helper a second time.
_MASKS = np.array([-np.inf, 0], np.float32)


class Arcs(NamedTuple):
    """Arcs sorted by one end: those of state s are `first[s]:first[s + 1]`, and lead to `other`."""

    first: Integers
    other: Integers
    weight: Floats


class Emissions(NamedTuple):
    """Scores and mask. States with the same column and label share a slot, which is fetched once."""

    scores: Floats
    allowed: Flags  # With no rows, every label is allowed.
    slot: Integers
    slot_column: Integers
    slot_label: Integers
    by_column: Floats  # Room for one position's scores, with a vector for each column.


class Schedule(NamedTuple):
    """Where the sequences lie, as `[round, lane]`, longest first. A spare lane has length 0."""

    sequence: Integers
    start: Integers
    length: Integers
    block: int


def sorted_by(keys: Integers, count: int) -> tuple[Integers, Integers]:
    """A stable order of the keys, and where each key starts in it."""
    first = bounds_of(np.bincount(keys, minlength=count))
    return native(first, np.uint32), native(np.argsort(keys, kind="stable"), np.uint32)


def arcs_by(end: Integers, other: Integers, weights: Floats, states: int) -> Arcs:
    first, order = sorted_by(end, states + 1)
    return Arcs(first, native(other[order], np.uint32), native(weights[order], np.float32))


def arcs_into(graph: Graph, weights: Floats) -> tuple[Arcs, Arcs]:
    """For the first position, and for the others. There an arc from BEGIN is kept only if its state needs an arc."""
    is_inner = (graph.source < graph.states) | (graph.target == graph.states)
    later = is_inner | (np.bincount(graph.target, is_inner)[graph.target] == 0)
    return (
        arcs_by(graph.target, graph.source, weights, graph.states),
        arcs_by(graph.target[later], graph.source[later], weights[later], graph.states),
    )


def emissions_of(graph: Graph, scores: Floats, allowed: Flags | None) -> Emissions:
    labels = len(graph.labels)
    slots, slot = np.unique(graph.column * labels + graph.label, return_inverse=True)
    return Emissions(
        native(scores, np.float32),
        native(np.empty((0, labels)) if allowed is None else allowed, np.bool_),
        native(slot, np.uint32),
        native(slots // labels, np.uint32),
        native(slots % labels, np.uint32),
        vectors.empty(graph.columns + -graph.columns % LANES, LANES),
    )


def schedule_of(bounds: Integers, width: int, longest: int) -> Schedule:
    """Of the sequences that have 1 to `longest` positions, for a table of `width` vectors a position."""
    lengths = native(bounds[1:] - bounds[:-1], np.int64)
    lengths[lengths > longest] = 0
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    most = int(lengths.max(initial=1))
    block = min(most, max(TABLE_BYTES // (4 * LANES * width), isqrt(most)))
    by_lane = np.zeros((3, -(-len(order) // LANES), LANES), np.int64)
    by_lane.reshape(3, -1)[:, : len(order)] = order, bounds[order], lengths[order]
    sequence, start, length = by_lane
    return Schedule(sequence, start, length, block)


def saved_rows(schedule: Schedule, width: int) -> Floats:
    """Room for the row before every block."""
    return vectors.empty(-(-int(schedule.length.max(initial=1)) // schedule.block) * width, LANES)


@helper
def block_at(step: int, blocks: int) -> int:
    """Of the steps 1 - blocks to blocks - 1, those under 0 are the pass from the left."""
    return blocks - 1 + (step if step < 0 else -step)


@helper
def gather(emissions: Emissions, start: Integers, length: Integers, position: int, out: Floats, first_row: int) -> None:
    """One vector of scores for each slot: -inf where masked, and 0 in lanes whose sequence has ended."""
    scores, allowed, _, slot_column, slot_label, by_column = emissions
    columns = scores.shape[1]
    for first in range(0, columns, LANES):
        for lane in range(LANES):
            count = columns - first if position < length[lane] else 0
            store(by_column, first + lane, load_first(scores, (start[lane] + position) * columns + first, count))
        transpose(by_column, first)
    for slot in range(len(slot_column)):
        store(out, first_row + slot, load(by_column, slot_column[slot]))
    if len(allowed):
        for lane in range(running_at(position, length)):
            at = np.uint64(start[lane] + position)
            for slot in range(np.uint64(len(slot_label))):
                out[np.uint64(first_row) + slot, lane] += _MASKS[np.uint8(allowed[at, slot_label[slot]])]


@helper
def running_at(position: int, length: Integers) -> Any:
    """How many lanes have this position. They are the first ones."""
    lanes = len(length)
    while lanes and length[np.uint64(lanes - 1)] <= position:
        lanes -= 1
    return np.uint64(lanes)
