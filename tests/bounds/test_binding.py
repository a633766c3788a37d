"""No estimator falls significantly below a bound that binds it."""

import numpy as np
import pytest
from bounds.sampling import mismatched, normal, sparse_vectors, squares, z_score

import basis_mismatch as bm
from basis_mismatch import bounds

SIZES = [(12, 1), (16, 2), (30, 6), pytest.param(40, 30, marks=pytest.mark.slow)]


def check_bcrb(N, L, mismatch, snr_db, off_grid, field, dictionaries):
    excess = {}
    for seed in range(dictionaries):
        H, corrupted, Y, X, S, noise = mismatched(N, 2 * N, L, 10, snr_db, mismatch, seed, field)
        given, rho = corrupted, 1 / (1 + N * mismatch)
        if off_grid:
            given, rho, Y = H, 1, Y + (corrupted - H) @ X
        bound = bounds.bcrb(
            given, S, noise, 1 / L, mismatch, entry_variance=1 / N, off_grid=off_grid
        )
        fits = {
            "lmmse": bm.lmmse(rho * given, Y, S, 1 / L, noise + rho * mismatch),
            "least squares": bm.least_squares(given, Y, S),
            "omp": bm.omp(given, Y, L),
            "lasso": bm.lasso(given, Y, np.sqrt(2 * np.log(2 * N) * (noise + mismatch)))
            if field == "real"
            else bm.cosamp(given, Y, min(L, N // 3)),
            "message passing": bm.message_passing(
                given, Y, L, noise, 0 if off_grid else mismatch, max_iterations=20
            ),
        }
        for name, fit in fits.items():
            excess.setdefault(name, []).append(np.mean(squares(fit.coefficients - X) - bound))
    for name, samples in excess.items():
        assert z_score(samples, 0) > -4, name


@pytest.mark.parametrize(("N", "L"), SIZES)
@pytest.mark.parametrize(("mismatch", "snr_db"), [(0, 10), (1e-4, 60), (2e-2, -10)])
def test_the_bcrb_binds_every_estimator(N, L, mismatch, snr_db):
    check_bcrb(N, L, mismatch, snr_db, False, "real", 15)


@pytest.mark.slow
@pytest.mark.parametrize(("N", "L"), [(12, 1), (24, 5), (24, 20)])
@pytest.mark.parametrize("mismatch", [1e-6, 1e-3, 5e-2])
@pytest.mark.parametrize("snr_db", [-10, 15, 100])
@pytest.mark.parametrize(("off_grid", "field"), [(True, "real"), (False, "complex")])
def test_the_bcrb_binds_off_grid_and_for_complex_data(N, L, mismatch, snr_db, off_grid, field):
    check_bcrb(N, L, mismatch, snr_db, off_grid, field, 30)


@pytest.mark.parametrize(("N", "L"), [(12, 1), (30, 6), (24, 10)])
@pytest.mark.parametrize("mismatch", [0, 1e-5, 1e-3])
@pytest.mark.parametrize("noise", [1e-12, 1e-6, 1e-1])
def test_the_iecrb_and_the_ecrb_bind_bice(N, L, mismatch, noise):
    rng, delays = np.random.default_rng(0), 4.0 * np.arange(L) + 5.3
    kernel, sensing = bm.kernels.Sinc(np.arange(60)), normal(rng, (N, 60), 1 / N)
    H = sensing @ kernel.atoms(delays)
    dH, d2H = (sensing @ kernel.derivative(delays, order) for order in (1, 2))
    errors = []
    for _ in range(150):
        moved = delays + normal(rng, L, mismatch)
        S, X = sparse_vectors(rng, L, L, 5)
        given = sensing @ kernel.atoms(moved), sensing @ kernel.derivative(moved, 1)
        fit = bm.bice(*given, H @ X + normal(rng, (N, 5), noise), S)
        errors.append(squares(fit.coefficients - X).mean())
    iecrb = bounds.iecrb(H, dH, d2H, range(L), noise, 1 / L, mismatch)
    assert z_score(errors, iecrb) > -4
    assert iecrb > bounds.ecrb(H, range(L), noise)
