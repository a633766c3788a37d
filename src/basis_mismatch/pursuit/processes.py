"""Fitting smooth random processes to what a mixture leaves."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise, Process
from basis_mismatch.observation.noise.smoothing import Smoother
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.projection import solve


def refitted(
    mixture: Mixture,
    noise: Noise,
    chosen: Callable[[Process], bool],
    misfit: NDArray | None = None,
    quick: bool = False,
) -> Noise:
    """The noise with the chosen processes fitted anew, and without those that no longer pay."""
    fitter = smoother(mixture, misfit)
    for process in filter(chosen, noise.processes[::-1]):
        noise = fitter.fitted(
            noise.without(process), on_its_line(mixture, process), quick and process.order > 1
        )
    return noise


def on_its_line(mixture: Mixture, process: Process) -> Process:
    """An envelope's carriers are its line and, if that has a phase, the same a quarter turn on."""
    if process.owner is None:
        return process
    model, lines = mixture.problem.model, [process.owner]
    a = mixture.amplitudes.reshape(-1, model.parts, 1).copy()
    a[process.owner, :, 0] += mean_of_envelope(mixture, process.owner)
    turned = np.dstack([a, a[:, ::-1] * [[-1], [1]]]) if model.parts == 2 else a
    rows = mixture.signal(lines, turned)
    energy = float(rows[0] @ rows[0])
    rows *= ramp(mixture).repeat(model.width)
    rows[np.abs(rows) < 1e-20 * np.abs(rows).max()] = 0
    return replace(process, carriers=rows, owner_energy=energy)


def expected_envelope(mixture: Mixture, line: int) -> NDArray:
    """What a line's envelopes are expected to add to the signal, given the misfit."""
    noise, total = mixture.noise, np.zeros(mixture.problem.model.length)
    for process in (process for process in noise.processes if process.owner == line):
        factors = noise.expected(process, mixture.misfit[0]).repeat(noise.samples.width, 1)
        total += (factors * process.carriers).sum(0)
    return total


def mean_of_envelope(mixture: Mixture, line: int) -> NDArray | float:
    """What they add to its amplitude. The whole misfit would bring in those of other lines too."""
    if line not in mixture.noise.owners or mixture.problem.model.kernel.is_damped:
        return 0.0
    atoms = mixture.atoms_of(line)
    weighted = atoms / mixture.noise.white
    return solve(weighted @ atoms.T, weighted @ expected_envelope(mixture, line))


def ramp(mixture: Mixture) -> NDArray:
    """An envelope's size at each sample. A damped line's amplitude is its value at the start."""
    kernel = mixture.problem.model.kernel
    if kernel.is_damped:
        return (kernel.samples - kernel.origin).clip(0) / kernel.span
    return np.ones(len(kernel.samples))


def smoother(mixture: Mixture, misfit: NDArray | None = None) -> Smoother:
    """What fits processes to the mixture's misfit, or to another."""
    model = mixture.problem.model

    @cache
    def rows(*components: int) -> NDArray:
        """The directions in which these components can change the fit, before whitening."""
        atoms, *slopes = model.rows(mixture.parameters[:, components])[: 1 + model.own]
        a = mixture.mean_amplitudes[:, 0].reshape(-1, 1, model.parts)[list(components)]
        slopes = [(a @ each.reshape(-1, model.parts, model.length))[:, 0] for each in slopes]
        return np.concatenate([atoms, *slopes]) if len(mixture.residual) == 1 else atoms

    def directions(process: Process) -> NDArray:
        if mixture.rows.size < 2**22:
            return rows(*range(mixture.count))
        return rows() if process.owner is None else rows(process.owner)

    misfit = mixture.misfit if misfit is None else misfit
    return Smoother(model, misfit, mixture.dof, directions, mixture.problem.effort.spend)
