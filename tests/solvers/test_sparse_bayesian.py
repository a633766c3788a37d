"""Sparse Bayesian learning against its likelihood, and by simulation."""

import numpy as np
import pytest
from bounds.sampling import normal
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import binomtest

import basis_mismatch as bm
from basis_mismatch.solvers.sparse_bayesian import updated_powers

ARRAY = bm.kernels.LineArray(np.arange(10) / 2)


def draw(rng, angles, snapshots, noise, kernel=ARRAY):
    y = kernel.atoms(angles) @ normal(rng, (len(angles), snapshots), field="complex")
    return y + normal(rng, y.shape, noise, "complex")


def test_the_updates_raise_the_likelihood_to_what_a_general_optimiser_reaches():
    root, H = (
        draw(np.random.default_rng(0), [-20, 13], 30, 0.5) / 30**0.5,
        ARRAY.atoms(ARRAY.grid()),
    )

    def cost(powers):
        covariance = (H * powers) @ H.conj().T + 0.5 * np.eye(10)
        misfit = np.vdot(root, np.linalg.solve(covariance, root)).real
        return np.linalg.slogdet(covariance)[1] + misfit

    path = [np.ones(H.shape[1])]
    for _ in range(4000):
        path.append(updated_powers(H, root, path[-1], 0.5))
    assert np.diff([cost(powers) for powers in path[:30]]).max() < 0
    best = minimize(cost, path[0] / 10, bounds=[(0, None)] * H.shape[1], tol=1e-13)
    assert cost(path[-1]) == pytest.approx(best.fun, abs=1e-5)
    assert_allclose(path[-1], best.x, atol=1e-3)


def test_it_resolves_sources_inside_one_beam_and_counts_them():
    rng, grid = np.random.default_rng(0), ARRAY.grid(4)
    angles, right = grid[[20, 33, 36]], 0
    for _ in range(30):
        found = bm.sparse_bayesian(draw(rng, angles, 50, 0.3), ARRAY).positions
        right += np.array_equal(found, angles)
    assert right >= 27


def test_it_finds_more_sources_than_a_sparse_array_has_sensors():
    kernel, angles = bm.kernels.LineArray(np.array([0, 1, 4, 7, 9]) / 2), np.linspace(-50, 50, 6)
    y = draw(np.random.default_rng(0), angles, 2000, 0.1, kernel)
    assert_allclose(bm.sparse_bayesian(y, kernel, 6).positions, angles, atol=kernel.resolution / 4)


@pytest.mark.parametrize("snapshots", [1, 20])
def test_noise_seldom_gives_a_source(snapshots):
    records = normal(np.random.default_rng(0), (40, 10, snapshots), field="complex")
    alarms = sum(len(bm.sparse_bayesian(y, ARRAY).positions) > 0 for y in records)
    assert binomtest(alarms, 40, 0.01, "greater").pvalue > 1e-2


@pytest.mark.parametrize("snr_db", [20, 40, 70])
def test_tones_between_grid_points_are_counted_once(snr_db):
    rng, kernel, counts = np.random.default_rng(0), bm.kernels.Tone(np.arange(32)), []
    for _ in range(8):
        y = kernel.atoms(np.array([-0.3, 0, 0.2]) + rng.uniform(0, 0.1, 3)) @ np.exp(
            6j * rng.random(3)
        )
        noise = rng.normal(size=(32, 2)) @ [1, 1j] * 10 ** (-snr_db / 20) / np.sqrt(2)
        counts.append(len(bm.sparse_bayesian(y + noise, kernel).positions))
    assert counts == [3] * 8
