import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from annotator.plugin import Indicators, bounds_of


@given(st.lists(st.lists(st.integers(0, 6), max_size=70), max_size=5), st.integers(1, 40))
def test_the_products_are_those_of_the_matrix(rows, size):
    matrix = np.array([np.bincount(row, minlength=7) if row else np.zeros(7) for row in rows]).reshape(-1, 7)
    features = Indicators(np.array([one for row in rows for one in row], np.uint32), bounds_of(map(len, rows)), 7)
    weights, flow = (np.random.default_rng(size).integers(-9, 9, (count, size)) for count in (7, len(rows)))
    assert_allclose(features.scores(weights), matrix @ weights)  # Sums of small whole numbers are exact.
    assert_allclose(features.counts(flow), matrix.T @ flow)


@pytest.mark.parametrize(
    ("columns", "bounds"), [([3], [0, 1]), ([-1], [0, 1]), ([0], [0, 2]), ([0], [0, 2, 1]), ([np.nan], [0, 1])]
)
def test_what_the_kernels_would_misread_is_refused(columns, bounds):
    with pytest.raises(ValueError, match=r"do not fit|integers"):
        Indicators(np.array(columns), np.array(bounds), 3)
