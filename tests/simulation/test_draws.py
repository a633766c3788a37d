import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gamma

from basis_mismatch.simulation import mismatch, sensing, signals
from basis_mismatch.simulation.streams import gaussian, stream


def rng(index=0):
    return stream(5, "test", index)


@pytest.mark.parametrize("shape", [0.5, 1, 2, 4, 10, 50])
def test_grid_errors_follow_scipys_generalized_gaussian(shape):
    law = stats.gennorm(shape, scale=0.1 * np.sqrt(gamma(1 / shape) / gamma(3 / shape)))
    assert stats.kstest(mismatch.grid_errors(rng(), 50_000, 0.01, shape), law.cdf).pvalue > 1e-3


def test_grid_errors_of_infinite_shape_fill_a_cell_at_variance_one_twelfth():
    errors = mismatch.grid_errors(rng(), 50_000, 1 / 12, np.inf)
    assert stats.kstest(errors, stats.uniform(-0.5, 1).cdf).pvalue > 1e-3


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("law", ["gaussian", "sign", "subsample"])
def test_sensing_keeps_energy_on_average(law, field):
    s = rng().standard_normal(30)
    energies = [
        np.sum(abs(sensing.sensing_matrix(rng(i), 12, 30, law, field) @ s) ** 2)
        for i in range(1, 1500)
    ]
    assert abs(np.mean(energies) - s @ s) < 4 * stats.sem(energies)


def test_sign_sensing_has_two_values():
    assert set(sensing.sensing_matrix(rng(), 16, 40, "sign").ravel()) == {-0.25, 0.25}


def test_complex_errors_are_circular():
    errors = mismatch.unstructured_errors(rng(), (40_000,), 4.0, "complex")
    assert abs(np.mean(abs(errors) ** 2) - 4) < 4 * stats.sem(abs(errors) ** 2)
    assert abs(np.mean(errors**2)) < 4 * np.std(errors**2) / 200


def test_separated_supports_are_uniform_over_all_that_qualify():
    allowed = [s for s in itertools.combinations(range(8), 3) if min(np.diff(s)) >= 2]
    drawn, counts = np.unique(
        signals.random_supports(rng(), 20_000, 8, 3, 2), axis=0, return_counts=True
    )
    assert list(map(tuple, drawn)) == allowed
    assert stats.chisquare(counts).pvalue > 1e-3


def test_bernoulli_sizes_are_binomial():
    sizes = (signals.bernoulli_supports(rng(), 20_000, 30, 6, 0.4) >= 0).sum(axis=1)
    expected = 20_000 * stats.binom(6, 0.4).pmf(np.arange(7))
    assert stats.chisquare(np.bincount(sizes), expected).pvalue > 1e-3


@given(st.integers(0, 2**40), st.integers(1, 6), st.integers(1, 8), st.integers(1, 3))
def test_more_vectors_extend_fewer(seed, vectors, sparsity, separation):
    def draw(count):
        supports = signals.random_supports(stream(seed, "s", 0), count, 30, sparsity, separation)
        return supports, signals.amplitudes(stream(seed, "a", 0), supports, 2.0, field="complex")

    for few, many in zip(draw(vectors), draw(vectors + 3), strict=True):
        np.testing.assert_array_equal(few, many[:vectors])


def test_streams_differ_by_seed_purpose_and_index():
    keys = itertools.product((1, 2), ("noise", "support"), (0, 1))
    assert len({gaussian(stream(*key), (1,))[0] for key in keys}) == 8


def test_supports_on_a_lattice_keep_apart_also_across_a_period():
    supports = signals.lattice_supports(rng(), 4000, [6, 5], [True, False], 2, 2)
    rows, columns = (np.ptp(each, axis=1) for each in np.unravel_index(supports, (6, 5)))
    found = set(zip(rows.tolist(), columns.tolist(), strict=True))
    assert found == {(r, c) for r in range(6) for c in range(5) if 2 <= r <= 4 or c >= 2}
    counts = np.bincount(signals.lattice_supports(rng(), 4000, [6, 5], [True, False], 3).ravel())
    assert np.abs(counts - 400).max() < 4 * np.sqrt(4000 * 0.1 * 0.9)
    with pytest.raises(ValueError, match="no room for 2 atoms"):
        signals.lattice_supports(rng(), 1, [3, 3], [True, True], 2, 2)
