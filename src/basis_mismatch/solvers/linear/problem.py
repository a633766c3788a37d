"""A checked problem y = Hx + noise, and the place where its solutions are gathered."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear.dictionary import Dictionary, Matrix, as_dictionary
from basis_mismatch.solvers.linear.scaling import (
    Scaling,
    in_safe_range,
    is_lost,
    separately,
    times_ratio,
    together,
)
from basis_mismatch.threads import map_chunks

# Compiled code reports why it stopped by number. PENDING marks a vector that it left to the
# general path; from INFEASIBLE on, the vector is not solved.
_REASONS = (
    "pending",
    "sparsity",
    "residual_norm",
    "exhausted",
    "converged",
    "optimal",
    "infeasible",
    "no convergence",
    "out of range",
)
PENDING, SPARSITY, RESIDUAL_NORM, EXHAUSTED, CONVERGED, OPTIMAL = range(6)
INFEASIBLE, NO_CONVERGENCE, OUT_OF_RANGE = range(6, len(_REASONS))
BEYOND_RANGE = "the coefficients are too large or small, or too far apart, for double precision"
# A residual or a correlation this far below ‖y‖ is rounding error.
ROUNDING = 1e-14
# Below this many entries in H, NumPy holds the GIL too much of the time for threads to pay.
_THREADED_SIZE = 2**18

T = TypeVar("T")
Solution = tuple[NDArray[np.int64], NDArray[Any], int]  # support, values, reason


class LinearProblem:
    """H and a batch Y, (N, B), both brought to a scale at which their squares are safe."""

    def __init__(self, H: Any, y: ArrayLike, scaling: Scaling = together) -> None:
        self.H = as_dictionary("H", H, scaling)
        self.N, self.K = self.H.shape
        data = checks.numbers("y", y, (1, 2))
        if len(data) != self.N:
            raise ValueError(f"y has shape {data.shape}, but H has {self.N} rows")
        self.single = data.ndim == 1
        self.Y, self.energies, self.gain = in_safe_range(
            "y", data[:, None] if self.single else data, separately
        )
        self.B = self.Y.shape[1]
        self.is_complex = self.H.is_complex or data.dtype.kind == "c"
        self.dtype = np.complex128 if self.is_complex else np.float64

    def arrays(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """H, which must be a matrix, and Y, in the one type that compiled code works in."""
        H = cast(Matrix, self.H).array
        return H.astype(self.dtype, copy=False), self.Y.astype(self.dtype, copy=False)

    def vector(self, b: int) -> NDArray[Any]:
        """A copy of column b of Y, complex if the problem is."""
        return self.Y[:, b].astype(self.dtype)

    def level(self, name: str, value: ArrayLike) -> NDArray[np.float64]:
        """A setting in the units of y, for each vector."""
        levels = checks.per_vector(name, value, self.B)
        return levels if self.gain is None else levels * self.gain

    def unset(self) -> NDArray[np.float64]:
        """−1 for each vector, which stands for a setting that was not given."""
        levels = np.empty(self.B)
        levels.fill(-1)
        return levels

    def unscaled(self, values: NDArray[Any], support: Any = None) -> NDArray[Any]:
        """Coefficients (S, B) in the caller's units. Atoms with separate gains need `support`."""
        return times_ratio(values, self.H.gains(support), 1.0 if self.gain is None else self.gain)

    def each(
        self, vectors: NDArray[np.int64], solve: Callable[[int], T], using: Sequence[Dictionary]
    ) -> list[T]:
        """Call `solve` on each of these vectors. A user's operator is kept to one thread."""
        threaded = self.N * self.K >= _THREADED_SIZE and all(isinstance(H, Matrix) for H in using)
        chunks = map_chunks(
            lambda start, stop: [solve(b) for b in vectors[start:stop]],
            len(vectors),
            1 if threaded else max(len(vectors), 1),
        )
        return [result for chunk in chunks for result in chunk]


def solution_arrays(capacity: int, vectors: int, dtype: Any) -> tuple[NDArray[Any], ...]:
    """Supports and values, (capacity, B), and each vector's size and reason, all still pending."""
    shape = capacity, vectors
    sizes, reasons = np.zeros(vectors, np.int64), np.zeros(vectors, np.int64)
    return np.empty(shape, np.int64), np.empty(shape, dtype), sizes, reasons


class Solutions:
    """A batch's solutions. Compiled code writes up to `capacity` atoms a vector into `arrays`."""

    def __init__(self, problem: LinearProblem, capacity: int) -> None:
        self.problem = problem
        self.arrays = solution_arrays(capacity, problem.B, problem.dtype)
        self.support, self.values, self.sizes, self.reasons = self.arrays

    def complete(self, solve: Callable[[int], Solution]) -> Self:
        """Solve the pending vectors one by one."""
        problem = self.problem
        if np.count_nonzero(self.reasons) < problem.B:
            pending = np.flatnonzero(self.reasons == PENDING)
            self._record(pending, problem.each(pending, solve, [problem.H]))
        return self

    def distrust(self, atoms: NDArray[np.int64]) -> Self:
        """Mark as out of range the vectors whose solution uses one of these atoms."""
        if len(atoms):
            self.reasons[np.isin(self._padded()[0], atoms).any(axis=0)] = OUT_OF_RANGE
        return self

    def fit(self) -> Fit:
        """The fit of all vectors, with a warning to the solver's caller if any is unsolved."""
        problem = self.problem
        support, scaled = self._padded()
        values = problem.unscaled(scaled, support)
        if values is not scaled:
            self.reasons[is_lost(scaled, values)] = OUT_OF_RANGE
        if problem.single:
            reason = self.reasons.item()
            if reason >= INFEASIBLE:
                self._warn()
            status = _REASONS[reason], reason < INFEASIBLE
            return Fit(support[:, 0], values[:, 0], problem.K, *status)
        solved = self.reasons < INFEASIBLE
        if not solved.all():
            self._warn()
        return Fit(support, values, problem.K, np.array(_REASONS)[self.reasons], solved)

    def _padded(self) -> tuple[NDArray[np.int64], NDArray[Any]]:
        if self.problem.single:
            size = self.sizes.item()
            return self.support[:size], self.values[:size]
        if self.problem.B and self.sizes.min() == len(self.support):
            return self.support, self.values
        used = np.arange(self.sizes.max(initial=0))[:, None] < self.sizes
        support, values = self.support[: len(used)], self.values[: len(used)]
        return np.where(used, support, -1), np.where(used, values, 0)

    def _record(self, vectors: NDArray[np.int64], solutions: list[Solution]) -> None:
        extra = max(len(support) for support, _, _ in solutions) - len(self.support)
        if extra > 0:
            self.support = np.pad(self.support, ((0, extra), (0, 0)))
            self.values = np.pad(self.values, ((0, extra), (0, 0)))
        for b, (support, values, reason) in zip(vectors, solutions, strict=True):
            order, size = np.argsort(support), len(support)
            self.support[:size, b], self.values[:size, b] = support[order], values[order]
            self.sizes[b], self.reasons[b] = size, reason

    def _warn(self) -> None:
        failed = self.reasons[self.reasons >= INFEASIBLE]
        causes = {
            INFEASIBLE: "no coefficients bring the residual down to residual_norm",
            NO_CONVERGENCE: "the solver did not converge",
            OUT_OF_RANGE: BEYOND_RANGE,
        }
        warnings.warn(
            f"{len(failed)} of {self.problem.B} vectors not solved (see the fit's `solved`): "
            + "; ".join(causes[reason] for reason in np.unique(failed)),
            RuntimeWarning,
            stacklevel=4,
        )
