"""Thousands of small problems on awkward dictionaries, each judged by its defining conditions."""

import numpy as np
import pytest
from scipy.sparse.linalg import aslinearoperator
from solvers.helpers import assert_lasso_optimal, draw, normal, pulses, tones

import basis_mismatch as bm

KINDS = {
    "gaussian": lambda _, H: H,
    "unequal": lambda random, H: H * 10 ** random.uniform(-4, 4, H.shape[1]),
    "signs": lambda _, H: np.sign(H.real),
    "pulses": lambda random, H: pulses(*H.shape, random.uniform(1, 3)),
    "tones": lambda _, H: tones(*H.shape),
    "low rank": lambda random, H: normal(random, (len(H), len(H) // 2 + 1)) @ H[: len(H) // 2 + 1],
    "repeated": lambda random, H: random.choice(H, 80, axis=1) * random.integers(-1, 3, 80),
    "positive": lambda _, H: H.real + 10,
}


def _least_residual(H, y, cutoff=None):
    norms = np.linalg.norm(H, axis=0)
    unit = H[:, norms > 0] / norms[norms > 0]
    return np.linalg.norm(y - unit @ np.linalg.lstsq(unit, y, cutoff)[0])


@pytest.mark.filterwarnings("error", "ignore:.*not solved")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 300), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_solutions_meet_their_definitions(kind, seeds):
    for seed in seeds:
        random = np.random.default_rng(seed)
        field = complex if seed % 4 == 3 else float
        H = KINDS[kind](random, normal(random, random.integers(1, [50, 90]), field))
        L, sigma = random.integers(min(H.shape) // 2 + 1) + 1, [0.1, 1e-3, 1e-6, 1e-9, 0][seed % 5]
        y = draw(H=H, L=L, B=1, sigma=sigma, field=field, seed=seed).Y[:, 0]
        given, target = aslinearoperator(H) if seed % 7 == 6 else H, sigma * np.sqrt(len(y))
        fits = {
            "lasso": bm.lasso(given, y, 2 * sigma),
            "pursuit": bm.basis_pursuit(given, y, target),
            "omp": bm.omp(given, y, L),
            "ols": bm.omp(given, y, L, selection="least_squares"),
            "cosamp": bm.cosamp(given, y, L),
        }
        for name, fit in fits.items():
            x = fit.coefficients
            left = np.linalg.norm(y - H @ x)
            rounding = 1e-12 * (np.linalg.norm(y) + np.linalg.norm(H, axis=0) @ abs(x))
            if not fit.solved:
                assert (name, fit.stop_reason) == ("pursuit", "infeasible"), seed
                assert _least_residual(H, y, 1e-9) > target, seed
            elif name == "lasso":
                assert_lasso_optimal(H, y, x, 2 * sigma, 1e-7)
            elif name == "pursuit" and x.any():
                assert abs(left - target) <= 1e-6 * target + rounding, seed
                assert_lasso_optimal(H, y, x, tolerance=1e-7)
            elif name == "pursuit":
                assert left <= target, seed
            else:
                assert left <= _least_residual(H[:, fit.support], y) * (1 + 1e-7) + rounding, seed
