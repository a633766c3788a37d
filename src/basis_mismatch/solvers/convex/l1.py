"""The choice of method for LASSO and basis pursuit, by the problem's field and shape.

A vector's problem is given by a penalty, or by a target for the residual norm; a negative target
is one that was not given.
"""

from typing import Any

import numpy as np

from basis_mismatch.solvers.convex import homotopy, proximal
from basis_mismatch.solvers.convex.continuation import least_penalty
from basis_mismatch.solvers.linear import gram
from basis_mismatch.solvers.linear.dictionary import Dictionary, Matrix, strongest
from basis_mismatch.solvers.linear.problem import (
    NO_CONVERGENCE,
    OPTIMAL,
    PENDING,
    ROUNDING,
    LinearProblem,
    Solution,
    Solutions,
    solution_arrays,
)
from basis_mismatch.solvers.linear.products import Array
from basis_mismatch.solvers.linear.simd import padded

# The most atoms in a working set, and the most numbers in their columns (256 MB, if real).
_WORKING_ATOMS = 2048
_WORKING_SIZE = 2**25
_ROUNDS = 2000
# An operator with no more rows or columns than this goes straight to a working set.
_SMALL_OPERATOR = 1024
# Iterations of the first-order method, as a first try and as the last resort.
_SHORT_TRY = 300
_ITERATIONS = 50_000


