"""Orthogonal matching pursuit."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.compiled import compiled
from basis_mismatch.simd import (
    LANES,
    kernel,
    larger,
    load,
    position,
    prefetch,
    spread,
    squared,
    store,
    tagged,
    workspace,
)
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import gram, scaling
from basis_mismatch.solvers.linear.dictionary import Dictionary, Matrix, strongest
from basis_mismatch.solvers.linear.distances import Distances
from basis_mismatch.solvers.linear.factor import GIVE_UP, REFINE, Factor, extend, new_factor, refine
from basis_mismatch.solvers.linear.gram import fetch
from basis_mismatch.solvers.linear.problem import (
    EXHAUSTED,
    INFEASIBLE,
    PENDING,
    RESIDUAL_NORM,
    ROUNDING,
    SPARSITY,
    LinearProblem,
    Solution,
    Solutions,
)
from basis_mismatch.solvers.linear.products import Array, clear, record, residual
from basis_mismatch.solvers.linear.qr import Basis, unit_columns

Selection = Literal["correlation", "least_squares"]
SELECTIONS = get_args(Selection)

# Where an operator's column norms are estimates, this many leading atoms are compared exactly.
_SHORTLIST = 4
# A row of the Gram matrix is asked for this many entries before they are needed.
_AHEAD = 6 * LANES


def omp(
    H: Any,
    y: ArrayLike,
    sparsity: ArrayLike | None = None,
    residual_norm: ArrayLike | None = None,
    *,
    selection: Selection = "correlation",
) -> Fit:
    """Orthogonal matching pursuit (Pati, Rezaiifar and Krishnaprasad, 1993).

    Each step adds the atom with the largest |hₖᴴr|/‖hₖ‖ and refits y on all atoms so far.
    Orthogonal least squares (Chen, Billings and Luo, 1989) divides instead by the distance of hₖ
    from the span of those atoms, and so adds the one whose refit leaves the least residual.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        y: The data, (N,), or (N, B) for B independent problems.
        sparsity: Stop at this many atoms. One number, or one for each vector.
        residual_norm: Stop once ‖y − Hx‖₂ is at most this. One number, or one for each vector.
        selection: "correlation", or "least_squares" for orthogonal least squares. That needs
            exact column norms, so a large operator must offer `column_norms`.

    Returns:
        A fit whose `stop_reason` is "residual_norm" or "sparsity", whichever was met first, or
        "exhausted" if no further atom could lower the residual. If `residual_norm` alone was
        given and cannot be met, the least-squares fit comes back unsolved, as "infeasible".
    """
    by_distance = checks.choice("selection", selection, SELECTIONS) == "least_squares"
    problem = LinearProblem(H, y, scaling.separately)
    N, K, B = problem.N, problem.K, problem.B
    if by_distance and not problem.H.exact_norms:
        raise ValueError(
            "selection='least_squares' needs the exact norms of the columns, which take too long "
            f"to measure in an operator of shape {(N, K)}; set them as H.column_norms"
        )
    if sparsity is not None:
        counts = checks.sparsity(sparsity, B, N, K)
        capacity = sparsity if type(sparsity) is int else int(counts.max(initial=0))
    elif residual_norm is not None:
        counts, capacity = np.full(B, -1), min(N, K)
    else:
        raise ValueError("omp needs sparsity, residual_norm or both, to know when to stop")
    if residual_norm is None:
        targets = problem.unset()
    else:
        targets = problem.level("residual_norm", residual_norm)
    solutions = Solutions(problem, capacity)
    if isinstance(problem.H, Matrix):
        A, Y = problem.arrays()
        weights = _weights(problem.H.energies)
        data = A, problem.H.energies, weights, Y, problem.energies, counts, targets, by_distance
        gram.solve_chunks(
            A,
            Y,
            gram.pays(K, B * (capacity if sparsity is not None else N // 8 + 1)),
            lambda *chunk: _pursue_chunk(*chunk, *data, solutions.arrays),
            weights,
        )
    return solutions.complete(
        lambda b: _pursue(problem.H, problem.vector(b), counts[b], targets[b], by_distance)
    ).fit()


def _pursue(H: Dictionary, y: Array, count: int, target: float, by_distance: bool) -> Solution:
    """OMP for one vector, by QR. A negative count or target is one that was not given."""
    basis, r = Basis(len(y), y.dtype), y
    support: list[int] = []
    weights, grown = H.weights.copy(), False
    distances = Distances(H, basis) if by_distance else None
    formed: dict[int, Array] = {}
    rounding = ROUNDING * np.linalg.norm(y)
    while True:
        norm = np.linalg.norm(r)
        if norm <= target or len(support) == count:
            reason = RESIDUAL_NORM if norm <= target else SPARSITY
            break
        if norm <= rounding:
            reason = EXHAUSTED
            break
        if distances and grown:
            weights = distances.inverses_after(support[-1])
        correlations = abs(H.correlate(r))
        shortlist = strongest(correlations * weights, 1 if H.exact_norms else _SHORTLIST)
        for k in shortlist:
            if k not in formed:
                formed[k] = H.columns(k[None])
                if not H.exact_norms:
                    weights[k] = unit_columns(formed[k])[1][0]
        keys = correlations[shortlist] * weights[shortlist]
        if keys.max(initial=0) <= np.finfo(float).eps * norm:
            reason = INFEASIBLE if count < 0 else EXHAUSTED
            break
        atom = shortlist[np.argmax(keys)]
        weights[atom] = 0
        if grown := basis.add(formed.pop(atom)[:, 0]):
            support.append(atom)
            r = basis.split(basis.split(r)[1] if by_distance else r)[1]
    return np.array(support, np.int64), basis.coefficients(y), reason


@compiled()
def _weights(energies: Array) -> Array:
    """One over each atom's norm, or 0. A unit atom gets exactly 1, which spares a pass over G."""
    weights = np.ones(len(energies))
    for j, energy in enumerate(energies):
        if abs(energy - 1) > ROUNDING:
            weights[j] = 1 / np.sqrt(energy) if energy > 0 else 0.0
    return weights


