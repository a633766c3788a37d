"""The choice of method for LASSO and basis pursuit, by the problem's field and shape.

A vector's problem is given by a penalty, or by a target for the residual norm; a negative target
is one that was not given.
"""

from typing import Any

import numpy as np

from basis_mismatch.simd import padded
from basis_mismatch.solvers.convex import gram_newton, homotopy, proximal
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
    on_gram = isinstance(H, Matrix) and K <= gram.MAX_ATOMS and (small or K <= 300 * B)
    solve_chunk, capacity = _compiled(N, K, problem.is_complex)
    solutions = Solutions(problem, capacity if on_gram else 0)
    if on_gram:
        A, Y = problem.arrays()
        data = A, H.energies, Y, problem.energies, penalties, targets
        gram.solve_chunks(
            A,
            Y,
            gram.pays(K, B * (K // 16 + 1)),
            lambda *chunk: solve_chunk(*chunk, *data, solutions.arrays),
        )
    method = _directly if small else _on_working_set if isinstance(H, Matrix) else _on_operator
    return solutions.complete(lambda b: method(H, problem.vector(b), penalties[b], targets[b]))


def _compiled(N: int, K: int, is_complex: bool) -> tuple[Any, int]:
    """The method on Gram rows, and the most atoms that it holds.

    A complex solution has up to 2N atoms, and a Newton step tries half as many again.
    """
    if is_complex:
        return gram_newton.minimise_chunk, min(3 * N + 8, K)
    return homotopy.follow_chunk, min(N, K)


def _directly(H: Any, y: Array, penalty: float, target: float) -> Solution:
    if y.dtype.kind != "c":
        return homotopy.follow(H.array, np.sqrt(H.energies), y, penalty, target)
    # Real problems need not wait for scipy.optimize to load.
    from basis_mismatch.solvers.convex import newton

    return newton.minimise(H, y, penalty, target)


def _on_operator(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    """Each atom of a working set costs a product, so a first-order method has a short try first."""
    if min(H.shape) > _SMALL_OPERATOR:
        energies = np.broadcast_to(1.0, H.shape[1]) if _are_alike(H.rough_norms) else H.energies
        solution = proximal.minimise(H, y, penalty, target, energies, 1e-9, _SHORT_TRY)
        if solution[2] == OPTIMAL:
            return solution
        if len(solution[0]) > _working_limit(y):
            return _from_products(H, y, penalty, target)
    return _on_working_set(H, y, penalty, target)


def _are_alike(rough_norms: Array) -> bool:
    """Whether equal norms could have given these, apart from atoms that are zero."""
    sizes = rough_norms[rough_norms > 0]
    return not len(sizes) or 1e-2 * sizes.max() < np.median(sizes) < 1e10 * sizes.min()


def _from_products(H: Dictionary, y: Array, penalty: float, target: float) -> Solution:
    return proximal.minimise(H, y, penalty, target, H.energies, 1e-6, _ITERATIONS)


def _working_limit(y: Array) -> int:
    return min(_WORKING_ATOMS, max(_WORKING_SIZE // len(y), 64))


class _WorkingSet:
    """Some atoms, their columns A, and their Gram matrix."""

    def __init__(self, H: Dictionary, y: Array) -> None:
        self.H, self.y = H, y
        self.atoms, self.energies = np.zeros(0, np.int64), np.zeros(0)
        self.A, self.G = np.zeros((len(y), 0)), np.zeros((0, 0))

    def add(self, fresh: Array) -> None:
        old, columns = len(self.atoms), self.H.columns(fresh).astype(self.y.dtype, copy=False)
        column_energies = np.einsum("ij,ij->j", columns.conj(), columns).real
        self.atoms = np.concatenate([self.atoms, fresh])
        self.energies = np.concatenate([self.energies, column_energies])
        self.A = np.concatenate(
            [self.A, columns], axis=1, out=np.empty((len(self.y), len(self.atoms)), columns.dtype)
        )
        size = len(self.atoms)
        G = np.zeros((size, padded(size)), self.y.dtype)
        G[:old, :old] = self.G[:, :old]
        G[:size, old:size] = self.A.T @ columns.conj()
        G[old:, :old] = G[:old, old:size].T.conj()
        self.G = G

    def solve(self, penalty: float, target: float) -> Solution:
        """The solution on these atoms alone, with its support as places among them."""
        A, y = self.A, self.y
        solve_chunk, capacity = _compiled(len(y), len(self.atoms), y.dtype.kind == "c")
        arrays = solution_arrays(capacity, 1, y.dtype)
        rows = (y.conj()[None] @ A).conj(), self.G, np.arange(len(self.G) + 1)
        settings = np.array([[np.vdot(y, y).real], [penalty], [target]])
        solve_chunk(0, *rows, A, self.energies, y[:, None], *settings, arrays)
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
    floor, least = 0.03 * c.max(), least_penalty(rounding, H.rough_norms)
    for _ in range(_ROUNDS):
        floor = max(floor, penalty)
        support, x, reason = working.solve(floor, target)
        solution = working.atoms[support], x, reason
        if reason == NO_CONVERGENCE:
            return solution
        dense = np.zeros(len(working.atoms), y.dtype)
        dense[support] = x
        r = y - working.A @ dense
        # What is within rounding of the level, for an atom of its length, does not count.
        c, norm = abs(H.correlate(r)), np.linalg.norm(r)
        level = max(floor, np.max(c[working.atoms] - rounding * np.sqrt(working.energies)))
        c = np.maximum(c - rounding * H.rough_norms, 0)
        c[working.atoms] = 0
        level += 1e-10 * level
        broken = int(np.count_nonzero(c > level)) if norm > 10 * rounding else 0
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
            floor = min(floor, 0.05 * c.max())
        elif floor == penalty or norm <= target * (1 + 1e-9):
            return solution
        else:
            # An exact fit leaves no residual to judge other atoms by, so a near one comes first.
            floor = 1e-3 * floor if norm > 1e6 * rounding and floor > least else penalty
    return _from_products(H, y, penalty, target)
