"""The parts of an HMM's weights. Each knows its own scores, counts and M step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from annotator.arrays import Flags, Floats, Integers, code_points, upper_case
from annotator.errors import DataError
from annotator.grammar.compiler import Grammar
from annotator.grammar.probabilities import check_sum
from annotator.models.encoder import Encoder, Features, Window
from annotator.models.symbols import Contexts, Symbols
from annotator.models.tables import Table


def logarithm(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


class Part(ABC):
    """Its weights are any real numbers, so that Baum-Welch and gradient descent work on the same vector."""

    shape: tuple[int, ...]
    count_shape: tuple[int, ...]

    @abstractmethod
    def parameters(self, weights: Floats) -> Floats:
        """What the weights stand for, in their shape."""

    @abstractmethod
    def maximised(self, counts: Floats, weights: Floats) -> Floats:
        """The M step. What the data never reached stays as it was."""

    @abstractmethod
    def gradient(self, counts: Floats, parameters: Floats) -> Floats:
        """That of log Z by the weights."""

    @abstractmethod
    def curvature(self, counts: Floats) -> Floats: ...

    def start(self, noise: Floats) -> Floats:
        return noise

    def log_prior(self, parameters: Floats) -> float:
        return 0.0


class Emissions(Part):
    """Its arrays are `[feature, column]`."""

    @abstractmethod
    def scores(self, features: Any, parameters: Floats) -> Floats: ...

    def counts(self, features: Features, parameters: Floats, posteriors: Floats) -> Floats:
        return features.counts(posteriors)

    @abstractmethod
    def weights_for(self, given: Mapping[str, Any], column: int) -> Floats:
        """From what a grammar's [emissions] has for a tie. NaN where that gives nothing."""

    @abstractmethod
    def table(self, parameters: Floats) -> Table: ...


class Distributions(Part):
    """Weights are logarithms of probabilities, up to a constant within each distribution.

    Args:
        distribution: For each weight, the number of the one that it belongs to.
        pool: Weights with the same number here are one parameter.
        possible: The others have the probability 0.
    """

    def __init__(
        self, distribution: Integers, pseudocount: float, pool: Integers | None = None, possible: Flags | None = None
    ) -> None:
        self.shape = self.count_shape = distribution.shape
        self._distribution, self._pseudocount, self._pool = distribution, pseudocount, pool
        self._possible = np.ones(self.shape, bool) if possible is None else possible
        self._copies = self._pooled(np.ones(self.shape))

    def _sums(self, values: Floats) -> Floats:
        return _sums_by(self._distribution, values)

    def _pooled(self, values: Floats) -> Floats:
        return values if self._pool is None else _sums_by(self._pool, values)

    def parameters(self, weights: Floats) -> Floats:
        """The softmax of each distribution. Taking out its largest weight keeps exp within range."""
        peak = np.full(self._distribution.max() + 1, -1e30)
        np.maximum.at(peak, self._distribution, wide := np.where(self._possible, weights.astype(np.float64), -np.inf))
        values = np.exp(wide - peak[self._distribution])
        return values / np.maximum(self._sums(values), 1e-300)

    def maximised(self, counts: Floats, weights: Floats) -> Floats:
        counts = (self._pooled(counts) + self._pseudocount) * self._possible
        sums = self._sums(counts)
        return np.where(sums > 0, logarithm(counts / np.where(sums > 0, sums, 1)), weights)

    def gradient(self, counts: Floats, parameters: Floats) -> Floats:
        """Through a softmax it is n - p * sum of n. The copies of one parameter move together."""
        return self._pooled(counts - parameters * self._sums(counts)) / self._copies

    def curvature(self, counts: Floats) -> Floats:
        return self._pooled(counts) / self._copies

    def start(self, noise: Floats) -> Floats:
        return self._pooled(noise) / self._copies

    def log_prior(self, parameters: Floats) -> float:
        """Pseudocounts are a Dirichlet prior. A probability that was given as 0 is outside it."""
        return self._pseudocount * float((logarithm(parameters) / self._copies)[parameters > 0].sum())


def _sums_by(keys: Integers, values: Floats) -> Floats:
    return np.bincount(keys.ravel(), values.ravel()).astype(np.float64)[keys]


