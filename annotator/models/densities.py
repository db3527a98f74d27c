"""Gaussian and Poisson emissions. The dimensions are independent given the state, so a missing one is left out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from annotator.arrays import Floats
from annotator.errors import DataError
from annotator.grammar.compiler import Grammar
from annotator.models.distributions import Emissions
from annotator.models.numbers import Moments, Numbers
from annotator.models.tables import Table

LEAST_VARIANCE = 1e-6  # As a share of the data's. Without it, a state on one repeated value has an infinite likelihood.
LEAST_RATE = 1e-10
LEAST_COUNT = 1e-6


class _Density(Emissions):
    keys: tuple[str, ...]

    def __init__(self, encoder: Numbers, grammar: Grammar) -> None:
        self._encoder, self._grammar = encoder, grammar
        self._centre, self._spread = (np.array(one)[:, None] for one in (encoder.centre, encoder.spread))
        dimensions, columns = len(encoder.centre), grammar.graph.columns
        self.shape = len(self.keys) * dimensions, columns
        self.count_shape = (len(self.keys) + 1) * dimensions, columns

    def curvature(self, counts: Floats) -> Floats:
        return np.tile(counts[: len(self._centre)], (len(self.keys), 1))

    def _spaced(self, noise: Floats) -> Floats:
        """Standard scores from -1 to 1, in the order of the ties."""
        return np.linspace(-1, 1, noise.shape[1]) + noise[: len(self._centre)]

    def _values(self, given: Mapping[str, Any], column: int) -> list[Floats]:
        values = [np.ravel(given.get(key, ())).astype(float)[:, None] for key in self.keys]
        is_whole = given.keys() == set(self.keys) and all(len(one) == len(self._centre) for one in values)
        if not (is_whole and np.isfinite(values).all() and (values[-1] > 0).all()):
            raise DataError(
                f"the emissions of '{self._grammar.emitters[column].tie}' need {' and '.join(self.keys)} for each of "
                f"{len(self._centre)} dimensions, with a {self.keys[-1]} above 0"
            )
        return values

    def _table(self, *values: Floats) -> Table:
        return Table(self._grammar.ties, tuple(self._encoder.named(*self.keys)), np.vstack(values).T, "value")


class Gaussian(_Density):
    """The weights are the means, and then the logarithms of the variances, of the standard scores."""

    keys = ("mean", "variance")

    def parameters(self, weights: Floats) -> Floats:
        means, logarithms = np.split(weights.astype(np.float64), 2)
        return np.vstack([means, np.exp(logarithms.clip(-80, 80))])

    def scores(self, features: Moments, parameters: Floats) -> Floats:
        means, variances = np.split(parameters, 2)
        constants = np.log(2 * np.pi * variances * self._spread**2) + means**2 / variances
        return features.scores(np.vstack([-constants / 2, means / variances, -0.5 / variances])).clip(-1e29, None)

    def maximised(self, counts: Floats, weights: Floats) -> Floats:
        count, total, squares = np.split(counts, 3)
        means = total / np.maximum(count, LEAST_COUNT)
        variances = np.maximum(squares / np.maximum(count, LEAST_COUNT) - means**2, LEAST_VARIANCE)
        return np.where(self.curvature(counts) > LEAST_COUNT, np.vstack([means, np.log(variances)]), weights)

    def gradient(self, counts: Floats, parameters: Floats) -> Floats:
        (count, total, squares), (means, variances) = np.split(counts, 3), np.split(parameters, 2)
        deviations = squares - 2 * means * total + count * means**2
        return np.vstack([(total - count * means) / variances, (deviations / variances - count) / 2])

    def start(self, noise: Floats) -> Floats:
        return np.vstack([means := self._spaced(noise), np.zeros_like(means)])

    def weights_for(self, given: Mapping[str, Any], column: int) -> Floats:
        means, variances = self._values(given, column)
        return np.vstack([(means - self._centre) / self._spread, np.log(variances / self._spread**2)]).ravel()

    def table(self, parameters: Floats) -> Table:
        means, variances = np.split(parameters, 2)
        return self._table(means * self._spread + self._centre, variances * self._spread**2)


class Poisson(_Density):
    """The weights are the logarithms of the rates."""

    keys = ("rate",)

    def parameters(self, weights: Floats) -> Floats:
        return np.exp(weights.astype(np.float64).clip(-80, 80))

    def scores(self, features: Moments, parameters: Floats) -> Floats:
        from scipy.special import gammaln

        factorials = gammaln(features.values + 1).sum(axis=1, keepdims=True)
        return (features.scores(np.vstack([-parameters, np.log(parameters)])) - factorials).clip(-1e29, None)

    def maximised(self, counts: Floats, weights: Floats) -> Floats:
        count, total = np.split(counts, 2)
        rates = np.maximum(total / np.maximum(count, LEAST_COUNT), LEAST_RATE)
        return np.where(count > LEAST_COUNT, np.log(rates), weights)

    def gradient(self, counts: Floats, parameters: Floats) -> Floats:
        count, total = np.split(counts, 2)
        return total - count * parameters

    def start(self, noise: Floats) -> Floats:
        """The encoder has the centre and spread of log(1 + count)."""
        return np.log(np.maximum(np.expm1(self._centre), 0.1)) + self._spread * self._spaced(noise)

    def weights_for(self, given: Mapping[str, Any], column: int) -> Floats:
        return np.log(self._values(given, column)[0]).ravel()

    def table(self, parameters: Floats) -> Table:
        return self._table(parameters)
