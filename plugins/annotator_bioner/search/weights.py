"""How much a term counts. N is the number of documents, and df that of those with the term."""

import numpy as np

from annotator.plugin import Floats, Integers

SATURATION, LENGTH_NORMALISATION = 1.2, 0.75  # BM25's k1 and b, at their usual values.


def sublinear_tf(counts: Integers) -> Floats:
    return 1 + np.log(counts, dtype=np.float32)


def smoothed_idf(frequencies: Integers, documents: int) -> Floats:
    """idf = 1 + ln((1 + N) / (1 + df))."""
    return (1 + np.log((1 + documents) / (1.0 + frequencies))).astype(np.float32)


def bm25(counts: Integers, relative_lengths: Floats, documents: int) -> Floats:
    """For all the documents with one term: ln(1 + (N - df + 1/2) / (df + 1/2)) tf / (tf + k1 (1 - b + b length))."""
    idf = np.float32(np.log((documents + 1) / (len(counts) + 0.5)))
    return idf * counts / (counts + SATURATION * (1 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * relative_lengths))


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-12))
