"""OMP and CoSaMP."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.linear_model import orthogonal_mp
from solvers.helpers import draw, normal, pulses, tones

import basis_mismatch as bm
from basis_mismatch.solvers.joint_omp import joint_omp
from basis_mismatch.solvers.linear import gram


@pytest.mark.parametrize("size", [(40, 70, 9, 30), (33, 257, 17, 1), (600, 1000, 30, 2)])
def test_omp_matches_scikit_learn(size):
    case = draw(*size, sigma=0.05)
    norms = np.linalg.norm(case.H, axis=0)
    scales, target = np.geomspace(1e-4, 1e4, size[1]), 0.05 * np.sqrt(size[0])
    for ours, theirs in (
        ({"sparsity": size[2]}, {"n_nonzero_coefs": size[2]}),
        ({"residual_norm": target}, {"tol": target**2}),
    ):
        expected = orthogonal_mp(case.H / norms, case.Y, **theirs).reshape(case.X.shape)
        fit = bm.omp(case.H * scales, case.Y, **ours)
        assert_allclose(fit.coefficients * (scales * norms)[:, None], expected, atol=1e-10)


def _textbook_omp(H, y, sparsity):
    support, x, r = [], np.zeros(H.shape[1], y.dtype), y
    for _ in range(sparsity):
        support.append(np.argmax(abs(H.conj().T @ r) / np.linalg.norm(H, axis=0)))
        x[support] = np.linalg.lstsq(H[:, support], y)[0]
        r = y - H @ x
    return x


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(2, 40), st.integers(1, 70), st.floats(0, 1), st.sampled_from([float, complex]))
def test_omp_matches_the_textbook_at_any_shape(N, K, share, field):
    random = np.random.default_rng(N * K)
    H, y = normal(random, (N, K), field), normal(random, N, field)
    sparsity = int(share * min(N - 1, K))
    assert_allclose(bm.omp(H, y, sparsity).coefficients, _textbook_omp(H, y, sparsity), atol=1e-9)


def _by_trying_every_atom(H, Y, sparsity):
    """Orthogonal least squares by its definition, for the columns of Y together."""

    def left(atoms):
        return np.linalg.norm(Y - H[:, atoms] @ np.linalg.lstsq(H[:, atoms], Y)[0])

    support = []
    for _ in range(sparsity):
        others = [k for k in range(H.shape[1]) if k not in support]
        support.append(min(others, key=lambda k: left([*support, k])))
    X = np.zeros((H.shape[1], Y.shape[1]), Y.dtype)
    X[support] = np.linalg.lstsq(H[:, support], Y)[0]
    return X


@pytest.mark.parametrize(
    "H",
    [
        draw(14, 40).H * np.geomspace(0.1, 10, 40),
        draw(14, 40, field=complex).H,
        pulses(20, 50, 1.5),
        tones(16, 50),
    ],
    ids=["real", "complex", "pulses", "tones"],
)
def test_orthogonal_least_squares_takes_the_atom_that_leaves_least(H):
    case = draw(H=H, L=6, B=6, sigma=0.01, field=complex if np.iscomplexobj(H) else float)
    expected = np.hstack([_by_trying_every_atom(H, y[:, None], 7) for y in case.Y.T])
    assert abs(bm.omp(H, case.Y, 7).coefficients - expected).max() > 0.1
    for form, vectors in (H, 6), (H, 1), (aslinearoperator(H), 6):
        fit = bm.omp(form, case.Y[:, :vectors], 7, selection="least_squares")
        assert_allclose(fit.coefficients, expected[:, :vectors], atol=1e-9)
    together = joint_omp(H, case.Y, 7, selection="least_squares").coefficients
    assert_allclose(together, _by_trying_every_atom(H, case.Y, 7), atol=1e-9)


@pytest.mark.parametrize("wrap", [np.asarray, aslinearoperator])
@pytest.mark.parametrize("distance", [1e-3, 1e-6, 1e-10])
def test_orthogonal_least_squares_sees_an_atom_that_is_almost_in_the_span(wrap, distance):
    Q = np.linalg.qr(draw(N=4, K=4).H)[0]
    H = Q @ [[1, 1, 0], [0, -distance, 1], [0, 0, 1], [0, 0, 0]]
    fit = bm.omp(wrap(H), Q @ [2, 1, 0, 0.1], 2, selection="least_squares")
    assert_array_equal(fit.support, [0, 1])


def test_orthogonal_least_squares_needs_the_norms_of_a_large_operator():
    H, y = LinearOperator((1100, 1100), np.array, np.array, dtype=float), np.arange(1100.0)
    with pytest.raises(ValueError, match=r"set them as H\.column_norms"):
        bm.omp(H, y, 2, selection="least_squares")
    H.column_norms = np.ones(1100)
    assert_array_equal(bm.omp(H, y, 2, selection="least_squares").support, [1098, 1099])


@pytest.mark.parametrize("width", [1.0, 4.0])
@pytest.mark.parametrize("solve", [bm.omp, bm.cosamp])
def test_coefficients_are_least_squares_on_a_coherent_dictionary(solve, width):
    case = draw(H=pulses(60, 200, width), L=12, B=10, sigma=1e-9)
    fit = solve(case.H, case.Y, 14)
    for y, support, x in zip(case.Y.T, fit.support.T, fit.values.T, strict=True):
        A = case.H[:, support]
        expected = np.linalg.lstsq(A, y)[0]
        condition, left = np.linalg.cond(A), np.linalg.norm(y - A @ expected)
        limit = 1e-14 * condition * (abs(expected).sum() + condition * left)
        assert_allclose(x, expected, rtol=0, atol=limit)
        assert np.linalg.norm(y - A @ x) <= left * (1 + 1e-9) + 1e-14 * abs(expected).sum()


@pytest.mark.parametrize("sigma", [1e-3, 1e-8, 1e-12])
def test_omp_stops_at_a_residual_far_below_the_data(sigma):
    case = draw(B=50, sigma=sigma)
    fit = bm.omp(case.H, case.Y, residual_norm=6 * sigma)
    sizes = (fit.support >= 0).sum(axis=0)
    for counts, met in (sizes, True), (sizes - 1, False):
        X = bm.omp(case.H, case.Y, counts).coefficients
        assert_array_equal(np.linalg.norm(case.Y - case.H @ X, axis=0) <= 6 * sigma, met)


@pytest.mark.parametrize("field", [float, complex])
def test_no_atoms_are_added_to_an_exact_fit(field):
    case = draw(sigma=0, field=field)
    for fit in bm.omp(case.H, case.Y, 9), bm.omp(case.H, case.Y, residual_norm=0):
        assert_array_equal(fit.support, case.support)
        assert set(fit.stop_reason) == {"exhausted"} and fit.solved.all()
    assert_array_equal(bm.cosamp(case.H, case.Y, 9).support, case.support)


def test_omp_flags_a_residual_out_of_reach():
    case = draw(N=30, K=6, B=1, sigma=0.1)
    with pytest.warns(RuntimeWarning, match="not solved"):
        fit = bm.omp(case.H, case.Y[:, 0], residual_norm=1e-3)
    assert (fit.solved, fit.stop_reason, len(fit.support)) == (False, "infeasible", 6)


@pytest.mark.parametrize("field", [float, complex])
def test_omp_when_gram_rows_overflow_their_cache(field, monkeypatch):
    case = draw(N=60, K=200, L=8, B=12, field=field)
    expected = bm.omp(case.H, case.Y, 30).coefficients
    monkeypatch.setattr(gram, "MAX_ATOMS", 10)
    assert_allclose(bm.omp(case.H, case.Y, 30).coefficients, expected, atol=1e-12)


@pytest.mark.parametrize("size", [(40, 70, 6), (30, 90, 9), (20, 25, 9)])
@pytest.mark.parametrize("field", [float, complex])
def test_cosamp_on_the_gram_matrix_equals_cosamp_by_qr(size, field):
    case = draw(*size, B=20, sigma=0.02, field=field)
    compiled, general = (bm.cosamp(H, case.Y, size[2]) for H in (case.H, aslinearoperator(case.H)))
    assert_allclose(compiled.coefficients, general.coefficients, atol=1e-10)


def test_cosamp_finds_supports_whatever_the_column_norms():
    case = draw(N=60, K=120, L=8, B=50)
    fit = bm.cosamp(case.H * np.geomspace(1e-5, 1e5, 120), case.Y, 8)
    assert_array_equal(fit.support, case.support)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({}, ValueError, "sparsity, residual_norm or both"),
        ({"sparsity": 1, "selection": "ols"}, ValueError, "'correlation' or 'least_squares'"),
        ({"sparsity": -1}, ValueError, "sparsity must not be negative"),
        ({"sparsity": 1.5}, ValueError, "sparsity must be a whole number"),
        ({"sparsity": "2"}, TypeError, "sparsity must hold numbers"),
        ({"sparsity": [1, 2]}, ValueError, "sparsity .* each of the 3 vectors in y, but has 2"),
        ({"residual_norm": np.nan}, ValueError, "residual_norm must be finite"),
        ({"residual_norm": [1, -1, 1]}, ValueError, "residual_norm must not be negative"),
        ({"residual_norm": 1j}, TypeError, "residual_norm must be real"),
    ],
)
def test_bad_settings(settings, error, message):
    with pytest.raises(error, match=message):
        bm.omp(np.eye(3), np.eye(3), **settings)
