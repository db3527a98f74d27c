"""The network of `unet`, for decoding.

Its layers are too narrow for BLAS to reach its rate, and the steps between the products would cost as much again.
So one kernel does a whole layer. Rows are padded to whole vectors.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from annotator.arrays import Floats, Integers, bounds_of, native
from annotator.lattice import vectors
from annotator.lattice.jit import helper, kernel
from annotator.lattice.tiles import HALF, TILE_ROWS, TILE_SLABS, add_product
from annotator.lattice.vectors import LANES, fill, load, maximum, splat, store
from annotator.models.networks.unet import AFTER, BEFORE, COARSE, POOL, Layers

ROWS = 2000  # Positions that go through the layers together, so that they stay in the CPU's cache.
LONGEST = 4096 * POOL
REACH = POOL * (sum(COARSE) + 1 + sum(BEFORE) + sum(AFTER))  # More than a score can see, in whole pools.
MARGIN = max(COARSE) + TILE_ROWS


class _Layer(NamedTuple):
    """target += bias + convolution(relu(source)).

    Attributes:
        weights: A vector for each slab of LANES outputs, tap and input; `bias` has one for each slab.
        pooled: So many rows of the source are averaged first: 1 or POOL.
        repeated: Each row of the outcome is added to so many of the target: 1 or POOL.
    """

    weights: Floats
    bias: Floats
    dilation: int
    pooled: int
    repeated: int


def scores(layers: Layers, inputs: Floats, bounds: Integers) -> Floats:
    def stack(name: str, dilations: tuple[int, ...]) -> list[_Layer]:
        return list(map(_packed, layers[name], layers[f"{name} bias"], dilations))

    (coarse, fine), columns = layers["up"].shape, len(layers["out bias"])
    steps = [
        *((layer, "fine", "fine") for layer in stack("before", BEFORE)),
        (_packed(layers["down"][None], np.zeros(coarse), pooled=POOL), "fine", "coarse"),
        *((layer, "coarse", "coarse") for layer in stack("coarse", COARSE)),
        (_packed(layers["up"][None], np.zeros(fine), repeated=POOL), "coarse", "fine"),
        *((layer, "fine", "fine") for layer in stack("after", AFTER)),
        (_packed(layers["out"][None], layers["out bias"]), "fine", "out"),
    ]
    out = np.empty((len(inputs), columns), np.float32)
    longest = min(int(np.diff(bounds).max(initial=0)), LONGEST + 2 * REACH)
    active = vectors.empty(-(-coarse // LANES), longest + 2 * MARGIN, LANES)
    sums = vectors.empty(TILE_SLABS * TILE_ROWS, LANES)
    for seen, kept in _stretches(bounds):
        rows = native(seen - seen[0], np.int64)
        shapes = {
            "fine": (rows, fine),
            "coarse": (bounds_of(-(-np.diff(rows) // POOL)), coarse),
            "out": (rows, columns),
        }
        values = {name: _zeros(edges[-1], width) for name, (edges, width) in shapes.items()}
        np.add(inputs[seen[0] : seen[-1]], layers["bias"], out=values["fine"][:, :fine])
        levels = {name: (values[name].reshape(-1, LANES), edges) for name, (edges, _) in shapes.items()}
        for layer, source, target in steps:
            _add_layer(layer, *levels[source], *levels[target], active, sums)
        out[kept] = values["out"][kept.start - seen[0] : kept.stop - seen[0], :columns]
    return out


def _stretches(bounds: Integers) -> Iterator[tuple[Integers, slice]]:
    """The bounds of what goes through the layers together, and the positions whose scores that gives.

    A long sequence goes in windows that overlap by all that the network can see, so no score changes.
    """
    cuts = np.unique(bounds[:-1] // ROWS, return_index=True)[1]
    for first, last in pairwise([*cuts.tolist(), len(bounds) - 1]):
        start, end = bounds[last - 1 : last + 1].tolist()  # Only the last of these sequences can be long.
        if end - start <= LONGEST:
            yield bounds[first : last + 1], slice(bounds[first], end)
            continue
        yield bounds[first:last], slice(bounds[first], start)
        for low in range(start, end, LONGEST):
            high = min(low + LONGEST, end)
            yield np.array([max(low - REACH, start), min(high + REACH, end)]), slice(low, high)


def _zeros(rows: int, width: int) -> Floats:
    values = vectors.empty(rows, width + -width % LANES)
    values.fill(0)
    return values


def _packed(weights: Floats, bias: Floats, dilation: int = 0, pooled: int = 1, repeated: int = 1) -> _Layer:
    taps, inputs, outputs = weights.shape
    halves, slabs = -(-inputs // HALF), -(-outputs // LANES)
    padded, biases = np.zeros((taps, halves * HALF, slabs * LANES), np.float32), _zeros(1, outputs)
    padded[:, :inputs, :outputs], biases[0, :outputs] = weights, bias
    by_slab = vectors.empty(slabs, taps, halves * HALF, LANES)
    by_slab[:] = padded.reshape(taps, -1, slabs, LANES).transpose(2, 0, 1, 3)
    return _Layer(by_slab, biases.reshape(-1, LANES), dilation, pooled, repeated)


@helper
def _activate(layer: _Layer, source: Floats, start: int, length: int, active: Floats) -> None:
    """`active[slab, MARGIN + row]` becomes one sequence's pooled relu(source), with zeros as far as a tile can see."""
    slabs, pooled = -(-layer.weights.shape[2] // LANES), layer.pooled
    count = -(-length // pooled)
    for slab in range(slabs):
        top = slab * active.shape[1] + MARGIN
        fill(active, top - layer.dilation, top, 0.0)
        fill(active, top + count, top + count + layer.dilation + TILE_ROWS, 0.0)
        for row in range(count):
            at = (start + row * pooled) * slabs + slab
            total = maximum(load(source, at), splat(0.0))
            for own in range(1, POOL):
                if own < pooled and row * pooled + own < length:
                    total = total + maximum(load(source, at + own * slabs), splat(0.0))
            store(active, top + row, total * splat(1 / pooled))


@kernel
def _add_layer(
    layer: _Layer,
    source: Floats,
    source_bounds: Integers,
    target: Floats,
    target_bounds: Integers,
    active: Floats,
    sums: Floats,
) -> None:
    """Short loops, here and in `_activate`, run to a constant and test within. To start any other costs too much."""
    weights, bias, dilation, pooled, repeated = layer
    slabs_out, taps = weights.shape[:2]
    for sequence in range(len(source_bounds) - 1):
        start, length = source_bounds[sequence], source_bounds[sequence + 1] - source_bounds[sequence]
        count, end = -(-length // pooled), target_bounds[sequence + 1]
        _activate(layer, source, start, length, active)
        for first in range(0, slabs_out, TILE_SLABS):
            slabs = min(slabs_out - first, TILE_SLABS)
            for row in range(0, count, TILE_ROWS):
                for slab in range(slabs):
                    own_bias = load(bias, first + slab)
                    for own in range(TILE_ROWS):
                        store(sums, slab * TILE_ROWS + own, own_bias)
                for tap in range(taps):
                    offset = (tap - taps // 2) * dilation
                    if row + offset < count and count + offset > 0:  # Or it would see only zeros.
                        add_product(sums, slabs, active, MARGIN + row + offset, weights, first, tap)
                into = target_bounds[sequence] + row * repeated
                for own in range(min(TILE_ROWS * repeated, end - into)):
                    at, outcome = (into + own) * slabs_out + first, own if repeated == 1 else own // POOL
                    for slab in range(TILE_SLABS):
                        if slab < slabs:
                            store(target, at + slab, load(target, at + slab) + load(sums, slab * TILE_ROWS + outcome))
