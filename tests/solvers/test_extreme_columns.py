"""Columns so long or short, next to the others, that their squares cannot all be stored."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator
from solvers.helpers import draw, normal
from solvers.table import having

import basis_mismatch as bm
from basis_mismatch.solvers.convex import l1
from basis_mismatch.solvers.joint_omp import joint_omp

pytestmark = pytest.mark.filterwarnings("error")
both_fields = pytest.mark.parametrize("field", [float, complex])
every_form = pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator, scipy.sparse.csr_array])
HUGE = 1e25, 1e165, 1e300


@pytest.fixture(params=["on Gram rows", "on a working set", "from products"])
def for_l1(request, monkeypatch):
    """What to wrap H in, to reach each method for LASSO and basis pursuit."""
    if request.param == "from products":
        monkeypatch.setattr(l1, "_SMALL_OPERATOR", 0)
    return np.asarray if request.param == "on Gram rows" else aslinearoperator


def _scales(atoms, scale):
    scales = np.ones(70)
    scales[atoms] = scale
    return scales


@pytest.mark.parametrize("solver", having("exact"), ids=repr)
@both_fields
@every_form
def test_an_unused_column_changes_nothing(solver, field, wrap):
    case = draw(sigma=0, field=field, B=2)
    unused = np.flatnonzero(~case.X.any(axis=1))[:2]
    for scale in (1e165, 1), (1e-165, 1), (1e300, 1e-300):
        scales = _scales(unused, scale)
        fit = solver.solve(wrap(case.H * scales), case.Y, case.support, 0.0)
        assert fit.solved.all()
        assert_allclose(fit.coefficients * scales[:, None], case.X, atol=1e-11)


@pytest.mark.parametrize("solver", having("counts", "exact"), ids=repr)
@both_fields
@every_form
def test_solvers_that_are_blind_to_norms_take_any_norms(solver, field, wrap):
    case, scales = draw(field=field), np.geomspace(1e-290, 1e290, 70)
    expected = solver.solve(case.H, case.Y, case.support, 0.0)
    fit = solver.solve(wrap(case.H * scales), case.Y, case.support, 0.0)
    assert_allclose(fit.coefficients * scales[:, None], expected.coefficients, atol=1e-11)


@pytest.mark.parametrize("scale", [1e90, 1e-90, 1e165, 1e-165])
def test_message_passing_is_blind_to_norms_or_refuses_them(scale):
    case = draw(B=2)
    scales = _scales(np.flatnonzero(~case.X.any(axis=1))[0], scale)
    if abs(np.log10(scale)) > 100:
        with pytest.raises(ValueError, match="differ in norm by more than"):
            bm.message_passing(case.H * scales, case.Y)
    else:
        found = bm.message_passing(case.H * scales, case.Y).coefficients * scales[:, None]
        assert_allclose(found, bm.message_passing(case.H, case.Y).coefficients, atol=1e-7)


def test_joint_omp_takes_any_norms():
    case, scales = draw(B=3), np.geomspace(1e-100, 1e290, 70)
    expected = joint_omp(case.H, case.Y, residual_norm=0.02).coefficients
    fit = joint_omp(case.H * scales, case.Y * 1e200, residual_norm=2e198)
    assert_allclose(fit.coefficients * scales[:, None] / 1e200, expected, atol=1e-11)


@pytest.mark.parametrize(("moderate", "extreme"), [(1e20, 1e165), (1e20, 1e300), (1e-20, 1e-300)])
def test_calibration_learns_beside_a_column_of_any_norm(moderate, extreme):
    case = draw(B=300)
    H = case.H + 0.01 * normal(np.random.default_rng(1), (40, 70))
    results = []
    for scale in moderate, extreme:
        scales = _scales(0, scale)
        fit = bm.calibrate(H * scales, case.Y, 4, 1e-4)
        assert fit.solved.all() and fit.held_out[-1] < 0.5
        results.append(np.vstack([fit.coefficients.T * scales, fit.dictionary / scales]))
    assert_allclose(*results, atol=1e-9)


@every_form
def test_offsets_and_noise_gains_follow_the_norms(wrap):
    case = draw(B=3)
    dH, scales = normal(np.random.default_rng(1), (40, 70)), _scales(case.support[0], 1e-120)
    units = np.geomspace(1e-170, 1e170, 70)
    fit = bm.bice(wrap(case.H * scales), wrap(dH * scales * units), case.Y, case.support)
    for b, atoms in enumerate(case.support.T):
        inverse = np.linalg.pinv(np.hstack([case.H[:, atoms], dH[:, atoms]]))
        x = inverse @ case.Y[:, b]
        assert_allclose(fit.offsets[:, b] * units[atoms], x[4:] / x[:4], 1e-7)
        rows = inverse[:4], np.linalg.pinv(case.H[:, atoms])
        gain, plain = (np.sum((each.T / scales[atoms]) ** 2) for each in rows)
        assert_allclose([fit.noise_gain[b], fit.noise_inflation[b]], [gain, gain / plain], 1e-9)


@both_fields
@pytest.mark.parametrize("L", [5, 55])
def test_lmmse_leaves_a_huge_atom_free_and_a_tiny_one_out(field, L):
    case = draw(L=L, sigma=0.3, field=field, B=3)
    case.support[:2] = [[0], [1]]
    case.support[2:] = np.argsort(np.random.default_rng(0).random((68, 3)), axis=0)[: L - 2] + 2
    for scale in HUGE:
        scales = _scales([0, 1], (scale, 1 / scale))
        fit = bm.lmmse(case.H * scales, case.Y, case.support, 2.0, 0.1)
        for atoms, y, x in zip(case.support.T, case.Y.T, fit.coefficients.T, strict=True):
            used = np.delete(atoms, 1)
            A, ridges = case.H[:, used], np.diag(0.05 * (used > 0))
            expected = np.linalg.solve(A.conj().T @ A + ridges, A.conj().T @ y)
            assert_allclose(x[used] * scales[used], expected, atol=1e-10)
            assert abs(x[1]) < 1e-12


@both_fields
@pytest.mark.parametrize(("solve", "level"), [(bm.lasso, 0.03), (bm.basis_pursuit, 0.07)])
def test_l1_leaves_huge_atoms_free_and_a_tiny_one_out(field, for_l1, solve, level):
    case = draw(sigma=0.01, field=field, B=2)
    free, tiny = case.support[:2, 0], case.support[0, 1]
    others = np.setdiff1d(np.arange(70), [*free, tiny])
    away = np.eye(40) - case.H[:, free] @ np.linalg.pinv(case.H[:, free])
    X = np.zeros_like(case.X)
    X[others] = solve(away @ case.H[:, others], away @ case.Y, level).coefficients
    X[free] = np.linalg.lstsq(case.H[:, free], case.Y - case.H @ X)[0]
    for scale in HUGE:
        scales = _scales([*free, tiny], (scale, 3 * scale, 1 / scale))
        fit = solve(for_l1(case.H * scales), case.Y, level)
        assert_allclose(fit.coefficients * scales[:, None], X, atol=1e-8)


@both_fields
def test_a_penalty_at_any_scale_shrinks_the_atoms_of_that_scale(field, for_l1):
    norms, y = np.array([1e200, 1.0, 1e-200]), np.array([3, -2, 1], field)
    penalties = np.array([1e300, 1e200, 1e100, 0.5, 1e-100, 5e-201, 1e-300, 0])
    fit = bm.lasso(for_l1(np.diag(norms)), np.tile(y[:, None], 8), penalties)
    with np.errstate(all="ignore"):
        expected = np.sign(y) * np.maximum(abs(y) - penalties[:, None] / norms, 0)
    assert_allclose(fit.coefficients.T * norms, expected, atol=1e-12)
    fit = bm.basis_pursuit(for_l1(np.diag(norms)), y, 0.5)
    assert_allclose(fit.values * norms, [3, -2, 0.5])


def test_l1_is_unsolved_only_if_it_needs_atoms_beyond_its_range():
    norms = np.geomspace(1, 1e-300, 16)
    Y = np.column_stack([norms > 1e-70, np.ones(16)])
    with pytest.warns(RuntimeWarning, match="1 of 2 vectors not solved.*double precision"):
        fit = bm.basis_pursuit(np.diag(norms), Y, 0)
    assert_array_equal(fit.stop_reason, ["optimal", "out of range"])
    assert_allclose(fit.coefficients[:, 0] * norms, Y[:, 0])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_coefficients_that_cannot_be_stored_are_unsolved(scale):
    H, Y = np.eye(2) * scale, np.array([[1 / scale, 1], [0, 0]])
    for solve, setting in (bm.omp, 1), (bm.cosamp, 1), (bm.lasso, 0), (bm.basis_pursuit, 0):
        with pytest.warns(RuntimeWarning, match="double precision"):
            assert_array_equal(solve(H, Y, setting).solved, [False, True])
    assert_array_equal(bm.least_squares(H, Y, [0], on_failure="flag").solved, [False, True])
    assert_array_equal(bm.calibrate(H, Y, 1, 1e-4).solved, [False, True])
    assert not joint_omp(H, Y[:, :1], 1).solved.any()
    for solve, arguments in (bm.lmmse, (H, Y, [0], 1, 0)), (bm.bice, (H, H[::-1], Y, [0])):
        with pytest.raises(ValueError, match=r"out of range.*vector 0"):
            solve(*arguments)
