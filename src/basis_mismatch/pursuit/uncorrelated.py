"""Uncorrelated sources: one power for each, fitted to the covariance of the snapshots.

Whitened by the fitted covariance itself, least squares on the sample covariance solves the
equations of the Gaussian likelihood. The first whitening is by the sample covariance.
"""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from basis_mismatch.observation.covariance_kernel import CovarianceKernel, entries
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.growth import settle
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.problem import Problem
from basis_mismatch.pursuit.region import Region
from basis_mismatch.pursuit.result import Note, Recovery
from basis_mismatch.pursuit.search import improved, polished, pursue
from basis_mismatch.pursuit.setup import Assumptions, Setup
from basis_mismatch.pursuit.summary import summarise

MAX_MEASUREMENTS = 128
# The errors of a whitened covariance are known, which is worth as much as so many further values.
_KNOWN = 2000
# So many rounds may change the number of sources, and so many follow at most.
_SEARCHES, _ROUNDS = 2, 20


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
    # What is left of the measurements over their errors, without the background.
    columns = model.from_rows(model.background[:: model.width]).T / model.errors[:, None]
    front = np.linalg.qr(columns, mode="complete")[0][:, columns.shape[1] :].conj().T / model.errors
    scale, snapshots = float(np.abs(y).max()) or 1.0, y.shape[1]
    sample = (data := front @ y / scale) @ data.conj().T / snapshots
    given = replace(given, learns=False, learns_kernel=False, tolerances=np.zeros(2), positive=True)

    def problem(covariance: NDArray) -> Problem:
        values, axes = np.linalg.eigh(covariance)
        whitener = axes.conj().T / np.sqrt(values.clip(1e-10 * values[-1] + 1e-100))[:, None]
        own = copy(region)
        own.kernel = kernel = CovarianceKernel(model, whitener @ front)
        noise = entries(whitener @ whitener.conj().T, model.is_complex)
        setup = Setup(
            Observation(kernel, None, None, noise, False),
            own,
            1,
            replace(given, known_values=_KNOWN),
        )
        setup.least_level, setup.slack = 1 / snapshots, _KNOWN / snapshots
        if (sparsity or 1) > setup.capacity:
            raise ValueError(
                f"the covariance of {model.size} measurements determines at most "
                f"{max(setup.capacity, 0)} sources"
            )
        observed = entries(whitener @ sample @ whitener.conj().T, model.is_complex)
        return Problem(setup, observed[None], sparsity, limit)

    def covariance(mixture: Mixture) -> NDArray:
        atoms = _atoms(model, mixture) @ front.T
        signal = atoms.T * _variances(model, mixture) @ atoms.conj()
        return signal + max(mixture.background.item(), least) * np.eye(len(signal))

    values = np.linalg.eigvalsh(sample)[::-1][:snapshots]
    least = 0.1 * max(values[-1] * (snapshots > 2 * len(sample)), 0)
    loading = np.median(values) * len(sample) / snapshots
    best = pursue(Mixture.empty(problem(sample + loading * np.eye(len(sample)))))
    for turn in range(_SEARCHES + _ROUNDS):
        before, start = best, Mixture(problem(covariance(best)), best.parameters)
        if not start.valid:
            break
        best = polished(improved(settle(start)) if turn < _SEARCHES else settle(start))
        if turn >= _SEARCHES - 1 and best.count == before.count:
            if (np.abs(best.parameters - before.parameters) <= 0.01 * best.deviations).all():
                break
    return _result(y, scale, model, front, covariance(best), best)


def _atoms(model: Observation, mixture: Mixture) -> NDArray:
    """The measured atoms, one a row. A real wave of any phase is two."""
    rows = model.from_rows(model.rows(mixture.parameters, 0)[0])
    return rows[:: model.width]


def _variances(model: Observation, mixture: Mixture) -> NDArray:
    """That of the coefficient of each of `_atoms`."""
    each = 1 + model.kernel.real_part
    return mixture.amplitudes[:, 0].clip(0).repeat(each) / each


def _result(
    y: NDArray, scale: float, model: Observation, front: NDArray, covariance: NDArray, best: Mixture
) -> Recovery:
    """The fit to the covariance, with each snapshot's expected amplitudes given that."""
    fit, snapshots = summarise(best, None, None, 1.0, False, True), y.shape[1]
    order = np.argsort(-np.abs(best.amplitudes[:, 0]), kind="stable")
    atoms, variances = _atoms(model, best), _variances(model, best)
    filters = variances[:, None] * (atoms @ front.T).conj() @ np.linalg.pinv(covariance) @ front
    amplitudes, doubts = filters @ y, variances * np.abs(1 - np.vecdot(filters.conj(), atoms))
    signal = atoms.T @ amplitudes
    if model.kernel.real_part:
        amplitudes, doubts = model.complex_amplitudes(amplitudes), doubts[::2] + doubts[1::2]
    amplitudes = amplitudes[order]
    spreads = np.repeat(scale * np.sqrt(doubts[order, None] / model.parts), snapshots, axis=1)
    columns = model.from_rows(model.background[:: model.width]).T
    inverse = np.linalg.pinv(columns / model.errors[:, None])
    background, level = inverse / model.errors @ (y - signal), scale**2 * fit.background.item()
    fitted, notes = signal + columns @ background, list(fit.notes)
    left = best.dof - _KNOWN
    if left > 0 and chdtrc(left, snapshots * np.vdot(best.residual, best.residual)) < 1e-4:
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
        background_std=np.outer(
            np.linalg.norm(inverse, axis=1), np.full(snapshots, abs(level) ** 0.5)
        ),
        background_names=tuple(model.background_names),
        baseline=columns @ background,
        fitted=fitted,
        residual=y - fitted,
        noise_variance=max(level, 0) / model.unit**2,
        local_variance=np.full(fit.count, max(level, 0) / model.unit**2),
        degrees_of_freedom=snapshots * model.length,
        notes=tuple(notes),
    )
