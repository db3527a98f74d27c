"""Encoders for records of numbers or words. NaN is a missing number."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from msgspec.structs import replace

from annotator.arrays import Flags, Floats
from annotator.batch import Batch
from annotator.errors import DataError, RecordError
from annotator.models.encoder import DenseWindow, Encoder, Features
from annotator.models.symbols import Width, at_offsets, one_hot, reach_of
from annotator.observations import BIN, OBSERVATIONS
from annotator.options import Option, Options
from annotator.records import Record

LARGEST = 1e30
MOST_WORDS = 1_000_000
AT_ONCE = 1 << 20
EMISSIONS = Option(
    "emissions",
    "What observations that are no letters are: symbols, real numbers or counts. [usually by their type]",
    str,
    choices=("categorical", "gaussian", "poisson"),
    training=True,
)


def _observed(record: Record, wanted: str) -> Any:
    if record not in OBSERVATIONS:
        raise RecordError(f"it holds letters, and the model takes {wanted}")
    return OBSERVATIONS[record]


def _pieces(batch: Batch) -> list[Any]:
    arrays = (OBSERVATIONS[record] for record in batch.records)
    return [own[at : at + AT_ONCE] for own in arrays for at in range(0, len(own), AT_ONCE)]


class Categories(Encoder, frozen=True):
    """As `Symbols`, for words or integers."""

    name = "categories"
    gives_way: ClassVar[bool] = True  # Another plugin may have had the name first.
    reads_observations = True
    words: tuple[str, ...] = ()
    window: Width = 1

    @property
    def width(self) -> int:
        return self.window * len(self.words)

    def feature_names(self) -> Sequence[str]:
        return at_offsets(self.words, self.window)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def prepare(self, record: Record, options: Options) -> None:
        if (values := _observed(record, "words or integers")).shape[1] > 1:
            raise RecordError(f"it has {values.shape[1]} values a position, and categorical emissions take one")
        if self.words and (unseen := set(_spelled(np.unique(values))) - {*self.words, ""}):
            record.warnings.append(f"the model has never seen the symbols {' '.join(sorted(unseen)[:10])}")

    def fitted(self, batch: Batch) -> Self:
        distinct = (word for piece in _pieces(batch) for word in _spelled(np.unique(piece)) if word)
        words = self.words or tuple(sorted(set(distinct), key=lambda word: (word.isdecimal() and len(word), word)))
        if not 0 < len(words) <= MOST_WORDS:
            raise DataError(f"the data has {len(words):,} different symbols, and may have from 1 to {MOST_WORDS:,}")
        return replace(self, words=words)

    def encode(self, batch: Batch) -> Features:
        symbols = []
        for distinct, places in (np.unique(piece.ravel(), return_inverse=True) for piece in _pieces(batch)):
            symbols.append(np.array([self._numbers.get(word, len(self.words)) for word in _spelled(distinct)])[places])
        return one_hot(np.concatenate(symbols), len(self.words), self.window, batch.bounds)


def _spelled(values: Any) -> list[str]:
    """2.0 is the symbol 2, and NaN is none."""
    return [
        one if isinstance(one, str) else "" if np.isnan(one) else str(int(one) if one % 1 == 0 else one)
        for one in values.tolist()
    ]


class Numbers(Encoder, frozen=True):
    """For each dimension at each offset: its standard score z, z squared, and whether it is missing.

    Attributes:
        counts: The numbers are counts, and z is that of log(1 + count).
        centre, spread: Of each dimension in training.
        bin: How many bases a position stood for in training.
    """

    name: ClassVar[str] = "numbers"
    gives_way: ClassVar[bool] = True  # Another plugin may have had the name first.
    reads_observations = True
    centre: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()
    window: Width = 1
    counts: bool = False
    bin: int | None = None

    def __post_init__(self) -> None:
        if len(self.centre) != len(self.spread) or not all(0 < one < np.inf for one in self.spread):
            raise ValueError("each dimension needs a centre and a spread")

    @property
    def width(self) -> int:
        return 3 * self.window * len(self.centre)

    def named(self, *terms: str) -> list[str]:
        dimensions = range(1, len(self.centre) + 1)
        return [f"{term} {number}" if len(dimensions) > 1 else term for term in terms for number in dimensions]

    def feature_names(self) -> Sequence[str]:
        return at_offsets(self.named("value", "square", "missing"), self.window)

    def prepare(self, record: Record, options: Options) -> None:
        values = _observed(record, "numbers")
        if values.dtype.kind == "U":
            raise RecordError("it holds words, and the model takes numbers")
        if self.centre and values.shape[1] != len(self.centre):
            raise RecordError(f"it has {values.shape[1]} numbers a position, and the model takes {len(self.centre)}")
        for at in range(0, len(values), AT_ONCE):
            own = values[at : at + AT_ONCE].astype(float)
            _refuse(own, at, abs(own) > LARGEST, f"no number may be larger than {LARGEST:g}; NaN is missing data")
            if self.counts:
                _refuse(own, at, (own < 0) | (own % 1 > 0), "Poisson emissions take only counts: 0, 1, 2...")
        if self.bin not in (None, BIN.get(record, 1)):
            record.warnings.append(f"its bins have {BIN.get(record, 1):,} bases, and those of training {self.bin:,}")

    def _scaled(self, values: Any) -> Floats:
        return np.log1p(values, dtype=float) if self.counts else values.astype(float)

    def fitted(self, batch: Batch) -> Self:
        pieces, bins = _pieces(batch), {BIN.get(record, 1) for record in batch.records}
        if len(dimensions := {one.shape[1] for one in pieces}) > 1:
            raise DataError(f"some records have {min(dimensions)} numbers a position, and some {max(dimensions)}")
        if len(bins) > 1:
            raise DataError(f"some records have bins of {min(bins):,} bases, and some of {max(bins):,}")
        if bins != {1}:
            logging.getLogger("annotator").info("a position is a bin of %s bases", f"{max(bins):,}")
        count = np.maximum(sum(np.sum(~np.isnan(one), axis=0) for one in pieces), 1)
        centre = sum(np.nansum(self._scaled(one), axis=0) for one in pieces) / count
        spread = np.sqrt(sum(np.nansum((self._scaled(one) - centre) ** 2, axis=0) for one in pieces) / count)
        spread = np.where(spread > 0, spread, 1)
        return replace(self, centre=tuple(centre.tolist()), spread=tuple(spread.tolist()), bin=bins.pop())

    def standard_scores(self, batch: Batch) -> Floats:
        return (self._scaled(np.concatenate(_pieces(batch))) - self.centre) / self.spread

    def encode(self, batch: Batch) -> Features:
        scores = self.standard_scores(batch)
        known = np.nan_to_num(scores).clip(-100, 100)
        return DenseWindow(np.hstack([known, known**2, np.isnan(scores)]), batch.bounds, reach_of(self.window))


def _refuse(values: Floats, first: int, wrong: Flags, reason: str) -> None:
    if wrong.any():
        position, dimension = np.argwhere(wrong)[0].tolist()
        raise RecordError(f"it has {values[position, dimension]:g} at position {first + position + 1:,}, and {reason}")


class Moments:
    """X = [1, x, x squared...] in float64, with zeros for a missing x. They are a density's sufficient statistics."""

    def __init__(self, values: Floats, powers: int) -> None:
        self.present, self.values, self.powers = ~np.isnan(values), np.nan_to_num(values), powers

    def _matrix(self) -> Floats:
        return np.hstack([self.present * self.values**power for power in range(self.powers)])

    def scores(self, weights: Floats) -> Floats:
        return self._matrix() @ weights

    def counts(self, posteriors: Floats, /) -> Floats:
        return self._matrix().T @ posteriors


class GaussianNumbers(Numbers, frozen=True):
    """What an HMM with Gaussian emissions sees: standard scores."""

    name = "gaussian"

    def feature_names(self) -> Sequence[str]:
        return self.named("present", "value", "square")

    def encode(self, batch: Batch) -> Features:
        return Moments(self.standard_scores(batch), 3)


class PoissonNumbers(Numbers, frozen=True):
    """What an HMM with Poisson emissions sees: the counts. `centre` and `spread` only give training its start."""

    name = "poisson"
    counts: bool = True

    @property
    def width(self) -> int:
        return 2 * len(self.centre)

    def feature_names(self) -> Sequence[str]:
        return self.named("present", "count")

    def encode(self, batch: Batch) -> Features:
        return Moments(np.concatenate(_pieces(batch)).astype(float), 2)
