"""The peers, called as their users would. Those without a batch form solve vector `b`."""

import logging

import numpy as np
import skglm.datafits
import skglm.penalties
import skglm.solvers
import spams
import spgl1
from sklearn import linear_model

from benchmarks.problems import Batch

logging.getLogger("spgl1").setLevel(logging.ERROR)


def spams_omp(p: Batch) -> object:
    return spams.omp(p.Y_fortran, p.H_fortran, L=p.sparsity, numThreads=1)


def spams_bp(p: Batch) -> object:
    return spams.lasso(p.Y_fortran, p.H_fortran, lambda1=p.residual_norm**2, mode=1, numThreads=1)


def spams_lasso(p: Batch) -> object:
    return spams.lasso(p.Y_fortran, p.H_fortran, lambda1=p.penalty, mode=2, numThreads=1)


def sklearn_omp(p: Batch, vectors: int) -> np.ndarray:
    return linear_model.orthogonal_mp(
        p.H_fortran, p.Y_fortran[:, :vectors], n_nonzero_coefs=p.sparsity, precompute=vectors > 1
    )


def sklearn_lasso(p: Batch, b: int) -> np.ndarray:
    model = linear_model.Lasso(p.penalty / len(p.H), fit_intercept=False, copy_X=False, tol=1e-6)
    return model.fit(p.H_fortran, p.Y_fortran[:, b], check_input=False).coef_


def skglm_lasso(p: Batch, b: int) -> np.ndarray:
    alpha = p.penalty / len(p.H)
    solver = skglm.solvers.AndersonCD(tol=1e-2 * alpha, fit_intercept=False)
    terms = skglm.datafits.Quadratic(), skglm.penalties.L1(alpha)
    return solver.solve(p.H_fortran, p.Y_fortran[:, b], *terms)[0]


def spgl1_bp(p: Batch, b: int) -> np.ndarray:
    return spgl1.spg_bpdn(p.H, p.Y_fortran[:, b], p.residual_norm)[0]


def numpy_cosamp(p: Batch, b: int) -> np.ndarray:
    """The textbook loop, ended as soon as the residual stops falling."""
    H, y, L = p.H_fortran, p.Y_fortran[:, b], p.sparsity
    x, r = np.zeros(H.shape[1]), y
    while True:
        merged = np.union1d(np.flatnonzero(x), np.argpartition(abs(r @ H), -2 * L)[-2 * L :])
        fitted = np.linalg.lstsq(H[:, merged], y)[0]
        kept = np.argpartition(abs(fitted), -L)[-L:]
        new_r = y - H[:, merged[kept]] @ fitted[kept]
        if new_r @ new_r >= r @ r:
            return x
        x, r = np.zeros_like(x), new_r
        x[merged[kept]] = fitted[kept]


def numpy_bice(p: Batch, dH: np.ndarray, b: int) -> np.ndarray:
    support, x = p.support[:, b], np.zeros(p.H.shape[1])
    A = np.hstack([p.H_fortran[:, support], dH[:, support]])
    x[support] = np.linalg.lstsq(A, p.Y_fortran[:, b])[0][: len(support)]
    return x
