"""From each document's terms to each term's documents, by a merge sort on disk.

A run is the postings of some documents in a row, sorted by key. Keys are hashes, so their leading bits cut every run
into the same buckets of even size, and the merge takes a few buckets from all the runs at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from annotator.plugin import Floats, Integers
from annotator_bioner.search.storage import Arrays, Segment
from annotator_bioner.search.weights import smoothed_idf, sublinear_tf

POSTING = np.dtype([("key", "<u8"), ("document", "<u4"), ("count", "<u2")])
MERGED_AT_ONCE = 1_000_000
_BUCKETS = np.arange(4096, dtype=np.uint64) << np.uint64(52)


class Run(NamedTuple):
    """Bucket i is the postings `cuts[i]:cuts[i + 1]` of the file."""

    documents: range
    cuts: Integers


class Postings:
    """One field of the index while it is built."""

    def __init__(self, field: str, arrays: Arrays) -> None:
        self.field, self.arrays, self.file = field, arrays, arrays.scratch()
        self.runs: list[Run] = []
        self.documents = self.size = 0

    def add(self, documents: Sequence[tuple[bytes, bytes]]) -> None:
        """Each document is its keys and their counts."""
        numbers = range(self.documents, self.documents + len(documents))
        keys = np.frombuffer(b"".join(keys for keys, _ in documents), "<u8")
        run = np.empty(len(keys), POSTING)
        run["key"], run["count"] = keys, np.frombuffer(b"".join(counts for _, counts in documents), "<u2")
        run["document"] = np.repeat(numbers, np.array([len(keys) // 8 for keys, _ in documents], int))
        run = run[np.argsort(keys, kind="stable")]
        self.file.write(run.tobytes())
        self.runs.append(Run(numbers, self.size + np.append(np.searchsorted(run["key"], _BUCKETS), len(run))))
        self.documents, self.size = numbers.stop, self.size + len(run)

    def read(self, run: Run, first: int = 0, last: int = len(_BUCKETS)) -> Any:
        self.file.seek(run.cuts[first] * POSTING.itemsize)
        return np.frombuffer(self.file.read((run.cuts[last] - run.cuts[first]) * POSTING.itemsize), POSTING)

    def _merged(self) -> Iterator[Any]:
        steps = min(len(_BUCKETS), self.size // MERGED_AT_ONCE + 1)
        for first, last in pairwise(np.linspace(0, len(_BUCKETS), steps + 1, dtype=int)):
            postings = np.concatenate([self.read(run, first, last) for run in self.runs])
            yield postings[np.argsort(postings["key"], kind="stable")]

    def write(self, base: Segment | None) -> None:
        """Term i is `keys[i]`, and has the `documents` and `counts` from `bounds[i]` to `bounds[i + 1]`.

        For the norms of an update, the documents of its `base` count towards idf too.
        """
        squares, lengths, written = np.zeros(self.documents), np.zeros(self.documents), 0

        def extend(name: str, rows: Any, dtype: str) -> None:
            self.arrays.extend(f"{self.field}/{name}", rows, dtype)

        extend("bounds", [0], "<i8")
        for postings in self._merged():
            keys, frequencies = np.unique(postings["key"], return_counts=True)
            extend("keys", keys, "<u8")
            extend("bounds", written + np.cumsum(frequencies), "<i8")
            extend("documents", postings["document"], "<u4")
            extend("counts", postings["count"], "<u2")
            weights = sublinear_tf(postings["count"]) * np.repeat(self._idf(keys, frequencies, base), frequencies)
            np.add.at(squares, postings["document"], np.square(weights, dtype=float))
            np.add.at(lengths, postings["document"], postings["count"].astype(float))
            written += len(postings)
        extend("norms", np.sqrt(squares), "<f4")
        extend("lengths", lengths, "<f4")

    def _idf(self, keys: Integers, frequencies: Integers, base: Segment | None) -> Floats:
        if base is None:
            return smoothed_idf(frequencies, self.documents)
        (found, at), together = base.find(f"{self.field}/keys", keys), frequencies.copy()
        together[found] += base.take(f"{self.field}/bounds", at + 1) - base.take(f"{self.field}/bounds", at)
        return smoothed_idf(together, self.documents + base.size)
