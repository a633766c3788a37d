"""Compiled products of a matrix with vectors. Work vectors are padded to whole blocks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.simd import (
    LANES,
    conjugate,
    kernel,
    load,
    squared,
    store,
    total,
    zeros,
)

Array = NDArray[Any]


@kernel
def column_energies(A: Array, out: Array) -> tuple[float, float]:
    """out = each column's sum of squares. Returns the least and the most; NaN counts as most."""
    N, K = A.shape
    for j in range(K):
        out[j] = 0.0
    for i in range(0, N - 3, 4):
        for j in range(K):
            out[j] += A[i, j] ** 2 + A[i + 1, j] ** 2 + (A[i + 2, j] ** 2 + A[i + 3, j] ** 2)
    for i in range(N - N % 4, N):
        for j in range(K):
            out[j] += A[i, j] ** 2
    least, most = np.inf, 0.0
    for j in range(K):
        energy = out[j] if out[j] < np.inf else np.inf
        least = energy if energy < least else least
        most = energy if energy > most else most
    return least, most


@kernel
def clear(x: Array) -> None:
    """x = 0."""
    for j in range(0, len(x), LANES):
        store(x, j, 0.0)


@kernel
def dot(a: Array, b: Array, length: int) -> Any:
    """aᴴb over the blocks that hold the first `length` entries."""
    sums = zeros(a)
    for j in range(0, length, LANES):
        sums = sums + conjugate(load(a, j)) * load(b, j)
    return total(sums)


@kernel
def add_multiple(x: Array, factor: Any, a: Array, length: int) -> None:
    """x += factor·a over the blocks that hold the first `length` entries."""
    for j in range(0, length, LANES):
        store(x, j, load(x, j) + factor * load(a, j))


@kernel
def combine(M: Array, rows: Array, weights: Array, count: int, out: Array) -> None:
    """out = Σ weights[i]·M[rows[i]] over the first `count` rows. M need not be padded."""
    K = M.shape[1]
    whole = K - K % LANES
    clear(out)
    for i in range(0, count - 3, 4):
        r0, r1, r2, r3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(0, whole, LANES):
            sums = load(out, j) + w0 * load(M, (r0, j)) + w1 * load(M, (r1, j))
            store(out, j, sums + w2 * load(M, (r2, j)) + w3 * load(M, (r3, j)))
    for i in range(count - count % 4, count):
        r0, w0 = rows[i], weights[i]
        for j in range(0, whole, LANES):
            store(out, j, load(out, j) + w0 * load(M, (r0, j)))
    for j in range(whole, K):
        tail = 0.0
        for i in range(count):
            tail += weights[i] * M[rows[i], j]
        out[j] = tail


@kernel
def residual(H: Array, Y: Array, b: int, support: Array, x: Array, size: int, out: Array) -> float:
    """out = Y[:, b] − H[:, support]·x. Returns its energy."""
    energy = 0.0
    for i in range(H.shape[0]):
        value = Y[i, b]
        for s in range(size):
            value -= H[i, np.uint64(support[s])] * x[s]
        out[i] = value
        energy += squared(value)
    return energy


@kernel
def correlate_support(H: Array, r: Array, support: Array, size: int, out: Array) -> None:
    """out = H[:, support]ᴴr."""
    clear(out)
    for i in range(H.shape[0]):
        value = r[i]
        for s in range(size):
            out[s] += H[i, np.uint64(support[s])].conjugate() * value


@kernel
def record(solutions: Any, b: int, support: Array, x: Array, size: int, reason: int) -> None:
    """Write vector b's solution, sorted by atom, into the arrays of a `Solutions`."""
    supports, values, sizes, reasons = solutions
    for s in range(size):
        rank, atom = 0, support[s]
        for t in range(size):
            rank += support[t] < atom
        place = np.uint64(rank), np.uint64(b)
        supports[place], values[place] = atom, x[s]
    sizes[b], reasons[b] = size, reason


@kernel
def drop_negligible(support: Array, x: Array, size: int, norms: Array, rounding: float) -> int:
    """Close up the atoms whose share of the data is above `rounding`. Returns how many."""
    kept = 0
    for i in range(size):
        if abs(x[i]) * norms[support[i]] > rounding:
            support[kept], x[kept] = support[i], x[i]
            kept += 1
    return kept


@kernel
def largest(keys: Array, length: int, count: int, out: Array) -> int:
    """out = the indices of up to `count` largest positive keys, best first. Returns how many."""
    found, least = 0, 0.0
    for j in range(length if count else 0):
        key = keys[j]
        if key > least:
            found = min(found + 1, count)
            place = found - 1
            while place > 0 and keys[out[place - 1]] < key:
                out[place] = out[place - 1]
                place -= 1
            out[place] = j
            if found == count:
                least = keys[out[count - 1]]
    return found
