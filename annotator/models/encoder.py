"""What a model sees of a batch: a matrix X of positions by features, which is never written out."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from msgspec import Struct

from annotator.arrays import Floats, Integers, native
from annotator.batch import Batch
from annotator.options import Option, Options
from annotator.records import Record

STRETCH = 1 << 16  # Positions whose scores are added at once.


class Features(Protocol):
    """The two products with X that scoring and training need, in float32.

    Features that are zero in most rows may also have `add_scores(weights, total)`, which adds X @ weights in place.
    """

    def scores(self, weights: Floats) -> Floats:
        """X @ weights."""

    def counts(self, flow: Floats, /) -> Floats:
        """X.T @ flow. It takes posteriors to expected counts, and a gradient by the scores to one by the weights."""


class Encoder(Struct, frozen=True, dict=True, forbid_unknown_fields=True):
    """Makes features. Its fields are its settings and its fitted state, and a model file stores them as JSON.

    Attributes:
        cost: How many times smaller a shard must be, so that it does not take minutes.
        reads_observations: It reads the slot OBSERVATIONS, of records that have numbers or words and no letters.
        ignores_headers: As a task's, for what `encode` reads.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[Option, ...]] = ()
    cost: ClassVar[int] = 1
    reads_observations: ClassVar[bool] = False
    ignores_headers: ClassVar[bool] = False

    @property
    def width(self) -> int:
        """The number of features."""
        raise NotImplementedError

    def feature_names(self) -> Sequence[str]:
        """What `model show` calls each feature."""
        return [f"{self.name} {number}" for number in range(self.width)]

    def prepare(self, record: Record, options: Options) -> None:
        """Fetch what `encode` will need into a `Slot` of the record, or raise RecordError."""

    def fitted(self, batch: Batch) -> Self:
        """The encoder with what it learns from the training data, such as a vocabulary."""
        return self

    def extended(self, batch: Batch) -> Self:
        """A fitted encoder, with what it learns from more data. Any new features must come after the old ones."""
        return self

    def encode(self, batch: Batch) -> Features:
        raise NotImplementedError

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        """The features with this fraction of the input changed at random, so that no network learns it by heart."""
        return self.encode(batch)


class Window:
    """Features that each depend on one symbol and on its offset from the position.

    The weights are summed once for each offset and distinct symbol, so that a position costs one vector
    addition an offset, however many features a symbol has.

    Args:
        symbols: Each position's symbol, below `count`. Beyond its sequence a window sees the symbol `count`.
        design: A dense or sparse matrix. Row `o * (count + 1) + s` holds the features of s at `offsets[o]`.
    """

    def __init__(self, symbols: Integers, count: int, bounds: Integers, offsets: Integers, design: Any) -> None:
        if (
            design.shape[0] != len(offsets) * (count + 1)
            or len(symbols) != bounds[-1]
            or not ((symbols >= 0) & (symbols <= count)).all()
        ):
            raise ValueError("the symbols, bounds and design do not fit each other")  # The kernels do not check.
        self.layout = (native(symbols, np.uint32), count, native(bounds, np.int64), native(offsets, np.int64))
        self.design = design

    def scores(self, weights: Floats) -> Floats:
        from annotator.models.window_kernels import sum_rows

        return sum_rows(self.layout, self.design @ weights, 0, len(self.layout[0]))

    def _add_scores(self, weights: Floats, total: Floats) -> None:
        from annotator.models.window_kernels import sum_rows

        table = self.design @ weights
        for low in range(0, len(total), STRETCH):
            total[low : low + STRETCH] += sum_rows(self.layout, table, low, min(low + STRETCH, len(total)))

    def single_symbols(self) -> Integers | None:
        """If each position sees its own symbol alone, those symbols, which are then the rows of `design`."""
        return self.layout[0] if self.layout[3].tolist() == [0] else None

    def by_symbol(self, flow: Floats) -> Floats:
        """The rows of `flow`, summed for each row of `design`."""
        from annotator.models.window_kernels import spread_rows

        return spread_rows(self.layout, flow)

    def counts(self, flow: Floats) -> Floats:
        return self.design.T @ self.by_symbol(flow)


class Indicators:
    """Sparse features: position i has a one at each of `columns[bounds[i]:bounds[i + 1]]`."""

    def __init__(self, columns: Integers, bounds: Integers, width: int) -> None:
        columns, bounds = np.asarray(columns), np.asarray(bounds)
        if any(one.ndim != 1 or (one.size and one.dtype.kind not in "iu") for one in (columns, bounds)):
            raise ValueError("the columns and the bounds must each be one row of integers")
        if (
            bounds[0] != 0
            or bounds[-1] != len(columns)
            or (bounds[1:] < bounds[:-1]).any()
            or (len(columns) and not 0 <= columns.min() <= columns.max() < width)
        ):
            raise ValueError("the columns, bounds and width do not fit each other")  # The kernels do not check.
        self._columns, self._bounds, self._width = native(columns, np.int32), native(bounds, np.int64), width

    def scores(self, weights: Floats) -> Floats:
        from annotator.models.indicator_kernels import sum_rows

        if weights.shape[:-1] != (self._width,):
            raise ValueError("the weights need a row for each feature")
        return sum_rows(self._columns, self._bounds, native(weights, np.float32))

    def counts(self, flow: Floats) -> Floats:
        from annotator.models.indicator_kernels import spread_rows

        if flow.shape[:-1] != (len(self._bounds) - 1,):
            raise ValueError("there must be a row for each position")
        return spread_rows(self._columns, self._bounds, native(flow, np.float32), self._width)


class DenseWindow:
    """The vectors of the `2 * reach + 1` positions around each one, with zeros beyond its sequence."""

    def __init__(self, vectors: Floats, bounds: Integers, reach: int) -> None:
        # With `reach` empty rows after each sequence, a shifted slice never reads a neighbour.
        self.rows = np.arange(len(vectors)) + reach * np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        self.size = len(vectors) + reach * (len(bounds) - 1)
        spaced = np.zeros((self.size + 2 * reach, vectors.shape[1]), np.float32)
        spaced[self.rows + reach] = vectors
        self.spaced, self.width = spaced, 2 * reach + 1

    def _shifted(self) -> list[Floats]:
        return [self.spaced[offset : offset + self.size] for offset in range(self.width)]

    def scores(self, weights: Floats) -> Floats:
        total = np.zeros((self.size, weights.shape[1]), np.float32)
        for shifted, block in zip(self._shifted(), np.split(weights, self.width), strict=True):
            total += shifted @ block
        return total[self.rows]

    def counts(self, flow: Floats) -> Floats:
        spaced = np.zeros((self.size, flow.shape[1]), np.float32)
        spaced[self.rows] = flow
        return np.concatenate([shifted.T @ spaced for shifted in self._shifted()])


def summed_scores(features: Sequence[Features], weights: Sequence[Floats]) -> Floats:
    """The sum of X @ weights over some encoders. Windows add in place, so a long sequence needs only one table."""
    total = features[0].scores(weights[0])
    for one, matrix in zip(features[1:], weights[1:], strict=True):
        if type(one) is Window and type(features[0]) is Window:
            one._add_scores(matrix, total)
        elif hasattr(one, "add_scores") and type(features[0]) is Window:
            one.add_scores(matrix, total)
        else:
            total = total + one.scores(matrix)
    return total
