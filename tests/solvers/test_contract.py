"""What every solver promises, on the inputs that have broken other tools."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator
from solvers.helpers import draw, with_condition
from solvers.table import SOLVERS, having

import basis_mismatch as bm

every_solver = pytest.mark.parametrize("solver", SOLVERS, ids=repr)
both_fields = pytest.mark.parametrize("field", [float, complex])


def solvers_with(*traits):
    return pytest.mark.parametrize("solver", having(*traits), ids=repr)


def tolerance(solver):
    return 1e-11 if "exact" in solver.traits else 1e-5


def by_every_route(solver, H, y, support, sigma=0.0):
    """One vector's coefficients: alone and in a batch, real and complex, and by an operator."""
    H, y, support = np.array(H, float), np.array(y, float), np.array(support)
    supports = np.column_stack([-np.ones_like(support), *[support] * 40])
    for data in y, y + 0j:
        yield solver.solve(H, data, support, sigma).coefficients
        batch = np.column_stack([0 * data, *[data] * 40])
        yield solver.solve(H, batch, supports, sigma).coefficients[:, 1]
    if "operators" in solver.traits:
        yield solver.solve(aslinearoperator(H), y, support, sigma).coefficients


@every_solver
def test_columns_of_unequal_norm(solver):
    for x in by_every_route(solver, [[1, 10], [0, 10]], [1, 0], [0]):
        assert_allclose(x, [1, 0], atol=tolerance(solver))


@every_solver
@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e-6, 1, 1e6, 1e12, 1e200])
def test_tiny_or_huge_data(solver, scale):
    for x in by_every_route(solver, [[1, 0, 0.6], [0, 1, 0.8]], [3 * scale, 0], [0]):
        assert_allclose(x / scale, [3, 0, 0], atol=tolerance(solver))


@every_solver
@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
def test_tiny_or_huge_dictionary(solver, scale):
    case = draw(sigma=0)
    fit = solver.solve(case.H * scale, case.Y, case.support, 0.0)
    assert_allclose(fit.coefficients * scale, case.X, atol=tolerance(solver))


@every_solver
def test_vectors_of_unlike_scale_in_one_batch(solver):
    case, scales = draw(sigma=0), np.array([1e-200, 1e-9, 1, 1, 1e9, 1e200])
    fit = solver.solve(case.H, case.Y * scales, case.support, 0.0)
    assert_allclose(fit.coefficients / scales, case.X, atol=tolerance(solver))


@every_solver
@both_fields
def test_error_falls_10_db_per_10_db_up_to_160_db(solver, field):
    errors = []
    for snr_db in 40, 80, 120, 160:
        case = draw(sigma=10 ** (-snr_db / 20) * np.sqrt(9 / 40), field=field, B=3)
        fit = solver.solve(case.H, case.Y, case.support, case.sigma)
        assert fit.solved.all()
        errors.append(10 * np.log10(np.sum(abs(fit.coefficients - case.X) ** 2) / 27) + snr_db)
    assert_allclose(errors, errors[0], atol=0.5)
    assert max(errors) < 3


@pytest.mark.parametrize("solve", [bm.omp, bm.basis_pursuit])
@both_fields
def test_residual_norm_is_not_squared(solve, field):
    fit = solve(np.eye(2), np.array([1, 0.2], field), residual_norm=0.1)
    assert_array_equal(fit.support, [0, 1])


@both_fields
@pytest.mark.parametrize(
    ("sparsity", "residual_norm", "atoms", "reason"),
    [(1, 0.5, 1, "sparsity"), (3, 1.5, 2, "residual_norm"), (3, 9, 0, "residual_norm")],
)
def test_the_first_of_two_stopping_rules_wins(field, sparsity, residual_norm, atoms, reason):
    fit = bm.omp(np.eye(3), np.array([1, 2, 3], field), sparsity, residual_norm)
    assert (len(fit.support), fit.stop_reason) == (atoms, reason)


@solvers_with("counts")
def test_too_many_atoms(solver):
    H = draw(N=7, K=12).H
    with pytest.raises(ValueError, match=r"\b9\b.*\b7\b"):
        solver.solve(H, H[:, 0], np.arange(9), 0.1)
    with pytest.raises(ValueError, match=r"(\b9\b.*\b7\b)|(holds 7.*0 to 6)"):
        solver.solve(H.T, H[0], np.arange(9), 0.1)


