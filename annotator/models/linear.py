"""What the discriminative kinds share: scores that are linear in the features, a Gaussian prior and L-BFGS."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from annotator.arrays import Floats
from annotator.models import lbfgs
from annotator.models.encoder import Features, summed_scores
from annotator.models.labeller import Examples, Labeller, State, Sum
from annotator.models.tables import Table, numbered
from annotator.options import Option

VARIANCE = Option(
    "variance", "The variance of the Gaussian prior on each weight.", float, 1.0, least=1e-9, training=True
)
L1 = Option("l1", "The weight of an L1 prior, which makes most weights zero.", float, least=0, training=True)


class Linear(Labeller):
    """Weights are `rules`, and one matrix `[feature, column]` for each encoder."""

    options: ClassVar[tuple[Option, ...]] = (VARIANCE, L1)

    @property
    @abstractmethod
    def rules(self) -> int: ...

    @property
    @abstractmethod
    def columns(self) -> int: ...

    @abstractmethod
    def usage(self, weights: Floats, examples: Examples) -> Floats:
        """How often the known labels use each weight."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        matrices = {f"features{index}": (one.width, self.columns) for index, one in enumerate(self.encoders)}
        return {"rules": (self.rules,), **matrices}

    def column_names(self) -> Sequence[str]:
        return self.grammar.ties if len(self.grammar.ties) == self.columns else list(map(str, range(self.columns)))

    def rule_tables(self, rules: Floats) -> dict[str, Table]:
        return {"rules": Table.of_cells((("rule", *one) for one in enumerate(rules.tolist())), "weight")}

    def tables(self, weights: Floats) -> dict[str, Table]:
        (rules, *matrices), rows = self.arrays(weights).values(), tuple(self.column_names())
        tables = self.rule_tables(rules)
        for index, (encoder, matrix) in enumerate(zip(self.encoders, matrices, strict=True)):
            tables[numbered("features", index)] = Table(rows, tuple(encoder.feature_names()), matrix.T, "weight")
        return tables

    def scores(self, weights: Floats, features: Sequence[Features]) -> Floats:
        _, *matrices = self.arrays(weights).values()
        return summed_scores(features, matrices)

    def counts(self, rule_counts: Floats, flow: Floats, features: Sequence[Features]) -> Floats:
        """The transpose of scoring, laid out like the weights."""
        return np.concatenate([rule_counts, *(one.counts(flow).ravel() for one in features)])

    def start(self, total: Sum, random: np.random.Generator) -> State:
        # Hidden states that start out alike would stay alike, so a little noise tells them apart.
        point = random.normal(0, 0.01, self.size) if self.hidden else np.zeros(self.size)
        return self._started(point, 0, total)

    def start_from(self, older: Labeller, weights: Floats, total: Sum) -> State:
        """The prior is centred on the old weights, so what the new data does not speak of stays as it was."""
        point = np.zeros(self.size, np.float32)
        for own, old in zip(self.arrays(point).values(), older.arrays(weights).values(), strict=True):
            own[: len(old)] = old
        return self._started(point, point, total) | {"centre": point}

    def _started(self, point: Floats, centre: Floats | int, total: Sum) -> State:
        curvature = np.abs(total("usage", point.astype(np.float32))) + 1 / self.settings["variance"]
        return lbfgs.start(partial(self._objective, total, centre=centre), point, curvature, self.settings.get("l1"))

    def step(self, state: State, total: Sum) -> State | None:
        return lbfgs.step(
            partial(self._objective, total, centre=state.get("centre", 0)), state, self.settings.get("l1")
        )

    def _objective(self, total: Sum, weights: Floats, centre: Floats | int = 0) -> tuple[float, Floats]:
        return with_prior(total("statistics", weights), weights - centre, self.settings["variance"])


def with_prior(statistics: Floats, weights: Floats, variance: float) -> tuple[float, Floats]:
    """The loss plus |w|^2 / (2 variance), and its gradient."""
    wide = weights.astype(np.float64)
    return float(statistics[0] + wide @ wide / (2 * variance)), (statistics[1:] + wide / variance).astype(np.float32)
