"""Changing the noise model. Each part of it is proposed from the misfit, and the score decides."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.autoregression import with_autoregression
from basis_mismatch.observation.noise.covariance import Noise, Process
from basis_mismatch.observation.noise.smoothing import Smoother
from basis_mismatch.observation.noise.white import with_outliers, with_scatter
from basis_mismatch.pursuit.mixture import ENVELOPE_CELLS, Mixture
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.scan import POINTS_PER_CELL


def learn(mixture: Mixture, quick: bool = False) -> Mixture:
    """`best_noise`, unless the noise is known to be white."""
    return best_noise(mixture, quick) if mixture.problem.setup.learns else mixture


def best_noise(mixture: Mixture, quick: bool) -> Mixture:
    """The mixture under the best noise model that one round of proposals finds.

    `quick` tries only what is cheap and broad: no humps, only small envelopes of the strongest
    lines, and no baseline where an autoregression can stand in for it.
    """
    if not mixture.valid or mixture.is_exact:
        return mixture
    for _ in range(12):  # Each round mends the fit, and so shows what the last one hid.
        before, mixture = mixture, _tried(mixture, _with_outliers(mixture))
        mixture = _tried(mixture, with_scatter(mixture.noise, mixture.misfit))
        if mixture.score > before.score - 1:
            break
    if not mixture.problem.setup.can_be_coloured:
        return mixture
    if len(mixture.residual) == 1:
        noise, near = mixture.noise, np.count_nonzero(mixture.apart < ENVELOPE_CELLS, axis=1)
        lines = [k for k in dominant(mixture) if near[k] == 1]
        if quick:
            lines = [k for k in lines[:3] if k not in noise.owners]
            noise = refitted(mixture, noise, lambda process: process.owner is not None)
        mixture = _tried(mixture, with_envelopes(mixture, noise, lines, 0.05 if quick else 0.2))
    regular = mixture.noise.samples.follows.mean() > 0.5
    if not (quick and regular):
        if len(mixture.noise.reflections):
            mixture = _tried(mixture, with_autoregression(with_baseline(mixture), mixture.misfit))
        noise = refitted(mixture, mixture.noise, lambda process: process.is_baseline or not quick)
        if not (quick and any(process.is_baseline for process in noise.processes)):
            noise = _smoother(mixture).baseline(noise)
        mixture = _tried(mixture, noise)
    if regular:
        return _tried(mixture, with_autoregression(mixture.noise, mixture.misfit))
    return mixture if quick else _tried(mixture, _with_hump(mixture))


def dominant(mixture: Mixture) -> list[int]:
    """The components with no stronger one within two cells, the strongest first."""
    energies = mixture.plain_energies
    stronger = (mixture.apart < 2) & (energies > energies[:, None])
    return [k for k in np.argsort(-energies).tolist() if not stronger[k].any()]


def with_baseline(mixture: Mixture, misfit: NDArray | None = None) -> Noise:
    """The mixture's noise with its baselines fitted anew, in place of any autoregression."""
    noise = replace(mixture.noise, reflections=np.empty(0))
    if any(process.is_baseline for process in noise.processes):
        return refitted(mixture, noise, lambda process: process.is_baseline, misfit)
    return _smoother(mixture, misfit).baseline(noise)


def with_envelopes(mixture: Mixture, noise: Noise, lines: list[int], largest: float) -> Noise:
    """The noise with an envelope for each line for which one pays, up to a share of its energy."""
    smoother, parts = _smoother(mixture), mixture.problem.model.parts
    for line in [line for line in lines if noise.owners.count(line) < 2]:
        process = _on_its_line(mixture, Process(np.empty(0), np.ones(parts), 1, 0.0, owner=line))
        noise = smoother.added(noise, process, largest * mixture.plain_energies[line])
    return noise


def refitted(
    mixture: Mixture, noise: Noise, chosen: Callable[[Process], bool], misfit: NDArray | None = None
) -> Noise:
    """The noise with the chosen processes fitted anew, and without those that no longer pay."""
    smoother = _smoother(mixture, misfit)
    for process in filter(chosen, noise.processes[::-1]):
        others = replace(noise, processes=tuple(p for p in noise.processes if p is not process))
        noise = smoother.fitted(others, _on_its_line(mixture, process))
    return noise


def _tried(mixture: Mixture, noise: Noise) -> Mixture:
    """The mixture refitted under a covariance, if that lowers its score."""
    other = mixture if noise is mixture.noise else refine(mixture.under(noise), 1, steps=4)
    return other if other.score < mixture.score else mixture


def _with_outliers(mixture: Mixture) -> Noise:
    """None is set aside if an atom is nothing but that measurement, as a sinc on a sample is."""
    problem, dof = mixture.problem, mixture.dof
    left, floor = dof / problem.prices.dof, problem.floor / dof
    noise = with_outliers(mixture.noise, mixture.misfit, left, floor)
    for worst in noise.outliers[:1] * problem.model.width:
        if problem.scan.gains(np.eye(1, problem.model.length, worst)).max() > 0.9:
            return mixture.noise
    return noise


def _with_hump(mixture: Mixture) -> Noise:
    problem, scan = mixture.problem, mixture.problem.scan
    if scan.on_grid or problem.model.kernel.origin is None:
        return mixture.noise
    smoother = _smoother(mixture)
    residual = mixture.noise.whiten(smoother.misfit)
    power = problem.gains(residual)[scan.slices[0]] / np.mean(residual**2)
    return smoother.hump(mixture.noise, scan.tracks[0].positions, power, POINTS_PER_CELL)


def _on_its_line(mixture: Mixture, process: Process) -> Process:
    """An envelope's carriers are its line and, if that has a phase, the same a quarter turn on."""
    if (line := process.owner) is None:
        return process
    model, kernel = mixture.problem.model, mixture.problem.model.kernel
    atoms = model.rows(mixture.positions[[line]], model.shapes(mixture.parameters)[[line]], 0)[0]
    a = mixture.amplitudes.reshape(-1, model.parts)[line]
    rows = (np.array([a, [-a[1], a[0]]]) if model.parts == 2 else a[None]) @ atoms
    energy = float(rows[0] @ rows[0])
    if kernel.origin == kernel.samples.min():
        # A damped line's amplitude is its value at the start, where its envelope is one.
        rows *= (kernel.samples - kernel.origin).repeat(model.width) / kernel.span
    rows[np.abs(rows) < 1e-20 * np.abs(rows).max()] = 0
    return replace(process, carriers=rows, owner_energy=energy)


def _smoother(mixture: Mixture, misfit: NDArray | None = None) -> Smoother:
    model = mixture.problem.model

    @cache
    def rows(*components: int) -> NDArray:
        """The directions in which these components can change the fit, before whitening."""
        parameters = mixture.parameters[:, components]
        atoms, *slopes = model.rows(parameters[0], model.shapes(parameters))
        a = mixture.amplitudes[:, 0].reshape(-1, 1, model.parts)[list(components)]
        slopes = [(a @ each.reshape(-1, model.parts, model.length))[:, 0] for each in slopes]
        return np.concatenate([atoms, *slopes]) if len(mixture.residual) == 1 else atoms

    def directions(process: Process) -> NDArray:
        if mixture.rows.size < 2**22:
            return rows(*range(mixture.count))
        return rows() if process.owner is None else rows(process.owner)

    misfit = mixture.misfit if misfit is None else misfit
    return Smoother(model, misfit, mixture.dof, directions, mixture.problem.effort.spend)