@solvers_with("fills")
def test_full_support(solver):
    for x in by_every_route(solver, np.eye(3), [1, 2, 3], [0, 1, 2]):
        assert_allclose(x, [1, 2, 3], atol=tolerance(solver))


@every_solver
@pytest.mark.parametrize("sigma", [0, 1e-3])
def test_zero_or_repeated_column(solver, sigma):
    case = draw(B=1, sigma=sigma)
    y, support = case.Y[:, 0], case.support[:, 0]
    expected = case.H @ solver.solve(case.H, y, support, sigma).coefficients
    H = np.column_stack([case.H, case.H[:, support[0]], np.zeros(len(y))])
    for x in by_every_route(solver, H, y, support, sigma):
        assert x[-1] == 0
        assert_allclose(H @ x, expected, atol=tolerance(solver) + sigma)


@every_solver
def test_zero_data_and_zero_dictionary(solver):
    case = draw()
    for x in by_every_route(solver, case.H, np.zeros(40), [3, 5]):
        assert not x.any()
    if solver.name != "bice":
        for x in by_every_route(solver, 0 * case.H, case.Y[:, 0], [3, 5], sigma=10):
            assert not x.any()


@both_fields
def test_tied_correlations(field):
    y = np.array([2, 2], field)
    assert_allclose(bm.lasso(np.eye(2), y, 1).coefficients, [1, 1])
    assert_allclose(bm.basis_pursuit(np.eye(2), y, np.sqrt(2)).coefficients, [1, 1])
    for solve in bm.omp, bm.cosamp:
        assert_allclose(solve(np.eye(2), y, 2).coefficients, [2, 2])
        assert_allclose(solve(np.eye(2), y, 1).coefficients, [2, 0])


def test_complex_shrinkage():
    assert_allclose(bm.lasso(np.eye(2), [3 + 4j, 0], 1).coefficients, [2.4 + 3.2j, 0])
    assert_allclose(bm.basis_pursuit(np.eye(2), [3 + 4j, 0], 1).coefficients, [2.4 + 3.2j, 0])


@every_solver
def test_real_dictionary_with_complex_data(solver):
    case = draw(sigma=0, B=2)
    fit = solver.solve(case.H, 1j * case.Y, case.support, 0.0)
    assert_allclose(fit.coefficients, 1j * case.X, atol=tolerance(solver))


def _read_only(array):
    return np.lib.stride_tricks.as_strided(array, writeable=False)


@every_solver
@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.float32),
        lambda a: a.astype(np.int16),
        lambda a: a.astype(">f8"),
        lambda a: a.repeat(2, axis=1)[:, ::2],
        np.ndarray.tolist,
        np.asfortranarray,
        np.array,
        _read_only,
    ],
    ids=["float32", "int16", "big-endian", "strided", "list", "fortran", "c", "read-only"],
)
def test_array_types(solver, convert):
    case = draw()
    H, Y = np.rint(2000 * case.H), np.rint(2000 * case.Y)
    expected = solver.solve(H.copy(), Y.copy(), case.support, 2.0).coefficients
    given = convert(H), convert(Y), case.support[::-1].copy()
    before = [np.array(array) for array in given]
    assert_array_equal(solver.solve(*given, 2.0).coefficients, expected)
    for array, original in zip(given, before, strict=True):
        assert_array_equal(array, original)


@every_solver
@both_fields
def test_a_batch_equals_its_vectors(solver, field):
    case = draw(field=field, B=4)
    case.support[2:, 1], case.support[:, 2] = -1, -1
    sigmas = np.array([1e-3, 0.3, 1e-2, 1e-3])
    batch = solver.solve(case.H, case.Y, case.support, sigmas)
    assert batch.support.shape[1:] == batch.stop_reason.shape == batch.solved.shape == (4,)
    for b, sigma in enumerate(sigmas):
        alone = solver.solve(case.H, case.Y[:, b], case.support[:, b], sigma)
        column = solver.solve(case.H, case.Y[:, [b]], case.support[:, [b]], sigma)
        assert (alone.coefficients.shape, column.coefficients.shape) == ((70,), (70, 1))
        assert_array_equal(column.coefficients[:, 0], alone.coefficients)
        assert_allclose(batch.coefficients[:, b], alone.coefficients, atol=tolerance(solver))
        padding = np.full(len(batch.support) - len(alone.support), -1)
        assert_array_equal(batch.support[:, b], [*sorted(alone.support), *padding])
        assert (alone.stop_reason, alone.solved) == (batch.stop_reason[b], True)
        assert (type(alone.stop_reason), type(alone.solved)) == (str, bool)


