"""The linear minimum mean squared error estimator on a given support."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import qr, scaling
from basis_mismatch.solvers.linear.given_support import GivenSupport
from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.solvers.linear.products import Array


def lmmse(
    H: Any,
    y: ArrayLike,
    support: ArrayLike | Fit,
    amplitude_variance: ArrayLike,
    noise_variance: ArrayLike,
) -> Fit:
    """x_S = (H_SᴴH_S + (σ²/v)·I)⁻¹·H_Sᴴy, for zero-mean amplitudes of variance v.

    This is the oracle of Boyer, Larzabal and Fleury (2016). The support may exceed N atoms.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        support: Atom indices, (S,) for all vectors or (S, B) padded with −1; or a fit.
        amplitude_variance: v. One number, or one for each vector.
        noise_variance: σ², of each measurement. One number, or one for each vector.
    """
    problem = LinearProblem(H, y, scaling.separately)
    indices = checks.support(support, problem.B, problem.K)
    prior = checks.per_vector("amplitude_variance", amplitude_variance, problem.B)
    noise = checks.per_vector("noise_variance", noise_variance, problem.B)
    with np.errstate(all="ignore"):
        ridges = np.sqrt(noise) / np.sqrt(prior)
    # Amplitudes without variance, or with none to speak of, are known to be zero.
    known = ~np.isfinite(ridges)
    ridges[known] = 0
    system = GivenSupport(problem, [problem.H], indices, ridges)
    system.sizes[known] = 0

    def by_qr(atoms: Array, A: Array, vectors: Array) -> None:
        size, ridge, Y = len(atoms), ridges[vectors[0]], problem.Y[:, vectors]
        gains = problem.H.gains(atoms)
        if size > problem.N:
            x, more = _shortest(A / gains, ridge, Y), 1.0
        else:
            stacked, more = _scaled(np.vstack([A / gains, ridge * np.eye(size)]))
            x = qr.solve(stacked, np.pad(Y, ((0, size), (0, 0))))
        system.values[0][:size, vectors] = scaling.times_ratio(x.T, more, gains).T

    system.solve(by_qr)
    system.refuse("raise")
    return system.fit()


def _scaled(A: Array) -> tuple[Array, Any]:
    scaled, _, gains = scaling.in_safe_range("H", A, scaling.separately)
    return scaled, 1.0 if gains is None else gains


def _shortest(A: Array, ridge: float, Y: Array) -> Array:
    """The x of the shortest (x, u) with Ax + ridge·u = y, which holds without noise too.

    An SVD errs in each column by the rounding of the longest. Where that would matter, the rank is
    taken from the unit columns, and Aᴴ is factorised with pivoting, the longest columns first.
    """
    size, A = A.shape[1], np.hstack([A, ridge * np.eye(len(A))])
    sizes = abs(A).max(axis=0)
    if sizes.max() / 1e3 <= sizes[:size].min():
        return np.linalg.lstsq(A, Y)[0][:size]
    span = scipy.linalg.orth(qr.unit_columns(_scaled(A)[0])[0], qr.DEPENDENT)
    order = np.argsort(-sizes, kind="stable")
    Q, R, pivots = scipy.linalg.qr(A[:, order].conj().T @ span, mode="economic", pivoting=True)
    X = Q @ scipy.linalg.solve_triangular(R, span[:, pivots].conj().T @ Y, "C")
    return X[np.argsort(order)[:size]]
