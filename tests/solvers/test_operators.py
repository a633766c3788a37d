"""Linear operators too large to form."""

import tracemalloc

import numpy as np
import pylops
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator
from solvers.table import having

import basis_mismatch as bm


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
    solve(np.eye(2), np.ones(2), [0], 0.0) if name != "bice" else None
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
