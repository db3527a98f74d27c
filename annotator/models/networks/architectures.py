"""The architectures that a model file may name. A released one never changes: a better one gets a new name."""

from abc import ABC, abstractmethod

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.models.networks import unet, unet_gradient
from annotator.models.networks.unet import Layers
from annotator.models.networks.unet_gradient import Backward


class Architecture(ABC):
    """Turns one vector a position into that position's scores."""

    @abstractmethod
    def shapes(self, channels: int, columns: int) -> dict[str, tuple[int, ...]]:
        """The arrays of its layers."""

    @abstractmethod
    def scores(self, layers: Layers, inputs: Floats, bounds: Integers) -> Floats:
        """For decoding."""

    @abstractmethod
    def differentiable_scores(
        self, layers: Layers, inputs: Floats, bounds: Integers, dropout: float, random: np.random.Generator
    ) -> tuple[Floats, Backward]:
        """The scores, and a function from the gradient by them to that by the inputs and by each layer."""


class UNet(Architecture):
    def shapes(self, channels: int, columns: int) -> dict[str, tuple[int, ...]]:
        return unet.shapes(channels, columns)

    def scores(self, layers: Layers, inputs: Floats, bounds: Integers) -> Floats:
        from annotator.models.networks import unet_kernel

        return unet_kernel.scores(layers, inputs, bounds)

    def differentiable_scores(
        self, layers: Layers, inputs: Floats, bounds: Integers, dropout: float, random: np.random.Generator
    ) -> tuple[Floats, Backward]:
        return unet_gradient.scores(layers, inputs, bounds, dropout, random)


ARCHITECTURES: dict[str, Architecture] = {"unet": UNet()}
