"""Complex LASSO by a projected Newton method on the magnitudes of the coefficients.

Since |x| = min (|x|²/η + η)/2 over η ≥ 0, LASSO is a ridge regression with the best weights η:

    min f(η) = ½·yᴴ(λI + H·diag(η)·Hᴴ)⁻¹y + ½·Σηₖ.

f is smooth and convex, with gradient (1 − |c|²)/2 for c = Hᴴr/λ. Each step minimises a quadratic
model of f under η ≥ 0, so that zeros are exact, convergence is quadratic, and coherent atoms or
a small penalty do not slow it as they do first-order methods.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.optimize import nnls

from basis_mismatch.solvers.convex.continuation import TOLERANCE, descend, least_penalty
from basis_mismatch.solvers.linear import qr
from basis_mismatch.solvers.linear.dictionary import Matrix, strongest
from basis_mismatch.solvers.linear.problem import (
    INFEASIBLE,
    NO_CONVERGENCE,
    OPTIMAL,
    ROUNDING,
    Solution,
)
from basis_mismatch.solvers.linear.products import Array

_ITERATIONS = 200


class _Ridge(NamedTuple):
    """The ridge regression for one η."""

    support: Array
    eta: Array
    x: Array
    r: Array
    Q: Array  # an orthonormal basis of [H_S·√η; √λ·I]
    value: float


def minimise(H: Matrix, y: Array, penalty: float, target: float) -> Solution:
    """LASSO at `penalty`, or basis pursuit at the residual norm `target` if one is given."""
    rounding = ROUNDING * np.linalg.norm(y)
    norms = np.sqrt(H.energies)
    point = _ridge(H, y, 1.0, np.zeros(0, np.int64), np.zeros(0))

    def stage(level: float, tolerance: float) -> tuple[Array, float, bool]:
        nonlocal point
        point = _ridge(H, y, level, point.support, point.eta)
        slack = rounding / 10 * norms / level
        for _ in range(_ITERATIONS):
            c = H.correlate(point.r) / level
            c[point.support] = point.x / point.eta
            faults = abs(c) - 1
            faults[point.support] = abs(faults[point.support])
            faults -= slack + tolerance
            if converged := bool(faults.max() <= 0):
                break
            faults[point.support] = 0
            fresh = strongest(faults, max(8, len(point.support) // 2))
            point = _step(H, y, level, point, fresh, c)
        x = np.zeros(len(norms), complex)
        x[point.support] = point.x
        return np.where(abs(x) * norms > rounding, x, 0), float(np.linalg.norm(point.r)), converged

    span = abs(H.correlate(y)).max(), least_penalty(rounding, norms)
    support, x, reason = descend(stage, y, *span, penalty, target, TOLERANCE)
    if penalty > 0 or reason == NO_CONVERGENCE:
        return support, x, reason
    # Below the smallest penalty that correlations resolve, the path runs straight to least squares.
    A = H.columns(support)
    r = y - A @ x
    if np.linalg.norm(r) > target * (1 + 10 * TOLERANCE) + 2 * rounding * (target > rounding):
        rest = qr.solve(A, r)
        reach, least = np.linalg.norm(A @ rest), np.linalg.norm(r - A @ rest)
        short = np.sqrt(max(max(target, 0) ** 2 - least**2, 0))
        x = x + rest * (1 - short / reach if short < reach else 0)
        reason = INFEASIBLE if 0 <= target < least - 100 * rounding else OPTIMAL
    kept = abs(x) * norms[support] > rounding
    return support[kept], x[kept], reason


def _ridge(H: Matrix, y: Array, level: float, support: Array, eta: Array) -> _Ridge:
    support, eta = support[eta > 0], eta[eta > 0]
    A = H.columns(support) * np.sqrt(eta)
    stacked = np.vstack([A, np.sqrt(level) * np.eye(len(eta))])
    Q, R = scipy.linalg.qr(stacked, mode="economic", overwrite_a=True, check_finite=False)
    u = scipy.linalg.solve_triangular(R, Q[: len(y)].conj().T @ y, check_finite=False)
    r = y - A @ u
    value = (np.vdot(r, r).real / level + np.vdot(u, u).real + eta.sum()) / 2
    return _Ridge(support, eta, u * np.sqrt(eta), r, Q, value)


def _step(H: Matrix, y: Array, level: float, point: _Ridge, fresh: Array, c: Array) -> _Ridge:
    """One Newton step on the support and the `fresh` atoms, with a backtracking line search."""
    atoms = np.concatenate([point.support, fresh])
    eta = np.concatenate([point.eta, np.zeros(len(fresh))])
    size = abs(c[atoms])
    gradient = (1 - size**2) / 2
    # The true Hessian has |c| for √((1 + |c|)/2). The two agree at the solution, and the latter
    # makes the step exact for orthogonal atoms from any distance.
    A = H.columns(atoms) * (np.exp(1j * np.angle(c[atoms])) * np.sqrt((1 + size) / 2 / level))
    Z = -point.Q @ (point.Q[: len(y)].conj().T @ A)
    Z[: len(y)] += A
    Z = np.vstack([Z.real, Z.imag])
    scale = np.linalg.norm(Z, axis=0)
    Z /= scale
    hessian = Z.T @ Z + 1e-15 * (len(atoms) + 10) * np.eye(len(atoms))
    R = scipy.linalg.cholesky(hessian, check_finite=False)
    pull = scipy.linalg.solve_triangular(R, gradient / scale, "T", check_finite=False)
    step = -scipy.linalg.solve_triangular(R, pull, check_finite=False) / scale
    if (eta + step < 0).any():
        step = nnls(R, R @ (eta * scale) - pull, maxiter=100 * len(atoms))[0] / scale - eta
    noise = ROUNDING * (point.value + np.linalg.norm(point.r) * np.linalg.norm(y) / level)
    for length in 0.5 ** np.arange(40):
        trial = _ridge(H, y, level, atoms, eta + length * step)
        if trial.value <= point.value + 1e-4 * length * (gradient @ step) + noise:
            break
    return trial
