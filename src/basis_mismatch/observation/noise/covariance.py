"""The family of noise covariances C, each as an operator W with WᵀW = C⁻¹.

Up to one overall factor, the noise is

    white noise: the stated errors, a common scatter, and a variance of its own for each outlier
    + smooth random processes, each seen through a carrier,

and what that leaves unpredicted may follow an autoregression along regular samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.noise.samples import Samples

# The rows that the Kalman filter takes at once. Their states then stay in the fastest cache.
_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Process:
    """Independent random functions of x that multiply some rows, the carriers.

    Attributes:
        carriers: (C, length). Constants give a baseline, and an atom gives a hump of noise.
        variances: Of each function, relative to the white noise.
        order: 1 is rough, as a random walk is; 2 and 3 are once and twice differentiable.
        rate: The reciprocal of the distance in x over which a function forgets its value.
        position, places: That of a hump's atom, and at how many places in the range it could lie.
        owner: The component whose own signal is the carrier, which makes this its envelope.
        kinds: For the white errors of each sample, the kind of error on each carrier.
        owner_energy, share: The energy of the signal that it is an error of, and its share of that.
    """

    carriers: NDArray
    variances: NDArray
    order: int
    rate: float
    position: float | None = None
    places: float = 1.0
    owner: int | None = None
    kinds: tuple[int, ...] = ()
    owner_energy: float = 0.0
    share: float = 0.0

    def energies(self, span: float) -> NDArray:
        """What each function adds to the record about its own mean, in white noise variances."""
        u = self.rate * span * (np.arange(64) + 0.5) / 64
        correlation = np.exp(-u) * [1, 1 + u, 1 + u + u**2 / 3][self.order - 1]
        varying = max(1 - np.average(correlation, weights=np.arange(64, 0, -1)), 0)
        return varying * self.variances * np.vecdot(self.carriers, self.carriers)

    @property
    def peak(self) -> float:
        """The largest variance that this adds to a value, in white noise variances."""
        return float((self.variances @ self.carriers**2).max())

    @property
    def is_baseline(self) -> bool:
        return self.position is None and not self.is_mismatch

    @property
    def is_mismatch(self) -> bool:
        return self.owner is not None or bool(self.kinds)

    def shares_band(self, other: "Process") -> bool:
        """Whether both are baselines, or envelopes of one line."""
        alike = self.owner == other.owner and self.kinds == other.kinds
        return alike and self.position is other.position is None


@dataclass(frozen=True, eq=False)
class Noise:
    """One covariance. `Noise(samples)` is white noise with the stated errors.

    Attributes:
        scatter: A variance that adds to each stated one.
        outliers, excess: The indices of some measurements, and the variance that each adds.
        transient: The variance that the first samples of damped lines add to each, or None.
        processes: The smooth parts.
        reflections: The autoregression's reflection coefficients, complex if the data are.
        errors: Those that all components share. They change the atoms, and leave C as it is.
    """

    samples: Samples
    scatter: float = 0.0
    outliers: NDArray = field(default_factory=lambda: np.empty(0, int))
    excess: NDArray = field(default_factory=lambda: np.empty(0))
    transient: NDArray | None = None
    processes: tuple[Process, ...] = ()
    reflections: NDArray = field(default_factory=lambda: np.empty(0))
    errors: KernelErrors | None = None

    @property
    def has_mismatch(self) -> bool:
        shared = bool(self.errors) or self.transient is not None
        return shared or any(process.is_mismatch for process in self.processes)

    def without(self, *processes: Process) -> "Noise":
        """This noise without some of its processes."""
        kept = tuple(process for process in self.processes if process not in processes)
        return self if len(kept) == len(self.processes) else replace(self, processes=kept)

    def part(self, indices: NDArray) -> "Noise":
        """A noise without processes, on sorted measurements that include all its outliers."""
        outliers = indices.searchsorted(self.outliers)
        return replace(self, samples=self.samples.part(indices), outliers=outliers)

    def with_mismatch_of(self, other: "Noise") -> "Noise":
        """This noise with the kernel's errors of another."""
        processes = [p for p in self.processes if not p.is_mismatch]
        processes += [p for p in other.processes if p.is_mismatch]
        return replace(
            self, processes=tuple(processes), errors=other.errors, transient=other.transient
        )

    @property
    def is_coloured(self) -> bool:
        return bool(self.processes or len(self.reflections))

    @property
    def owners(self) -> list[int]:
        """The owner of each envelope."""
        return [process.owner for process in self.processes if process.owner is not None]

    @property
    def drifts(self) -> tuple[Process, ...]:
        """The baselines that are smooth, and so better called background than noise."""
        return tuple(
            p for p in self.processes if p.is_baseline and (p.order > 1 or self.samples.is_spectrum)
        )

    @property
    def cost(self) -> int:
        """About the multiplications that whitening one value takes."""
        states = sum(process.order * len(process.variances) for process in self.processes)
        return 10 * states + 4 * self.samples.width * len(self.reflections)

    @property
    def is_stated(self) -> bool:
        """Whether this is white noise with the stated errors, and nothing else."""
        return not (self.is_coloured or self._is_reweighted)

    @property
    def _is_reweighted(self) -> bool:
        return bool(self.scatter or len(self.outliers)) or self.transient is not None

    @property
    def is_identity(self) -> bool:
        return self.is_stated and self.samples.equal

    def keeping(self, kept: NDArray) -> "Noise":
        """This noise once only the `kept` components are left, and only their envelopes."""
        if self.has_mismatch and not kept.any():
            return self.with_mismatch_of(Noise(self.samples))
        if not self.owners:
            return self
        places = np.cumsum(kept) - 1
        processes = [
            process if process.owner is None else replace(process, owner=int(places[process.owner]))
            for process in self.processes
            if process.owner is None or kept[process.owner]
        ]
        return replace(self, processes=tuple(processes))

    @cached_property
    def white(self) -> NDArray:
        """The white variance of each real value."""
        variances = (
            self.samples.stated + self.scatter + (0 if self.transient is None else self.transient)
        )
        variances[self.outliers] += self.excess
        return variances.repeat(self.samples.width)

    @cached_property
    def runs(self) -> NDArray:
        """For each measurement in turn, how many before it an autoregression can use."""
        samples = self.samples
        good = np.ones(len(samples.stated), bool)
        good[self.outliers] = False
        good, steps = good[samples.turns], np.arange(len(good))
        joined = samples.follows & good & np.roll(good, 1)
        return steps - np.maximum.accumulate(np.where(joined, 0, steps))

    @cached_property
    def _kalman(self) -> tuple[tuple[NDArray, ...], NDArray]:
        """The filter's arguments, and the variances of its innovations."""
        if not self.processes:
            return (), self.white
        return kalman_arguments(self.samples, self.processes, self.white)

    @property
    def innovation_variances(self) -> NDArray:
        """The variance of each real value, given the earlier ones, before the autoregression."""
        return self._kalman[1]

    @cached_property
    def _autoregression(self) -> tuple[tuple[NDArray, ...], float]:
        """The arguments of `banded`, and the log determinant. A run starts at order zero."""
        width, most = self.samples.width, len(self.reflections)
        shrinkage = np.r_[np.cumsum(np.log1p(-(np.abs(self.reflections[::-1]) ** 2)))[::-1], 0]
        polynomials = predictors(self.reflections) * np.exp(shrinkage / 2)[:, None]
        taps = np.zeros((most + 1, width, width * (most + 1)))
        taps[:, :, ::width] = polynomials.real[:, None]
        if width == 2:
            taps[:, 0, 1:-1:2], taps[:, 1, 1::2] = -polynomials.imag[:, 1:], polynomials.imag
        orders = np.minimum(self.runs, most)
        choices = (width * orders[:, None] + np.arange(width)).ravel()
        arguments = self.samples.order, taps.reshape(-1, taps.shape[-1]), choices
        return arguments, -width * float(shrinkage[orders].sum())

    @cached_property
    def log_determinant(self) -> float:
        """log|C|."""
        if self.is_identity:
            return 0.0
        total = float(np.log(self.innovation_variances).sum())
        return total + (self._autoregression[1] if len(self.reflections) else 0)

    def innovations(self, rows: NDArray, transpose: bool = False) -> NDArray:
        """Rows (R, length) whitened by all but the autoregression."""
        if self.samples.equal and not (self.processes or self._is_reweighted):
            return rows
        if not self.processes:
            return rows * self._weights
        from basis_mismatch.observation.noise.filters import kalman

        result = rows * self._weights if transpose else rows.copy()
        for start in range(0, len(rows), _BLOCK):
            columns = np.ascontiguousarray(result[start : start + _BLOCK].T)
            kalman(columns, *self._kalman[0], transpose)
            result[start : start + _BLOCK] = columns.T
        return result if transpose else np.multiply(result, self._weights, out=result)

    @cached_property
    def _weights(self) -> NDArray:
        return self.innovation_variances**-0.5

    def predict(self, rows: NDArray, transpose: bool = False) -> NDArray:
        """Innovations (R, length) whitened by the autoregression."""
        if not len(self.reflections):
            return rows
        from basis_mismatch.observation.noise.filters import banded

        return banded(np.ascontiguousarray(rows.T), *self._autoregression[0], transpose).T

    def whiten(self, rows: NDArray) -> NDArray:
        """W applied to each of (R, length) rows."""
        return self.predict(self.innovations(rows))

    def expected(self, process: Process, misfit: NDArray) -> NDArray:
        """The expected value (C, N) of each function of a process, given one row of misfit."""
        from basis_mismatch.observation.noise.filters import chains, correlated

        samples, pulls = self.samples, self.innovations(self.innovations(misfit[None]), True)
        weighted = np.ascontiguousarray((process.variances[:, None] * process.carriers * pulls).T)
        states = chains([process.order], [process.rate])
        return correlated(weighted, samples.order, samples.gaps, states)[:: samples.width].T

    def transposed(self, rows: NDArray) -> NDArray:
        """Wᵀ applied to each of (R, length) rows."""
        return self.innovations(self.predict(rows, True), True)


def kalman_arguments(
    samples: Samples, processes: Sequence[Process], white: NDArray
) -> tuple[tuple[NDArray, ...], NDArray]:
    """The arguments of `filters.kalman`, and the variances of its innovations."""
    from basis_mismatch.observation.noise.filters import chains, kalman_gains

    each = [process for process in processes for _ in process.variances]
    states = chains([process.order for process in each], [process.rate for process in each])
    carriers = np.concatenate([p.carriers * np.sqrt(p.variances)[:, None] for p in processes])
    carriers = np.ascontiguousarray(carriers.T)
    gains, variances = kalman_gains(samples.order, samples.gaps, white, carriers, states)
    return (samples.order, samples.gaps, carriers, states, gains), variances


def predictors(reflections: NDArray) -> NDArray:
    """Row p holds the prediction error filter of order p, by Levinson's recursion."""
    rows = np.zeros((len(reflections) + 1,) * 2, reflections.dtype)
    rows[:, 0] = 1
    for p, reflection in enumerate(reflections, 1):
        rows[p, 1 : p + 1] = rows[p - 1, 1 : p + 1] + reflection * rows[p - 1, p - 1 :: -1].conj()
    return rows