@compiled(error_model="numpy")
def _pursue_chunk(
    start: int,
    C: Array,
    G: Array,
    slots: Array,
    H: Array,
    energies: Array,
    weights: Array,
    Y: Array,
    data_energies: Array,
    counts: Array,
    targets: Array,
    by_distance: bool,
    solutions: Any,
) -> None:
    """OMP on Gram rows. With the atoms' norms divided out of H, c = Hᴴr, and G has Hᴴhⱼ in row j.

    For the k-th basis vector q, z[k] = qᴴy and U[k]·scales[k] = Hᴴq. W[k] holds the k-th atom's
    coordinates and 1/scales[k] the length left of it. `outside` holds the share of each atom's
    energy outside the span, if atoms are chosen `by_distance`.
    """
    K, capacity = H.shape[1], len(solutions[0])
    factor = new_factor(capacity, H)
    support, room = factor.support, len(factor.w)
    U, W = workspace(capacity + 1, K, H.dtype), np.zeros((capacity, room), H.dtype)
    x, z, c = np.zeros(room, H.dtype), np.zeros(room, H.dtype), U[capacity]
    scales, picks = np.zeros(room, np.float64), np.zeros(LANES, np.int64)
    real = workspace(2, K, energies.dtype)
    keys, outside = real[0], real[1]
    norms = 1 / weights
    clear(c)
    for b in range(start, start + len(C)):
        for j in range(K):
            c[j] = C[np.uint64(b - start), j] * weights[j]
        for j in range(0, K if by_distance else 0, LANES):
            store(outside, j, 1.0)
        energy = anchor = data_energies[b]
        count, target = counts[b], targets[b] * abs(targets[b])
        noise = (10 * ROUNDING) ** 2 * energy
        size, reason, atom = 0, PENDING, _best(c)
        while True:
            spent = size == capacity or squared(c[atom]) <= noise
            # Subtraction has eaten the digits of the residual's energy: measure it afresh.
            stale = target >= 0 and max(energy, target) < 1e-6 * anchor
            if stale or (spent and size != count):
                _substitute(W, scales, z, size, x, factor)
                energy = anchor = residual(H, Y, b, support, x, size, factor.r)
            if target >= 0 and energy <= target:
                reason = RESIDUAL_NORM
            elif size == count:
                reason = SPARSITY
            elif spent and energy <= ROUNDING**2 * data_energies[b]:
                reason = EXHAUSTED
            if spent or reason != PENDING:
                break
            for j in range(0, _AHEAD, LANES):
                prefetch(G, (slots[atom], j))
            distance, norm = energies[atom], norms[atom]
            for i in range(size):
                W[size, i] = coordinate = U[i, np.uint64(atom)].conjugate() * (scales[i] * norm)
                factor.w[i] = coordinate * -scales[i]
                distance -= squared(coordinate)
            if distance * GIVE_UP < energies[atom]:
                break
            # The pass below waits for `step`, so the root is left out of it.
            inverse = 1 / distance
            step, scales[size] = c[atom] * norm * inverse, np.sqrt(inverse)
            z[size] = c[atom] * norm * scales[size]
            support[size], factor.energies[size] = atom, energies[atom]
            energy -= squared(z[size])
            if size + 1 != count:
                if slots[atom] < 0:
                    for j in range(K):
                        keys[j] = squared(c[j])
                    fetch(H, G, slots, atom, keys, capacity - size, picks)
                    for row in range(slots[atom], slots[K]):
                        for j in range(K):
                            G[row, j] *= weights[j]
                atom = _deflate(U, size, G[slots[atom]], factor.w, -step, c)
                if by_distance:
                    outside[support[size]] = np.inf
                    atom = _most_useful(U[size], inverse, c, outside, noise)
            size += 1
        if reason == PENDING:
            continue
        for j in range(0, K, LANES):
            prefetch(C, (b - start + 1, j))
        if _substitute(W, scales, z, size, x, factor) > REFINE:
            growth = 0.0
            for k in range(size):
                for i in range(k):
                    factor.w[i] = W[k, i]
                growth = max(growth, extend(factor, k, support[k], factor.energies[k]))
            if growth > GIVE_UP:
                continue
            refine(factor, size, H, Y, b, x, x, 0.0)
        record(solutions, b, support, x, size, reason)


