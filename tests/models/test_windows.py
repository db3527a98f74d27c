"""Features are never written out, so here they are, and the two products are compared."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import FLOAT32
from scipy import sparse

from annotator import Record
from annotator.arrays import bounds_of
from annotator.models.encoder import DenseWindow, Window
from annotator.models.symbols import Symbols
from annotator.tasks.custom import Custom

BOUNDS = bounds_of([5, 0, 1, 12, 2])


def neighbours(values, offsets, beyond):
    """For each position, the values at the offsets from it within its own sequence."""
    return [
        [one[at + offset] if 0 <= at + offset < len(one) else beyond for offset in offsets]
        for one in np.split(values, BOUNDS[1:-1])
        for at in range(len(one))
    ]


def assert_acts_as(features, matrix, columns):
    random = np.random.default_rng(1)
    gradient, weights = (random.normal(size=(rows, columns)).astype(np.float32) for rows in matrix.shape)
    assert_allclose(features.scores(weights), matrix @ weights, atol=FLOAT32)
    assert_allclose(features.counts(gradient), matrix.T @ gradient, atol=FLOAT32)


@pytest.mark.parametrize("columns", [1, 16, 37])  # Less than a vector, exactly one, and several.
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_window_equals_its_matrix(form, columns):
    random, offsets = np.random.default_rng(0), np.array([-7, -1, 0, 2])
    symbols, design = random.integers(3, size=BOUNDS[-1]), random.integers(2, size=(4, 4, 6)).astype(np.float32)
    matrix = design[np.arange(4), neighbours(symbols, offsets, 3)].sum(axis=1)
    assert_acts_as(Window(symbols, 3, BOUNDS, offsets, form(design.reshape(16, 6))), matrix, columns)


@pytest.mark.parametrize("reach", [0, 1, 6])
def test_a_dense_window_equals_its_matrix(reach):
    vectors = np.random.default_rng(0).random((BOUNDS[-1], 3))
    matrix = np.reshape(neighbours(vectors, range(-reach, reach + 1), np.zeros(3)), (len(vectors), -1))
    assert_acts_as(DenseWindow(vectors, BOUNDS, reach), matrix, 5)


def test_a_strange_letter_is_an_even_mix():
    features = Symbols("AB", 3).encode(Custom().split([Record("r", "A*B")]))
    assert_acts_as(features, np.array([[0, 0, 1, 0, 0.5, 0.5], [1, 0, 0.5, 0.5, 0, 1], [0.5, 0.5, 0, 1, 0, 0]]), 2)


@pytest.mark.parametrize(("symbols", "rows"), [([0, 3], 3), ([0, -1], 3), ([0], 3), ([0, 1], 2)])
def test_a_wrong_index_never_reaches_a_kernel(symbols, rows):
    with pytest.raises(ValueError, match="do not fit"):
        Window(np.array(symbols), 2, np.array([0, 2]), np.array([0]), np.eye(rows))
