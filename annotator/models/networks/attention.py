"""Scaled dot-product attention (Vaswani et al. 2017), with one query in each lane.

Heads are too narrow for BLAS to reach its rate. Here the weights of LANES queries stay in the CPU's first cache from
the first product to the second, and the softmax over the keys needs no step across lanes.
"""

from typing import Any

import numpy as np

from annotator.arrays import Floats, native
from annotator.lattice import vectors
from annotator.lattice.jit import helper, kernel
from annotator.lattice.vectors import LANES, Vector, exp, load, load_one, maximum, splat, store

TILE = 4  # The sums that are in registers at once.
LEAST_EXPONENT = -40.0  # No sum would show less, and it keeps denormals out of the second product.
_NEXT: Any = np.int64(1)  # For a plain 1, Numba would compile its helper twice.


def attend(queries: Floats, keys: Floats, values: Floats) -> Floats:
    if not (queries.ndim == 3 and keys.shape == values.shape and keys.shape[::2] == queries.shape[::2]):
        raise ValueError("attention needs three arrays [head, token, dimension] that fit each other")
    (heads, count, size), tokens = queries.shape, keys.shape[1]
    if size % TILE or tokens == 0:
        raise ValueError(f"attention needs a key, and a multiple of {TILE} dimensions")
    out = np.empty((count, heads, size), np.float32)
    block, weights = vectors.empty(size, LANES), vectors.empty(tokens, LANES)
    _attend(native(queries, np.float32), native(keys, np.float32), native(values, np.float32), block, weights, out)
    return out


@helper
def _four_sums(numbers: Floats, first: int, apart: int, step: int, rows: Floats) -> tuple[Vector, ...]:
    """For i < 4, the sum over j of `numbers.flat[first + i * apart + j * step] * rows[j]`."""
    a = b = c = d = splat(0.0)
    for index in range(len(rows)):
        row, at = load(rows, index), first + index * step
        a = load_one(numbers, at) * row + a
        b = load_one(numbers, at + apart) * row + b
        c = load_one(numbers, at + 2 * apart) * row + c
        d = load_one(numbers, at + 3 * apart) * row + d
    return a, b, c, d


@kernel
def _attend(queries: Floats, keys: Floats, values: Floats, block: Floats, weights: Floats, out: Floats) -> None:
    """`block[dimension, lane]` holds the queries, and then what they have gathered."""
    heads, tokens, size = keys.shape
    scale = np.float32(1 / np.sqrt(size))
    for head in range(heads):
        start = head * tokens * size
        for first in range(0, len(out), LANES):
            used = len(out) - first if len(out) - first < LANES else LANES
            for lane in range(LANES):
                query = np.uint64(first + lane if lane < used else first)
                for dimension in range(size):
                    block[dimension, lane] = queries[head, query, dimension] * scale
            key, peak = 0, splat(-np.inf)
            while key < tokens:
                apart = size if key + TILE <= tokens else 0  # The last few keys go one by one.
                for offset, score in enumerate(_four_sums(keys, start + key * size, apart, _NEXT, block)):
                    store(weights, key + offset if apart else key, score)
                    peak = maximum(score, peak)
                key += TILE if apart else 1
            total = splat(0.0)
            for key in range(tokens):
                exponent = load(weights, key) - peak
                weight = exp(maximum(exponent, splat(LEAST_EXPONENT))) + exponent * splat(0.0)  # A NaN stays one.
                store(weights, key, weight)
                total = total + weight
            inverse = splat(1.0) / total
            for dimension in range(0, size, TILE):
                for offset, gathered in enumerate(_four_sums(values, start + dimension, _NEXT, size, weights)):
                    store(block, dimension + offset, gathered * inverse)
            for lane in range(used):
                for dimension in range(size):
                    out[np.uint64(first + lane), head, dimension] = block[dimension, lane]
