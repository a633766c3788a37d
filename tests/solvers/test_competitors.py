"""The convex baselines reach CVXPY's optimum, and the others do what their papers report."""

import numpy as np
import pytest
from bounds.sampling import normal
from numpy.testing import assert_allclose

import basis_mismatch as bm
from basis_mismatch.kernels import Gaussian, LineArray, Tone
from basis_mismatch.solvers.atomic_norm import toeplitz_optimum
from basis_mismatch.solvers.continuous_bp import arcs, on_cones
from basis_mismatch.solvers.l1_svd import row_sparse
from basis_mismatch.solvers.off_grid.gridded import Gridded
from basis_mismatch.solvers.off_grid.record import Observed
from basis_mismatch.solvers.sparse_tls import unstructured_tls


def gaussian(rng, *shape):
    return normal(rng, shape, field="complex")


@pytest.fixture
def cp():
    return pytest.importorskip("cvxpy")


@pytest.mark.slow
@pytest.mark.parametrize(("kept", "T", "tau"), [(12, 1, 0.8), (8, 1, 0), (12, 3, 1.5), (7, 2, 0.3)])
def test_the_atomic_norm_reaches_the_optimum_of_its_semidefinite_program(cp, kept, T, tau):
    rng, N = np.random.default_rng(kept), 12
    rows = np.sort(rng.permutation(N)[:kept])
    Y = Tone(rows).atoms([-0.21, 0.13]) @ gaussian(rng, 2, T) + 0.1 * gaussian(rng, kept, T)
    block = cp.Variable((N + T, N + T), hermitian=True)
    norm, X = cp.real(block[0, 0] + cp.trace(block[N:, N:])) / 2, block[rows, N:]
    rules = [block >> 0, block[1:N, 1:N] == block[: N - 1, : N - 1]] + [X == Y] * (not tau)
    goal = norm + cp.sum_squares(Y - X) / (2 * tau) if tau else norm
    best = cp.Problem(cp.Minimize(goal), rules).solve("SCS", eps=1e-8)
    toeplitz = toeplitz_optimum(Y, rows, N, tau, 1e-7)
    spread = np.linalg.solve(toeplitz[np.ix_(rows, rows)] + tau * np.eye(kept), Y)
    assert np.linalg.eigvalsh(toeplitz)[0] > 0
    assert (toeplitz[0, 0] + np.vdot(Y, spread)).real / 2 == pytest.approx(best, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("field", ["real", "complex"])
def test_l1_svd_reaches_the_optimum_of_its_cone_program(cp, field):
    rng = np.random.default_rng(0)
    H, Y = normal(rng, (8, 30), field=field), normal(rng, (8, 3), field=field)
    S = cp.Variable((30, 3), complex=field == "complex")
    goal = cp.Minimize(cp.sum(cp.norm(S, axis=1)))
    best = cp.Problem(goal, [cp.norm(Y - H @ S, "fro") <= 1.5]).solve("CLARABEL")
    ours = row_sparse(H, Y, 1.5)
    assert np.linalg.norm(Y - H @ ours) == pytest.approx(1.5, rel=1e-3)
    assert np.linalg.norm(ours, axis=1).sum() == pytest.approx(best, rel=1e-3)


@pytest.mark.slow
def test_continuous_basis_pursuit_reaches_the_optimum_of_its_cone_program(cp):
    kernel, rng = Gaussian(np.arange(30), 2), np.random.default_rng(0)
    y = kernel.atoms([9.4, 19.7]) @ [1, 0.6] + 0.02 * rng.normal(size=30)
    bases, angles = arcs(Gridded(Observed(y, kernel, None), None, 2))
    x = cp.Variable((len(angles), 3))
    misfit = y - sum(x[:, part] @ bases[:, part] for part in range(3))
    goal = cp.sum_squares(misfit) / 2 + 0.05 * cp.sum(x[:, 0])
    rules = [cp.norm(x[:, 1:], axis=1) <= x[:, 0], cp.multiply(np.cos(angles), x[:, 0]) <= x[:, 1]]
    best = cp.Problem(cp.Minimize(goal), rules).solve("CLARABEL")
    x.value = on_cones(bases, angles, y, 0.05)
    assert all(rule.value() for rule in rules)
    assert goal.value == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_atomic_norm_recovers_separated_tones_from_half_of_their_samples(seed):
    rng, kernel = np.random.default_rng(seed), Tone(np.arange(40))
    truth = np.array([-0.3, 0, 0.3]) + rng.uniform(-0.08, 0.08, 3)
    kept = np.eye(40)[np.sort(rng.permutation(40)[:20])]
    y = kept @ kernel.atoms(truth) @ np.exp(2j * np.pi * rng.random(3))
    assert_allclose(bm.atomic_norm(y, kernel, sensing=kept).positions, truth, atol=1e-6)


def test_ogsbi_passes_below_the_floor_of_its_grid():
    rng, array, step = np.random.default_rng(0), LineArray(np.arange(8) / 2), 4
    squares = []
    for _ in range(12):
        truth = rng.uniform(0, step, 2) + np.array([-32, -4])
        y = array.atoms(truth) @ gaussian(rng, 2, 200) + 0.3 * gaussian(rng, 8, 200)
        found = bm.ogsbi(y, array, 2, grid=np.arange(-88, 90, step))
        squares.append(np.mean((found.positions - truth) ** 2))
    assert np.mean(squares) + 3 * np.std(squares) / np.sqrt(12) < step**2 / 12


def test_a_nested_array_of_six_sensors_finds_eight_sources():
    rng, truth = np.random.default_rng(0), np.linspace(-60, 60, 8)
    array = LineArray(np.array([0, 1, 2, 3, 7, 11]) / 2)
    y = array.atoms(truth) @ gaussian(rng, 8, 4800) + gaussian(rng, 6, 4800)
    assert_allclose(bm.coarray_music(y, array, 8).positions, truth, atol=1)


@pytest.mark.parametrize(("T", "sparsity"), [(1, 2), (1, None), (3, 2)])
@pytest.mark.parametrize("both_ways", [False, True])
def test_esprit_uses_its_best_window_on_long_records(T, sparsity, both_ways):
    rng, N = np.random.default_rng(0), 1100
    kernel = Tone(np.arange(N))
    y = kernel.atoms([0.1, 0.1 + 1.5 / N]) @ gaussian(rng, 2, T) + 0.1 * gaussian(rng, N, T)
    found = bm.esprit(y, kernel, sparsity, forward_backward=both_ways)
    dense = bm.esprit(y, kernel, 2, window=N if T > 1 else 367, forward_backward=both_ways)
    assert_allclose(found.positions, dense.positions, atol=1e-9)


def test_sparse_total_least_squares_ends_at_a_minimum_of_its_cost():
    rng = np.random.default_rng(0)
    H = rng.normal(size=(20, 40)) / np.sqrt(20)
    y = (H + 0.02 * rng.normal(size=H.shape))[:, :3] @ [1, -2, 1.5] + 0.02 * rng.normal(size=20)

    def cost(x):  # With the best E for this x
        return np.sum((y - H @ x) ** 2) / (2 + 2 * x @ x) + 0.01 * np.abs(x).sum()

    x = unstructured_tls(H, y, 4e-4, 4e-4, 0.01).coefficients
    assert cost(x) < cost(bm.lasso(H, y, 0.01).coefficients)
    assert all(cost(x + step) > cost(x) for step in 0.003 * np.r_[np.eye(40), -np.eye(40)])


def test_the_atomic_norm_gives_as_many_weak_sources_as_it_is_told_of():
    rng, kernel = np.random.default_rng(0), LineArray(np.arange(10) / 2)
    signal = np.outer(kernel.atoms([-10.3, 25.6]).sum(1), normal(rng, (50,), 1, "complex"))
    y = signal + normal(rng, (10, 50), 4, "complex")
    assert len(bm.atomic_norm(y, kernel, noise_variance=6).positions) < 2
    assert_allclose(bm.atomic_norm(y, kernel, 2, 6).positions, [-10.3, 25.6], atol=3)
