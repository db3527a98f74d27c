"""Features from a language model that reads only some stretches of each protein."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from annotator.plugin import Batch, Floats, Integers

LONGEST = 400  # The most residues that attend to each other, which bounds time and memory a residue.
OVERLAP = 32  # What a view sees beyond the residues that are kept from it.
MOST_KEPT = 200_000  # With more positions, a batch computes its vectors again for each product.
Stretch = tuple[int, int]


class View(NamedTuple):
    """Residues of the record `owner` that are seen at once. Those at `places` are the batch's positions `rows`."""

    owner: int
    residues: str
    places: Integers
    rows: slice


def views(batch: Batch, stretches: Sequence[Iterable[Stretch]], longest: int = LONGEST) -> Iterator[View]:
    """Each stretch is seen by itself, and a long one in overlapping pieces."""
    for owner, (first, last), own in zip(batch.owners, pairwise(batch.bounds), stretches, strict=True):
        sequence, residues = batch.records[owner].sequence, batch.starts[first:last]
        for start, end in own:
            for kept_start, kept_end in pairwise(start + even_cuts(end - start, longest, OVERLAP)):
                low, high = max(kept_start - OVERLAP, start), min(kept_end + OVERLAP, end)
                begin, stop = np.searchsorted(residues, [kept_start, kept_end])
                if begin < stop:
                    yield View(
                        owner, sequence[low:high], residues[begin:stop] - low, slice(first + begin, first + stop)
                    )


def even_cuts(length: int, longest: int, overlap: int) -> Integers:
    """The borders of even pieces, each short enough to be seen with its overlaps."""
    inner = length - 2 * overlap
    count = -(-inner // (longest - 2 * overlap))
    return np.array([0, *(overlap + inner * index // count for index in range(1, count)), length])


def merged(stretches: Iterable[Stretch]) -> list[Stretch]:
    """Stretches that touch become one."""
    joined: list[Stretch] = []
    for start, end in sorted(stretches):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


class Vectors:
    """The features: for each view the vectors at its places, which `embed` gives, and zeros elsewhere."""

    def __init__(self, views: Iterable[View], embed: Callable[[View], Floats], positions: int, width: int) -> None:
        self._views, self._embed, self._positions, self._width = list(views), embed, positions, width

    def _computed(self) -> Iterator[tuple[slice, Floats]]:
        return ((view.rows, self._embed(view)) for view in self._views)

    @cached_property
    def _kept(self) -> list[tuple[slice, Floats]]:
        return list(self._computed())

    def _blocks(self) -> Iterable[tuple[slice, Floats]]:
        return self._kept if self._positions <= MOST_KEPT else self._computed()

    def scores(self, weights: Floats) -> Floats:
        total = np.zeros((self._positions, weights.shape[1]), np.float32)
        self.add_scores(weights, total)
        return total

    def add_scores(self, weights: Floats, total: Floats) -> None:
        for rows, vectors in self._blocks():
            total[rows] += vectors.astype(np.float32) @ weights

    def counts(self, flow: Floats) -> Floats:
        total = np.zeros((self._width, flow.shape[1]), np.float32)
        for rows, vectors in self._blocks():
            total += vectors.astype(np.float32).T @ flow[rows]
        return total
