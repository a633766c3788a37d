import numpy as np
import pytest
from bounds.sampling import (
    assert_agrees,
    assert_rejects,
    both_fields,
    mismatched,
    normal,
    squares,
    z_score,
)
from scipy import integrate, special, stats

import basis_mismatch as bm
from basis_mismatch import bounds
from basis_mismatch.shrinkage import shrinkage


@both_fields
@pytest.mark.parametrize("L", [1, 2, 3, 50, 2000])
@pytest.mark.parametrize("snr_db", [-20, 20, 100, 200])
def test_quadrature_matches_an_integral_over_the_energy(field, L, snr_db):
    N, mismatch, energy = 200, 1e-4, 3.0
    noise, shape = energy / N / 10 ** (snr_db / 10), L / 2 if field == "real" else L
    law = stats.gamma(shape, scale=energy / shape)
    log_x = np.linspace(np.log(law.ppf(1e-30)), np.log(law.isf(1e-30)), 20_001)
    x = np.exp(log_x)
    weight, s = law.pdf(x) * x, mismatch * x + noise
    P, Sigma = bounds.information_terms(N, L, noise, mismatch, energy, field)
    np.testing.assert_allclose(P, integrate.trapezoid(weight / s, log_x), rtol=1e-8)
    expected = N * mismatch**2 / shape * integrate.trapezoid(weight * x / s**2, log_x)
    np.testing.assert_allclose(Sigma, expected, rtol=1e-8)


def test_quadrature_matches_the_closed_form_for_two_atoms():
    noise, mismatch = np.logspace(-24, -2, 12), 1e-4
    expected = np.exp(noise / mismatch) * special.exp1(noise / mismatch) / mismatch
    np.testing.assert_allclose(bounds.information_terms(9, 2, noise, mismatch)[0], expected, 1e-11)


@both_fields
@pytest.mark.parametrize("L", [1, 2, 3, 40])
def test_limits_are_the_terms_without_noise(field, L):
    limits = bounds.information_limits(50, L, 1e-3, 2.0, field)
    np.testing.assert_allclose(bounds.information_terms(50, L, 0, 1e-3, 2.0, field), limits, 1e-11)
    assert np.isinf(limits[0]) == ((2 if field == "real" else 1) >= L)


@both_fields
@pytest.mark.parametrize("L", [4, 15])
@pytest.mark.parametrize("noise", [0.0, 0.2])
def test_lmmse_reaches_the_bcrb_without_mismatch(field, L, noise):
    rng = np.random.default_rng(3)
    H, theta = normal(rng, (10, L), 0.1, field), normal(rng, (L, 20_000), 0.5, field)
    y = H @ theta + normal(rng, (10, 20_000), noise, field)
    errors = squares(bm.lmmse(H, y, range(L), 0.5, noise).values - theta)
    bound = bounds.bcrb(H, range(L), noise, 0.5)
    if noise == 0 and L <= 10:
        assert bound == 0
    else:
        assert_agrees(errors, bound)


@both_fields
def test_y_given_the_corrupted_dictionary_is_shrunk(field):
    rng, N, mismatch, h = np.random.default_rng(4), 400, 0.02, np.repeat([0.01, 0.2], 200)
    H = normal(rng, (N, 400), h, field)
    corrupted = H + normal(rng, H.shape, mismatch, field)
    slopes = np.sum(corrupted.conj() * H, axis=0).real / squares(corrupted)
    rho = shrinkage(corrupted, mismatch)
    for group in np.split(np.arange(400), 2):
        assert_agrees(slopes[group], h[group[0]] / (h[group[0]] + mismatch))
        assert_rejects(slopes[group], 1)
        assert_agrees(slopes[group] - rho[group], 0)
    assert np.ptp(shrinkage(corrupted[:, :200], mismatch)) == 0


