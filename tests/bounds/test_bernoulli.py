import numpy as np
import pytest
from bounds.sampling import assert_agrees, assert_rejects, both_fields, normal, squares
from hypothesis import given, settings
from hypothesis import strategies as st

from basis_mismatch import bounds
from basis_mismatch.bounds import wishart

N, L = 14, 3


def spectra(sizes, field, rng, N=N):
    """The eigenvalues of ZᴴZ for each size, padded with infinity."""
    values = np.full((len(sizes), sizes.max()), np.inf)
    for size in np.unique(sizes):
        Z = normal(rng, (np.sum(sizes == size), N, size), field=field)
        values[sizes == size, :size] = np.linalg.eigvalsh(Z.conj().mT @ Z)
    return values


def binomial_spectra(power, field):
    rng, candidates = np.random.default_rng(0), bounds.most_candidates(N, power, field)
    return spectra(rng.binomial(candidates, L / candidates, 40_000), field, rng)


def assert_printed_is_complex(samples, field, corrected, printed):
    assert_agrees(samples, corrected)
    (assert_rejects if field == "real" else assert_agrees)(samples, printed)


@both_fields
def test_conditional_ecrb_and_wishart_moments(field):
    values = spectra(np.full(20_000, L), field, np.random.default_rng(1))
    first = np.sum(1 / values, axis=1)
    ecrb = bounds.conditional_ecrb(N, L, 2.0, field), bounds.conditional_ecrb_as_printed(N, L, 2.0)
    assert_printed_is_complex(2 * first, field, *ecrb)
    traces = bounds.inverse_gram_trace(N, L, field), bounds.inverse_gram_trace_as_printed(N, L)
    assert_printed_is_complex(N * first, field, *traces)
    assert_agrees(np.sum(values**-2, axis=1), bounds.inverse_wishart_trace(N, L, 2, field))


@both_fields
def test_global_ecrb(field):
    ecrb = bounds.global_ecrb(N, L, 1.0, field), bounds.global_ecrb_as_printed(N, L, 1.0)
    assert_printed_is_complex(np.sum(1 / binomial_spectra(1, field), axis=1), field, *ecrb)


@both_fields
def test_moments_expansion_and_ratio(field):
    values, noise = binomial_spectra(2, field), 0.002
    moments = zip(
        bounds.lmmse_moments(N, L, field), bounds.lmmse_moments_as_printed(N, L), strict=True
    )
    for power, pair in enumerate(moments, 1):
        assert_printed_is_complex(np.sum(values**-power, axis=1), field, *pair)
    errors = noise * np.sum(1 / (values + N * noise), axis=1)
    expansion = bounds.lmmse_error_expansion(N, L, noise, field=field)
    assert_printed_is_complex(errors, field, expansion, bounds.lmmse_error_as_printed(N, L, noise))

    errors, ecrb = np.sum(1 / (values + N * 0.3), axis=1), np.sum(1 / values, axis=1)
    assert_agrees(errors - bounds.lmmse_ratio(N, L, 0.3, field=field) * ecrb, 0)
    assert_rejects(errors - bounds.lmmse_ratio_as_printed(N, L, 0.3) * ecrb, 0)


@both_fields
@pytest.mark.parametrize("size", [1, 4, 5, 6, 9])
@pytest.mark.parametrize("noise", [1e-3, 0.1, 3.0])
def test_lmmse_error_at_any_snr_and_size_with_sign_amplitudes(field, size, noise):
    rng, N, v = np.random.default_rng(2), 6, 4.0
    H = normal(rng, (10_000, N, size), 1 / N, field)
    theta = rng.choice([-2.0, 2.0], (10_000, size, 1))
    y = H @ theta + normal(rng, (10_000, N, 1), noise, field)
    estimate = np.linalg.solve(H.conj().mT @ H + noise / v * np.eye(size), H.conj().mT @ y)
    exact = bounds.lmmse_error(N, size, noise, v, field, candidates=size)
    assert_agrees(squares(estimate - theta, 1) / N, exact)


@both_fields
@pytest.mark.parametrize(("N", "size"), [(8, 3), (20, 16), (256, 101), (256, 250)])
def test_the_eigenvalue_density_has_the_known_moments(field, N, size):
    small, large = 1e-12, 1e12
    traces = wishart.unresolved(
        N, np.array([size]), np.array([small, large]), 1 + (field != "real")
    )
    expected = [small * bounds.inverse_wishart_trace(N, size, 1, field), size]
    np.testing.assert_allclose(traces[:, 0], expected, rtol=1e-6)


@pytest.mark.parametrize("parts", [1, 2])
def test_the_large_system_form_has_its_stated_accuracy(parts, monkeypatch):
    sizes, ridges = np.array([1, 100, 200, 246, 252]), np.logspace(-4, 4, 30)
    exact = wishart.unresolved(256, sizes, ridges, parts)
    monkeypatch.setattr(wishart, "EXACT_SIZE", 0)
    error = abs(wishart.unresolved(256, sizes, ridges, parts) / exact - 1)
    assert np.all(error < 0.2 / (256 - sizes))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(5, 300), st.floats(0.01, 0.9))
def test_sums_equal_the_closed_forms(N, P):
    for field, n in ("real", N - 2), ("complex", N - 1):
        assert bounds.global_ecrb(N, P * n, 1.0, field) == pytest.approx(P * (1 - P**n) / (1 - P))
    first = ((N - 1) * N * P - N * P * (1 - P) - (N * P) ** 2 + N * P**N) / (
        (1 - P) ** 2 * N * (N - 1)
    )
    tail = P ** (N + 1) + N * P**N * (1 - P) + N * (N - 1) / 2 * P ** (N - 1) * (1 - P) ** 2
    second = (P - tail) / ((1 - P) ** 3 * (N - 1))
    assert bounds.lmmse_moments_as_printed(N, P * (N - 2)) == pytest.approx((first, second))


@both_fields
def test_a_million_measurements(field):
    N, P, noise = 10**6, 0.3, 1e-4
    assert bounds.global_ecrb(N, P * N, 1.0, field) == pytest.approx(P / (1 - P), rel=1e-4)
    assert N * bounds.lmmse_moments(N, P * N, field)[1] == pytest.approx(P / (1 - P) ** 3, rel=1e-4)
    shortfall = 1 - bounds.lmmse_ratio(N, P * N, noise, field=field)
    assert shortfall == pytest.approx(1 - bounds.lmmse_ratio_as_printed(N, P * N, noise), rel=1e-3)


def test_outside_the_domain():
    assert list(bounds.inverse_gram_trace(10, [0, 8, 9, 10, 30])) == [0, 80, *[np.inf] * 3]
    assert bounds.conditional_ecrb(10, 9, 1.0, "complex") == 9
    assert bounds.global_ecrb(1000, 1, 1.0, candidates=999) == np.inf
    with pytest.raises(ValueError, match=r"sparsity \(9\).* 8 candidates"):
        bounds.global_ecrb(10, 9, 1.0)
    with pytest.raises(ValueError, match="at most 6 candidates"):
        bounds.lmmse_error_expansion(10, 3, 0.1, candidates=8)
    with pytest.raises(ValueError, match="field must be 'real' or 'complex'"):
        bounds.global_ecrb(10, 3, 1.0, "quaternion")
