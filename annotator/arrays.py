"""Array types, and helpers for many sequences packed end to end.

Sequence i of a pack holds the positions `bounds[i]:bounds[i + 1]`.
"""

import string
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)


def native(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """The values, contiguous and writable, so that each kernel compiles for one signature only."""
    array = np.asarray(values, dtype, "C")  # `np.require` takes ten times as long.
    return array if array.flags.writeable else array.copy()


def bounds_of(lengths: Iterable[int]) -> Integers:
    lengths = lengths.ravel() if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=bounds[1:])
    return bounds


def ranges(starts: Integers, lengths: Integers) -> Integers:
    """The numbers of each range, end to end."""
    bounds = bounds_of(lengths)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths)


def runs(values: Integers, bounds: Integers) -> Integers:
    """The bounds of the runs of equal values. No run crosses from one sequence to the next."""
    return np.union1d(np.flatnonzero(values[1:] != values[:-1]) + 1, bounds)


def groups_of_like_length(lengths: Sequence[int], total: int) -> Iterator[list[int]]:
    """Indices, longest first, in groups whose lengths add up to about `total`."""
    group: list[int] = []
    size = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        group.append(index)
        size += lengths[index]
        if size >= total:
            yield group
            group, size = [], 0
    if group:
        yield group


def places(bounds: Integers) -> Integers:
    """Each position's place in its own sequence, from 0."""
    return np.arange(bounds[-1]) - np.repeat(bounds[:-1], np.diff(bounds))


def upper_case(text: str) -> str:
    """Of ASCII alone, since `str.upper` can change a length."""
    return text.translate(_UPPER)


def code_points(text: str) -> Integers:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def indices_in(alphabet: str, text: str) -> Integers:
    """Each character's place in the alphabet, or the alphabet's length if it is out of the alphabet."""
    letters = code_points(alphabet)
    table = np.full(int(letters.max(initial=0)) + 2, len(alphabet), np.int32)
    table[letters] = np.arange(len(alphabet))
    return table.take(code_points(text), mode="clip")
