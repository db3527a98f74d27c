"""Records cut into the sequences that a model labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np

from annotator.arrays import Integers
from annotator.records import Record

Encoded = TypeVar("Encoded", covariant=True)


class _Encodes(Protocol[Encoded]):
    def encode(self, batch: "Batch") -> Encoded: ...


@dataclass(eq=False)
class Batch:
    """The sequences of some records, packed end to end. A record may have any number of them.

    Attributes:
        bounds: Sequence i holds the positions `bounds[i]:bounds[i + 1]`.
        owners: Each sequence's record, in ascending order.
        starts, ends: The characters of its record that each position stands for.
    """

    records: Sequence[Record]
    bounds: Integers
    owners: Integers
    starts: Integers
    ends: Integers
    _encoded: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def positions(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def record_bounds(self) -> Integers:
        """Record i holds the positions `record_bounds[i]:record_bounds[i + 1]`."""
        return self.bounds[np.searchsorted(self.owners, np.arange(len(self.records) + 1))]

    def encode(self, encoder: _Encodes[Encoded]) -> Encoded:
        """The encoder's features, computed once however many models ask."""
        if encoder not in self._encoded:
            self._encoded[encoder] = encoder.encode(self)
        return self._encoded[encoder]
