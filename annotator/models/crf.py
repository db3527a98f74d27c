"""Conditional random fields, with or without hidden states (Casadio et al. 2012, section 7).

P(labels | x) = Z_clamped / Z_free, where the clamped phase sums over the paths that the known labels allow,
and the free phase over all. The gradient of the loss is the free expectation less the clamped one.
"""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.grammar.compiler import Grammar
from annotator.grammar.transforms import pairs
from annotator.lattice.lattice import Lattice
from annotator.models.encoder import Encoder, Features
from annotator.models.labeller import Examples
from annotator.models.linear import Linear
from annotator.models.tables import BEGIN, END, Table, rule_tables
from annotator.options import Option, Options

OBSERVED_TRANSITIONS = Option(
    "observed_transitions", "Let transitions depend on the features too.", default=False, training=True
)


class GRHCRF(Linear):
    """The grammar-restrained hidden CRF."""

    name = "grhcrf"
    options = (*Linear.options, OBSERVED_TRANSITIONS)
    confines = True
    second_order: ClassVar[bool] = False
    scores_arcs: ClassVar[bool] = False  # Whether each arc needs a column even if it has no weights there.

    def __init__(self, grammar: Grammar, encoders: Sequence[Encoder], settings: Options) -> None:
        super().__init__(grammar, encoders, settings)
        self.graph, self.mixing = grammar.graph, None
        observed = self.settings["observed_transitions"]
        if observed or self.second_order or self.scores_arcs:
            self.graph, self.arc_of_state = pairs(grammar.graph, self.second_order)
        if observed or self.scores_arcs:
            # A step's score is that of the state it enters, plus its own if transitions are observed.
            entered = np.eye(self.graph.columns, dtype=np.float32)[:, self.graph.column]
            own = np.eye(self.graph.states if observed else 0, self.graph.states, dtype=np.float32)
            self.mixing = np.vstack([entered, own])
            self.graph = self.graph.tied(np.arange(self.graph.states))

    @property
    def rules(self) -> int:
        return self.graph.rules

    @property
    def columns(self) -> int:
        return self.graph.columns if self.mixing is None else len(self.mixing)

    def _step_names(self) -> list[tuple[str, str]]:
        """For each state of the paired graph, the block that it comes from and the one that it is in."""
        graph, names = self.grammar.graph, [*self.grammar.block_names, BEGIN]
        return [(names[graph.source[arc]], names[graph.target[arc]]) for arc in self.arc_of_state.tolist()]

    def column_names(self) -> Sequence[str]:
        steps = self._step_names() if self.settings["observed_transitions"] else []
        return [*self.grammar.ties, *map(" > ".join, steps)]

    def rule_tables(self, rules: Floats) -> dict[str, Table]:
        own, triples = np.split(rules, [self.grammar.graph.rules])
        tables = rule_tables(self.grammar, own.tolist(), "weight")
        if self.second_order:
            steps = self._step_names()
            before, after = [*map(" > ".join, steps), BEGIN], [*(block for _, block in steps), END]
            arcs = zip(self.graph.source.tolist(), self.graph.target.tolist(), triples.tolist(), strict=True)
            tables["second order"] = Table.of_cells(((before[a], after[b], value) for a, b, value in arcs), "weight")
        return tables

    def scores(self, weights: Floats, features: Sequence[Features]) -> Floats:
        scores = super().scores(weights, features)
        return np.ascontiguousarray(scores) if self.mixing is None else scores @ self.mixing

    def counts(self, rule_counts: Floats, flow: Floats, features: Sequence[Features]) -> Floats:
        return super().counts(rule_counts, flow if self.mixing is None else flow @ self.mixing.T, features)

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        arc_weights = self.graph.arc_weights(weights[: self.rules])
        return self.confined(Lattice(self.graph, arc_weights, self.scores(weights, features), bounds), features)

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        lattice = self.lattice(weights, examples.features, examples.bounds)
        free, clamped = lattice.expectations(), lattice.masked(examples.allowed).expectations()
        by_column = np.subtract(free.columns, clamped.columns, out=free.columns)
        gradient = self.counts(free.rules - clamped.rules, by_column, examples.features)
        return np.append(free.log_z - clamped.log_z, gradient)

    def usage(self, weights: Floats, examples: Examples) -> Floats:
        clamped = self.lattice(weights, examples.features, examples.bounds).masked(examples.allowed).expectations()
        return self.counts(clamped.rules, clamped.columns, examples.features)


class CRF(GRHCRF):
    """The linear-chain CRF: one state a label."""

    name = "crf"
    hidden = False


class SecondOrderCRF(CRF):
    """Also weighs each three labels in a row."""

    name = "crf2"
    second_order = True
