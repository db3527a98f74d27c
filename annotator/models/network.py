"""The network of the `neural` kind, in NumPy. `network_torch` is its twin for training.

    h  = inputs + bias                       one vector a position
    h += convolution(relu(h))                for each of BEFORE
    c  = mean(relu(h)) @ down                one vector for each POOL positions
    c += convolution(relu(c))                for each of COARSE
    h += relu(c) @ up
    h += convolution(relu(h))                for each of AFTER
    scores = relu(h) @ out + out bias

A convolution has three taps, `dilation` rows apart. The coarse level sees 124 positions to each side, at a
quarter of the cost. Model files store the weights of this very network, so it may never change.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from annotator.arrays import Floats, Integers, bounds_of, ranges

BEFORE, COARSE, AFTER = (1,), (1, 2, 4, 8, 16), (1, 2)
POOL = 4
ROWS = 1500  # Positions that go through the layers together, so that they stay in the CPU's cache.
Layers = Mapping[str, Floats]


def shapes(channels: int, columns: int) -> dict[str, tuple[int, ...]]:
    coarse = channels * 3 // 2
    layers: dict[str, tuple[int, ...]] = {"bias": (channels,), "down": (channels, coarse), "up": (coarse, channels)}
    for name, dilations, width in (
        ("before", BEFORE, channels),
        ("coarse", COARSE, coarse),
        ("after", AFTER, channels),
    ):
        layers |= {name: (len(dilations), 3, width, width), f"{name} bias": (len(dilations), width)}
    return layers | {"out": (channels, columns), "out bias": (columns,)}


class Layout(NamedTuple):
    """Sequences with empty rows between them, so that no tap reaches a neighbour.

    Attributes:
        rows: Each position's row at the fine level, which has `size` rows.
        pools: The groups of POOL rows that are in use, and `coarse_rows` their rows at the coarse level.
    """

    rows: Integers
    size: int
    pools: Integers
    coarse_rows: Integers
    coarse_size: int


def layout_of(lengths: Integers) -> Layout:
    pools = -(-lengths // POOL)
    fine, coarse = bounds_of(pools + 1), bounds_of(pools + max(COARSE))
    return Layout(
        ranges(POOL * fine[:-1], lengths),
        POOL * int(fine[-1]),
        ranges(fine[:-1], pools),
        ranges(coarse[:-1], pools),
        int(coarse[-1]),
    )


def scores(layers: Layers, inputs: Floats, bounds: Integers) -> Floats:
    out = np.empty((len(inputs), len(layers["out bias"])), np.float32)
    cuts = np.unique(np.append(bounds // ROWS, -1), return_index=True)[1]
    for first, last in pairwise([*np.sort(cuts)[:-1].tolist(), len(bounds) - 1]):
        own = slice(bounds[first], bounds[last])
        out[own] = _scores(layers, inputs[own], layout_of(np.diff(bounds[first : last + 1])))
    return out


def _scores(layers: Layers, inputs: Floats, layout: Layout) -> Floats:
    fine = _spaced(inputs + layers["bias"], layout.rows, layout.size)
    _convolve(fine, layout.rows, layers["before"], layers["before bias"], BEFORE)
    active = np.maximum(fine, 0)
    means = sum(active[offset::POOL] for offset in range(POOL))[layout.pools] / np.float32(POOL)  # type: ignore[index]
    coarse = _spaced(means @ layers["down"], layout.coarse_rows, layout.coarse_size)
    _convolve(coarse, layout.coarse_rows, layers["coarse"], layers["coarse bias"], COARSE)
    context = _spaced(np.maximum(coarse[layout.coarse_rows], 0) @ layers["up"], layout.pools, layout.size // POOL)
    fine.reshape(len(context), POOL, fine.shape[1])[:] += context[:, None]
    _convolve(fine, layout.rows, layers["after"], layers["after bias"], AFTER)
    return np.maximum(fine[layout.rows], 0) @ layers["out"] + layers["out bias"]


def _spaced(values: Floats, rows: Integers, size: int) -> Floats:
    spaced = np.zeros((size, values.shape[1]), np.float32)
    spaced[rows] = values
    return spaced


def _convolve(hidden: Floats, rows: Integers, taps: Floats, biases: Floats, dilations: tuple[int, ...]) -> None:
    """Residual layers, in place. The rows between the sequences are zero before and after each."""
    between = np.flatnonzero(np.bincount(rows, minlength=len(hidden)) == 0)
    active, product, zeros = np.empty_like(hidden), np.empty_like(hidden), np.zeros_like(hidden)
    hidden[between] = 0
    for (left, middle, right), bias, step in zip(taps, biases, dilations, strict=True):
        np.maximum(hidden, zeros, out=active)
        hidden += np.matmul(active, middle, out=product)
        hidden[step:] += np.matmul(active, left, out=product)[:-step]
        hidden[:-step] += np.matmul(active, right, out=product)[step:]
        hidden += bias
        hidden[between] = 0