@kernel
def _substitute(W: Array, scales: Array, z: Array, size: int, x: Array, factor: Factor) -> float:
    """x = the coefficients that have coordinates z. Returns an estimate of the factor's growth.

    As in LINPACK, the estimate solves a second system, whose signs are chosen to make it grow.
    """
    u, v, growth = factor.w, factor.g, 0.0
    clear(x)  # `refine` reads whole blocks of it
    clear(u)
    clear(v)
    for k in range(size - 1, -1, -1):
        value, probe = (z[k] + u[k]) * scales[k], (v[k] + np.copysign(1.0, v[k].real)) * scales[k]
        growth = max(growth, squared(probe) * factor.energies[k])
        for j in range(0, k, LANES):
            store(u, j, load(u, j) - value * load(W, (k, j)))
            store(v, j, load(v, j) - probe * load(W, (k, j)))
        x[k] = value
    return growth


@kernel
def _best(c: Array) -> int:
    best = spread(0.0)
    for j in range(0, len(c), LANES):
        best = larger(best, tagged(load(c, j), j, len(c)))
    return position(best, len(c))


@kernel
def _deflate(U: Array, k: int, row: Array, w: Array, step: Any, c: Array) -> int:
    """U[k] = row + Σ wᵢ·U[i] and c += step·U[k]. Returns the next atom."""
    best = spread(0.0)
    for j in range(0, len(c), LANES):
        prefetch(row, j + _AHEAD)
        u = load(row, j)
        for i in range(k):
            u = u + w[i] * load(U, (i, j))
        store(U, (k, j), u)
        left = load(c, j) + step * u
        store(c, j, left)
        best = larger(best, tagged(left, j, len(c)))
    return position(best, len(c))


@kernel
def _most_useful(u: Array, weight: float, c: Array, outside: Array, noise: float) -> int:
    """outside −= weight·|u|². Returns the atom with the largest |c|²/outside.

    Rounding is taken off |c|², or atoms that lie in the span would win by a ratio of two errors.
    It is taken off `outside` too, so that an atom too close to judge wins, and QR takes over.
    """
    best = spread(0.0)
    for j in range(0, len(c), LANES):
        left = load(outside, j) - weight * squared(load(u, j))
        store(outside, j, left)
        keys = larger(squared(load(c, j)) - noise, 0.0) / larger(left - 1e-14, 1e-30)
        best = larger(best, tagged(keys, j, len(c)))
    return position(best, len(c))
