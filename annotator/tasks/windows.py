"""A long record as overlapping short ones, of which a task and its encoders need to know nothing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from annotator.arrays import Integers
from annotator.batch import Batch
from annotator.errors import UsageError
from annotator.lattice.chain import Chain
from annotator.lattice.lattice import Lattice
from annotator.models.encoder import Encoder
from annotator.records import Record, Slot

LONGEST_WHOLE = 1_000_000
MARGIN = 1024  # What a window has on each side for the encoders to see. It starts at a multiple of this too.
OFFSET = Slot[int]("offset")  # Where a window starts in its record.
Split = Callable[[Sequence[Record]], Batch]


class Places:
    """As `places(bounds) + shift`, but computed only where it is indexed."""

    def __init__(self, bounds: Integers, shift: int) -> None:
        self._bounds, self._shift = bounds, shift

    def __len__(self) -> int:
        return int(self._bounds[-1])

    def __getitem__(self, key: Any) -> Any:
        positions = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key) % len(self)
        return positions - self._bounds[np.searchsorted(self._bounds, positions, "right") - 1] + self._shift

    def __array__(self, dtype: Any = None, copy: Any = None) -> Integers:
        return np.asarray(self[:], dtype)


def window_of(record: Record, low: int, high: int) -> tuple[Record, slice]:
    """With its margins, and where the positions low:high are in it. An array with a row for each letter is cut too."""
    length = len(record.sequence)
    own = slice(first := max(low // MARGIN - 1, 0) * MARGIN, high + MARGIN)
    extra = {
        name: one[own] if isinstance(one, np.ndarray) and one.shape[:1] == (length,) else one
        for name, one in record.extra.items()
    }
    window = replace(record, sequence=record.sequence[own], labels=record.labels and record.labels[own], extra=extra)
    OFFSET[window] = first
    return window, slice(low - first, high - first)


def chain_of(record: Record, split: Split, lattice_of: Callable[[Batch], Lattice]) -> Chain:
    def source(low: int, high: int) -> Lattice:
        window, core = window_of(record, low, high)
        return lattice_of(split([window])).part(core.start, core.stop)

    return Chain(source, len(record.sequence))


def check_reach(encoders: Sequence[Encoder], record: Record, split: Split) -> None:
    """Windows give exact results only if no feature depends on what lies beyond their margins."""
    for encoder in encoders:
        weights = np.random.default_rng(0).normal(size=(encoder.width, 1)).astype(np.float32)
        for place in (len(record.sequence) * sixth // 6 // MARGIN * MARGIN for sixth in range(1, 6)):
            narrow, core = window_of(record, place, place + 64)
            wide, _ = window_of(record, max(place - 8 * MARGIN, 0), place + 8 * MARGIN)
            near, far = (encoder.encode(split([one])).scores(weights) for one in (narrow, wide))
            if not np.allclose(near[core], far[place - OFFSET[wide] :][:64], rtol=1e-4, atol=1e-4):
                raise UsageError(
                    f"the encoder '{encoder.name}' sees more than {MARGIN:,} letters around a position, so it takes "
                    f"at most {LONGEST_WHOLE:,} letters, and {record.id[:80]} has more"
                )
