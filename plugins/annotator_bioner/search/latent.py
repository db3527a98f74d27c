"""Latent semantic indexing (Deerwester et al. 1990).

With X the unit TF-IDF rows of a sample of the documents and X ~ U S V', a text x becomes the direction of x V.
"""

from typing import Any

import numpy as np

from annotator.plugin import Floats, Integers
from annotator_bioner.search.postings import Postings
from annotator_bioner.search.storage import Segment
from annotator_bioner.search.weights import smoothed_idf, sublinear_tf, unit

MOST_SAMPLED = 40_000
MOST_TERMS = 50_000


def write_latent(field: Postings, dimensions: int, base: Segment | None) -> None:
    """Row i of `projection` is idf times V for the term `latent keys[i]`, and `vectors` has each document's.

    An update is folded in with the projection of its `base`.
    """
    if base:
        keys, projection = (base.rows(f"{field.field}/{name}") for name in ("latent keys", "projection"))
    else:
        keys, projection = _projection(field, dimensions)
        field.arrays.extend(f"{field.field}/latent keys", keys, "<u8")
        field.arrays.extend(f"{field.field}/projection", projection, "<f4")
    for run in field.runs:
        postings = field.read(run)
        counts = _matrix(postings, postings["document"] - run.documents.start, len(run.documents), keys)
        field.arrays.extend(f"{field.field}/vectors", unit(counts @ projection), "<f4")


def _projection(field: Postings, dimensions: int) -> tuple[Integers, Floats]:
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    stride = -(-field.documents // MOST_SAMPLED)
    sampled = -(-field.documents // stride)
    sample = np.concatenate([one[one["document"] % stride == 0] for one in map(field.read, field.runs)])
    keys, frequencies = np.unique(sample["key"], return_counts=True)
    kept = np.sort(np.argsort(-frequencies, kind="stable")[:MOST_TERMS])
    keys, idf = keys[kept], smoothed_idf(frequencies[kept], sampled)
    projection = np.zeros((0, 0), np.float32)
    if len(keys):
        rows = normalize(_matrix(sample, sample["document"] // stride, sampled, keys).multiply(idf).tocsr())
        _, values, right = randomized_svd(rows, min(dimensions, *rows.shape), n_oversamples=30, random_state=0)
        # Past the rank of the sample, directions are noise that no document has and a query might.
        projection = idf[:, None] * right[values > 1e-4 * values[0]].T
    return keys, projection


def _places(known: Integers, keys: Integers) -> tuple[Integers, Integers]:
    """Which of the keys are among the sorted known ones, and where."""
    at = np.searchsorted(known, keys)
    inside = np.flatnonzero(at < len(known))
    found = inside[known[at[inside]] == keys[inside]]
    return found, at[found]


def _matrix(postings: Any, rows: Integers, height: int, keys: Integers) -> Any:
    from scipy import sparse

    found, columns = _places(keys, postings["key"])
    return sparse.csr_array((sublinear_tf(postings["count"][found]), (rows[found], columns)), (height, len(keys)))
