"""Localisation as an input of both steps for bonds."""

from collections.abc import Sequence

import numpy as np

from annotator.plugin import Batch, DenseWindow, Encoder, Features, Floats, Record
from annotator_disulfide.locations import PLACES


class Located(Encoder, frozen=True):
    """At each position, the distribution of its protein over PLACES. It is even where nothing was predicted."""

    name = "located"
    ignores_headers = True

    @property
    def width(self) -> int:
        return len(PLACES)

    def encode(self, batch: Batch) -> Features:
        chances = location_probabilities(batch.records, unknown=1 / len(PLACES))
        return DenseWindow(np.repeat(chances[batch.owners], np.diff(batch.bounds), axis=0), batch.bounds, 0)


def location_probabilities(records: Sequence[Record], unknown: float) -> Floats:
    """`[record, place]`, as the required model for localisation has them."""
    found = (record.annotations.get("localisation") for record in records)
    rows = [one.probabilities if one and one.probabilities else [unknown] * len(PLACES) for one in found]
    return np.array(rows).reshape(-1, len(PLACES))
