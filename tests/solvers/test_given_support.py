"""Least squares, LMMSE and BiCE."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator
from solvers.helpers import draw, normal, pulses

import basis_mismatch as bm

both_fields = pytest.mark.parametrize("field", [float, complex])


def _derivative(case, field=float):
    return normal(np.random.default_rng(7), case.H.shape, field) + 3 * case.H


@both_fields
@pytest.mark.parametrize("L", [1, 4, 19])
def test_bice_equals_the_oblique_projector_form(field, L):
    """Eqs 24–29: project along the derivatives onto the atoms, then solve least squares."""
    case = draw(L=L, B=8, sigma=0.3, field=field)
    dH = _derivative(case, field)
    fit = bm.bice(case.H, dH, case.Y, case.support)
    for b, support in enumerate(case.support.T):
        A, D = case.H[:, support], dH[:, support]
        complement = np.eye(40) - D @ np.linalg.pinv(D)
        oblique = A @ np.linalg.inv(A.conj().T @ complement @ A) @ A.conj().T @ complement
        estimator = np.linalg.pinv(A) @ oblique
        assert_allclose(fit.coefficients[support, b], estimator @ case.Y[:, b], atol=1e-9)
        gain, plain = (np.linalg.norm(M) ** 2 for M in (estimator, np.linalg.pinv(A)))
        assert_allclose([fit.noise_gain[b], fit.noise_inflation[b]], [gain, gain / plain], 1e-8)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e80])
@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
def test_bice_finds_offsets_and_is_left_with_a_second_order_error(unit, wrap):
    t, grid = np.arange(60.0)[:, None], np.arange(60.0)
    H = pulses(60, 60, 1.5)
    dH = H * (t - grid) / 1.5**2 / unit
    support, offsets = np.array([[10, 12], [40, 30]]), np.array([[1e-4, -2e-4], [3e-4, 1e-4]])
    Y = np.exp(-0.5 * ((t[..., None] - support - offsets) / 1.5) ** 2).sum(axis=1) * [2, -3]
    fit = bm.bice(wrap(H), wrap(dH), Y, support)
    assert_allclose(fit.offsets / unit, offsets, 1e-5)
    assert_allclose(fit.values, [[2, -3]] * 2, 1e-7)
    assert abs(bm.least_squares(H, Y, support).values - [2, -3]).max() < 1e-6


@both_fields
@pytest.mark.parametrize("D", [1, 2, 3])
@pytest.mark.parametrize(
    "form", [np.array, list, np.ndarray.tolist, lambda dH: [*map(aslinearoperator, dH)]]
)
def test_bice_takes_a_derivative_for_each_coordinate(field, D, form):
    rng = np.random.default_rng(0)
    units = np.array([1, 1e-150, 1e140])[:D]
    H, dH, Y = (normal(rng, shape, field) for shape in [(30, 12), (D, 30, 12), (30, 40)])
    support = np.sort(rng.random((12, 40)).argsort(0)[:4], axis=0)
    support[2:, 1] = -1
    fit = bm.bice(H, form(dH * units[:, None, None]), Y, support)
    assert fit.offsets.shape == (4, 40, D) and not fit.offsets[2:, 1].any()
    for b, atoms in enumerate(support.T):
        size = (atoms >= 0).sum()
        inverse = np.linalg.pinv(np.hstack([part[:, atoms[:size]] for part in (H, *dH)]))
        x = (inverse @ Y[:, b]).reshape(-1, size)
        assert_allclose(fit.values[:size, b], x[0], rtol=1e-8)
        assert_allclose(fit.offsets[:size, b] * units, (x[1:] / x[0]).real.T, rtol=1e-7)
        assert fit.noise_gain[b] == pytest.approx(np.sum(abs(inverse[:size]) ** 2))
    alone = bm.bice(H, form(dH * units[:, None, None]), Y[:, 0], support[:, 0])
    assert_allclose(alone.offsets, fit.offsets[:, 0], rtol=1e-7)


def test_bice_names_the_coordinate_that_it_cannot_use():
    H, first, second = normal(np.random.default_rng(0), (3, 8, 5), float)
    with pytest.raises(ValueError, match="needs 9 measurements, but H has only 8"):
        bm.bice(H, [first, second], H[:, 0], [0, 1, 2])
    with pytest.raises(ValueError, match=r"dH\[1\] has shape \(8, 4\)"):
        bm.bice(H, [first, second[:, :4]], H[:, 0], [0])
    second[:, 3] = 0
    with pytest.raises(ValueError, match=r"derivative of atom 3 in dH\[1\] is zero"):
        bm.bice(H, [first, second], H[:, 0], [0, 3])
    assert np.isnan(bm.bice(H, [first, second], H[:, 0], [0, 3], on_failure="flag").offsets).all()


def test_bice_takes_a_fit_or_its_largest_entries():
    case = draw()
    dH = _derivative(case)
    expected = bm.bice(case.H, dH, case.Y, case.support).coefficients
    for support in bm.omp(case.H, case.Y, 4), bm.lasso(case.H, case.Y, 1e-3).largest(4):
        assert_array_equal(bm.bice(case.H, dH, case.Y, support).coefficients, expected)


@both_fields
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda H, dH: dH[:, 5].fill(0), "the derivative of atom 5 is zero"),
        (lambda H, dH: H[:, 5].fill(0), "atom 5 is zero"),
        (lambda H, dH: np.copyto(H[:, 5], H[:, 2]), "atom 5 depends on"),
        (lambda H, dH: np.copyto(dH[:, 2], H[:, 5] - H[:, 2]), "derivative of atom 2 depends on"),
    ],
)
def test_bice_refuses_or_flags_a_rank_deficient_system(field, spoil, message):
    case = draw(B=3, field=field)
    dH, support = _derivative(case, field), np.array([[0, 2, 7], [1, 5, -1]])
    spoil(case.H, dH)
    with pytest.raises(ValueError, match=f"rank deficient: .*{message}.*vector 1"):
        bm.bice(case.H, dH, case.Y, support)
    fit = bm.bice(case.H, dH, case.Y, support, on_failure="flag")
    assert_array_equal(fit.solved, [True, False, True])
    assert message in fit.stop_reason[1]
    assert np.isnan([*fit.coefficients[[2, 5], 1], fit.noise_gain[1]]).all()
    alone = bm.bice(case.H, dH, case.Y[:, 2], [7])
    assert_allclose(fit.coefficients[:, 2], alone.coefficients)
    assert_allclose(fit.noise_gain[2], alone.noise_gain)


def test_bice_needs_twice_as_many_measurements_as_atoms():
    case = draw(N=7, B=2)
    case.support[3, 0] = -1
    with pytest.raises(ValueError, match=r"4 atoms .* needs 8 measurements, but H has only 7"):
        bm.bice(case.H, _derivative(case), case.Y, case.support)
    fit = bm.bice(case.H, _derivative(case), case.Y, case.support, on_failure="flag")
    assert_array_equal(fit.solved, [True, False])


def test_bice_checks_its_own_arguments():
    H = np.eye(4)
    with pytest.raises(ValueError, match=r"dH has shape \(4, 3\), but H has shape \(4, 4\)"):
        bm.bice(H, H[:, :3], H[0], [0])
    with pytest.raises(ValueError, match="dH must be finite"):
        bm.bice(H, H * np.nan, H[0], [0])
    with pytest.raises(ValueError, match="on_failure must be 'raise' or 'flag'"):
        bm.bice(H, H[::-1], H[0], [0], on_failure="skip")


@both_fields
@pytest.mark.parametrize("L", [5, 30, 55])
@pytest.mark.parametrize("scale", [1, 1e-70])
def test_lmmse_equals_the_covariance_form(field, L, scale):
    case = draw(L=L, sigma=0.3, field=field)
    v, noise = np.linspace(0.5, 3, 6), np.geomspace(1e-5, 10, 6)
    fit = bm.lmmse(case.H * scale, case.Y, case.support, v / scale**2, noise)
    for b, support in enumerate(case.support.T):
        A = case.H[:, support]
        covariance = v[b] * A @ A.conj().T + noise[b] * np.eye(40)
        expected = v[b] * A.conj().T @ np.linalg.solve(covariance, case.Y[:, b])
        assert_allclose(fit.values[:, b] * scale, expected, atol=1e-8)


def test_lmmse_at_zero_variances():
    case = draw(L=55, B=2)
    fit = bm.lmmse(case.H, case.Y, case.support, [0, 1], 0)
    assert not fit.values[:, 0].any()
    assert_allclose(fit.values[:, 1], np.linalg.pinv(case.H[:, case.support[:, 1]]) @ case.Y[:, 1])


@both_fields
def test_least_squares_on_a_shared_support_with_zero_and_repeated_atoms(field):
    case = draw(field=field)
    case.H[:, 1], case.H[:, 2] = 0, case.H[:, 3]
    fit = bm.least_squares(case.H, case.Y, [9, 3, 2, 1])
    assert_allclose(fit.values, np.linalg.pinv(case.H[:, [1, 2, 3, 9]]) @ case.Y, atol=1e-13)
    assert not fit.values[0].any()


def test_least_squares_flags_more_atoms_than_measurements():
    case = draw(N=3, B=2)
    case.support[3, 1] = -1
    fit = bm.least_squares(case.H, case.Y, case.support, on_failure="flag")
    assert_array_equal(fit.solved, [False, True])


@pytest.mark.parametrize(
    ("support", "error", "message"),
    [
        ([0, 3], ValueError, "support holds 3, but H has atoms 0 to 2"),
        ([-2], ValueError, "support holds -2"),
        ([1, 0, 1], ValueError, "support holds atom 1 twice"),
        ([0.5], ValueError, "support must be a whole number"),
        ([True, False, True], TypeError, "not a mask"),
        ([[0, 1]], ValueError, "one column for each of the 3 vectors"),
    ],
)
def test_bad_supports(support, error, message):
    with pytest.raises(error, match=message):
        bm.least_squares(np.eye(3), np.eye(3), support)
