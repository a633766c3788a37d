"""The inverse Cholesky factor T of the Gram matrix of a changing support: TᵀT̄ = (H_SᴴH_S)⁻¹.

Row k of T holds the coefficients that turn the first k + 1 atoms into the k-th vector of an
orthonormal basis. Unlike the Cholesky factor itself it needs no triangular solves, whose steps
wait on each other, and it shows the conditioning as it grows. Its *growth* is the energy of a row
for unit atoms, about the square of their condition number; a Gram solve loses that factor in
accuracy. Above `REFINE` a solution is refined once against the data, which restores the accuracy
of QR, and above `GIVE_UP` the vector is left to the QR path.
"""

from typing import Any, NamedTuple

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import (
    LANES,
    conjugate,
    kernel,
    load,
    padded,
    spread,
    squared,
    store,
    total,
    zeros,
)
from basis_mismatch.solvers.linear.products import (
    Array,
    add_multiple,
    clear,
    correlate_support,
    dot,
    residual,
)

REFINE = 1e3
GIVE_UP = 1e9


class Factor(NamedTuple):
    """T, its atoms and their energies, and room to work. Callers keep the count of atoms."""

    T: Array
    support: Array
    energies: Array
    g: Array  # inner products of the atoms with some vector
    w: Array  # T̄·g, the coordinates of that vector in the basis
    r: Array  # a residual


@compiled()
def new_factor(capacity: int, H: Array) -> Factor:
    """A factor with room for this many columns of H."""
    width = padded(capacity) + LANES
    return Factor(
        np.empty((capacity + 1, width), H.dtype),
        np.zeros(width, np.int64),
        np.zeros(width, np.float64),
        np.zeros(width, H.dtype),
        np.zeros(width, H.dtype),
        np.zeros(len(H), H.dtype),
    )


@kernel
def coordinates(T: Array, size: int, g: Array, w: Array) -> None:
    """w = T̄·g."""
    for i in range(size):
        sums = conjugate(load(T, (i, 0))) * load(g, 0)
        for j in range(LANES, i + 1, LANES):
            sums = sums + conjugate(load(T, (i, j))) * load(g, j)
        w[i] = total(sums)


@kernel
def expand(T: Array, size: int, w: Array, scale: float, out: Array) -> None:
    """out = scale·Tᵀw."""
    for j in range(0, len(out), LANES):
        sums = zeros(T)
        for i in range(np.uint64(j), np.uint64(size)):
            sums = sums + w[i] * load(T, (i, j))
        store(out, j, sums * scale)


@kernel
def extend(factor: Factor, size: int, atom: int, energy: float) -> float:
    """Append an atom whose coordinates are in `factor.w`. Returns the new row's growth."""
    T, w = factor.T, factor.w
    store(w, size, 0.0)
    distance = energy - dot(w, w, size).real
    if not distance * GIVE_UP > 1e-3 * energy:
        return np.inf
    inverse = 1 / np.sqrt(distance)
    expand(T, size, w, -inverse, T[size])
    sums = spread(0.0)
    for j in range(0, size, LANES):
        sums = sums + squared(load(T, (size, j))) * load(factor.energies, j)
    T[size, size], factor.support[size], factor.energies[size] = inverse, atom, energy
    return total(sums) + energy * inverse * inverse


@kernel
def append(factor: Factor, size: int, atom: int, row: Array, energy: float) -> float:
    """Append an atom, given its row of the Gram matrix. Returns the new row's growth."""
    g, support = factor.g, factor.support
    for i in range(size):
        g[i] = row[np.uint64(support[i])]
    coordinates(factor.T, size, g, factor.w)
    return extend(factor, size, atom, energy)


@kernel
def absorb(factor: Factor, k: int, correlation: Any, z: Array, x: Array) -> float:
    """Bring the atom just appended at place k into a least-squares fit.

    `correlation` is its inner product with the data, z holds the data's coordinates and x its
    coefficients. Returns the energy that the atom explains.
    """
    z[k] = coordinate = (correlation - dot(factor.w, z, k)) * factor.T[k, k]
    add_multiple(x, coordinate, factor.T[k], k + 1)
    return squared(coordinate)


@kernel
def remove(factor: Factor, size: int, place: int, lost: Array) -> None:
    """Take out the atom at `place`. `lost` = the basis vector that goes, over the old atoms.

    Givens rotations gather the atom's column of T in one row, which is then dropped. T is real.
    """
    T, carry = factor.T, factor.g
    for j in range(0, len(carry), LANES):
        store(carry, j, load(T, (place, j)))
    gathered, carry[place] = carry[place], 0.0
    for i in range(place + 1, size):
        factor.w[i] = T[i, place]
        close_gap(T[i], place, i + 1)
    for i in range(place + 1, size):
        length = np.sqrt(gathered**2 + factor.w[i] ** 2)
        cos, sin, gathered = gathered / length, factor.w[i] / length, length
        for j in range(0, i, LANES):
            row, carried = load(T, (i, j)), load(carry, j)
            store(T, (i - 1, j), cos * row - sin * carried)
            store(carry, j, cos * carried + sin * row)
        factor.support[i - 1], factor.energies[i - 1] = factor.support[i], factor.energies[i]
    clear(lost)
    for i in range(size - 1):
        lost[i + (i >= place)] = carry[i]
    lost[place] = gathered


@kernel
def close_gap(x: Array, place: int, size: int) -> None:
    """Delete x[place] from `size` entries that are followed by a block of zeros."""
    for j in range(place, size, LANES):
        store(x, j, load(x, j + 1))


@kernel
def refine(
    factor: Factor, size: int, H: Array, Y: Array, b: int, x: Array, pull: Array, weight: float
) -> None:
    """One step of iterative refinement towards H_Sᴴ(y − H_S·x) = weight·pull."""
    T, support, _, g, w, r = factor
    residual(H, Y, b, support, x, size, r)
    correlate_support(H, r, support, size, g)
    add_multiple(g, -weight, pull, size)
    coordinates(T, size, g, w)
    expand(T, size, w, 1.0, g)
    add_multiple(x, 1.0, g, size)
