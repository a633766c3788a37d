"""Positions on a continuum, and noise that is not Gaussian."""

import numpy as np
import pytest
from scipy import stats

from basis_mismatch.simulation import noise, sources


@pytest.mark.parametrize("dimensions", [1, 2])
def test_sources_keep_their_distance_also_round_a_period(dimensions):
    rng, ones = np.random.default_rng(0), np.ones(dimensions)
    layout = np.outer(ones, [0, 1]), 0.2 * ones, ones
    drawn = np.array([sources.random_positions(rng, 4, *layout) for _ in range(300)])
    first, second = np.triu_indices(4, 1)
    gaps = abs(drawn[:, first] - drawn[:, second])
    assert 0.2 <= np.minimum(gaps, 1 - gaps).max(axis=-1).min() < 0.205
    with pytest.raises(ValueError, match="cannot lie so far apart"):
        sources.random_positions(rng, 7, *layout)


@pytest.mark.parametrize("period", [0.0, 1.0])
def test_positions_are_those_of_drawing_until_they_fit(period):
    rng, layout = (
        np.random.default_rng(0),
        (np.array([[0, 1]]), np.array([0.3]), np.array([period])),
    )
    ours = np.array([sources.random_positions(rng, 2, *layout)[:, 0] for _ in range(2000)])
    tried = rng.random((8000, 2))
    gaps = np.ptp(tried, axis=1)
    kept = tried[(gaps >= 0.3) & (gaps <= 1 - 0.3 * period)]
    assert stats.ks_2samp(ours[:, 0], kept[:, 0]).pvalue > 0.001


def test_heavy_tails_are_students_t_of_unit_variance():
    rng = np.random.default_rng(0)
    drawn = noise.heavy_tailed(rng, rng.standard_normal(20_000), 4)
    assert stats.kstest(drawn, stats.t(4, scale=0.5**0.5).cdf).pvalue > 0.001


def test_quantised_values_take_even_levels():
    y = np.array([-4 + 0.3j, 1.9 - 2.1j, 4 + 2.1j])
    np.testing.assert_array_equal(noise.quantised(y, 2), [-3 + 1j, 1 - 3j, 3 + 3j])
    np.testing.assert_array_equal(noise.quantised(y.real, 1), [-2, 2, 2])
