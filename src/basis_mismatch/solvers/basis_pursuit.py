"""Basis pursuit denoising."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch.solvers.convex import l1
from basis_mismatch.solvers.convex.grading import Grading
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear.problem import LinearProblem


def basis_pursuit(H: Any, y: ArrayLike, residual_norm: ArrayLike) -> Fit:
    """Basis pursuit (Chen, Donoho and Saunders, 1998): min ‖x‖₁ with ‖y − Hx‖₂ ≤ residual_norm.

    The atoms count as they are given, without normalisation. A real matrix is solved exactly,
    by homotopy. Complex problems and large operators are solved to a relative duality gap of about
    10⁻⁹, or 10⁻⁶ if the solution has more than about 2,000 atoms.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        residual_norm: One number, or one for each vector; 0 asks for an exact fit. In white
            noise of deviation σ, the usual choice is σ·√N.

    Returns:
        A fit whose `stop_reason` is "optimal". If no x comes within `residual_norm` of y, a
        least-squares fit comes back unsolved, as "infeasible"; "no convergence" is unsolved too.
    """
    grading = Grading()
    problem = LinearProblem(H, y, grading)
    targets = problem.level("residual_norm", residual_norm)
    return l1.solve(problem, np.zeros(problem.B), targets).distrust(grading.lengthened).fit()
