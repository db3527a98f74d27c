"""Hidden Markov models with labels, silent states and vector emissions (Casadio et al. 2012, sections 3 to 6).

The weights are the rules, and the emissions for each encoder. With several encoders the emissions multiply.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from annotator.arrays import Flags, Floats, Integers
from annotator.errors import DataError
from annotator.lattice.lattice import Lattice
from annotator.models import lbfgs
from annotator.models.densities import Gaussian, Poisson
from annotator.models.distributions import Categorical, Distributions, Emissions, Part, logarithm
from annotator.models.encoder import Encoder, Features
from annotator.models.labeller import Examples, Labeller, State, Sum
from annotator.models.linear import VARIANCE, with_prior
from annotator.models.numbers import GaussianNumbers, PoissonNumbers
from annotator.models.tables import Table, numbered, rule_tables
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
    generative = confines = True

    @property
    def is_open_ended(self) -> bool:
        return self.settings["open_ended"] or self.grammar.blocks.given.open_ended

    @cached_property
    def emissions(self) -> list[Emissions]:
        return list(map(self._emissions_for, self.encoders))

    def _emissions_for(self, encoder: Encoder) -> Emissions:
        if isinstance(encoder, GaussianNumbers):
            return Gaussian(encoder, self.grammar)
        if isinstance(encoder, PoissonNumbers):
            return Poisson(encoder, self.grammar)
        is_exact = self.settings["update"] == "exact" or self.settings["conditional"]
        return Categorical(encoder, self.grammar, self.settings["pseudocount"], is_exact)

    @cached_property
    def _stops(self) -> Flags:
        return np.array([rule.option is None for rule in self.grammar.rules])

    @cached_property
    def _parts(self) -> dict[str, Part]:
        graph = self.grammar.graph
        # Alone in its distribution, each way to end has the probability 1.
        choice = np.where(self._stops & self.is_open_ended, graph.rules + np.arange(graph.rules), graph.choice)
        emissions = {f"emissions{index}": one for index, one in enumerate(self.emissions)}
        return {"rules": Distributions(choice, self.settings["pseudocount"]), **emissions}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: part.shape for name, part in self._parts.items()}

    @classmethod
    def learns_unlabelled(cls, options: Options) -> bool:
        return not options["conditional"]

    def _by_part(self, method: str, *arrays: Sequence[Floats]) -> Floats:
        """The method of each part on its own arrays, laid out like the weights."""
        answers = (getattr(part, method)(*own) for part, *own in zip(self._parts.values(), *arrays, strict=True))
        return np.concatenate(list(map(np.ravel, answers)))

    def _split(self, weights: Floats) -> list[Floats]:
        return list(self.arrays(weights).values())

    def _split_counts(self, counts: Floats) -> list[Floats]:
        return list(self.arrays(counts, {name: part.count_shape for name, part in self._parts.items()}).values())

    def probabilities(self, weights: Floats) -> Floats:
        """For a density, its parameters."""
        return self._by_part("parameters", self._split(weights))

    def attributes(self, log_z: float) -> dict[str, float]:
        return {"log_likelihood": round(log_z, 3)}

    def tables(self, weights: Floats) -> dict[str, Table]:
        rules, *parameters = self._split(self.probabilities(weights))
        stated = np.where(self._stops & self.is_open_ended, np.nan, rules)
        emissions = (one.table(own) for one, own in zip(self.emissions, parameters, strict=True))
        named = {numbered("emissions", index): table for index, table in enumerate(emissions)}
        return rule_tables(self.grammar, stated.tolist(), "probability") | named

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        return self._lattice(self.probabilities(weights), features, bounds)

    def _lattice(self, probabilities: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        (rules, *parameters), graph = self._split(probabilities), self.grammar.graph
        parts = zip(self.emissions, features, parameters, strict=True)
        first, *rest = (one.scores(own, table) for one, own, table in parts)
        scores = sum(rest, first).astype(np.float32, copy=False)
        return self.confined(Lattice(graph, graph.arc_weights(logarithm(rules)), scores, bounds), features)

    def _counts(self, weights: Floats, examples: Examples, allowed: Flags | None) -> Floats:
        """-log P(sequences, allowed labels), and the expected counts of each part."""
        probabilities = self.probabilities(weights)
        lattice = self._lattice(probabilities, examples.features, examples.bounds)
        log_z, rules, posteriors = lattice.masked(allowed).expectations()
        parts = zip(self.emissions, examples.features, self._split(probabilities)[1:], strict=True)
        counts = (one.counts(features, parameters, posteriors).ravel() for one, features, parameters in parts)
        return np.concatenate([[-log_z], rules, *counts])

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        return self._counts(weights, examples, examples.allowed)

    def conditional_statistics(self, weights: Floats, examples: Examples) -> Floats:
        """-log P(labels | sequences) and its gradient."""
        free, clamped = self._counts(weights, examples, None), self._counts(weights, examples, examples.allowed)
        # A trial step can go so far that a sequence has no path. An infinite loss sends the line search back.
        loss = clamped[0] - free[0] if free[0] < np.inf else np.inf
        excess, parameters = self._split_counts(free[1:] - clamped[1:]), self._split(self.probabilities(weights))
        return np.append(loss, np.where(self._fixed, 0, self._by_part("gradient", excess, parameters)))

    def loss(self, weights: Floats, examples: Examples) -> Floats:
        method = self.conditional_statistics if self.settings["conditional"] else self.statistics
        return method(weights, examples)[:1]

    def given_weights(self, emissions: Mapping[str, Mapping[str, Any]]) -> Floats:
        """Those of the grammar's choices and of these emissions, by tie. NaN where nothing is given."""
        weights, choices = np.full(self.size, np.nan), self.grammar.blocks.given.choices
        rules, first, *_ = self._split(weights)
        rules[:] = logarithm(np.array([choices.get(choice, {}).get(one, np.nan) for choice, one in self.grammar.rules]))
        rules[self._stops & self.is_open_ended] = 0
        for column, emitter in enumerate(self.grammar.emitters):
            if emitter.tie in emissions:
                first[:, column] = self.emissions[0].weights_for(emissions[emitter.tie], column)
        return weights

    @cached_property
    def _fixed(self) -> Flags:
        flags, fixed = np.zeros(self.size), self.grammar.blocks.given.fixed
        rules, first, *_ = self._split(flags)
        rules[:] = [rule.choice in fixed for rule in self.grammar.rules]
        given = self.grammar.blocks.given.emissions
        first[:] = [("tie", one.tie) in fixed and one.tie in given for one in self.grammar.emitters]
        return flags > 0

    def start(self, total: Sum, random: np.random.Generator) -> State:
        # Uniform distributions, with the noise that tells apart states that would otherwise stay alike.
        weights = self._by_part("start", self._split(random.normal(0, 0.1, self.size)))
        given = self.given_weights(self.grammar.blocks.given.emissions)
        return self._started(np.where(np.isnan(given), weights, given), total, WARM_UP)

    def start_from(self, older: Labeller, weights: Floats, total: Sum) -> State:
        return self._started(weights, total, 0)

    def _started(self, weights: Floats, total: Sum, warm_up: int) -> State:
        state = self.measured(weights, total)
        if not self.settings["conditional"]:
            return state
        for _ in range(warm_up):
            state = self.measured(self.maximised(state), total)
        centre = np.maximum(state["point"], -50)
        objective = partial(self._conditional_objective, total, centre)
        curvature = self._by_part("curvature", self._split_counts(state["counts"])) + 1 / self.settings["variance"]
        return lbfgs.start(objective, centre, curvature) | {"centre": centre}

    def step(self, state: State, total: Sum) -> State | None:
        if self.settings["conditional"]:
            return lbfgs.step(partial(self._conditional_objective, total, state["centre"]), state)
        return self.measured(self.maximised(state), total)

    def measured(self, weights: Floats, total: Sum) -> State:
        """The E step. EM's objective includes the density of the prior."""
        weights = weights.astype(np.float32)
        statistics = total("statistics", weights)
        if statistics[0] == np.inf:
            raise DataError("the probabilities of 0 that this model starts with leave a record without any path")
        prior = self._by_part("log_prior", self._split(self.probabilities(weights))).sum()
        return {"point": weights, "objective": float(statistics[0] - prior), "counts": statistics[1:]}

    def maximised(self, state: State) -> Floats:
        """The M step."""
        weights = self._by_part("maximised", self._split_counts(state["counts"]), self._split(state["point"]))
        return np.where(self._fixed, state["point"], weights)

    def _conditional_objective(self, total: Sum, centre: Floats, weights: Floats) -> tuple[float, Floats]:
        return with_prior(total("conditional_statistics", weights), weights - centre, self.settings["variance"])
