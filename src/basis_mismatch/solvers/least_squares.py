"""Least squares on a given support."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import qr, scaling
from basis_mismatch.solvers.linear.given_support import GivenSupport
from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.solvers.linear.products import Array


def least_squares(
    H: Any, y: ArrayLike, support: ArrayLike | Fit, *, on_failure: str = "raise"
) -> Fit:
    """x_S = argmin ‖y − H_S·x‖₂. On the true support this is the oracle estimator.

    Atoms that repeat each other share their coefficient, and an atom that is zero gets 0.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        support: Atom indices, (S,) for all vectors or (S, B) padded with −1; or a fit.
        on_failure: What a support of more than N atoms does, or coefficients beyond the range of
            double precision: "raise" a ValueError, or "flag" that vector as unsolved, with NaN
            coefficients and the cause in `stop_reason`.
    """
    checks.choice("on_failure", on_failure, ("raise", "flag"))
    problem = LinearProblem(H, y, scaling.separately)
    indices = checks.support(support, problem.B, problem.K)
    system = GivenSupport(problem, [problem.H], indices, np.zeros(problem.B))
    for b in np.flatnonzero(system.sizes > problem.N):
        system.failures[b] = (
            f"support has {system.sizes[b]} atoms, but H has only {problem.N} measurements (rows)"
        )
    system.refuse(on_failure)

    def by_qr(atoms: Array, A: Array, vectors: Array) -> None:
        system.values[0][: len(atoms), vectors] = qr.solve(A, problem.Y[:, vectors])

    system.solve(by_qr)
    system.refuse(on_failure)
    return system.fit()
