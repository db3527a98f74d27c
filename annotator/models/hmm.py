"""Hidden Markov models with labels, silent states and vector emissions (Casadio et al. 2012, sections 3 to 6).

A column k emits the vector x with the weight <e_k, x>; a symbol is a one-hot vector. With several encoders the
weights multiply. The model's weights are logarithms of probabilities, up to a constant within each
distribution, so that Baum-Welch and gradient descent work on the same vector.
"""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.lattice.lattice import Lattice
from annotator.models import lbfgs
from annotator.models.encoder import Features, Window
from annotator.models.labeller import Examples, Labeller, State, Sum
from annotator.models.linear import VARIANCE, with_prior
from annotator.options import Option, Options

PSEUDOCOUNT = Option("pseudocount", "What an HMM adds to every count.", float, 0.1, least=0, training=True)
UPDATE = Option(
    "update",
    "An HMM's rule for vector emissions: exact EM, or the one that the paper prints.",
    str,
    "exact",
    choices=("exact", "paper"),
    training=True,
)
CONDITIONAL = Option("conditional", "Train an HMM for P(labels | sequence), by gradient.", default=False, training=True)
OPEN_ENDED = Option(
    "open_ended",
    "Give an HMM no probability of ending: model a sequence given its length.",
    default=False,
    training=True,
)
WARM_UP = 5  # Baum-Welch steps that give conditional training its start and the centre of its prior.


