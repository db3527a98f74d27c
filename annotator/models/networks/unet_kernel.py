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
from annotator.lattice.jit import kernel
from annotator.lattice.vectors import LANES, load, load_one, maximum, splat, store
from annotator.models.networks.unet import AFTER, BEFORE, COARSE, POOL, Layers

ROWS = 2000  # Positions that go through the layers together, so that they stay in the CPU's cache.
LONGEST = 4096 * POOL
REACH = POOL * (sum(COARSE) + 1 + sum(BEFORE) + sum(AFTER))  # More than a score can see, in whole pools.
TILE = 6  # Rows whose sums are in registers at once. More would not fit those of AVX2.
HALF = LANES // 2  # Inputs are taken so many at a time.
MARGIN = max(COARSE) + TILE


class _Layer(NamedTuple):
    """target += bias + convolution(relu(source)).

    Attributes:
        weights: A vector for each slab of LANES outputs, tap and input; `bias` has one for each slab.
        halves: The number of inputs, in HALFs.
        pooled: So many rows of the source are averaged first.
        repeated: Each row of the outcome is added to so many of the target.
    """

    weights: Floats
    bias: Floats
    taps: int
    halves: int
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
    active = _zeros(longest + 2 * MARGIN, coarse).reshape(-1, LANES)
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
            _add_layer(layer, *levels[source], *levels[target], active)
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
    by_slab = vectors.empty(slabs, taps * halves * HALF, LANES)
    by_slab[:] = padded.reshape(-1, slabs, LANES).transpose(1, 0, 2)
    return _Layer(by_slab.reshape(-1, LANES), biases.reshape(-1, LANES), taps, halves, dilation, pooled, repeated)


@kernel
def _add_layer(
    layer: _Layer, source: Floats, source_bounds: Integers, target: Floats, target_bounds: Integers, active: Floats
) -> None:
    """`active[slab, row]` holds one sequence's relu(source), with MARGIN rows of zeros on each side.

    With that order, all the addresses of the innermost loop are at fixed distances from two pointers.
    """
    weights, bias, taps, halves, dilation, pooled, repeated = layer
    slabs_in, slabs_out = -(-halves // 2), len(bias)
    for sequence in range(len(source_bounds) - 1):
        start, length = source_bounds[sequence], source_bounds[sequence + 1] - source_bounds[sequence]
        count, end = -(-length // pooled), target_bounds[sequence + 1]
        rows = count + 2 * MARGIN
        for slab in range(slabs_in):
            for row in range(-dilation, count + dilation + TILE):
                total = splat(0.0)
                for own in range(max(row * pooled, 0), min((row + 1) * pooled, length)):
                    total = total + maximum(load(source, (start + own) * slabs_in + slab), splat(0.0))
                store(active, slab * rows + MARGIN + row, total * splat(1 / pooled))
        for slab in range(slabs_out):
            for row in range(0, count, TILE):
                a = b = c = d = e = f = load(bias, slab)
                for tap in range(taps):
                    offset = (tap - taps // 2) * dilation
                    if row + offset >= count or count + offset <= 0:  # It would see only zeros.
                        continue
                    first = MARGIN + row + offset
                    for half in range(halves):
                        at = ((half >> 1) * rows + first) * LANES + (half & 1) * HALF
                        for index in range(HALF):
                            weight = load(weights, ((slab * taps + tap) * halves + half) * HALF + index)
                            a = load_one(active, at + index) * weight + a
                            b = load_one(active, at + index + LANES) * weight + b
                            c = load_one(active, at + index + 2 * LANES) * weight + c
                            d = load_one(active, at + index + 3 * LANES) * weight + d
                            e = load_one(active, at + index + 4 * LANES) * weight + e
                            f = load_one(active, at + index + 5 * LANES) * weight + f
                into = target_bounds[sequence] + row * repeated
                for outcome in (a, b, c, d, e, f):
                    for own in range(into, min(into + repeated, end)):
                        store(target, own * slabs_out + slab, load(target, own * slabs_out + slab) + outcome)
                    into += repeated
