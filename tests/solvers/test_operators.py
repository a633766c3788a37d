"""Linear operators too large to form."""

import copy
import tracemalloc
from unittest import mock

import numpy as np
import pylops
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from solvers.helpers import assert_lasso_optimal, draw
from solvers.table import having

import basis_mismatch as bm
from basis_mismatch.solvers.convex import l1


def _subsampled(transform, N):
    K = transform.shape[0]
    rows = np.sort(np.random.default_rng(0).choice(K, N, replace=False))
    return float(np.sqrt(K / N)) * pylops.Restriction(K, rows, dtype=transform.dtype) @ transform


def _signal(K, L=8):
    random = np.random.default_rng(1)
    x = np.zeros(K)
    x[random.choice(K, L, replace=False)] = random.uniform(1, 2, L) * random.choice([-1, 1], L)
    return x


@pytest.mark.parametrize("name", ["omp", "cosamp", "basis_pursuit", "lasso", "bice"])
def test_a_pylops_operator_is_never_formed(name):
    N, K = 1500, 2**13
    H, x = _subsampled(pylops.signalprocessing.DCT(K).H, N), _signal(K)
    dH = H @ pylops.Roll(K, shift=100)
    solvers = {solver.name: solver.solve for solver in having("operators")}
    solve = solvers[name] if name != "bice" else lambda H, y, S, _: bm.bice(H, dH, y, S)
    solve(H, H @ x, np.flatnonzero(x), 0.0)  # so that compiling is not counted
    tracemalloc.start()
    fit = solve(H, H @ x, np.flatnonzero(x), 0.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(fit.coefficients, x, atol=1e-10)
    assert peak < N * K * 8 / 10


def test_omp_allows_for_the_column_norms_of_a_large_complex_operator():
    K = 2**12
    scales = np.geomspace(1e-3, 1e3, K)
    H, x = _subsampled(pylops.signalprocessing.FFT(K), 1100), _signal(K)
    fit = bm.omp(H @ pylops.Diagonal(scales), H @ x, 8)
    assert_array_equal(fit.support, np.flatnonzero(x))
    assert_allclose(fit.coefficients * scales, x, atol=1e-10)


@pytest.mark.parametrize(
    ("products", "error", "message"),
    [
        ((np.array,), TypeError, "H is an operator without rmatvec"),
        ((np.array, lambda v: v * np.nan), ValueError, r"H.rmatvec\(…\) must be finite"),
        ((np.array, lambda v: v * 1j), TypeError, "H has a real dtype, but its rmatvec is complex"),
    ],
)
def test_faulty_operators(products, error, message):
    with pytest.raises(error, match=message):
        bm.omp(LinearOperator((3, 3), *products, dtype=float), np.ones(3), 1)


_A = draw(N=9, K=16, field=complex).H
_FAULTS = {
    "not linear over the complex": pylops.signalprocessing.FFT(16, real=True),
    "is the transpose": LinearOperator(_A.shape, _A.dot, _A.T.dot, dtype=complex),
    "not the adjoint": LinearOperator(_A.shape, _A.real.dot, (1.1 * _A.real.T).dot, dtype=float),
}


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("cause", _FAULTS)
def test_an_operator_without_a_true_adjoint_is_refused(cause):
    operator, y = _FAULTS[cause], np.ones(9)
    with_norms = copy.copy(operator)
    with_norms.column_norms = np.ones(16)
    for H in operator, with_norms, 1e-200 * operator:
        for solver in having("operators"):
            with pytest.raises(ValueError, match=f"^H fails the dot-product test: .*{cause}"):
                solver.solve(H, y, [1], 0.1)
        with pytest.raises(ValueError, match=rf"^dH\[1\] fails the dot-product test: .*{cause}"):
            bm.bice(_A, [_A, H], y, [1])


def test_an_operator_may_say_that_its_adjoint_is_approximate():
    H = copy.copy(_FAULTS["not the adjoint"])
    H.approximate_adjoint = True
    assert_allclose(bm.omp(H, 2 * _A.real[:, 5], 1).coefficients, 2 * np.eye(16)[5])


@pytest.mark.parametrize("single", [np.float32, np.complex64])
@pytest.mark.parametrize("declared", [True, False])
def test_an_operator_may_work_in_single_precision(single, declared):
    case = draw(N=300, K=2000, B=1, field=complex if single is np.complex64 else float)
    H = case.H.astype(single)
    products = (lambda v, M=M: M @ v.astype(single) for M in (H, H.conj().T))
    operator = LinearOperator(H.shape, *products, dtype=single if declared else case.H.dtype)
    assert_allclose(bm.omp(operator, case.Y, 4).coefficients, case.X, atol=0.01)


@pytest.mark.parametrize("field", [float, complex])
@pytest.mark.parametrize("short_try", [l1._SHORT_TRY, 2])
def test_l1_solutions_on_a_large_operator_are_optimal(field, short_try, monkeypatch):
    monkeypatch.setattr(l1, "_SMALL_OPERATOR", 10)
    monkeypatch.setattr(l1, "_SHORT_TRY", short_try)
    case = draw(N=100, K=400, B=1, sigma=1e-3, field=field)
    H, y = 1e-40 * case.H, case.Y[:, 0]
    assert_lasso_optimal(H, y, bm.lasso(aslinearoperator(H), y, 3e-43).coefficients, 3e-43)
    x = bm.basis_pursuit(aslinearoperator(H), y, 0.012).coefficients
    assert_lasso_optimal(H, y, x)
    assert_allclose(np.linalg.norm(y - H @ x), 0.012, 1e-8)


def test_an_operator_may_offer_its_column_norms():
    H = draw().H * np.geomspace(1e-3, 1e3, 70)
    adjoint = mock.Mock(side_effect=lambda r: r @ H)
    forward = mock.Mock(side_effect=H.dot)
    operator = LinearOperator(H.shape, forward, adjoint, dtype=float)
    operator.column_norms = np.linalg.norm(H, axis=0)
    assert_array_equal(bm.omp(operator, H[:, 2] + H[:, 3], 2).support, [2, 3])
    # The first product each way is the dot-product test.
    assert adjoint.call_count == 3
    assert [np.count_nonzero(call.args[0]) for call in forward.call_args_list] == [8, 1, 1]
    operator.column_norms = [1, 2]
    with pytest.raises(ValueError, match="column_norms has 2 entries, not 70"):
        bm.omp(operator, H[:, 2], 1)
