"""The network of `unet`, in PyTorch, which gives its gradient. Only training imports this."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import conv2d

from annotator.arrays import Floats, Integers, bounds_of, ranges
from annotator.models.networks.unet import AFTER, BEFORE, COARSE, POOL, Layers

torch.set_num_threads(1)  # Dask is the only source of parallel work.


class _Layout(NamedTuple):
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


def _layout_of(lengths: Integers) -> _Layout:
    pools = -(-lengths // POOL)
    fine, coarse = bounds_of(pools + 1), bounds_of(pools + max(COARSE))
    return _Layout(
        ranges(POOL * fine[:-1], lengths),
        POOL * int(fine[-1]),
        ranges(fine[:-1], pools),
        ranges(coarse[:-1], pools),
        int(coarse[-1]),
    )


def scores(
    layers: Layers, inputs: Floats, bounds: Integers, dropout: float, random: np.random.Generator, precision: str
) -> tuple[Floats, Callable[[Floats], tuple[Floats, dict[str, Floats]]]]:
    leaves = {name: torch.tensor(array, requires_grad=True) for name, array in layers.items()}
    start = torch.tensor(inputs, requires_grad=True)
    layout = _layout_of(np.diff(bounds))
    dtype = getattr(torch, precision)
    cast = {name: leaf.to(dtype) for name, leaf in leaves.items()}
    out = _scores(cast, start.to(dtype), layout, _Dropout(dropout, random)).float()

    def backward(score_gradient: Floats) -> tuple[Floats, dict[str, Floats]]:
        by_inputs, *by_layer = torch.autograd.grad(out, [start, *leaves.values()], torch.from_numpy(score_gradient))
        return by_inputs.numpy(), {name: one.numpy() for name, one in zip(leaves, by_layer, strict=True)}

    return out.detach().numpy(), backward


class _Dropout:
    def __init__(self, rate: float, random: np.random.Generator) -> None:
        self.rate, self.random = rate, random

    def __call__(self, values: Any) -> Any:
        if not self.rate:
            return values
        draws = torch.frombuffer(bytearray(self.random.bytes(values.numel())), dtype=torch.uint8).view(values.shape)
        return values * draws.to(values.dtype).ge_(256 * self.rate).div_(1 - self.rate)


def _scores(layers: dict[str, Any], inputs: Any, layout: _Layout, drop: _Dropout) -> Any:
    rows, pools, coarse_rows = map(torch.from_numpy, (layout.rows, layout.pools, layout.coarse_rows))
    size, coarse_size = _rounded(layout.size), _rounded(layout.coarse_size)
    fine = _spaced(drop(inputs) + layers["bias"], rows, size)
    used = _spaced(torch.ones_like(inputs), rows, size)
    fine = _convolve(fine, used, layers["before"], layers["before bias"], BEFORE)
    means = (fine.relu().unflatten(0, (-1, POOL)).mean(dim=1) @ layers["down"]).index_select(0, pools)
    coarse, coarse_used = (_spaced(one, coarse_rows, coarse_size) for one in (drop(means), torch.ones_like(means)))
    coarse = _convolve(coarse, coarse_used, layers["coarse"], layers["coarse bias"], COARSE)
    context = _spaced((drop(coarse.relu()) @ layers["up"]).index_select(0, coarse_rows), pools, size // POOL)
    fine = (fine.unflatten(0, (-1, POOL)) + context[:, None]).flatten(0, 1) * used
    fine = _convolve(fine, used, layers["after"], layers["after bias"], AFTER)
    return (fine.relu() @ layers["out"]).index_select(0, rows) + layers["out bias"]


def _rounded(size: int) -> int:
    """One of few sizes, since oneDNN builds its kernels anew for each."""
    return size + -size % max(16, 1 << max(size.bit_length() - 4, 0))


def _spaced(values: Any, rows: Any, size: int) -> Any:
    return values.new_zeros(size, values.shape[1]).index_copy_(0, rows, values)


def _convolve(hidden: Any, used: Any, taps: Any, biases: Any, dilations: tuple[int, ...]) -> Any:
    for weights, bias, apart in zip(taps, biases, dilations, strict=True):
        image, kernel = hidden.relu()[None, None].permute(0, 3, 1, 2), weights[None].permute(3, 2, 0, 1)
        change = conv2d(image, kernel, bias, padding=(0, apart), dilation=(1, apart))
        hidden = torch.addcmul(hidden, change.permute(0, 2, 3, 1).flatten(0, 2), used)
    return hidden
