"""Records that hold numbers or words in place of letters."""

import hashlib
from typing import Any

import numpy as np

from annotator.errors import UsageError
from annotator.records import Record, Slot

OBSERVATIONS = Slot[Any]("observations")  # An array: of words, or of numbers, with a row for each position.
BIN = Slot[int]("bin")  # How many bases each position stands for, where that is more than one.
BASES = Slot[int]("bases")  # Then their total, since the last bin may be short.


def observe(record: Record, given: Any) -> None:
    """Its sequence becomes a stand-in of the same length, which differs where the observations do."""
    try:
        values = np.ma.filled(given.astype(float), np.nan) if np.ma.isMaskedArray(given) else np.asarray(given)
        if values.dtype == object:  # A data frame keeps words so, and numbers with gaps.
            values = values.astype(str if all(isinstance(one, str) for one in values.flat) else float)
    except (ValueError, TypeError) as error:
        raise UsageError(f"the observations of '{record.id[:80]}' are neither numbers nor words: {error}") from None
    if values.dtype.kind not in "biufU" or values.ndim not in (1, 2) or 0 in values.shape[1:]:
        raise UsageError(f"the observations of '{record.id[:80]}' need one word, or a row of numbers, a position")
    OBSERVATIONS[record] = values = np.ascontiguousarray(values[:, None] if values.ndim == 1 else values)
    digits = str(int.from_bytes(hashlib.sha256(values.data).digest()))
    record.sequence = digits[::-1][: len(values)].ljust(len(values), "0")
