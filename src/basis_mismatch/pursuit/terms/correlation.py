"""Noise that is correlated from sample to sample, where the measurements show no order.

That is so between sensors in any layout, and behind a sensing matrix Ψ. The covariance is
I + variance·Ψ·K·Ψᴴ, where K falls exponentially with the distance between two samples, and along an
axis may turn with it, which moves the noise's band from zero.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import exp, log
from operator import itemgetter
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Filter, Role, Whitener, frozen
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import FEWEST_COLOURED, Setup
from basis_mismatch.pursuit.terms.fitting import minimised
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import COLOURED, SURE, Findings, Term

# The most measurements or sensors, whose covariance is a dense matrix.
_MOST = 2048
# The lags along an axis that show whether there is a band, and the turns that are tried for it.
_LAGS, _TURNS = np.arange(1, 5), np.arange(-16, 16) * np.pi / 16
# The logs of the shortest length in steps, and of the longest over the span. Noise that is
# correlated further would look like a component.
_SHORTEST, _LONGEST = -1.0, -1.0
_PROBES = 16


@frozen
class Correlation(Term, Filter):
    """`parameters` are the logs of the length, in steps, and of the variance."""

    parameters: tuple[float, float] = (0.5, 0.0)
    turn: float = 0.0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        model, kernel = setup.model, setup.model.kernel
        placed = kernel.has_axis or (kernel.is_array and len(kernel.samples) <= _MOST)
        seen = model.sensing is not None or (setup.snapshots > 1 and not setup.can_be_coloured)
        enough = 4 <= model.size <= _MOST and model.size * setup.snapshots >= FEWEST_COLOURED
        return [cls()] if placed and seen and enough and model.tails is None else []

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER * (2 + bool(self.turn))

    def _spectrum(self, samples: Samples) -> tuple[NDArray, NDArray]:
        """The eigenvalues of the covariance, with a mean of one, and its eigenvectors."""
        length, variance = self.parameters[0], exp(min(self.parameters[1], 20))
        values, vectors = _geometry(samples).decomposed(length, self.turn)
        return (1 + variance * values) / (1 + variance), vectors

    def _powered(self, samples: Samples, power: float) -> Callable[[NDArray], NDArray]:
        """What applies a power of the covariance to rows of measurements."""
        values, vectors = self._spectrum(samples)
        return lambda rows: (rows @ vectors.conj() * values**power) @ vectors.T

    def operator(self, samples: Samples, outliers: NDArray) -> Whitener:
        model, whitened = samples.model, self._powered(samples, -0.5)
        determinant = model.width * float(np.log(self._spectrum(samples)[0]).sum())
        return Whitener(
            lambda rows, _: model.to_rows(whitened(model.from_rows(rows))),
            determinant,
            model.length,
        )

    def dense(self, samples: Samples, outliers: NDArray) -> NDArray:
        variance, shape = (
            exp(self.parameters[1]),
            _geometry(samples).shape(self.parameters[0], self.turn),
        )
        return (np.eye(len(shape)) + variance * shape) / (1 + variance)

    def evidence(self, residuals: Residuals) -> NDArray:
        excess = _geometry(residuals.setup.stated.noise.samples).excess(
            residuals, residuals.completed
        )
        return (np.abs(excess) ** 2 - 1 / 2).clip(0).sum(1) - 2 * PARAMETER

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        residuals, samples, present = Residuals.of(fit), fit.noise.samples, fit.noise.like(self)
        if not present and self.evidence(residuals) < 0:
            return
        model, geometry, rows = fit.problem.model, _geometry(samples), residuals.completed[0]
        rows = present[0]._powered(samples, 0.5)(rows) if present else rows
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
        excess = geometry.excess(residuals, rows[None])[0]
        heights = (
            np.exp(-1j * np.outer(_TURNS, _LAGS[: len(excess)])) @ (excess / _LAGS[: len(excess)])
        ).real
        turn = float(_TURNS[heights.argmax()]) * model.kernel.has_axis

        # Each length costs a decomposition, and one snapshot shows it only roughly.
        spacing, total = 1 / 2 if len(fit.residual) == 1 else 1 / 8, np.vdot(rows, rows).real

        @cache
        def energies(length: float, turn: float) -> NDArray:
            return (np.abs(rows @ geometry.decomposed(length, turn)[1].conj()) ** 2).sum(0) / total

        def cost(trial: Correlation) -> float:
            values = trial._spectrum(samples)[0]
            energy = energies(trial.parameters[0], trial.turn) @ (1 / values)
            twice = model.size * log(energy) + np.log(values).sum()
            return len(fit.residual) * model.width * twice / 2 + trial.price(())

        def moved(trial: Correlation, step: NDArray) -> Correlation:
            length, variance = trial.parameters + step
            length = round(min(max(length, _SHORTEST), geometry.longest) / spacing) * spacing
            return replace(trial, parameters=(length, variance))

        turns = {0.0, turn if model.is_complex else abs(turn)}
        starts = [replace((present or [self])[0], turn=each) for each in turns]
        value, best = min((minimised(cost, s, 2, moved) for s in starts), key=itemgetter(0))
        if not quick or value > -SURE:
            yield fit.noise.replacing(self)
        yield from [fit.noise.replacing(self, best)] * bool(value < 0)

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.notes.append(COLOURED)


class _Geometry:
    """The distances between a kernel's samples, in steps, and the neighbours at each lag."""

    def __init__(self, model: Observation) -> None:
        kernel, self._model = model.kernel, model
        self._places = kernel.samples.reshape(len(kernel.samples), -1)
        if kernel.has_axis:
            order, step = np.argsort(kernel.samples), kernel.step
            self._pairs = [(order[:-lag], order[lag:]) for lag in _LAGS[: len(order) // 4]]
        else:
            gaps = scipy.spatial.distance.cdist(self._places, self._places)
            step = np.median(np.where(gaps > 0, gaps, np.inf).min(1))
            first, second = np.nonzero(np.triu(gaps < 1.2 * step, 1))
            self._pairs = [(first, second)]
        self._places, self.longest = self._places / step, log(kernel.span / step) + _LONGEST
        self.decomposed = lru_cache(max(2, 2**24 // model.size**2))(self._decomposed)
        # The mean and the variance that white noise gives the sum over each lag's pairs.
        self._means, self._variances = (
            np.zeros(len(self._pairs), complex),
            np.ones(len(self._pairs)),
        )
        sensing, probes = model.sensing, np.random.default_rng(0).normal(size=(_PROBES, model.size))
        for k, (first, second) in enumerate(self._pairs):
            self._variances[k] = len(first) + 1e-300
            if sensing is not None:
                self._means[k] = np.vdot(sensing[:, second], sensing[:, first])
                moved = probes @ sensing[:, second].conj() @ sensing[:, first].T
                moved = moved - self._means[k] / model.size * probes
                self._variances[k] = np.vdot(moved, moved).real / _PROBES + 1e-300

    def excess(self, residuals: Residuals, rows: NDArray) -> NDArray:
        """By how many standard errors the samples of (B, R, N) rows are alike at each lag."""
        model, snapshots = self._model, residuals.setup.snapshots
        energies = np.vecdot(rows, rows).real.sum(1)[:, None] / model.size + 1e-300
        values = rows if model.sensing is None else rows @ model.sensing.conj()
        sums = [np.vecdot(values[..., a], values[..., b]).sum(1) for a, b in self._pairs]
        scale = np.sqrt(snapshots * model.width / 2 / self._variances)
        return (np.transpose(sums) / energies - self._means) * scale

    def shape(self, length: float, turn: float) -> NDArray:
        """Ψ·K·Ψᴴ, with a mean diagonal of one. K is made a few columns at a time."""
        model, total = self._model, 0
        sensing = np.eye(model.size) if model.sensing is None else model.sensing
        sensed = sensing.any(0)
        sensing, places = sensing[:, sensed], self._places[sensed]
        phases = np.exp(1j * turn * (places[:, 0] - places[0, 0]))
        is_real = not model.is_complex and np.isrealobj(sensing)
        for block in np.array_split(np.arange(len(places)), 1 + len(places) ** 2 // 2**22):
            gaps = scipy.spatial.distance.cdist(places, places[block])
            columns = np.exp(-np.minimum(gaps / exp(length), 50))
            if turn:
                turns = np.outer(phases, phases[block].conj())
                columns = columns * (turns.real if is_real else turns)
            total = total + sensing @ columns @ sensing[:, block].conj().T
        total = total if model.is_complex else np.real(total)
        return total * model.size / np.trace(total).real

    def _decomposed(self, length: float, turn: float) -> tuple[NDArray, NDArray]:
        values, vectors = np.linalg.eigh(self.shape(length, turn))
        return values.clip(0), vectors


def _geometry(samples: Samples) -> _Geometry:
    if _Geometry not in samples.memo:
        samples.memo[_Geometry] = _Geometry(samples.model)
    return samples.memo[_Geometry]
