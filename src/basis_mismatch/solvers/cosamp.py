"""Compressive sampling matching pursuit."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.compiled import compiled
from basis_mismatch.simd import squared
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import gram, scaling
from basis_mismatch.solvers.linear.dictionary import Dictionary, Matrix, strongest
from basis_mismatch.solvers.linear.factor import GIVE_UP, REFINE, absorb, append, new_factor, refine
from basis_mismatch.solvers.linear.problem import (
    CONVERGED,
    NO_CONVERGENCE,
    PENDING,
    ROUNDING,
    LinearProblem,
    Solution,
    Solutions,
)
from basis_mismatch.solvers.linear.products import Array, clear, combine, largest, record, residual
from basis_mismatch.solvers.linear.qr import independent_fit

# The residual need not fall at every iteration; this many without a new best end the search.
_PATIENCE = 4
_ITERATIONS = 500
# A fall in the residual's energy by less than this share is no progress.
_PROGRESS = 1e-6


def cosamp(H: Any, y: ArrayLike, sparsity: ArrayLike) -> Fit:
    """CoSaMP (Needell and Tropp, 2009), with a least-squares refit after each pruning.

    Each iteration joins to the L atoms in hand the 2L with the largest |hₖᴴr|/‖hₖ‖ (fewer if
    that would make more than N), fits y on them all, keeps the L with the largest |xₖ|·‖hₖ‖, and
    refits on those. It ends when the support stays the same or the residual stops falling, and
    returns the best support that it met.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        sparsity: The number of atoms, L. One number, or one for each vector.

    Returns:
        A fit whose `stop_reason` is "converged", or "no convergence" if it is unsolved.
    """
    problem = LinearProblem(H, y, scaling.separately)
    counts = checks.sparsity(sparsity, problem.B, problem.N, problem.K)
    solutions = Solutions(problem, counts.max(initial=0))
    # Without the Gram matrix, a solve costs about as much as 16·L of its rows.
    if isinstance(problem.H, Matrix) and gram.pays(problem.K, 16 * counts.sum()):
        A, Y = problem.arrays()
        data = A, problem.H.energies, Y, problem.energies, counts, solutions.arrays
        gram.solve_chunks(A, Y, True, lambda start, C, G, _: _pursue_chunk(start, C, G, *data))
    return solutions.complete(lambda b: _pursue(problem.H, problem.vector(b), counts[b])).fit()


def _pursue(H: Dictionary, y: Array, count: int) -> Solution:
    """CoSaMP for one vector, by QR."""
    support, x, A, r = np.zeros(0, np.int64), y[:0], np.zeros((len(y), 0)), y
    least, stalled = np.linalg.norm(y) ** 2, 0
    best, rounding = (support, x), ROUNDING**2 * least
    for _ in range(_ITERATIONS):
        keys = abs(H.correlate(r)) * H.weights
        keys[support] = 0
        fresh = strongest(keys, min(2 * count, len(y) - len(support)))
        if least <= rounding or not len(fresh):
            return *best, CONVERGED
        merged, A = np.concatenate([support, fresh]), np.hstack([A, H.columns(fresh)])
        shares = abs(independent_fit(A, y)) * np.linalg.norm(A, axis=0)
        kept = strongest(np.where(shares**2 > rounding, shares, 0), count)
        if len(kept) == len(support) and (kept < len(support)).all():
            return *best, CONVERGED
        support, A = merged[kept], A[:, kept]
        x = independent_fit(A, y)
        r = y - A @ x
        energy = np.linalg.norm(r) ** 2
        if energy < least * (1 - _PROGRESS):
            best, least, stalled = (support, x), energy, 0
        elif (stalled := stalled + 1) == _PATIENCE:
            return *best, CONVERGED
    return *best, NO_CONVERGENCE


@compiled(error_model="numpy")
def _pursue_chunk(
    start: int,
    C: Array,
    G: Array,
    H: Array,
    energies: Array,
    Y: Array,
    data_energies: Array,
    counts: Array,
    solutions: Any,
) -> None:
    """CoSaMP on the Gram matrix. The atoms in hand lead the factor, and fresh ones follow."""
    N, K = H.shape
    factor = new_factor(min(3 * len(solutions[0]), N, K), H)
    support, room = factor.support, len(factor.w)
    x, z, picks = np.zeros(room, H.dtype), np.zeros(room, H.dtype), np.zeros(room, np.int64)
    c, keys = np.zeros(G.shape[1], H.dtype), np.zeros(G.shape[1], np.float64)
    for b in range(start, start + len(C)):
        c0, count = C[b - start], counts[b]
        least, rounding = data_energies[b], ROUNDING**2 * data_energies[b]
        size, stalled, growth, reason = 0, 0, 0.0, NO_CONVERGENCE
        clear(x)
        for _ in range(_ITERATIONS):
            combine(G, support, x, size, c)
            for j in range(K):
                c[j] = c0[j] - c[j]
                keys[j] = squared(c[j]) / energies[j] if energies[j] > 0 else 0.0
            for i in range(size):
                keys[support[i]] = 0.0
            fresh = largest(keys, K, min(2 * count, N - size), picks)
            if least <= rounding or fresh == 0:
                reason = CONVERGED
                break

            # Fitting the residual, not y, keeps the rounding in proportion to the residual.
            clear(z)
            for k in range(size, size + fresh):
                atom = picks[k - size]
                growth = max(growth, append(factor, k, atom, G[atom], energies[atom]))
                if growth > GIVE_UP:
                    break
                absorb(factor, k, c[atom], z, x)
            if growth > GIVE_UP:
                break
            for i in range(size + fresh):
                share = squared(x[i]) * factor.energies[i]
                keys[i] = share if share > rounding else 0.0
            kept = largest(keys, size + fresh, count, picks)
            changed = kept != size
            for i in range(kept):
                changed |= picks[i] >= size
                picks[i] = support[picks[i]]
            if not changed:
                reason = CONVERGED
                break

            clear(x)
            size, energy, growth = kept, data_energies[b], 0.0
            for k in range(size):
                atom = picks[k]
                growth = max(growth, append(factor, k, atom, G[atom], energies[atom]))
                energy -= absorb(factor, k, c0[atom], z, x)
            if growth > GIVE_UP:
                break
            if growth > REFINE:
                refine(factor, size, H, Y, b, x, x, 0.0)
            if energy < 1e-8 * growth * data_energies[b]:
                energy = residual(H, Y, b, support, x, size, factor.r)
            stalled += 1
            if energy < least * (1 - _PROGRESS):
                least, stalled = energy, 0
                record(solutions, b, support, x, size, PENDING)
            if stalled == _PATIENCE:
                reason = CONVERGED
                break
        solutions[3][b] = PENDING if growth > GIVE_UP else reason
