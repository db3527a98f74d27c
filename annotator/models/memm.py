"""The maximum-entropy Markov model: a CRF's scores, normalised at each step and not over whole paths.

    P(s | r, x_t) = exp score_t(r, s) / sum over s' of exp score_t(r, s')

The lattice's states are the steps (r, s). The loss is -log of the summed probability of the paths that the
known labels allow. With g the posteriors of that sum, its gradient by score_t(r, s) is
P(s | r, x_t) * sum over s' of g_t(r, s') - g_t(r, s).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.lattice.lattice import Lattice
from annotator.models.crf import CRF
from annotator.models.encoder import Features
from annotator.models.labeller import Examples
from annotator.models.tables import Table


class MEMM(CRF):
    name = "memm"
    scores_arcs = True

    @property
    def rules(self) -> int:
        """One bias for each step."""
        return self.graph.states

    def rule_tables(self, rules: Floats) -> dict[str, Table]:
        cells = ((*step, value) for step, value in zip(self._step_names(), rules.tolist(), strict=True))
        return {"transitions": Table.of_cells(cells, "weight")}

    @cached_property
    def _rivals(self) -> list[Integers]:
        """The steps out of each state."""
        source = self.grammar.graph.source[self.arc_of_state]
        return [np.flatnonzero(source == state) for state in np.unique(source)]

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        by_step = np.ascontiguousarray((self.scores(weights, features) + weights[: self.rules]).T)
        for steps in self._rivals:
            shifted = by_step[steps] - by_step[steps].max(axis=0)
            by_step[steps] = shifted - np.log(np.exp(shifted).sum(axis=0))
        lattice = Lattice(self.graph, np.zeros(self.graph.arcs), np.ascontiguousarray(by_step.T), bounds)
        return self.confined(lattice, features)

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        lattice = self.lattice(weights, examples.features, examples.bounds)
        clamped = lattice.masked(examples.allowed).expectations()
        same_source = np.zeros((self.rules, self.rules), np.float32)
        for steps in self._rivals:
            same_source[np.ix_(steps, steps)] = 1
        score_gradient = np.exp(lattice.scores) * (clamped.columns @ same_source) - clamped.columns
        rule_gradient = score_gradient.sum(axis=0, dtype=np.float64)
        return np.append(-clamped.log_z, self.counts(rule_gradient, score_gradient, examples.features))

    def usage(self, weights: Floats, examples: Examples) -> Floats:
        lattice = self.lattice(weights, examples.features, examples.bounds)
        steps = lattice.masked(examples.allowed).expectations().columns
        return self.counts(steps.sum(axis=0), steps, examples.features)