@every_solver
def test_an_empty_batch(solver):
    fit = solver.solve(draw().H, np.zeros((40, 0)), np.zeros((3, 0), int), 0.1)
    assert (fit.coefficients.shape, fit.solved.shape) == ((70, 0), (0,))


@every_solver
@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, -np.inf)])
@pytest.mark.parametrize("name", ["H", "y"])
def test_nan_or_infinity(solver, name, bad):
    case = draw()
    given = {"H": case.H, "y": case.Y}
    given[name] = given[name].astype(type(bad))
    given[name][-1, 2] = bad
    with pytest.raises(ValueError, match=rf"{name} must be finite, but {name}\[39, 2\]"):
        solver.solve(*given.values(), case.support, 0.1)


@every_solver
@pytest.mark.parametrize(
    ("H", "y", "error", "message"),
    [
        (np.eye(3), np.ones(4), ValueError, r"y has shape \(4,\), but H has 3 rows"),
        (np.ones(3), np.ones(3), ValueError, "H must be 2-dimensional"),
        (np.eye(3), np.ones((3, 1, 1)), ValueError, "y must be 1 or 2-dimensional"),
        (np.ones((3, 0)), np.ones(3), ValueError, "H must not be empty"),
        (np.eye(3), ["1", "2", "3"], TypeError, "y must hold numbers"),
        (np.eye(3), [1, [2, 3], 4], ValueError, "y must be a rectangular array"),
        (np.eye(3), np.ma.masked_equal([1, 2, 3], 2), ValueError, "y has masked entries"),
    ],
)
def test_malformed_arrays(solver, H, y, error, message):
    with pytest.raises(error, match=message):
        solver.solve(H, y, [0], 0.1)


@solvers_with("exact")
@pytest.mark.parametrize(("condition", "sigma"), [(1e3, 1e-14), (1e5, 1e-10), (1e7, 1e-14)])
def test_coherent_atoms_get_qr_accuracy(solver, condition, sigma):
    """Forward errors stay within rounding of what QR gives; the normal equations' do not."""
    case = draw(H=with_condition(condition, 30, 5), L=5, B=1, sigma=sigma / np.sqrt(30))
    y = case.Y[:, 0]
    A = case.H
    if solver.name == "bice":
        A = np.hstack([A, np.random.default_rng(99).normal(size=A.shape)])
    expected = scipy.linalg.lstsq(A, y)[0][:5]
    limit = 50 * np.finfo(float).eps * condition
    assert abs(np.linalg.solve(A.T @ A, A.T @ y)[:5] - expected).max() > limit
    # An exact fit to 5 atoms is out of reach, so basis pursuit is given what least squares leaves.
    level = np.linalg.norm(y - case.H @ expected) / np.sqrt(30) * (solver.name == "basis_pursuit")
    for x in by_every_route(solver, case.H, y, np.arange(5), level):
        assert_allclose(x, expected, rtol=0, atol=limit + 0.1 * level * condition)


@solvers_with("operators")
@both_fields
@pytest.mark.parametrize("wrap", [aslinearoperator, scipy.sparse.csr_array])
def test_operators_and_sparse_matrices_equal_arrays(solver, field, wrap):
    case = draw(field=field, B=2)
    H = case.H * np.geomspace(0.3, 3, 70)
    expected = solver.solve(H, case.Y, case.support, case.sigma)
    fit = solver.solve(wrap(H), case.Y, case.support, case.sigma)
    assert_array_equal(fit.support, expected.support)
    assert_allclose(fit.values, expected.values, atol=1e-9)


@every_solver
@both_fields
def test_results_do_not_depend_on_the_thread_count(solver, field, monkeypatch):
    case = draw(B=300, field=field)
    fits = []
    for threads in 1, 3:
        monkeypatch.setattr("basis_mismatch.threads.thread_count", lambda n=threads: n)
        fits.append(solver.solve(case.H, case.Y, case.support, case.sigma))
    assert_array_equal(fits[0].coefficients, fits[1].coefficients)
