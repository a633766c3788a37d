"""LASSO."""

from typing import Any

from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.convex import l1
from basis_mismatch.solvers.convex.grading import Grading
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear.problem import LinearProblem


def lasso(H: Any, y: ArrayLike, penalty: ArrayLike) -> Fit:
    """LASSO (Tibshirani, 1996): min ½‖y − Hx‖₂² + penalty·‖x‖₁.

    The atoms count as they are given, without normalisation. A real matrix is solved exactly,
    by homotopy. Complex problems and large operators are solved to a relative duality gap of about
    10⁻⁹, or 10⁻⁶ if the solution has more than about 2,000 atoms.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        penalty: One number, or one for each vector. For unit atoms in white noise of deviation
            σ, the usual choice is σ·√(2 ln K).

    Returns:
        A fit whose `stop_reason` is "optimal", or "no convergence" if it is unsolved.
    """
    grading = Grading()
    problem = LinearProblem(H, y, grading)
    penalties = grading.penalties(problem, checks.per_vector("penalty", penalty, problem.B))
    return l1.solve(problem, penalties, problem.unset()).distrust(grading.lengthened).fit()
