"""Encoders for sequences over any alphabet."""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from annotator.arrays import Integers, indices_in, places
from annotator.batch import Batch
from annotator.errors import DataError, UsageError
from annotator.models.encoder import Encoder, Features, Window
from annotator.options import Option, Options
from annotator.records import Record

WIDEST = 201
MOST_SYMBOLS = 10_000
MOST_CONTEXTS = 500_000  # Each with each letter.
Width = Annotated[int, Meta(ge=1, le=WIDEST)]
WINDOW = Option("window", "The odd number of positions that a CRF sees.", int, 7, least=1, most=WIDEST, training=True)


def reach_of(window: int) -> int:
    if window % 2 == 0:
        raise UsageError(f"a window has a middle, so its width must be odd, not {window}")
    return window // 2


def at_offsets(names: Iterable[str], window: int) -> list[str]:
    names, reach = list(names), reach_of(window)
    return [f"{name} at {offset:+d}" for offset in range(-reach, reach + 1) for name in names] if reach else names


def one_hot(symbols: Integers, size: int, window: int, bounds: Integers) -> Window:
    """The symbol `size` is unknown, and an even mix of all."""
    reach = reach_of(window)
    return Window(symbols, size + 1, bounds, np.arange(-reach, reach + 1), _one_hot_design(size, window))


@lru_cache(4)
def _one_hot_design(size: int, window: int) -> Any:
    from scipy import sparse

    return sparse.block_diag([sparse.vstack([_indicators(size), np.zeros((1, size))])] * window, "csr", np.float32)


def _indicators(size: int) -> Any:
    from scipy import sparse

    return sparse.vstack([sparse.eye(size), np.full((1, size), 1 / size)])


def shifted(values: Integers, bounds: Integers, back: int, missing: int) -> Integers:
    """For each position, the value that far before it in its sequence."""
    earlier = np.roll(values, back)
    for step in range(back):
        earlier[(bounds[:-1] + step)[bounds[:-1] + step < bounds[1:]]] = missing
    return earlier


class Symbols(Encoder, frozen=True):
    """One indicator for each letter at each offset. A letter outside the alphabet is an even mix of all."""

    name = "symbols"
    ignores_headers = True
    alphabet: str = ""
    window: Width = 1

    @property
    def width(self) -> int:
        return self.window * len(self.alphabet)

    def feature_names(self) -> Sequence[str]:
        return at_offsets(self.alphabet, self.window)

    @cached_property
    def _known(self) -> dict[int, None]:
        return dict.fromkeys(map(ord, self.alphabet))

    def prepare(self, record: Record, options: Options) -> None:
        if self.alphabet and (unseen := set(record.sequence.translate(self._known))):
            record.warnings.append(f"the model has never seen the letters {' '.join(sorted(unseen)[:30])}")

    def fitted(self, batch: Batch) -> Self:
        alphabet = self.alphabet or "".join(sorted(set().union(*(record.sequence for record in batch.records))))
        if len(alphabet) > MOST_SYMBOLS:
            raise DataError(f"an alphabet may have at most {MOST_SYMBOLS:,} letters")
        return replace(self, alphabet=alphabet)

    def indices(self, batch: Batch) -> Integers:
        return indices_in(self.alphabet, "".join(record.sequence for record in batch.records))

    def encode(self, batch: Batch) -> Features:
        return one_hot(self.indices(batch), len(self.alphabet), self.window, batch.bounds)


class Contexts(Symbols, frozen=True):
    """One indicator for each letter after each `order` letters. Those may be unknown, or lie before the start.

    With A letters, the feature is `A * context + letter`, and a context is a number in base A + 1.
    """

    name = "contexts"
    ignores_headers = True
    gives_way: ClassVar[bool] = True  # Another plugin may have had the name first.
    order: Annotated[int, Meta(ge=0, le=20)] = 0

    @property
    def contexts(self) -> int:
        return (len(self.alphabet) + 1) ** self.order

    @property
    def width(self) -> int:
        return self.contexts * len(self.alphabet)

    def feature_names(self) -> Sequence[str]:
        return list(map("".join, product(*[f"{self.alphabet}?"] * self.order, self.alphabet)))

    def fitted(self, batch: Batch) -> Self:
        if (fitted := super().fitted(batch)).width > MOST_CONTEXTS:
            raise DataError(
                f"the order {self.order} is too high for {len(fitted.alphabet)} letters; "
                "lower it, or give the grammar a smaller 'alphabet'"
            )
        return fitted

    def encode(self, batch: Batch) -> Features:
        base, letters = len(self.alphabet) + 1, self.indices(batch)
        words = sum(shifted(letters, batch.bounds, back, base - 1) * base**back for back in range(self.order + 1))
        return Window(np.asarray(words), self.contexts * base, batch.bounds, np.zeros(1, int), self._design)

    @cached_property
    def _design(self) -> Any:
        from scipy import sparse

        rows = sparse.kron(sparse.eye(self.contexts), _indicators(len(self.alphabet)), "csr")
        return sparse.vstack([rows, np.zeros((1, self.width))], "csr", np.float32)


class Place(Encoder, frozen=True):
    """Where a position is, counted from the start in steps. The last indicator covers all the rest."""

    name = "place"
    ignores_headers = True
    steps: Annotated[int, Meta(ge=1, le=1000)] = 1
    step: Annotated[int, Meta(ge=1)] = 1

    @property
    def width(self) -> int:
        return self.steps

    def feature_names(self) -> Sequence[str]:
        return [f"from position {step * self.step + 1}" for step in range(self.steps)]

    def encode(self, batch: Batch) -> Features:
        symbols = np.minimum(places(batch.bounds) // self.step, self.steps - 1)
        design = np.eye(self.steps + 1, self.steps, dtype=np.float32)
        return Window(symbols, self.steps, batch.bounds, np.zeros(1, int), design)
