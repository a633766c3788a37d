"""LASSO and basis pursuit: optimality conditions, and independent solvers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import Lasso
from solvers.helpers import assert_lasso_optimal, draw, normal, pulses, tones

import basis_mismatch as bm
from basis_mismatch.solvers.convex import gram_newton, homotopy, l1, newton

_random = np.random.default_rng(1)
DICTIONARIES = {
    "gaussian": normal(_random, (30, 50)),
    "unequal": normal(_random, (30, 50)) * np.geomspace(1e-3, 1e3, 50),
    "signs": _random.choice([-1.0, 1.0], (12, 40)),
    "pulses": pulses(24, 70, 1.2),
    "complex": normal(_random, (20, 40), complex),
    "tones": tones(16, 64),
}


def _field(H):
    return complex if np.iscomplexobj(H) else float


@pytest.mark.parametrize("name", DICTIONARIES)
@pytest.mark.parametrize("sigma", [1e-1, 1e-3, 1e-7])
def test_optimality_conditions(name, sigma):
    H = DICTIONARIES[name]
    case = draw(H=H, L=3, B=3, sigma=sigma, field=_field(H))
    target = 0.8 * sigma * np.sqrt(len(H))
    lasso, pursuit = bm.lasso(H, case.Y, sigma), bm.basis_pursuit(H, case.Y, target)
    assert {*lasso.stop_reason, *pursuit.stop_reason} == {"optimal"}
    for y, x, z in zip(case.Y.T, lasso.coefficients.T, pursuit.coefficients.T, strict=True):
        assert_lasso_optimal(H, y, x, sigma)
        assert_lasso_optimal(H, y, z)
        assert_allclose(np.linalg.norm(y - H @ z), target, 1e-8, 1e-13 * np.linalg.norm(y))


def _leave_pending(*_):
    """In place of a compiled method, this sends every vector to the method by QR."""


@pytest.mark.parametrize("name", ["complex", "tones"])
@pytest.mark.parametrize("sigma", [1e-1, 1e-7, 0])
@pytest.mark.parametrize("solve", [bm.lasso, bm.basis_pursuit])
def test_newton_on_gram_rows_needs_no_help_and_equals_newton_by_qr(name, sigma, solve, monkeypatch):
    case = draw(H=DICTIONARIES[name], L=2, B=2, sigma=sigma, field=complex)
    with monkeypatch.context() as patch:
        patch.delattr(newton, "minimise")
        compiled = solve(case.H, case.Y, 3 * sigma)
    monkeypatch.setattr(gram_newton, "minimise_chunk", _leave_pending)
    by_qr = solve(case.H, case.Y, 3 * sigma)
    assert_allclose(compiled.coefficients, by_qr.coefficients, rtol=0, atol=1e-6 * sigma + 1e-10)


@pytest.mark.parametrize("name", ["complex", "tones"])
def test_complex_duality_gap(name):
    H = DICTIONARIES[name]
    y = draw(H=H, B=1, sigma=0.05, field=complex).Y[:, 0]
    x = bm.lasso(H, y, 0.05).coefficients
    r = y - H @ x
    u = r * min(1, 0.05 / abs(H.conj().T @ r).max())
    primal = np.vdot(r, r).real / 2 + 0.05 * abs(x).sum()
    assert primal - np.vdot(u, y - u / 2).real < 1e-9 * primal


def test_lasso_matches_scikit_learn():
    case = draw(sigma=0.05)
    peer = Lasso(0.03 / 40, fit_intercept=False, tol=1e-14, max_iter=10**5).fit(case.H, case.Y)
    assert_allclose(bm.lasso(case.H, case.Y, 0.03).coefficients, peer.coef_.T, atol=1e-9)


@pytest.mark.parametrize("field", [float, complex])
def test_both_match_a_conic_solver(field):
    import cvxpy as cp

    case = draw(N=20, K=35, B=1, sigma=0.05, field=field)
    H, y = case.H, case.Y[:, 0]
    x = cp.Variable(35, complex=field is complex)
    cp.Problem(cp.Minimize(cp.norm1(x)), [cp.norm2(y - H @ x) <= 0.2]).solve("CLARABEL")
    assert_allclose(bm.basis_pursuit(H, y, 0.2).coefficients, x.value, atol=1e-4)
    cp.Problem(cp.Minimize(cp.sum_squares(y - H @ x) / 2 + 0.1 * cp.norm1(x))).solve("CLARABEL")
    assert_allclose(bm.lasso(H, y, 0.1).coefficients, x.value, atol=1e-4)


def _least_l1_norm(H, y):
    return linprog(np.ones(2 * H.shape[1]), A_eq=np.hstack([H, -H]), b_eq=y).fun


@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_an_exact_fit_matches_linear_programming(wrap):
    case = draw(N=20, K=90, L=12, sigma=0)
    X = bm.basis_pursuit(wrap(case.H), case.Y, 0).coefficients
    assert_allclose(case.H @ X, case.Y, atol=1e-12)
    assert_allclose(abs(X).sum(axis=0), [_least_l1_norm(case.H, y) for y in case.Y.T], 1e-8)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.data(), st.integers(1, 6), st.integers(1, 18), st.sampled_from([0.25, 1, 2]))
def test_ties_and_dependent_atoms(data, N, K, penalty):
    """Small integers make every kind of degenerate step."""
    H = data.draw(arrays(float, (N, K), elements=st.integers(-1, 1), fill=st.nothing()))
    y = H @ data.draw(arrays(float, K, elements=st.integers(-2, 2)))
    for field in float, complex:
        assert_lasso_optimal(H, y, bm.lasso(H, y.astype(field), penalty).coefficients, penalty)
    x = bm.basis_pursuit(H, y, 0).coefficients
    assert_allclose(H @ x, y, atol=1e-12)
    assert_allclose(abs(x).sum(), _least_l1_norm(H, y), atol=1e-9)


@pytest.mark.parametrize("size", [(60, 90), pytest.param((200, 300), marks=pytest.mark.slow)])
def test_a_path_that_runs_to_n_atoms_under_mismatch(size):
    N, K = size
    case = draw(N, K, B=20, sigma=1e-9)
    H = case.H + 1e-4 * np.random.default_rng(5).normal(size=size)
    target = 1e-9 * np.sqrt(N)
    fit = bm.basis_pursuit(H, case.Y, target)
    assert fit.solved.all() and len(fit.support) == N
    for y, x in zip(case.Y.T, fit.coefficients.T, strict=True):
        assert_lasso_optimal(H, y, x)
        assert_allclose(np.linalg.norm(y - H @ x), target, 1e-5)
    support, x, _ = homotopy.follow(H, np.linalg.norm(H, axis=0), case.Y[:, 0], 0.0, target)
    assert_allclose(fit.coefficients[support, 0], x, atol=1e-11)


@pytest.mark.parametrize("field", [float, complex])
@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_a_residual_out_of_reach_is_flagged_and_the_rest_is_kept(field, wrap):
    case = draw(N=30, K=6, B=2, sigma=0.1, field=field)
    with pytest.warns(RuntimeWarning, match="1 of 2 vectors not solved.*residual_norm") as caught:
        fit = bm.basis_pursuit(wrap(case.H), case.Y, [0.01, 1.0])
    assert caught[0].filename == __file__
    assert_array_equal(fit.stop_reason, ["infeasible", "optimal"])
    assert_array_equal(fit.solved, [False, True])
    assert_allclose(fit.coefficients[:, 0], np.linalg.lstsq(case.H, case.Y[:, 0])[0], atol=1e-9)


@pytest.mark.parametrize("field", [float, complex])
def test_loose_settings_give_zero(field):
    case = draw(B=1, field=field)
    y = case.Y[:, 0]
    assert not bm.basis_pursuit(case.H, y, 1.001 * np.linalg.norm(y)).support.size
    assert not bm.lasso(case.H, y, 1.001 * abs(y.conj() @ case.H).max()).support.size


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_settings_follow_the_scale_of_the_data(scale):
    case = draw()
    H, Y = case.H * scale, case.Y * scale
    for solve, power in (bm.lasso, 2), (bm.basis_pursuit, 1):
        expected = solve(case.H, case.Y, 0.01).coefficients
        assert_allclose(solve(H, Y, 0.01 * scale**power).coefficients, expected, atol=1e-12)


@pytest.mark.parametrize(("field", "size"), [(float, (300, 2000)), (complex, (600, 900))])
def test_one_large_vector_equals_the_same_vector_in_a_batch(field, size):
    case = draw(*size, L=30, B=20, sigma=1e-3 * np.sqrt(300 / size[0]), field=field)
    for solve, level in (bm.lasso, 3e-3), (bm.basis_pursuit, 0.017):
        expected = solve(case.H, case.Y, level).coefficients[:, 0]
        assert_allclose(solve(case.H, case.Y[:, 0], level).coefficients, expected, atol=1e-10)


@pytest.mark.parametrize(("room", "sigma"), [(2048, 1e-5), (150, 1e-2)])
def test_a_working_set_copes_with_a_fine_grid(room, sigma, monkeypatch):
    """Its picks spread over the peaks, and when it is full it starts again from the support."""
    monkeypatch.setattr(l1, "_WORKING_ATOMS", room)
    monkeypatch.setattr(l1, "_ROUNDS", 40)
    monkeypatch.setattr(l1, "_ITERATIONS", 0)
    case = draw(H=pulses(100, 8000, 1.5), L=8, B=1, sigma=sigma)
    fit = bm.basis_pursuit(case.H, case.Y[:, 0], 10 * sigma)
    assert fit.solved
    assert_lasso_optimal(case.H, case.Y[:, 0], fit.coefficients)


@pytest.mark.parametrize("field", [float, complex])
@pytest.mark.parametrize("sigma", [1e-2, 1e-8])
def test_a_solution_too_large_for_a_working_set_is_found_from_products(field, sigma, monkeypatch):
    case = draw(N=80, K=120, L=12, B=1, sigma=sigma, field=field)
    settings = (bm.lasso, 2 * sigma), (bm.basis_pursuit, 9 * sigma)
    expected = [solve(case.H, case.Y, level).coefficients for solve, level in settings]
    monkeypatch.setattr(l1, "_WORKING_ATOMS", 0)
    for (solve, level), x in zip(settings, expected, strict=True):
        fit = solve(aslinearoperator(case.H), case.Y, level)
        assert fit.solved.all()
        assert_allclose(fit.coefficients, x, atol=1e-3 * sigma)


@pytest.mark.parametrize("method", [newton, l1])
def test_running_out_of_iterations_is_flagged(method, monkeypatch):
    case = draw(B=1, field=complex)
    monkeypatch.setattr(method, "_ITERATIONS", 1)
    monkeypatch.setattr(l1, "_WORKING_ATOMS", 0)
    monkeypatch.setattr(gram_newton, "minimise_chunk", _leave_pending)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        fit = bm.lasso(case.H if method is newton else aslinearoperator(case.H), case.Y[:, 0], 1e-3)
    assert (fit.solved, fit.stop_reason) == (False, "no convergence")
