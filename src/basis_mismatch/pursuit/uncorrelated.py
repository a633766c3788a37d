"""Uncorrelated sources: one power for each, fitted to the covariance of the snapshots.

Whitened by the fitted covariance itself, least squares on the sample covariance solves the
equations of the Gaussian likelihood. So the pursuit proposes sources under the present whitening,
each proposal is refitted until its whitening stands still, and the likelihood decides.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.observation.covariance_kernel import CovarianceKernel, entries
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.fit.score import FORBIDDEN
from basis_mismatch.pursuit.result import Note, Recovery
from basis_mismatch.pursuit.results.summary import summarise
from basis_mismatch.pursuit.search.growth import grow, non_negative
from basis_mismatch.pursuit.search.loop import improved
from basis_mismatch.pursuit.search.strategy import explored
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.setup import Assumptions, Setup

MAX_MEASUREMENTS = 128
# The errors of a whitened covariance are known, which is worth as much as so many further values.
_KNOWN = 2000
_ROUNDS = 20


def recover_powers(
    y: NDArray,
    model: Observation,
    region: Region,
    given: Assumptions,
    sparsity: int | None,
    limit: int,
) -> Recovery:
    """`recover` for snapshots (N, T) of uncorrelated sources in white noise."""
    if model.size > MAX_MEASUREMENTS:
        raise ValueError(
            f"uncorrelated takes up to {MAX_MEASUREMENTS} measurements, not {model.size:,}"
        )
    if np.nan_to_num(given.tolerances).any():
        raise ValueError("uncorrelated needs a calibrated kernel, and takes no tolerances")
    given = replace(given, learns=False, learns_kernel=False)
    snapshots = _Snapshots(y, model, region, given, sparsity, limit)
    best = min(snapshots.starts(), key=snapshots.cost)
    for _ in range(2 * limit + 1):
        changes = (snapshots.converged(each) for each in _proposals(best))
        cheaper = (each for each in changes if snapshots.cost(each) < snapshots.cost(best) - 0.1)
        if (other := next(cheaper, None)) is None:
            break
        best = other
    return _result(y, snapshots, best)


def _proposals(mixture: Mixture) -> Iterator[Mixture]:
    if mixture.problem.sparsity is None and mixture.count:
        weakest = mixture.free_loss.argmin()
        if mixture.free_loss[weakest] < 2 * mixture.threshold:
            yield refine(mixture.minus(weakest))
    yield from islice(grow(mixture, mixture.problem.sparsity or mixture.problem.limit), 1)
    if (other := improved(mixture)) is not mixture:
        yield other


class _Snapshots:
    """Snapshots as their sample covariance, once `front` has taken errors and background out."""

    def __init__(
        self,
        y: NDArray,
        model: Observation,
        region: Region,
        given: Assumptions,
        sparsity: int | None,
        limit: int,
    ) -> None:
        self.model, self._region, self._given, self._counts = (
            model,
            region,
            given,
            (sparsity, limit),
        )
        columns = model.from_rows(model.background[:: model.width]).T / model.errors[:, None]
        basis = np.linalg.qr(columns, mode="complete")[0][:, columns.shape[1] :]
        self.front, self.scale = basis.conj().T / model.errors, float(np.abs(y).max()) or 1.0
        self._y, self._number = y / self.scale, y.shape[1]
        self._sample = (data := self.front @ self._y) @ data.conj().T / self._number

    def starts(self) -> Iterator[Mixture]:
        """A search of the covariance, and one of the snapshots, which suits few strong sources."""
        sample, model = self._sample, self.model
        # Whitening by the sample covariance alone would make peaks too narrow for any scan.
        loaded = sample + sample.diagonal().real.mean() * np.eye(len(sample))
        yield self.converged(explored(Mixture.empty(self._problem(loaded))))
        setup = Setup(model, self._region, self._number, self._given)
        if (self._counts[0] or 1) <= setup.capacity:
            plain = explored(Mixture.empty(Problem(setup, model.to_rows(self._y.T), *self._counts)))
            covariance = self._built(plain, plain.sizes / self._number, plain.level * model.width)
            start = non_negative(refine(Mixture(self._problem(covariance), plain.parameters)))
            yield from [self.converged(start)] if start.valid else ()

    def _problem(self, covariance: NDArray) -> Problem:
        values, axes = np.linalg.eigh(covariance)
        whitener = axes.conj().T / np.sqrt(values.clip(1e-13 * values[-1] + 1e-100))[:, None]
        region, is_complex = copy(self._region), self.model.is_complex
        region.kernel = CovarianceKernel(self.model, whitener @ self.front)
        noise = entries(whitener @ whitener.conj().T, is_complex)
        given = replace(self._given, tolerances=np.zeros(2), positive=True, known_values=_KNOWN)
        setup = Setup(Observation(region.kernel, None, None, noise, False), region, 1, given)
        setup.least_level, setup.slack = 1 / self._number, _KNOWN / self._number
        if (self._counts[0] or 1) > setup.capacity:
            raise ValueError(
                f"the covariance of {self.model.size} measurements determines at most "
                f"{max(setup.capacity, 0)} sources"
            )
        observed = entries(whitener @ self._sample @ whitener.conj().T, is_complex)
        return Problem(setup, observed[None], *self._counts)

    def atoms(self, mixture: Mixture) -> NDArray:
        """The measured atoms, one a row. A real wave of any phase is two."""
        return self.model.from_rows(self.model.rows(mixture.parameters, 0)[0])[:: self.model.width]

    def variances(self, powers: NDArray) -> NDArray:
        """That of the coefficient of each of `atoms`."""
        each = 1 + self.model.kernel.real_part
        return powers.clip(0).repeat(each) / each

    def covariance(self, mixture: Mixture) -> NDArray:
        """The one that a fit to the covariance stands for."""
        return self._built(mixture, mixture.amplitudes[:, 0], mixture.background.item())

    def _built(self, mixture: Mixture, powers: NDArray, noise: float) -> NDArray:
        atoms, sample = self.atoms(mixture) @ self.front.T, self._sample
        # The fitted noise can fall below zero on the way, and what the sources leave cannot.
        basis = np.linalg.qr(atoms.T, mode="complete")[0][:, len(atoms) :]
        left = (
            np.vdot(basis, sample @ basis).real / basis.shape[1]
            if basis.size
            else np.linalg.eigvalsh(sample)[0] / 5
        )
        noise = max(noise, left / 2, 1e-13 * sample.trace().real, 1e-100)
        return atoms.T * self.variances(powers) @ atoms.conj() + noise * np.eye(len(sample))

    def converged(self, mixture: Mixture) -> Mixture:
        """The same sources, fitted under their own whitening."""
        for turn in range(_ROUNDS):
            problem = self._problem(self.covariance(mixture))
            other = non_negative(refine(Mixture(problem, mixture.parameters), 1e-4))
            if not other.valid:
                break
            before, mixture = mixture, other
            if turn and abs(self.cost(before) - self.cost(mixture)) < 1e-3:
                break
        return mixture

    def cost(self, mixture: Mixture) -> float:
        """−log of the Gaussian likelihood, plus a price for each source."""
        covariance, problem = self.covariance(mixture), mixture.problem
        misfit = (
            np.linalg.slogdet(covariance)[1]
            + np.linalg.solve(covariance, self._sample).trace().real
        )
        price = mixture.count * problem.prices.threshold(1) * problem.prices.dof / 2
        if problem.sparsity is not None:
            price = FORBIDDEN * abs(mixture.count - problem.sparsity)
        return self._number * self.model.width / 2 * misfit + price


def _result(y: NDArray, snapshots: _Snapshots, best: Mixture) -> Recovery:
    """The fit to the covariance, with each snapshot's expected amplitudes given that."""
    fit, covariance = summarise(best, None, None, 1.0, False, True), snapshots.covariance(best)
    model, front, scale, count = snapshots.model, snapshots.front, snapshots.scale, y.shape[1]
    order = np.argsort(-np.abs(best.amplitudes[:, 0]), kind="stable")
    atoms, variances = snapshots.atoms(best), snapshots.variances(best.amplitudes[:, 0])
    filters = variances[:, None] * (atoms @ front.T).conj() @ np.linalg.pinv(covariance) @ front
    amplitudes, doubts = filters @ y, variances * np.abs(1 - np.vecdot(filters.conj(), atoms))
    signal = atoms.T @ amplitudes
    if model.kernel.real_part:
        amplitudes, doubts = model.complex_amplitudes(amplitudes), doubts[::2] + doubts[1::2]
    amplitudes = amplitudes[order]
    spreads = np.repeat(scale * np.sqrt(doubts[order, None] / model.parts), count, axis=1)
    columns = model.from_rows(model.background[:: model.width]).T
    inverse = np.linalg.pinv(columns / model.errors[:, None])
    background, level = inverse / model.errors @ (y - signal), scale**2 * fit.background.item()
    fitted, notes = signal + columns @ background, list(fit.notes)
    left = best.dof - _KNOWN
    if left > 0 and chdtrc(left, count * np.vdot(best.residual, best.residual)) < 1e-4:
        text = "The covariance is not that of uncorrelated sources in white noise on this kernel"
        notes.append(Note("poor fit", f"{text}, so the count and the error bars may be wrong."))
    return replace(
        fit,
        powers=scale**2 * fit.amplitudes,
        power_std=scale**2 * fit.amplitude_std,
        amplitudes=amplitudes,
        amplitude_std=spreads,
        phases=np.angle(amplitudes),
        phase_std=(model.parts - 1) * spreads / (np.abs(amplitudes) + 1e-300),
        origin=model.kernel.origin,
        samples=model.kernel.samples,
        gains=np.ones(len(model.kernel.samples)),
        shifts=np.zeros(model.kernel.samples.shape),
        background=background,
        background_std=np.outer(np.linalg.norm(inverse, axis=1), np.full(count, abs(level) ** 0.5)),
        background_names=tuple(model.background_names),
        baseline=columns @ background,
        fitted=fitted,
        residual=y - fitted,
        noise_variance=max(level, 0) / model.unit**2,
        local_variance=np.full(fit.count, max(level, 0) / model.unit**2),
        degrees_of_freedom=count * model.length,
        notes=tuple(notes),
    )
