"""Residual convolutions at two resolutions. `unet_kernel` runs them, and `unet_gradient` trains them.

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

from annotator.arrays import Floats

BEFORE, COARSE, AFTER = (1,), (1, 2, 4, 8, 16), (1, 2)
POOL = 4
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
