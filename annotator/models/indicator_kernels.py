"""The two products of `Indicators`.

Their weights are too many to be padded to whole vectors. So a row's last vector is read under a mask, and when it is
written it reaches into the next row: that row is written later, or has zeros added to it.
"""

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.lattice.jit import kernel
from annotator.lattice.vectors import LANES, load_first, prefetch, splat, store_at

AHEAD = np.uint64(48)  # Rare features' weights are in no cache, and are asked for so many ones early.


def sum_rows(columns: Integers, bounds: Integers, weights: Floats) -> Floats:
    """out[i] = the sum of the rows `columns[bounds[i]:bounds[i + 1]]` of the weights."""
    out = np.empty((len(bounds) - 1 + LANES, weights.shape[1]), np.float32)
    _sum_rows(columns, bounds, weights, out)
    return out[:-LANES]


def spread_rows(columns: Integers, bounds: Integers, values: Floats, width: int) -> Floats:
    """The transpose."""
    out = np.zeros((width + LANES, values.shape[1]), np.float32)
    _spread_rows(columns, bounds, values, out)
    return out[:-LANES]


@kernel
def _sum_rows(columns: Integers, bounds: Integers, weights: Floats, out: Floats) -> None:
    size = weights.shape[1]
    for row in range(len(bounds) - 1):
        for first in range(0, size, LANES):
            total = splat(0.0)
            for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                total = total + load_first(weights, columns[at] * size + first, size - first)
                if at + AHEAD < len(columns):
                    prefetch(weights, columns[at + AHEAD] * size + first)
            store_at(out, row * size + first, total)


@kernel
def _spread_rows(columns: Integers, bounds: Integers, values: Floats, out: Floats) -> None:
    size = values.shape[1]
    for row in range(len(bounds) - 1):
        for first in range(0, size, LANES):
            value = load_first(values, row * size + first, size - first)
            for at in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                target = columns[at] * size + first
                store_at(out, target, load_first(out, target, LANES) + value)
