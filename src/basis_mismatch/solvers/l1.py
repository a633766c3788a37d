"""The choice of method for LASSO and basis pursuit, by the problem's field and shape.

A vector's problem is given by a penalty, or by a target for the residual norm; a negative target
is one that was not given.
"""

import numpy as np

from basis_mismatch.solvers import gram, homotopy, proximal
from basis_mismatch.solvers.dictionary import Dictionary, Matrix, strongest
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.problem import NO_CONVERGENCE, ROUNDING, Problem, Solution, Solutions
from basis_mismatch.solvers.products import Array

# The most atoms in a working set, and the most numbers in their columns (256 MB, if real).
_WORKING_ATOMS = 2048
_WORKING_SIZE = 2**25


def solve(problem: Problem, penalties: Array, targets: Array) -> Fit:
    """Solve for every vector of the problem."""
    H, K = problem.H, problem.K
    small = problem.N * K < gram.CACHED_SIZE
    if problem.matrix is not None and K <= gram.MAX_ATOMS and (small or K <= 150 * problem.B):
        solutions = _follow_on_gram(problem, penalties, targets)
    else:
        solutions, small = Solutions(problem, 0), small and problem.is_complex
    method = _directly if small and isinstance(H, Matrix) else _on_working_set
    return solutions.finish(lambda b: method(H, problem.vector(b), penalties[b], targets[b]))


def _follow_on_gram(problem: Problem, penalties: Array, targets: Array) -> Solutions:
    solutions = Solutions(problem, min(problem.N, problem.K))
    data = problem.matrix, problem.H.energies, problem.Y, problem.energies, penalties, targets
    gram.solve_chunks(
        problem.matrix,
        problem.Y,
        gram.pays(problem.K, problem.B * (problem.K // 16 + 1)),
        lambda *chunk: homotopy.follow_chunk(*chunk, *data, solutions.arrays),
    )
    return solutions


def _directly(H: Matrix, y: Array, penalty: float, target: float) -> Solution:
    if y.dtype.kind != "c":
        return homotopy.follow(H.array, np.sqrt(H.energies), y, penalty, target)
    # Real problems need not wait for scipy.optimize to load.
    from basis_mismatch.solvers import newton

    return newton.minimise(H, y, penalty, target)


def _on_columns(A: Array, y: Array, penalty: float, target: float) -> Solution:
    """The solution on a few columns, by the compiled path where it applies."""
    problem = Problem(A, y)
    penalties = problem.level("penalty", penalty * (problem.H.gain or 1))
    targets = problem.level("residual_norm", target) if target >= 0 else -np.ones(1)
    if problem.matrix is not None:
        support, values, sizes, reasons = _follow_on_gram(problem, penalties, targets).arrays
        if reasons[0]:
            return support[: sizes[0], 0], problem.unscaled(values[: sizes[0], 0]), reasons[0]
    support, values, reason = _directly(problem.H, problem.vector(0), penalties[0], targets[0])
    return support, problem.unscaled(values), reason


def _on_working_set(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    """Solve on a few atoms, add those that break the optimality conditions, and repeat.

    A round costs one product with Hᴴ, and the answer is as exact as that on the few atoms.
    """
    limit = min(_WORKING_ATOMS, max(_WORKING_SIZE // len(y), 64))
    norm, c = np.linalg.norm(y), abs(H.correlate(y))
    atoms = np.zeros(0, np.int64)
    A = np.zeros((len(y), 0))
    fresh = strongest(c, H.batch) if c.any() else np.zeros(1, np.int64)
    # An exact fit leaves no residual to judge the other atoms by, so a near one comes first.
    near = (0.0, 1e-9 * norm) if target >= 0 else (1e-9 * c.max(), target)
    for goal in [near, (penalty, target)] if near > (penalty, target) else [(penalty, target)]:
        while True:
            if len(fresh):
                atoms, A = np.concatenate([atoms, fresh]), np.hstack([A, H.columns(fresh)])
            support, x, reason = _on_columns(A, y, *goal)
            if reason == NO_CONVERGENCE:
                return atoms[support], x, reason
            c = abs(H.correlate(y - A[:, support] @ x))
            largest_norm = np.sqrt(np.einsum("ij,ij->j", A.conj(), A).real.max())
            c -= max(goal[0], c[atoms].max()) * (1 + 1e-10) + ROUNDING * norm * largest_norm
            fresh = strongest(c, max(H.batch, len(support) // 2))
            if not len(fresh):
                break
            if len(atoms) + len(fresh) > limit:
                del A
                return proximal.minimise(H, y, penalty, target)
    return atoms[support], x, reason
