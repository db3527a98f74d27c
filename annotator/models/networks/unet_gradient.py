"""The network of `unet` with its gradient, for training. Each step forward leaves a note of how to go back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, ranges
from annotator.models.networks.unet import AFTER, BEFORE, COARSE, POOL, Layers

Backward = Callable[[Floats], tuple[Floats, dict[str, Floats]]]


class _Level(NamedTuple):
    """Sequences with rows of zeros between them, so that no tap reaches a neighbour."""

    rows: Integers
    gaps: Integers

    @classmethod
    def of(cls, lengths: Integers, room: Integers) -> "_Level":
        starts = bounds_of(room)[:-1]
        return cls(ranges(starts, lengths), ranges(starts + lengths, room - lengths))

    def spaced(self, values: Floats) -> Floats:
        out = np.zeros((len(self.rows) + len(self.gaps), values.shape[1]), np.float32)
        out[self.rows] = values
        return out


class _Convolutions:
    """h += convolution(relu(h)), for each dilation. The three taps are one product, whose thirds are then shifted."""

    def __init__(self, layers: Layers, name: str, dilations: tuple[int, ...], level: _Level) -> None:
        self._name, self._dilations, self._gaps = name, dilations, level.gaps
        self._taps, self._biases, self._active = layers[name], layers[f"{name} bias"], list[Floats]()

    def forward(self, hidden: Floats) -> None:
        """In place."""
        for taps, bias, apart in zip(self._taps, self._biases, self._dilations, strict=True):
            self._active.append(active := _relu(hidden))
            from_left, own, from_right = active @ taps
            hidden += own
            hidden[apart:] += from_left[:-apart]
            hidden[:-apart] += from_right[apart:]
            hidden += bias
            hidden[self._gaps] = 0

    def backward(self, gradient: Floats) -> dict[str, Floats]:
        """The gradient by its output becomes that by its input, in place. It gives those by its weights."""
        by_taps, by_biases = np.empty_like(self._taps), np.empty_like(self._biases)
        gradient[self._gaps] = 0
        for index in reversed(range(len(self._dilations))):
            active, apart, (left, own, right) = self._active[index], self._dilations[index], self._taps[index]
            by_taps[index] = (
                active[:-apart].T @ gradient[apart:],
                active.T @ gradient,
                active[apart:].T @ gradient[:-apart],
            )
            by_biases[index] = _column_sums(gradient)
            by_active = gradient @ own.T
            by_active[:-apart] += gradient[apart:] @ left.T
            by_active[apart:] += gradient[:-apart] @ right.T
            by_active *= active > 0
            gradient += by_active
        return {self._name: by_taps, f"{self._name} bias": by_biases}


def scores(
    layers: Layers, inputs: Floats, bounds: Integers, dropout: float, random: np.random.Generator
) -> tuple[Floats, Backward]:
    def kept(rows: int, width: int) -> Floats:
        """Dropout's factors."""
        return _draws(random, (rows, width), dropout) / np.float32(1 - dropout) if dropout else np.ones((1, 1), "f")

    lengths, (wide, channels) = np.diff(bounds), layers["up"].shape
    pools = -(-lengths // POOL)
    fine, pooled = _Level.of(lengths, POOL * (pools + 1)), _Level.of(pools, pools + 1)
    coarse = _Level.of(pools, pools + max(COARSE))
    before, after = _Convolutions(layers, "before", BEFORE, fine), _Convolutions(layers, "after", AFTER, fine)
    between = _Convolutions(layers, "coarse", COARSE, coarse)
    inputs_kept, means_kept, context_kept = kept(*inputs.shape), kept(pools.sum(), wide), kept(pools.sum(), wide)

    hidden = fine.spaced(inputs * inputs_kept + layers["bias"])
    by_pool = hidden.reshape(-1, POOL, channels)
    before.forward(hidden)
    is_active = hidden > 0
    means = np.einsum("prc->pc", _relu(by_pool))[pooled.rows] / np.float32(POOL)
    context = coarse.spaced(means @ layers["down"] * means_kept)
    between.forward(context)
    context = _relu(context[coarse.rows]) * context_kept
    by_pool += pooled.spaced(context @ layers["up"])[:, None]
    hidden[fine.gaps] = 0
    after.forward(hidden)
    last = _relu(hidden[fine.rows])

    def backward(by_scores: Floats) -> tuple[Floats, dict[str, Floats]]:
        found = {"out": last.T @ by_scores, "out bias": _column_sums(by_scores)}
        gradient = fine.spaced(by_scores @ layers["out"].T * (last > 0))
        found |= after.backward(gradient)
        by_up = np.einsum("prc->pc", gradient.reshape(by_pool.shape))[pooled.rows]
        by_context = coarse.spaced(by_up @ layers["up"].T * (context > 0) * context_kept)
        found |= between.backward(by_context)
        by_down = by_context[coarse.rows] * means_kept
        gradient += np.repeat(pooled.spaced(by_down @ layers["down"].T / np.float32(POOL)), POOL, axis=0) * is_active
        found |= before.backward(gradient)
        by_start = gradient[fine.rows]
        found |= {"up": context.T @ by_up, "down": means.T @ by_down, "bias": _column_sums(by_start)}
        return by_start * inputs_kept, {name: found[name] for name in layers}

    return last @ layers["out"] + layers["out bias"], backward


def _draws(random: np.random.Generator, shape: tuple[int, int], rate: float) -> Flags:
    """False at this rate, to a 256th."""
    return np.frombuffer(random.bytes(shape[0] * shape[1]), np.uint8).reshape(shape) >= int(np.ceil(256 * rate))


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0)


def _column_sums(values: Floats) -> Floats:
    """As a product, which is several times as fast for narrow rows."""
    return np.ones(len(values), np.float32) @ values
