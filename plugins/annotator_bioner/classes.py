"""Classes of words that occur among the same neighbours, learned from unlabelled text.

Each word's positive pointwise mutual information with its neighbours is reduced by SVD (Levy and Goldberg 2014),
and the directions are clustered by k-means, coarsely and finely.
"""

from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec import Struct

from annotator.plugin import DataError, Integers, read_records
from annotator_bioner.hashing import Numbering, packed, unpacked
from annotator_bioner.tokens import shifted, tokenise

SIZES = (40, 150, 500, 1500)
DIMENSIONS = 100
LEAST_COUNT = 3
MOST_WORDS = 100_000
MOST_TEXTS = 100_000


class WordClasses(Struct, frozen=True, dict=True):
    """The hashes of words in lower case, and for each its class at each of SIZES, counted from 1."""

    words: bytes = b""
    classes: bytes = b""

    def __post_init__(self) -> None:
        if len(self.words) % 8 or len(self.classes) != len(self.words) // 8 * 2 * len(SIZES):
            raise ValueError("the words and their classes do not fit each other")

    @cached_property
    def _lookup(self) -> tuple[Numbering, Integers]:
        table = np.frombuffer(self.classes, "<u2").reshape(-1, len(SIZES))
        return Numbering(unpacked(self.words)), np.pad(table, [(0, 1), (0, 0)]).T.astype(np.uint64)

    def of(self, words: Integers) -> Integers:
        """`[size, word]`; 0 for an unknown word."""
        numbering, table = self._lookup
        return table[:, numbering[words]]


def learn_classes(path: Path) -> WordClasses:
    return _learn(path.resolve(), path.stat().st_mtime_ns)


@lru_cache(1)
def _learn(path: Path, changed: int) -> WordClasses:
    from scipy import sparse
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    tokens = tokenise(list(islice(read_records(path), MOST_TEXTS)))
    keys, token_word, counts = np.unique(tokens.lower, return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[: min(MOST_WORDS, np.count_nonzero(counts >= LEAST_COUNT))]
    size = len(kept)
    if size < 2:
        raise DataError(f"{path} has too little text to learn word classes from")
    number = np.full(len(keys), size)
    number[kept] = np.arange(size)
    word = number[token_word]

    def neighbours(*offsets: int) -> sparse.csr_array:
        others = np.concatenate([shifted(word, tokens.bounds, offset, size) for offset in offsets])
        pairs = (np.tile(word, len(offsets)), others)
        return sparse.csr_array((np.ones(len(others), np.float32), pairs), (size + 1, size + 1))[:size]

    seen = sparse.hstack([neighbours(-1), neighbours(1), neighbours(-2, -3), neighbours(2, 3)]).tocoo()
    smoothed = seen.sum(axis=0) ** 0.75
    seen.data = np.log(seen.data * smoothed.sum() / (seen.sum(axis=1)[seen.row] * smoothed[seen.col])).clip(0)
    left, values, _ = randomized_svd(normalize(seen.tocsr()), min(DIMENSIONS, size), n_iter=4, random_state=0)
    vectors = normalize(left * np.sqrt(values)).astype(np.float32)
    means = (KMeans(min(count, size // 2), init="random", n_init=1, max_iter=15, random_state=0) for count in SIZES)
    classes = np.column_stack([one.fit_predict(vectors) + 1 for one in means])
    return WordClasses(packed(keys[kept]), classes.astype("<u2").tobytes())
