"""A ridge fit to a set of atoms, kept current as atoms enter and leave.

With G = AᴴA, the active atoms S and the ridge λ, the residual of a vector u is
Pu = u − A_S(G_SS + λI)⁻¹A_Sᴴu. Each change costs one pass over |S|·K numbers. What any other
change would gain can then be read off.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled

# The most entries of G that are kept: all of them up to 4,096 atoms.
_STORED = 2**24
# An atom with less than this share of its energy outside the support has only rounding error there.
_DEPENDENT = 1e-12

# Nothing here allocates, so reference counts and unused wrappers would only slow the compiler.
_OPTIONS = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
entry_point = compiled(**_OPTIONS, _nrt=False)
inner = compiled(**_OPTIONS, _nrt=False, no_cpython_wrapper=True)


class Support(NamedTuple):
    """The fit to the first L of `members`. The functions below take L and return its new value."""

    atoms: NDArray[Any]  # Aᵀ, (K, N)
    energies: NDArray[np.float64]  # the diagonal of G
    gram: NDArray[Any]  # rows of G, computed when first needed
    stored: NDArray[np.intp]  # the atom that each of those rows belongs to, or −1
    members: NDArray[np.intp]
    places: NDArray[np.intp]  # where each atom is among the members, or −1
    inverse: NDArray[Any]  # (G_SS + λI)⁻¹
    values: NDArray[Any]  # the members' coefficients for y
    regressions: NDArray[Any]  # their coefficients for each atom, a column each
    correlations: NDArray[Any]  # aₖᴴPy
    remainders: NDArray[np.float64]  # aₖᴴPaₖ + λ
    scratch: NDArray[Any]


def allocate(atoms: NDArray[Any], capacity: int) -> Support:
    """Room for supports of up to `capacity` rows of `atoms`. One thread can use it for many y."""
    K, dtype = len(atoms), atoms.dtype
    rows = min(K, max(_STORED // K, 1))
    return Support(
        atoms=atoms,
        energies=np.vecdot(atoms, atoms).real.copy(),
        gram=np.empty((rows, K), dtype),
        stored=np.full(rows, -1, np.intp),
        members=np.empty(capacity, np.intp),
        places=np.empty(K, np.intp),
        inverse=np.empty((capacity, capacity), dtype),
        values=np.empty(capacity, dtype),
        regressions=np.empty((capacity, K), dtype),
        correlations=np.empty(K, dtype),
        remainders=np.empty(K),
        scratch=np.empty(K, dtype),
    )


@inner
def square(value: Any) -> Any:
    return value.real * value.real + value.imag * value.imag


@inner
def independent(remainder: float, energy: float) -> bool:
    return remainder > _DEPENDENT * energy


@inner
def add(fit: Support, L: int, k: int) -> int:
    """Make atom k the last member."""
    A, B, inverse, row = fit.atoms, fit.regressions, fit.inverse, fit.scratch
    K, N = A.shape
    line = k % len(fit.stored)
    gram = fit.gram[line]
    if fit.stored[line] != k:
        fit.stored[line] = k
        for j in range(K):
            product = 0 * A[k, 0]
            for n in range(N):
                product += A[k, n].conjugate() * A[j, n]
            gram[j] = product

    for j in range(K):
        row[j] = gram[j]
    for i in range(L):
        overlap = gram[fit.members[i]]
        for j in range(K):
            row[j] -= overlap * B[i, j]
    pivot = 1 / fit.remainders[k]
    value = fit.correlations[k] * pivot
    for j in range(K):
        fit.remainders[j] -= square(row[j]) * pivot
        fit.correlations[j] -= row[j].conjugate() * value
        row[j] *= pivot
        B[L, j] = row[j]

    for i in range(L):
        inverse[i, L] = -B[i, k] * pivot
        inverse[L, i] = inverse[i, L].conjugate()
    for i in range(L):
        share = B[i, k]
        fit.values[i] -= share * value
        for j in range(L):
            inverse[i, j] -= share * inverse[L, j]
        for j in range(K):
            B[i, j] -= share * row[j]
    inverse[L, L], fit.values[L], fit.members[L], fit.places[k] = pivot, value, k, L
    return L + 1


@inner
def remove(fit: Support, L: int, i: int) -> int:
    """Take out member i. The last member moves into its place."""
    B, inverse, row = fit.regressions, fit.inverse, fit.scratch
    K, last = len(row), L - 1
    pivot = 1 / inverse[i, i].real
    value = fit.values[i]
    for j in range(K):
        row[j] = B[i, j]
        fit.remainders[j] += square(row[j]) * pivot
        fit.correlations[j] += row[j].conjugate() * (value * pivot)
    for m in range(L):
        if m != i:
            share = inverse[m, i] * pivot
            fit.values[m] -= share * value
            for j in range(L):
                inverse[m, j] -= share * inverse[i, j]
            for j in range(K):
                B[m, j] -= share * row[j]

    fit.places[fit.members[last]] = i
    fit.places[fit.members[i]] = -1
    fit.members[i], fit.values[i] = fit.members[last], fit.values[last]
    for j in range(K):
        B[i, j] = B[last, j]
    for j in range(L):
        inverse[i, j] = inverse[last, j]
    for j in range(last):
        inverse[j, i] = inverse[j, last]
    return last


@inner
def refit(fit: Support, L: int, correlations: NDArray[Any], ridge: float) -> int:
    """Fit the members afresh, given Aᴴy. This also clears the rounding errors of past changes."""
    for k in range(len(correlations)):
        fit.correlations[k] = correlations[k]
        fit.remainders[k] = fit.energies[k] + ridge
        fit.places[k] = -1
    kept: Any = np.intp(0)  # a literal 0 would compile `add` a second time
    for i in range(L):
        k = fit.members[i]
        if independent(fit.remainders[k], fit.energies[k]):
            kept = add(fit, kept, k)
    return kept
