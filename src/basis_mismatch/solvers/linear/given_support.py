"""Least squares on given supports, which the oracle estimators and BiCE share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from basis_mismatch.compiled import compiled
from basis_mismatch.simd import LANES, load, squared, store
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import gram
from basis_mismatch.solvers.linear.dictionary import Dictionary, Matrix
from basis_mismatch.solvers.linear.factor import GIVE_UP, REFINE, absorb, append, new_factor, refine
from basis_mismatch.solvers.linear.problem import BEYOND_RANGE, LinearProblem
from basis_mismatch.solvers.linear.products import Array, clear
from basis_mismatch.solvers.linear.scaling import is_lost


class GivenSupport:
    """Solves min ‖y − Ax‖² + ‖ridge·x‖², where A holds the support's atoms from each of `parts`.

    The ridges, one for each vector, are in the units of the caller's H.

    Attributes:
        values: The coefficients, (parts, S, B), at the scale of `problem`.
        variances: (2, S, B). The diagonal of (AᴴA)⁻¹ at the first part's atoms, with the other
            parts in A and without them, at the scale of `problem`.
        failures: For each vector, why it could not be solved, or "".
    """

    def __init__(
        self, problem: LinearProblem, parts: Sequence[Dictionary], support: Array, ridges: Array
    ) -> None:
        self.problem, self.parts, self.support, self.ridges = problem, parts, support, ridges
        self.sizes = (support >= 0).sum(axis=0)
        is_complex = problem.is_complex or any(part.is_complex for part in parts)
        self.values = np.zeros((len(parts), *support.shape), complex if is_complex else float)
        self.variances = np.zeros((2, *support.shape))
        self.failures = np.full(problem.B, "", object)

    def solve(self, by_qr: Callable[[Array, Array, Array], None]) -> None:
        """Fill in what the Gram matrix can solve accurately, and leave the rest to `by_qr`.

        `by_qr(atoms, A, vectors)` is called once for each group of vectors that share a support
        and a ridge.
        """
        pending = (self.sizes > 0) & (self.failures == "")
        self._solve_on_gram(pending)
        alike: dict[tuple[bytes, float], list[int]] = {}
        for b in np.flatnonzero(pending).tolist():
            alike.setdefault((self.support[:, b].tobytes(), self.ridges[b]), []).append(b)
        groups = list(alike.values())

        def solve_group(g: int) -> None:
            vectors = np.array(groups[g])
            atoms = self.support[: self.sizes[vectors[0]], vectors[0]]
            by_qr(atoms, np.hstack([part.columns(atoms) for part in self.parts]), vectors)

        self.problem.each(np.arange(len(groups)), solve_group, self.parts)
        scaled = self.values[0]
        self._unscaled = self.problem.unscaled(scaled, self.support)
        if self._unscaled is not scaled:
            self.failures[is_lost(scaled, self._unscaled)] = f"out of range: {BEYOND_RANGE}"

    def _solve_on_gram(self, pending: Array) -> None:
        if not all(isinstance(p, Matrix) for p in self.parts):
            return
        if (self.support == self.support[:, :1]).all() and len(set(self.ridges)) <= 1:
            return
        occurs = np.bincount(self.support.ravel() + 1)[1:] > 0
        used = np.flatnonzero(occurs)
        # One QR costs about as much as a Gram matrix of ten times as many atoms.
        affordable = min(100 * np.sum(self.sizes**2), (gram.MAX_ATOMS // len(self.parts)) ** 2)
        if not 0 < len(used) ** 2 <= affordable:
            return
        dtype = self.values.dtype
        A = np.ascontiguousarray(np.hstack([part.columns(used) for part in self.parts]), dtype)
        Y = self.problem.Y.astype(dtype, copy=False)
        gains = np.concatenate([np.full(len(used), part.gains(used)) for part in self.parts])
        places = (np.cumsum(occurs) - 1)[self.support]
        data = A, gains, Y, places, self.sizes, self.ridges, pending, self.values, self.variances
        gram.solve_chunks(A, Y, True, lambda start, C, G, _: _solve_chunk(start, C, G, *data))

    def refuse(self, on_failure: str) -> None:
        """Raise the first failure, unless failures are to be flagged."""
        failed = np.flatnonzero(self.failures != "")
        if len(failed) and on_failure == "raise":
            where = "" if self.problem.single else f" (vector {failed[0]}; {len(failed)} in all)"
            raise ValueError(self.failures[failed[0]] + where)

    def fit(self, kind: type[Fit] = Fit, **more: Array) -> Any:
        """The first part's coefficients as a fit. Unsolved vectors have NaN on their support."""
        solved = self.failures == ""
        values = self._unscaled
        values[(self.support >= 0) & ~solved] = np.nan
        reasons = np.where(solved, "given support", self.failures).astype(str)
        if not self.problem.single:
            return kind(self.support, values, self.problem.K, reasons, solved, **more)
        status = str(reasons[0]), bool(solved[0])
        more = {name: array[..., 0][()] for name, array in more.items()}
        return kind(self.support[:, 0], values[:, 0], self.problem.K, *status, **more)


@compiled(error_model="numpy")
def _solve_chunk(
    start: int,
    C: Array,
    G: Array,
    A: Array,
    gains: Array,
    Y: Array,
    places: Array,
    sizes: Array,
    ridges: Array,
    pending: Array,
    values: Array,
    variances: Array,
) -> None:
    parts = len(values)
    factor = new_factor(parts * len(places), A)
    T, room = factor.T, len(factor.w)
    x, z, sums = np.zeros(room, A.dtype), np.zeros(room, A.dtype), np.zeros(room, np.float64)
    for b in range(start, start + len(C)):
        if not pending[b]:
            continue
        size, growth = sizes[b], 0.0
        clear(x)
        clear(sums)
        for k in range(parts * size):
            atom = places[k % size, b] + k // size * (len(G) // parts)
            energy = G[atom, atom].real + (ridges[b] * gains[atom]) ** 2
            growth = max(growth, append(factor, k, atom, G[atom], energy))
            if growth > GIVE_UP:
                break
            absorb(factor, k, C[b - start, atom], z, x)
            for j in range(0, min(k + 1, size), LANES):
                store(sums, j, load(sums, j) + squared(load(T, (k, j))))
            if k == size - 1:
                for i in range(size):
                    variances[1, i, b] = sums[i]
        if growth > GIVE_UP:
            continue
        if growth > REFINE:
            for k in range(parts * size):
                z[k] = x[k] * (ridges[b] * gains[factor.support[k]]) ** 2
            refine(factor, parts * size, A, Y, b, x, z, 1.0)
        for i in range(size):
            variances[0, i, b] = sums[i]
        for part in range(parts):
            for i in range(size):
                values[part, i, b] = x[part * size + i]
        pending[b] = False
