"""Encoders for sequences over any alphabet."""

from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from annotator.arrays import indices_in, places
from annotator.batch import Batch
from annotator.errors import DataError, UsageError
from annotator.models.encoder import Encoder, Features, Window
from annotator.options import Option, Options
from annotator.records import Record

WIDEST = 201
MOST_SYMBOLS = 10_000
Width = Annotated[int, Meta(ge=1, le=WIDEST)]
WINDOW = Option("window", "The odd number of positions that a CRF sees.", int, 7, least=1, most=WIDEST, training=True)


def reach_of(window: int) -> int:
    if window % 2 == 0:
        raise UsageError(f"a window has a middle, so its width must be odd, not {window}")
    return window // 2


class Symbols(Encoder, frozen=True):
    """One indicator for each letter at each offset. A letter outside the alphabet is an even mix of all."""

    name = "symbols"
    alphabet: str = ""
    window: Width = 1

    @property
    def width(self) -> int:
        return self.window * len(self.alphabet)

    def prepare(self, record: Record, options: Options) -> None:
        if self.alphabet and (unseen := set(record.sequence) - set(self.alphabet)):
            record.warnings.append(f"the model has never seen the letters {' '.join(sorted(unseen)[:30])}")

    def fitted(self, batch: Batch) -> Self:
        alphabet = self.alphabet or "".join(sorted(set().union(*(record.sequence for record in batch.records))))
        if len(alphabet) > MOST_SYMBOLS:
            raise DataError(f"an alphabet may have at most {MOST_SYMBOLS:,} letters")
        return replace(self, alphabet=alphabet)

    def encode(self, batch: Batch) -> Features:
        from scipy import sparse

        size, reach = len(self.alphabet), reach_of(self.window)
        symbols = indices_in(self.alphabet, "".join(record.sequence for record in batch.records))
        rows = sparse.vstack([sparse.eye(size), np.full((1, size), 1 / size), np.zeros((1, size))])
        design = sparse.block_diag([rows] * self.window, "csr", np.float32)
        return Window(symbols, size + 1, batch.bounds, np.arange(-reach, reach + 1), design)


class Place(Encoder, frozen=True):
    """Where a position is, counted from the start in steps. The last indicator covers all the rest."""

    name = "place"
    steps: Annotated[int, Meta(ge=1, le=1000)] = 1
    step: Annotated[int, Meta(ge=1)] = 1

    @property
    def width(self) -> int:
        return self.steps

    def encode(self, batch: Batch) -> Features:
        symbols = np.minimum(places(batch.bounds) // self.step, self.steps - 1)
        design = np.eye(self.steps + 1, self.steps, dtype=np.float32)
        return Window(symbols, self.steps, batch.bounds, np.zeros(1, int), design)
