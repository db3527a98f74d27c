"""One sequence of any length, as windows whose lattices are made when they are needed, and then dropped.

The pass from the left keeps only the row between two windows. The pass from the right computes each window again from
its row. So the results are those of the whole lattice, and memory is that of one window.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import isqrt
from typing import Any, NamedTuple, Protocol

import numpy as np

from annotator.arrays import Flags, Floats, Integers, native
from annotator.lattice.graph import Graph

WINDOW = 1 << 16
TABLE_CELLS = 1 << 21


class _Scored(Protocol):
    """What a chain reads of a `Lattice`."""

    @property
    def graph(self) -> Graph: ...
    @property
    def weights(self) -> Floats: ...
    @property
    def scores(self) -> Floats: ...
    @property
    def allowed(self) -> Flags | None: ...


class Paths(NamedTuple):
    """`states[path, position]`, and the logarithm of each path's probability among all."""

    states: Integers
    log_probabilities: Floats


class _Forward(NamedTuple):
    """The row before each window, and the one after the last."""

    rows: list[Floats]
    is_log: bool
    log_z: float


class _Traced(NamedTuple):
    """A window's last row, and paths through it: from the cells `before` it to those at its `last` position."""

    row: Floats
    before: Integers
    last: Integers


class Chain:
    """`source(low, high)` gives the lattice of those positions, as one sequence."""

    def __init__(self, source: Callable[[int, int], Any], length: int) -> None:
        self.source, self.length, self.bounds = source, length, np.array([0, length])
        self._first: _Scored = source(0, 1)
        self.graph: Graph = self._first.graph
        self.windows = self._cut(ranks=1)
        self._posteriors_at_end: dict[int, Floats] = {}  # By window, those of the states at its last position.

    def _cut(self, ranks: int) -> list[tuple[int, int]]:
        fitting = max(TABLE_CELLS // (self.graph.states * ranks), isqrt(self.length))
        step = min(WINDOW, 1 << fitting.bit_length() - 1)
        return [(low, min(low + step, self.length)) for low in range(0, self.length, step)]

    @cached_property
    def _order(self) -> Integers:
        return np.argsort(self.graph.target, kind="stable")

    @cached_property
    def _weight_shift(self) -> float:
        return float(self._first.weights.max(initial=-1e30))

    def _into(self, is_log: bool) -> Any:
        from annotator.lattice.chain_kernels import LEAST_EXPONENT, Into

        weights = self._first.weights[self._order].astype(np.float64)
        if not is_log:
            weights = np.where(weights > -np.inf, np.exp(np.maximum(weights - self._weight_shift, LEAST_EXPONENT)), 0)
        first = np.searchsorted(self.graph.target[self._order], np.arange(self.graph.states + 2))
        return Into(native(first, np.uint32), native(self.graph.source[self._order], np.uint32), weights)

    def _slots(self, lattice: _Scored) -> tuple[Integers, Floats]:
        """States with the same column and label share a slot."""
        if lattice.allowed is None:
            return native(self.graph.column, np.uint32), native(lattice.scores, np.float32)
        labels = len(self.graph.labels)
        kinds, slot = np.unique(self.graph.column * labels + self.graph.label, return_inverse=True)
        scores = np.where(lattice.allowed.take(kinds % labels, 1), lattice.scores.take(kinds // labels, 1), -np.inf)
        return native(slot, np.uint32), native(scores, np.float32)

    def _tables(self, lattice: _Scored, is_log: bool, *before: Floats) -> Iterator[tuple[Floats, float]]:
        """The window's table from each row, with the logarithm of its scale. A second row is for the upper bound."""
        from annotator.lattice import chain_kernels as kernels

        (slot, slots), into = self._slots(lattice), self._into(is_log)
        factors, shift = (slots, 0.0) if is_log else kernels.exponentials(slots)
        for row, tiny in zip(before, (0.0, kernels.FLOOR), strict=False):
            table = np.empty((len(slots) + 1, len(row)))
            table[0] = row
            if is_log:
                kernels.log_forward(into, slot, slots, table)
                yield table, 0.0
            else:
                scale = kernels.scaled_forward(into, slot, factors, tiny, table)
                yield table, scale + shift + self._weight_shift * len(slots)

    def _ending(self, row: Floats, is_log: bool) -> float:
        """The logarithm of what a row gives END."""
        ends = self.graph.target == self.graph.states
        with np.errstate(divide="ignore"):
            steps = (row if is_log else np.log(row))[self.graph.source[ends]] + self._first.weights[ends]
        return float(np.logaddexp.reduce(steps))

    @cached_property
    def _forward(self) -> _Forward:
        return self._scaled_forward() or self._log_forward()

    def _scaled_forward(self) -> _Forward | None:
        """Scaling drops what falls under a floor. It may have mattered if raising it to the floor moves Z."""
        upper = np.eye(1, self.graph.states + 1, self.graph.states)[0]
        rows, log_z, gap = [upper], 0.0, 0.0
        for window in self.windows:
            (table, least), (other, most) = self._tables(self.source(*window), False, rows[-1], upper)
            if least == -np.inf:
                return None
            rows.append(table[-1].copy())
            upper, log_z, gap = other[-1], log_z + least, gap + (most - least)
        ending = self._ending(rows[-1], False)
        is_sure = ending - self._weight_shift > -200 and gap + self._ending(upper, False) - ending < 1e-7
        return _Forward(rows, False, log_z + ending) if is_sure else None

    def _log_forward(self) -> _Forward:
        rows = [np.where(np.arange(self.graph.states + 1) == self.graph.states, 0, -np.inf)]
        for window in self.windows:
            if rows[-1].max() == -np.inf:
                break
            [(table, _)] = self._tables(self.source(*window), True, rows[-1])
            rows.append(table[-1].copy())
        return _Forward(rows, True, self._ending(rows[-1], True))

    @property
    def log_z(self) -> float:
        return self._forward.log_z

    def dead_end(self, index: int = 0) -> int:
        """As `Lattice.dead_end`."""
        last = len(self._forward.rows) - 2
        [(table, _)] = self._tables(self.source(*self.windows[last]), True, self._forward.rows[last])
        return self.windows[last][0] + int(np.count_nonzero(table[1:].max(axis=1) > -np.inf))

    def _table(self, index: int, lattice: _Scored | None = None) -> Floats:
        lattice = lattice or self.source(*self.windows[index])
        return next(self._tables(lattice, self._forward.is_log, self._forward.rows[index]))[0]

    def _smoothed(self, table: Floats, later: Floats, group: Integers, counts: Floats) -> tuple[Floats, Floats]:
        from annotator.lattice.chain_kernels import smooth

        is_log, posteriors = self._forward.is_log, np.zeros((len(table) - 1, int(group.max()) + 1), np.float32)
        own = np.zeros(self.graph.arcs)
        earlier = smooth(
            self._into(is_log), table, is_log, later, native(np.append(group, 0), np.int64), posteriors, own
        )
        counts[self._order] += own
        return earlier, posteriors

    def marginals(
        self, index: int, group: Integers, groups: int, lattice: _Scored | None = None
    ) -> tuple[Floats, Floats]:
        """A window's `posteriors[position, group]` and arc counts. It is quickest to ask from the last to the first.

        Args:
            lattice: The window's, if the caller has it already.
        """
        counts, (low, high), known = np.zeros(self.graph.arcs), self.windows[index], self._posteriors_at_end
        if self.log_z == -np.inf:
            return np.zeros((high - low, groups), np.float32), counts
        if index == len(self.windows) - 1:  # END is one step further.
            end = np.eye(1, self.graph.states + 1, self.graph.states)[0]
            known[index], _ = self._smoothed(np.array([self._forward.rows[-1], end]), end, group, counts)
        elif index not in known:
            for later in range(min(known, default=len(self.windows) - 1), index, -1):
                self.marginals(later, np.zeros_like(group), 1)
        known[index - 1], posteriors = self._smoothed(self._table(index, lattice), known[index], group, counts)
        return np.pad(posteriors, ((0, 0), (0, groups - posteriors.shape[1]))), counts

    def sampled(self, count: int, random: np.random.Generator) -> Paths:
        """Paths that are drawn from the posterior."""
        from annotator.lattice.chain_kernels import sample

        rows, is_log, log_z = self._forward
        count, into = count if log_z > -np.inf else 0, self._into(is_log)
        states, logs = np.empty((count, self.length), np.min_scalar_type(self.graph.states)), np.zeros(count)

        def drawn(table: Floats, last: Integers) -> Integers:
            return sample(into, table, is_log, native(last, np.int64), random.random((count, len(table))), logs)

        last = drawn(np.array([rows[-1], rows[-1]]), np.full(count, self.graph.states))[:, 0]
        for index in reversed(range(len(self.windows) if count else 0)):
            own = drawn(self._table(index), last)
            states[:, slice(*self.windows[index])], last = own[:, 1:], own[:, 0]
        return Paths(states, logs)

    def best(self, count: int) -> Paths:
        """The likeliest paths, in order. There are fewer if there are no more."""
        states, scores = self.best_states(count)
        return Paths(states, np.minimum(scores - self.log_z, 0))

    def best_states(self, count: int) -> tuple[Integers, Floats]:
        """The same, with their scores.

        The pass from the left traces each window back from its best cells. Those are mostly where the paths do cross
        into the next window, and then it need not be computed again.
        """
        from annotator.lattice.chain_kernels import best_forward, trace, viterbi_forward

        into, boundary, windows = self._into(is_log=True), self.graph.states, self._cut(count)
        forward = viterbi_forward if count == 1 else best_forward
        states = np.empty((count, self.length), np.min_scalar_type(boundary))

        def advanced(slot: Integers, slots: Floats, before: Floats) -> tuple[Floats, Integers]:
            pointers = np.zeros((len(slots), *before.shape), np.int32)
            return forward(into, native(slot, np.uint32), native(slots, np.float32), before, pointers), pointers

        def through(index: int, last: Integers | None = None) -> _Traced:
            row, pointers = advanced(*self._slots(self.source(*windows[index])), traced[index].row)
            last = np.argsort(-row.ravel(), kind="stable")[:count] if last is None else last
            steps = trace(pointers, native(last, np.int64))
            states[: len(last), slice(*windows[index])] = steps[:, 1:] // count
            return _Traced(row, steps[:, 0].copy(), last)

        traced = [_Traced(np.full((boundary + 1, count), -np.inf), np.zeros(0, int), np.zeros(0, int))]
        traced[0].row[boundary, 0] = 0
        for index in range(len(windows)):
            traced.append(through(index))
        if not (self.graph.target == boundary).any():
            return states[:0], np.zeros(0)
        ended, pointers = advanced(np.arange(boundary + 1) == boundary, np.array([[-np.inf, 0]]), traced[-1].row)
        scores = ended[boundary][ended[boundary] > -np.inf]
        last = pointers[0, boundary, : len(scores)]
        for index in reversed(range(len(windows) if len(scores) else 0)):
            guess = traced[index + 1]
            last = (guess if np.array_equal(guess.last, last) else through(index, last)).before
        return states[: len(scores)], scores


class Posteriors:
    """A chain's `[position, group]`. Rows are computed when a slice asks for them; any other use computes them all."""

    def __init__(self, chain: Chain, group: Integers, groups: int) -> None:
        self.chain, self.group, self.shape = chain, group, (chain.length, groups)

    def __len__(self) -> int:
        return self.chain.length

    def __getitem__(self, key: Any) -> Floats:
        if not isinstance(key, slice) or key.step:
            return self._whole[key]
        (low, high, _), step = key.indices(len(self)), self.chain.windows[0][1]
        indices = range(low // step, -(-high // step))
        parts = [self.chain.marginals(index, self.group, self.shape[1])[0] for index in reversed(indices)]
        return np.concatenate([np.zeros((0, self.shape[1]), np.float32), *reversed(parts)])[low % step :][: high - low]

    @cached_property
    def _whole(self) -> Floats:
        return self[:]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.asarray(self._whole, dtype)

    @property
    def T(self) -> Floats:
        return self._whole.T