class Categorical(Distributions, Emissions):
    """A column k emits the vector x with the weight <e_k, x>; a symbol is a one-hot vector.

    With `Contexts`, a column has a distribution after each context. Those that end alike, as far as its order
    looks, are one.
    """

    def __init__(self, encoder: Encoder, grammar: Grammar, pseudocount: float, is_exact: bool) -> None:
        self._encoder, self._grammar, self._is_exact = encoder, grammar, is_exact
        feature, column = np.indices((encoder.width, grammar.graph.columns))
        self._letters = len(encoder.alphabet) if isinstance(encoder, Contexts) else encoder.width
        self._orders = np.array([max(one.order, one.spelling.order) for one in grammar.emitters])
        context, pool = feature // self._letters, None
        if isinstance(encoder, Contexts):
            pool = feature % (self._letters * (self._letters + 1) ** self._orders) * grammar.graph.columns + column
        possible = self._spelled(encoder) if isinstance(encoder, Symbols) and grammar.graph.restricted else None
        super().__init__(context * grammar.graph.columns + column, pseudocount, pool, possible)

    def _spelled(self, encoder: Symbols) -> Flags:
        """What the grammar lets each column emit after each context."""
        context, letter = np.divmod(np.arange(encoder.width), self._letters)
        points, base = np.append(code_points(encoder.alphabet), 0), self._letters + 1

        def letters(back: int) -> Integers:
            return points[context // base ** (back - 1) % base if back else letter]

        return np.column_stack([one.spelling.allows(letters) for one in self._grammar.emitters])

    def scores(self, features: Features, parameters: Floats) -> Floats:
        """log <e_k, x_t>. Where x depends on a symbol alone, it is computed once for each symbol."""
        table = parameters.astype(np.float32)
        if isinstance(features, Window) and (symbols := features.single_symbols()) is not None:
            return logarithm(features.design @ table).take(symbols, axis=0)
        return logarithm(features.scores(table))

    def counts(self, features: Features, parameters: Floats, posteriors: Floats) -> Floats:
        """Exactly, E_k(c) = e_k(c) * sum over t of g_t(k) x_t(c) / <e_k, x_t>.

        The paper has the sum of g_t(k) x_t(c), which is the same for symbols, but for profiles can lower the
        likelihood.
        """
        narrow = parameters.astype(np.float32)
        if not self._is_exact:
            return features.counts(posteriors)
        if isinstance(features, Window) and features.single_symbols() is not None:
            ratios = features.by_symbol(posteriors) / np.maximum(features.design @ narrow, 1e-20)
            return parameters * (features.design.T @ ratios)
        return parameters * features.counts(posteriors / np.maximum(features.scores(narrow), 1e-20))

    def weights_for(self, given: Mapping[str, Any], column: int) -> Floats:
        """A key is a symbol, after its context if the tie has an order. A context that is left out is uniform."""
        names, emitter = self._encoder.feature_names(), self._grammar.emitters[column]
        where = f"the emissions of '{emitter.tie}'"
        if isinstance(self._encoder, Symbols):
            names = [name[-emitter.order - 1 :] for name in names]
            given = {upper_case(key): value for key, value in given.items()}
        if unknown := given.keys() - set(names):
            after = f", after as many as its order, {emitter.order}" if isinstance(self._encoder, Symbols) else ""
            raise DataError(f"{where} have '{min(unknown)}', and take a symbol of the model{after}")
        if not all(isinstance(one, int | float) and one >= 0 for one in given.values()):
            raise DataError(f"{where} must each be one number, of at least 0")
        rows = np.array([given.get(name, np.nan) for name in names], float).reshape(-1, self._letters)
        is_given = ~np.isnan(rows).all(axis=1, keepdims=True)
        for total in np.unique(np.nansum(rows, axis=1)[is_given.ravel()]):
            check_sum(where, total)
        return np.where(is_given, logarithm(np.nan_to_num(rows)), 0).ravel()

    def table(self, parameters: Floats) -> Table:
        """A context is as long as its column's order, and its column is `CG` for G after C."""
        names, ties = self._encoder.feature_names(), self._grammar.ties
        if not isinstance(self._encoder, Contexts):
            return Table(ties, tuple(names), parameters.T, "probability")
        cells = (
            (tie, word, value)
            for tie, order, own in zip(ties, self._orders.tolist(), parameters.T, strict=True)
            for word, value in _distinct(names, own, self._letters * (self._letters + 1) ** order, order)
        )
        return Table.of_cells(cells, "probability")


def _distinct(names: Sequence[str], values: Floats, count: int, order: int) -> list[tuple[str, float]]:
    words = (name[-order - 1 :] for name in names[:count])
    return [(word, value) for word, value in zip(words, values.tolist(), strict=False) if "?" not in word]
