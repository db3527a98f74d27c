"""A graph unrolled over scored sequences: the one door to the kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import isqrt
from typing import NamedTuple, Protocol

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of, native, ranges
from annotator.lattice.chain import Chain
from annotator.lattice.graph import Graph

PLAIN_TABLE_CELLS = 1 << 20
LONGEST_IN_LANES, FEWEST_IN_LANES = 50_000, 4  # For fewer longer sequences than so many, chains are quicker.


class Marginals(NamedTuple):
    """The sums over all paths. A sequence with no legal path has log Z = -inf, and zeros elsewhere."""

    log_z: Floats
    posteriors: Floats
    arc_counts: Floats
    redone: int  # How many sequences needed log space.


class Expectations(NamedTuple):
    """The summed log Z, and its derivatives by each rule's weight and by `scores[position, column]`."""

    log_z: float
    rules: Floats
    columns: Floats


class _Link(Protocol):
    def expectations(self, lattice: "Lattice") -> Expectations: ...


@dataclass(frozen=True, eq=False)
class Lattice:
    """Sequences packed end to end, with what a path through each of them scores.

    Attributes:
        weights: Each arc's log-weight.
        scores: `[position, column]`, in natural logarithms. Like a weight, a score may be -inf.
        bounds: Sequence i holds the positions `bounds[i]:bounds[i + 1]`.
        allowed: `[position, label]`: the labels that a path may take. None allows all.
        link: Where it is one window of a long sequence, what knows the others.
    """

    graph: Graph
    weights: Floats
    scores: Floats
    bounds: Integers
    allowed: Flags | None = None
    link: _Link | None = None

    def __post_init__(self) -> None:
        # The kernels check no index, so a wrong shape must stop here.
        positions = int(self.bounds[-1])
        if (
            self.bounds[0] != 0
            or (self.bounds[1:] < self.bounds[:-1]).any()
            or self.weights.shape != (self.graph.arcs,)
            or self.scores.shape != (positions, self.graph.columns)
            or (self.allowed is not None and self.allowed.shape != (positions, len(self.graph.labels)))
        ):
            raise ValueError("the weights, scores, bounds and mask do not fit the graph and each other")

    def masked(self, allowed: Flags | None) -> "Lattice":
        """The lattice with only those of its paths that this mask allows too."""
        if allowed is None:
            return self
        return replace(self, allowed=allowed if self.allowed is None else allowed & self.allowed)

    def opened(self, start: bool, end: bool) -> "Lattice":
        """For sequences that lack their start or their end: a path may begin, or stop, in any state."""
        if not (start or end):
            return self
        graph, kept = self.graph.opened(start, end), self.weights[self.graph.inner_arcs(start, end)]
        return replace(self, graph=graph, weights=np.pad(kept, (0, graph.arcs - len(kept))))

    def part(self, low: int, high: int) -> "Lattice":
        """Some positions, as one sequence."""
        allowed = None if self.allowed is None else self.allowed[low:high]
        return replace(self, scores=self.scores[low:high], bounds=np.array([0, high - low]), allowed=allowed)

    def chain(self, sequence: int) -> Chain:
        start, end = self.bounds[sequence : sequence + 2].tolist()
        return Chain(lambda low, high: self.part(start + low, start + high), end - start)

    def positions_of(self, sequences: Integers) -> Integers:
        return ranges(self.bounds[sequences], np.diff(self.bounds)[sequences])

    def only(self, sequences: Integers) -> "Lattice":
        """The lattice of some of the sequences, given in ascending order."""
        if len(sequences) == len(self.bounds) - 1:
            return self
        rows, bounds = self.positions_of(sequences), bounds_of(np.diff(self.bounds)[sequences])
        allowed = None if self.allowed is None else self.allowed[rows]
        return replace(self, scores=self.scores[rows], bounds=bounds, allowed=allowed)

    def best_paths(self) -> Integers:
        """The best path's state at every position, or -1 throughout a sequence with no legal path.

        Ties go to the arc that comes first in the graph, settled from the last position backwards.
        """
        from annotator.lattice.tuned_viterbi import viterbi

        path = viterbi(self.graph, self.weights, self.scores, self.bounds, self.allowed, self._longest_in_lanes)
        for index, chain in self._chains():
            states, _ = chain.best_states(1)
            path[self.bounds[index] : self.bounds[index + 1]] = states[0] if len(states) else -1
        return path

    @cached_property
    def _longest_in_lanes(self) -> int:
        are_few = np.count_nonzero(np.diff(self.bounds) > LONGEST_IN_LANES) < FEWEST_IN_LANES
        return LONGEST_IN_LANES if are_few else len(self.scores)

    def _chains(self) -> Iterator[tuple[int, Chain]]:
        """The sequences that the lanes leave out."""
        long = np.flatnonzero(np.diff(self.bounds) > self._longest_in_lanes).tolist()
        return ((index, self.chain(index)) for index in long)

    def marginals(self, group: Integers, groups: int, count_arcs: bool = False) -> Marginals:
        """Forward-backward, with the posteriors of states summed into `groups` columns by `group[state]`."""
        from annotator.lattice.tuned_posteriors import forward_backward

        if np.shape(group) != (self.graph.states,) or not 0 <= np.min(group) <= np.max(group) < groups:
            raise ValueError("the groups do not fit the graph's states")
        log_z, posteriors, counts = forward_backward(
            self.graph,
            self.weights,
            self.scores,
            self.bounds,
            self.allowed,
            group,
            groups,
            count_arcs,
            self._longest_in_lanes,
        )
        for index, chain in self._chains():
            log_z[index], own = chain.log_z, posteriors[self.bounds[index] : self.bounds[index + 1]]
            for number, (low, high) in reversed(list(enumerate(chain.windows))):
                own[low:high], extra = chain.marginals(number, group, groups)
                counts += extra
        doubtful = np.flatnonzero(~np.isfinite(log_z) & (np.diff(self.bounds) <= self._longest_in_lanes)).tolist()
        for index in doubtful:
            from annotator.lattice import plain

            own = posteriors[self.bounds[index] : self.bounds[index + 1]]
            block = max(PLAIN_TABLE_CELLS // (self.graph.states + 1), isqrt(len(own)), 1)
            log_z[index], extra = plain.forward_backward(
                *self.plain_arguments(index), native(group, np.int64), own, block
            )
            counts += extra
        return Marginals(log_z, posteriors, counts, len(doubtful))

    def expectations(self) -> Expectations:
        if self.link:
            return self.link.expectations(self)
        log_z, posteriors, arc_counts, _ = self.marginals(self.graph.column, self.graph.columns, count_arcs=True)
        return Expectations(float(log_z.sum()), self.graph.rule_counts(arc_counts), posteriors)

    def plain_arguments(self, index: int) -> tuple[Integers, Integers, Floats, Integers, Integers, Floats, Flags]:
        """One sequence, as the plain kernels take it."""
        graph, start, end = self.graph, self.bounds[index], self.bounds[index + 1]
        allowed = np.ones((end - start, len(graph.labels)), bool) if self.allowed is None else self.allowed[start:end]
        return (
            native(graph.source, np.int64),
            native(graph.target, np.int64),
            native(self.weights, np.float64),
            native(graph.column, np.int64),
            native(graph.label, np.int64),
            native(self.scores[start:end], np.float32),
            native(allowed, np.bool_),
        )

    def dead_end(self, index: int) -> int:
        """The first position of a sequence that no path reaches; its length if the paths only cannot end."""
        from annotator.lattice import plain

        return plain.dead_end(*self.plain_arguments(index))