def solve(problem: LinearProblem, penalties: Array, targets: Array) -> Solutions:
    """Solve for every vector of the problem."""
    H, N, K, B = problem.H, problem.N, problem.K, problem.B
    small = isinstance(H, Matrix) and N * K < gram.CACHED_SIZE
    on_gram = problem.matrix is not None and K <= gram.MAX_ATOMS and (small or K <= 300 * B)
    solutions = Solutions(problem, min(N, K) if on_gram else 0)
    if on_gram:
        data = problem.matrix, H.energies, problem.Y, problem.energies, penalties, targets
        gram.solve_chunks(
            problem.matrix,
            problem.Y,
            gram.pays(K, B * (K // 16 + 1)),
            lambda *chunk: homotopy.follow_chunk(*chunk, *data, solutions.arrays),
        )
    method = _directly if small else _on_working_set if isinstance(H, Matrix) else _on_operator
    return solutions.complete(lambda b: method(H, problem.vector(b), penalties[b], targets[b]))


def _directly(H: Any, y: Array, penalty: float, target: float) -> Solution:
    if y.dtype.kind != "c":
        return homotopy.follow(H.array, np.sqrt(H.energies), y, penalty, target)
    # Real problems need not wait for scipy.optimize to load.
    from basis_mismatch.solvers.convex import newton

    return newton.minimise(H, y, penalty, target)


def _on_operator(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    """Each atom of a working set costs a product, so a first-order method has a short try first."""
    if min(H.shape) > _SMALL_OPERATOR:
        equal = np.broadcast_to(1.0, H.shape[1])
        solution = proximal.minimise(H, y, penalty, target, equal, 1e-9, _SHORT_TRY)
        if solution[2] == OPTIMAL:
            return solution
        if len(solution[0]) > _working_limit(y):
            return _from_products(H, y, penalty, target)
    return _on_working_set(H, y, penalty, target)


def _from_products(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    return proximal.minimise(H, y, penalty, target, H.energies, 1e-6, _ITERATIONS)


def _working_limit(y: Array) -> int:
    return min(_WORKING_ATOMS, max(_WORKING_SIZE // len(y), 64))


class _WorkingSet:
    """Some atoms, their columns A, and for real data their Gram matrix."""

    def __init__(self, H: Dictionary, y: Array) -> None:
        self.H, self.y = H, y
        self.atoms, self.energies = np.zeros(0, np.int64), np.zeros(0)
        self.A, self.G = np.zeros((len(y), 0)), np.zeros((0, 0))

    def add(self, fresh: Array) -> None:
        old, columns = len(self.atoms), self.H.columns(fresh)
        column_energies = np.einsum("ij,ij->j", columns.conj(), columns).real
        self.atoms = np.concatenate([self.atoms, fresh])
        self.energies = np.concatenate([self.energies, column_energies])
        self.A = np.concatenate(
            [self.A, columns], axis=1, out=np.empty((len(self.y), len(self.atoms)), columns.dtype)
        )
        if self.y.dtype.kind != "c":
            size = len(self.atoms)
            G = np.zeros((size, padded(size)))
            G[:old, :old] = self.G[:, :old]
            G[old:, :old] = columns.T @ self.A[:, :old]
            G[:old, old:size] = G[old:, :old].T
            G[old:, old:size] = columns.T @ columns
            self.G = G

    def solve(self, penalty: float, target: float) -> Solution:
        """The solution on these atoms alone, with its support as places among them."""
        A, y = self.A, self.y
        if y.dtype.kind != "c":
            arrays = solution_arrays(min(A.shape), 1, float)
            rows = y[None] @ A, self.G, np.arange(len(self.G) + 1)
            settings = np.array([[y @ y], [penalty], [target]])
            homotopy.follow_chunk(0, *rows, A, self.energies, y[:, None], *settings, arrays)
            support, values, (size,), (reason,) = arrays
            if reason != PENDING:
                return support[:size, 0], values[:size, 0], reason
        return _directly(Matrix(A, self.energies), y, penalty, target)


def _peaks_first(c: Array, level: float) -> Array:
    """Keys that favour local maxima above `level`, so that a fine grid's picks are spread out."""
    edged = np.pad(c, 1)
    return c + c.max() * ((c > level) & (c >= edged[:-2]) & (c >= edged[2:]))


def _on_working_set(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    """Solve on a few atoms, add those that break the optimality conditions, and repeat.

    A round costs one product with Hᴴ, and the answer is as exact as that on the few atoms. While
    atoms are missing, the penalty is held above a falling floor, which keeps the rounds short.
    """
    rounding, c = ROUNDING * float(np.linalg.norm(y)), abs(H.correlate(y))
    working = _WorkingSet(H, y)
    working.add(strongest(c + np.finfo(float).tiny, H.batch))
    # An exact fit leaves no residual to judge the other atoms by, so a near one comes first.
    floor, lowest = 0.03 * c.max(), max(penalty, 1e-9 * c.max())
    for _ in range(_ROUNDS):
        floor = max(floor, penalty)
        support, x, reason = working.solve(floor, target)
        solution = working.atoms[support], x, reason
        if reason == NO_CONVERGENCE:
            return solution
        dense = np.zeros(len(working.atoms), y.dtype)
        dense[support] = x
        r = y - working.A @ dense
        c = abs(H.correlate(r))
        level = max(floor, c[working.atoms].max())
        c[working.atoms] = 0
        level += 1e-10 * level + 100 * least_penalty(rounding, np.sqrt(working.energies))
        broken = int(np.count_nonzero(c > level)) if np.linalg.norm(r) > 10 * rounding else 0
        if broken:
            # Atoms that come close are likely to be next, and would cost a round of their own.
            count = min(broken + H.batch // 4, max(H.batch, len(support) // 2))
            fresh = strongest(_peaks_first(c, level), count)
            if len(working.atoms) + count > _working_limit(y):
                # Start again from the support alone, if that makes room.
                working, fresh = _WorkingSet(H, y), np.concatenate([solution[0], fresh])
                if len(fresh) > 0.8 * _working_limit(y):
                    break
            working.add(fresh)
            floor = min(floor, max(0.05 * c.max(), lowest))
        elif floor == penalty or np.linalg.norm(r) <= target * (1 + 1e-9):
            return solution
        else:
            floor = max(1e-3 * floor, lowest) if floor > lowest else penalty
    return _from_products(H, y, penalty, target)
