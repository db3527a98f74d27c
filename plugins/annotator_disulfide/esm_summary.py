"""What ESM-2 tells the predictor of compartments. Model files hold weights for these very features."""

from typing import Self

import msgspec
import numpy as np

from annotator.plugin import Batch, Floats, Record, Slot
from annotator_proteins import Esm

FIRST, LAST = 200, 60  # Targeting signals are at the ends, so ESM-2 reads a long protein without its middle.
N_TERMINUS, C_TERMINUS = 30, 10
SUMMARY = Slot[Floats | None]("ESM-2's summary")  # A protein that has `None` trains the other features alone.


class EsmSummary(Esm, frozen=True):
    """The mean vector of a protein and of each terminus.

    Attributes:
        centre, spread: Of each feature in training. A few of ESM-2's dimensions are far larger than the rest.
    """

    name = "esm-summary"
    ignores_headers = True
    centre: tuple[float, ...] = ()
    spread: tuple[float, ...] = ()

    @property
    def width(self) -> int:
        return 3 * self.dimensions

    def fitted(self, batch: Batch) -> Self:
        known = np.array([own for own in map(self.summary, batch.records) if own is not None], np.float32)
        centre, spread = (tuple(one.tolist()) for one in (known.mean(axis=0), known.std(axis=0) + 1e-3))
        return msgspec.structs.replace(super().fitted(batch), centre=centre, spread=spread)

    def summary(self, record: Record) -> Floats | None:
        if record not in SUMMARY:
            ends = record.sequence[:FIRST] + record.sequence[FIRST:][-LAST:]
            vectors = self.embedding(record, ends).vectors.astype(np.float32)
            parts = vectors, vectors[:N_TERMINUS], vectors[-C_TERMINUS:]
            SUMMARY[record] = np.concatenate([part.mean(axis=0) for part in parts]).astype(np.float16)
        return SUMMARY[record]

    def vectors(self, batch: Batch) -> Floats:
        centre = np.array(self.centre, np.float32)
        rows = [centre if own is None else own for own in map(self.summary, batch.records)]
        return ((np.reshape(rows, (-1, self.width)) - centre) / self.spread).astype(np.float16)