def inverse_score_covariances(A, leaks, noise, v, field, batches=30, draws=20_000):
    """Tr Cov⁻¹ of the joint score of y ~ N(Aθ, leaks·|θ|² + σ²), by finite differences."""
    rng, (N, L) = np.random.default_rng(5), A.shape
    half = 0.5 if field == "real" else 1.0
    directions = np.eye(L) if field == "real" else np.vstack([np.eye(L), 1j * np.eye(L)])

    def log_density(y, theta):
        s = leaks @ abs(theta) ** 2 + noise
        return -half * (squares(y - A @ theta) / s + N * np.log(s) + squares(theta) / v)

    for _ in range(batches):
        theta = normal(rng, (L, draws), v, field)
        y = A @ theta + normal(rng, (N, draws), leaks @ abs(theta) ** 2 + noise, field)
        steps = 1e-6 * directions[:, :, None]
        score = np.array([log_density(y, theta + h) - log_density(y, theta - h) for h in steps])
        yield np.trace(np.linalg.inv(np.cov(score / 2e-6)))


@both_fields
@pytest.mark.parametrize("model", ["mismatch", "off-grid", "unequal columns"])
def test_bcrb_is_the_inverse_covariance_of_the_score(field, model):
    N, S, noise, v, mismatch = 12, np.arange(3), 0.05, 0.5, 0.08
    H, corrupted, *_ = mismatched(N, 30, 3, 1, 0, mismatch, field=field)
    if model == "mismatch":
        rho, given = np.full(3, 1 / (1 + N * mismatch)), corrupted
        bound = bounds.bcrb(corrupted, S, noise, v, mismatch, entry_variance=1 / N)
    elif model == "off-grid":
        rho, given = np.ones(3), H
        bound = bounds.bcrb(H, S, noise, v, mismatch, off_grid=True)
    else:
        given = corrupted + H * np.resize([0, 1, 9], 30)
        rho, bound = shrinkage(given, mismatch)[S], bounds.bcrb(given, S, noise, v, mismatch)
        assert np.ptp(rho) > 0.2
    traces = list(
        inverse_score_covariances(given[:, S] * rho, rho * mismatch, noise, v, field, 20, 5_000)
    )
    assert_agrees(traces, bound)
    if model == "mismatch":
        assert_rejects(traces, bounds.bcrb_as_printed(H, S, noise, v, mismatch))


def test_eq_15_as_printed_is_the_matrix_formula():
    H, S = np.random.default_rng(6).normal(size=(9, 4)), range(4)
    P, Sigma = bounds.information_terms(9, 4, 0.1, 0.3, 4 * 0.5)
    information = (H.T @ H + 0.3 * np.eye(4)) * P + (Sigma + 1 / 0.5) * np.eye(4)
    expected = np.trace(np.linalg.inv(information))
    assert bounds.bcrb_as_printed(H, S, 0.1, 0.5, 0.3) == pytest.approx(expected, rel=1e-12)


def test_saturation_level_and_onset():
    N, L, mismatch = 100, 25, 1e-5
    onset = bounds.saturation_snr_db(N, mismatch)
    errors = {200: [], onset: []}
    for snr_db, samples in errors.items():
        for seed in range(40):
            _, corrupted, Y, X, S, _ = mismatched(N, L, L, 20, snr_db, mismatch, seed)
            samples.append(squares(bm.least_squares(corrupted, Y, S).coefficients - X).mean())
    assert_agrees(errors[200], bounds.saturation_level(N, L, mismatch))
    assert_agrees(errors[onset], 2 * bounds.saturation_level(N, L, mismatch))


def test_saturation_level_is_no_bound_near_a_square_support():
    N, L, mismatch, errors = 40, 36, 1e-3, []
    for seed in range(30):
        _, corrupted, Y, X, S, _ = mismatched(N, L, L, 20, 200, mismatch, seed)
        errors.append(squares(bm.lmmse(corrupted, Y, S, 1 / L, mismatch).coefficients - X).mean())
    assert z_score(errors, bounds.saturation_level(N, L, mismatch)) < -6


def test_outside_the_domain():
    with pytest.raises(ValueError, match=r"sparsity \(20\) below measurements \(20\)"):
        bounds.saturation_level(20, 20, 1e-4)
    with pytest.raises(ValueError, match="cannot exceed the mean square of H"):
        bounds.bcrb(np.eye(30), [0], 0.1, 1.0, mismatch_variance=2.0)
    with pytest.raises(ValueError, match="amplitude_variance must be positive"):
        bounds.bcrb(np.eye(3), [0], 0.1, 0.0)
    assert bounds.saturation_snr_db(20, 0) == np.inf
    assert bounds.bcrb(np.eye(3), [0, 1], 0, 1.0, 1e-3) == 0
