"""The shared result type."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import basis_mismatch as bm


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    arrays(float, (6, 3), elements=st.integers(-2, 2)), arrays(int, 3, elements=st.integers(0, 7))
)
def test_dense_coefficients_round_trip_and_rank(dense, counts):
    batch = bm.Fit.from_coefficients(dense, "done")
    assert_array_equal(batch.coefficients, dense)
    assert_array_equal(batch.stop_reason, ["done"] * 3)
    largest = batch.largest(counts)
    for x, n, column in zip(dense.T, counts, largest.T, strict=True):
        expected = sorted(sorted(np.flatnonzero(x), key=lambda k: -abs(x[k]))[:n])
        fit = bm.Fit.from_coefficients(x, "done")
        assert_array_equal(fit.support, np.flatnonzero(x))
        assert_array_equal(fit.largest(n), expected)
        assert_array_equal(column, expected + [-1] * (len(largest) - len(expected)))


def test_nan_coefficients_are_unsolved():
    fit = bm.Fit.from_coefficients([[1, np.nan, 1]], ["a", "b", "c"], solved=[True, True, False])
    assert_array_equal(fit.solved, [True, False, False])
