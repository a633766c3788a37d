"""The linear minimum mean squared error estimator on a given support."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import qr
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
    problem = LinearProblem(H, y)
    indices = checks.support(support, problem.B, problem.K)
    prior = checks.per_vector("amplitude_variance", amplitude_variance, problem.B)
    noise = checks.per_vector("noise_variance", noise_variance, problem.B)
    with np.errstate(all="ignore"):
        ridges = (np.sqrt(noise) / np.sqrt(prior) * (problem.H.gain or 1)) ** 2
    # Amplitudes without variance, or with none to speak of, are known to be zero.
    known = ~np.isfinite(ridges)
    ridges[known] = 0
    system = GivenSupport(problem, [problem.H], indices, ridges)
    system.sizes[known] = 0

    def by_qr(atoms: Array, A: Array, vectors: Array) -> None:
        size, ridge, Y = len(atoms), ridges[vectors[0]], problem.Y[:, vectors]
        if size > problem.N:
            # The shortest (x, u) with Ax + √ridge·u = y, which holds without noise too.
            x = np.linalg.lstsq(np.hstack([A, np.sqrt(ridge) * np.eye(problem.N)]), Y)[0][:size]
        else:
            x = qr.solve(
                np.vstack([A, np.sqrt(ridge) * np.eye(size)]), np.pad(Y, ((0, size), (0, 0)))
            )
        system.values[0][:size, vectors] = x

    system.solve(by_qr)
    return system.fit()
