"""States and arcs: all that a kernel knows of a grammar."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, places


@dataclass(frozen=True, eq=False)
class Graph:
    """Labelled states joined by arcs. A path is in one state at each position.

    States count from 0. The number `states` itself is the boundary: as a source it is BEGIN, and as a target
    END. Parallel arcs stay apart, since merging them would change the best path.

    An arc's log-weight is the sum of the weights of the rules that it uses. `use_arc` and `use_rule` list
    the ones of that sparse matrix R (arcs x rules).

    Attributes:
        labels: The labels' names.
        label: Each state's label.
        column: Each state's column of the scores. States that share one are tied.
        origin: The grammar's own state that each state stands for.
        choice: Rules with the same number here are alternatives: in an HMM their probabilities sum to one.
        restricted: A score of -inf may be a rule of the grammar, which a decoder must keep to.
    """

    labels: tuple[str, ...]
    label: Integers
    column: Integers
    origin: Integers
    source: Integers
    target: Integers
    use_arc: Integers
    use_rule: Integers
    choice: Integers
    restricted: bool = False

    def __post_init__(self) -> None:
        for end in (self.source, self.target):  # The tuned kernels read a first arc without looking.
            if not np.bincount(end, minlength=self.states)[: self.states].all():
                raise ValueError("every state needs an arc in and an arc out")

    @property
    def states(self) -> int:
        return len(self.label)

    @property
    def arcs(self) -> int:
        return len(self.source)

    @property
    def rules(self) -> int:
        return len(self.choice)

    @cached_property
    def columns(self) -> int:
        return int(self.column.max()) + 1

    def arc_weights(self, rule_weights: Floats) -> Floats:
        """R @ w."""
        return np.bincount(self.use_arc, rule_weights[self.use_rule], self.arcs).astype(np.float64)

    def rule_counts(self, arc_counts: Floats) -> Floats:
        """R.T @ counts."""
        return np.bincount(self.use_rule, arc_counts[self.use_arc], self.rules).astype(np.float64)

    def tied(self, column: Integers) -> "Graph":
        """The same graph, reading other columns."""
        return replace(self, column=column)

    def inner_arcs(self, start: bool, end: bool) -> Flags:
        """Those that `opened` keeps."""
        return ~((start & (self.source == self.states)) | (end & (self.target == self.states)))

    def opened(self, start: bool, end: bool) -> "Graph":
        """For sequences that lack their start or their end: a path may begin, or stop, in any state.

        The new arcs come last, in place of the graph's own at that end. They use no rule, so the same weights serve.
        """
        states, boundary = np.arange(self.states), np.full(self.states, self.states)
        kept = self.inner_arcs(start, end)
        source, target = self.source[kept], self.target[kept]
        if start:
            source, target = np.append(source, boundary), np.append(target, states)
        if end:
            source, target = np.append(source, states), np.append(target, boundary)
        used, renumbered = kept[self.use_arc], np.cumsum(kept) - 1
        use_arc, use_rule = renumbered[self.use_arc[used]], self.use_rule[used]
        return replace(self, source=source, target=target, use_arc=use_arc, use_rule=use_rule)


def matching_pairs(keys: Integers, wanted: Integers) -> tuple[Integers, Integers]:
    """All pairs (i, j) with `wanted[i] == keys[j]`."""
    counts = np.bincount(keys, minlength=int(wanted.max()) + 1)
    rows = np.repeat(np.arange(len(wanted)), counts[wanted])
    order = np.argsort(keys, kind="stable")
    return rows, order[bounds_of(counts)[wanted[rows]] + places(bounds_of(counts[wanted]))]
