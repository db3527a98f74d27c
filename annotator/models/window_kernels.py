"""The two products of a `Window`. Columns are padded to whole vectors, which are added at once."""

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.lattice import vectors
from annotator.lattice.jit import helper, kernel
from annotator.lattice.vectors import LANES, load, padded, splat, store, store_at

Layout = tuple[Integers, int, Integers, Integers]  # symbols, their count, bounds, offsets


def sum_rows(layout: Layout, table: Floats, low: int, high: int) -> Floats:
    """out[t - low] = sum over o of table[o, symbol at t + offsets[o]], for low <= t < high.

    It is not padded, or the lattice would have to copy it. A row's last vector reaches into rows written later.
    """
    wide = padded(table)
    out = vectors.empty(high - low + LANES, table.shape[1])
    _sum_rows(*layout, low, high, wide.shape[1] // LANES, wide.reshape(-1, LANES), out)
    return out[:-LANES]


def spread_rows(layout: Layout, values: Floats) -> Floats:
    """The transpose: out[o, s] = sum of values[t] over the t that have the symbol s at t + offsets[o]."""
    _, count, _, offsets = layout
    wide = padded(values)
    out = vectors.empty(len(offsets) * (count + 1), wide.shape[1])
    out.fill(0)
    _spread_rows(*layout, wide.shape[1] // LANES, wide.reshape(-1, LANES), out.reshape(-1, LANES))
    return out[:, : values.shape[1]]


@helper
def _row(symbols: Integers, count: int, start: int, end: int, at: int, index: int) -> int:
    return index * (count + 1) + (symbols[np.uint64(at)] if start <= at < end else count)


@kernel
def _sum_rows(
    symbols: Integers,
    count: int,
    bounds: Integers,
    offsets: Integers,
    low: int,
    high: int,
    slabs: int,
    table: Floats,
    out: Floats,
) -> None:
    for sequence in range(len(bounds) - 1):
        start, end = bounds[sequence], bounds[sequence + 1]
        for position in range(max(start, low), min(end, high)):
            for slab in range(slabs):
                total = splat(0.0)
                for index in range(len(offsets)):
                    row = _row(symbols, count, start, end, position + offsets[index], index)
                    total = total + load(table, row * slabs + slab)
                store_at(out, (position - low) * out.shape[1] + slab * LANES, total)


@kernel
def _spread_rows(
    symbols: Integers, count: int, bounds: Integers, offsets: Integers, slabs: int, values: Floats, out: Floats
) -> None:
    for sequence in range(len(bounds) - 1):
        start, end = bounds[sequence], bounds[sequence + 1]
        for position in range(start, end):
            for slab in range(slabs):
                value = load(values, position * slabs + slab)
                for index in range(len(offsets)):
                    row = _row(symbols, count, start, end, position + offsets[index], index)
                    store(out, row * slabs + slab, load(out, row * slabs + slab) + value)
