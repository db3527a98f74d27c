"""Words, phrases and features as 64-bit hashes, so that a whole batch of them is one array."""

import zlib
from typing import Any

import numpy as np

from annotator.plugin import Integers, native, ranges

_ODD = np.uint64(0xD6E8FEB86659FD93)


def hashes(values: Integers, starts: Integers, ends: Integers) -> Integers:
    """One hash for each `values[start:end]`."""
    from annotator_bioner.kernels import span_hashes

    return span_hashes(native(values, np.uint64), native(starts, np.int64), native(ends, np.int64))


def joined(first: Integers, *rest: Any) -> Integers:
    """Element by element, one hash for the values together. A text stands for itself in every element."""
    value: Any = first.astype(np.uint64, copy=False)
    for more in rest:
        value = value * _ODD
        value ^= np.uint64(zlib.crc32(more.encode())) if isinstance(more, str) else more.astype(np.uint64, copy=False)
    return value


class Numbering:
    """Numbers for keys, in the order in which they first come.

    Attributes:
        numbers: Those of the keys that it was made from.
    """

    def __init__(self, keys: Integers) -> None:
        from annotator_bioner.kernels import filled

        self.table = np.zeros((2 << len(keys).bit_length(), 2), np.uint64)
        self.numbers = filled(self.table, native(keys, np.uint64))

    @property
    def firsts(self) -> Integers:
        """Where each number first comes."""
        return np.flatnonzero(np.diff(np.maximum.accumulate(self.numbers), prepend=-1))

    def __getitem__(self, keys: Integers) -> Integers:
        """-1 for one that is out of vocabulary."""
        from annotator_bioner.kernels import numbers

        return numbers(self.table, native(keys, np.uint64).ravel()).reshape(keys.shape)


class Phrases:
    """The phrases `keys[start:end]`, to be found in other sentences. Of equal ones, the first is found."""

    def __init__(self, keys: Integers, starts: Integers, ends: Integers) -> None:
        lengths = ends - starts
        self.beginnings = Numbering(hashes(keys, np.repeat(starts, lengths), ranges(starts + 1, lengths)))
        self.phrase, self.count = np.full(lengths.sum(), -1), len(starts)
        real = np.flatnonzero(lengths)[::-1]
        self.phrase[self.beginnings[hashes(keys, starts[real], ends[real])]] = real

    def find(self, keys: Integers, bounds: Integers, hidden: tuple[Integers, Integers] | None = None) -> Integers:
        """The starts, ends and phrases of the leftmost-longest matches.

        `hidden` has a number for each phrase and one for each sentence; where they are equal there is no match.
        """
        from annotator_bioner.kernels import leftmost_longest

        owners, readers = hidden or (np.zeros(self.count, np.int64), np.ones(len(bounds), np.int64))
        owners, bounds, readers = (native(one, np.int64) for one in (owners, bounds, readers))
        return leftmost_longest(self.beginnings.table, self.phrase, owners, native(keys, np.uint64), bounds, readers).T


def packed(keys: Integers) -> bytes:
    return keys.astype("<u8").tobytes()


def unpacked(keys: bytes) -> Integers:
    return np.frombuffer(keys, "<u8")