class HMM(Labeller):
    name = "hmm"
    options = (PSEUDOCOUNT, UPDATE, CONDITIONAL, OPEN_ENDED, VARIANCE)
    generative = True

    def shapes(self) -> dict[str, tuple[int, ...]]:
        graph = self.grammar.graph
        emissions = {f"emissions{index}": (one.width, graph.columns) for index, one in enumerate(self.encoders)}
        return {"rules": (graph.rules,), **emissions}

    @classmethod
    def learns_unlabelled(cls, options: Options) -> bool:
        return not options["conditional"]

    @cached_property
    def _distribution(self) -> Integers:
        """For each weight, the number of the distribution that it belongs to."""
        graph = self.grammar.graph
        choice = graph.choice
        if self.settings["open_ended"]:  # Alone in its distribution, each way to end has the probability 1.
            ends = np.array([rule.option is None for rule in self.grammar.rules])
            choice = np.where(ends, graph.rules + np.arange(graph.rules), choice)
        first = [2 * graph.rules + index * graph.columns for index in range(len(self.encoders))]
        columns = [np.tile(n + np.arange(graph.columns), e.width) for n, e in zip(first, self.encoders, strict=True)]
        return np.concatenate([choice, *columns])

    def _sums(self, values: Floats) -> Floats:
        return np.bincount(self._distribution, values).astype(np.float64)[self._distribution]

    def probabilities(self, weights: Floats) -> Floats:
        """The softmax of each distribution. Taking out its largest weight keeps exp within range."""
        peak = np.full(self._distribution.max() + 1, -1e30)
        np.maximum.at(peak, self._distribution, wide := weights.astype(np.float64))
        values = np.exp(wide - peak[self._distribution])
        return values / np.maximum(self._sums(values), 1e-300)

    def attributes(self, log_z: float) -> dict[str, float]:
        return {"log_likelihood": round(log_z, 3)}

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        return self._lattice(self.probabilities(weights), features, bounds)

    def _lattice(self, probabilities: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        rules, *emissions = self.arrays(probabilities).values()
        first, *rest = map(_log_emissions, features, emissions)
        graph = self.grammar.graph
        return Lattice(graph, graph.arc_weights(logarithm(rules)), sum(rest, first), bounds)

    def _counts(self, weights: Floats, examples: Examples, allowed: Flags | None, exact: bool = True) -> Floats:
        """-log P(sequences, allowed labels), and the expected count of each rule and emission.

        Exactly, E_k(c) = e_k(c) * sum over t of g_t(k) x_t(c) / <e_k, x_t>. The paper has the sum of
        g_t(k) x_t(c), which is the same for symbols, but for profiles can lower the likelihood.
        """
        probabilities = self.probabilities(weights)
        lattice = self._lattice(probabilities, examples.features, examples.bounds)
        log_z, rules, posteriors = lattice.masked(allowed).expectations()
        _, *emissions = self.arrays(probabilities).values()
        counts = [
            _emission_counts(one, table, posteriors) if exact else one.counts(posteriors)
            for one, table in zip(examples.features, emissions, strict=True)
        ]
        return np.concatenate([[-log_z], rules, *(table.ravel() for table in counts)])

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        return self._counts(weights, examples, examples.allowed, self.settings["update"] == "exact")

    def conditional_statistics(self, weights: Floats, examples: Examples) -> Floats:
        """-log P(labels | sequences) and its gradient. Through a softmax, d log Z = n - p * sum of n."""
        free, clamped = self._counts(weights, examples, None), self._counts(weights, examples, examples.allowed)
        # A trial step can go so far that a sequence has no path. An infinite loss sends the line search back.
        loss = clamped[0] - free[0] if free[0] < np.inf else np.inf
        excess = free[1:] - clamped[1:]
        return np.append(loss, excess - self.probabilities(weights) * self._sums(excess))

    def loss(self, weights: Floats, examples: Examples) -> Floats:
        method = self.conditional_statistics if self.settings["conditional"] else self.statistics
        return method(weights, examples)[:1]

    def start(self, total: Sum, random: np.random.Generator) -> State:
        # Uniform distributions, with the noise that tells apart states that would otherwise stay alike.
        state = self.measured(random.normal(0, 0.1, self.size), total)
        if not self.settings["conditional"]:
            return state
        for _ in range(WARM_UP):
            state = self.measured(self.maximised(state), total)
        centre = np.maximum(state["point"], -50)
        objective = partial(self._conditional_objective, total, centre)
        curvature = state["counts"] + 1 / self.settings["variance"]
        return lbfgs.start(objective, centre, curvature) | {"centre": centre}

    def step(self, state: State, total: Sum) -> State | None:
        if self.settings["conditional"]:
            return lbfgs.step(partial(self._conditional_objective, total, state["centre"]), state)
        return self.measured(self.maximised(state), total)

    def measured(self, weights: Floats, total: Sum) -> State:
        """The E step. Pseudocounts are a Dirichlet prior, so EM's objective includes its density."""
        weights = weights.astype(np.float32)
        statistics, pseudocount = total("statistics", weights), self.settings["pseudocount"]
        prior = pseudocount * logarithm(self.probabilities(weights)).sum() if pseudocount else 0
        return {"point": weights, "objective": float(statistics[0] - prior), "counts": statistics[1:]}

    def maximised(self, state: State) -> Floats:
        """The M step. A distribution that the data never reached stays as it was."""
        counts = state["counts"] + self.settings["pseudocount"]
        sums = self._sums(counts)
        return np.where(sums > 0, logarithm(counts / np.where(sums > 0, sums, 1)), state["point"])

    def _conditional_objective(self, total: Sum, centre: Floats, weights: Floats) -> tuple[float, Floats]:
        return with_prior(total("conditional_statistics", weights), weights - centre, self.settings["variance"])


def _log_emissions(features: Features, table: Floats) -> Floats:
    """log <e_k, x_t>. Where x depends on a symbol alone, it is computed once for each symbol."""
    table = table.astype(np.float32)
    if isinstance(features, Window) and (symbols := features.single_symbols()) is not None:
        return logarithm(features.design @ table).take(symbols, axis=0)
    return logarithm(features.scores(table))


def _emission_counts(features: Features, table: Floats, posteriors: Floats) -> Floats:
    narrow = table.astype(np.float32)
    if isinstance(features, Window) and features.single_symbols() is not None:
        ratios = features.by_symbol(posteriors) / np.maximum(features.design @ narrow, 1e-20)
        return table * (features.design.T @ ratios)
    return table * features.counts(posteriors / np.maximum(features.scores(narrow), 1e-20))


def logarithm(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
