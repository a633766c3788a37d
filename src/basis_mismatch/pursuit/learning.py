"""Changing the model of noise and kernel. The misfit proposes each part, and the score decides."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.autoregression import with_autoregression
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.samples import Samples
from basis_mismatch.observation.noise.white import with_outliers, with_scatter, with_transient
from basis_mismatch.pursuit.envelopes import with_own_envelopes
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.processes import refitted, smoother
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.shared_errors import (
    with_axis_gains,
    with_sensors,
    with_shape,
    with_shared_envelope,
)
from basis_mismatch.pursuit.signal_noise import with_signal_noise


def learn(mixture: Mixture, quick: bool = False, noise: bool | None = None) -> Mixture:
    """The mixture under the best model of noise and kernel that one round of proposals finds.

    `quick` tries only what is cheap and broad: no humps, only envelopes of the strongest
    lines, and no baseline where an autoregression can stand in for it. `noise` overrules the
    setup on whether the noise is learnt.
    """
    if not mixture.valid or mixture.is_exact:
        return mixture
    setup = mixture.problem.setup
    noise, single = setup.learns if noise is None else noise, len(mixture.residual) == 1
    # A sensor with a wrong gain looks like an outlier, so each is given the first turn.
    calibrated = mixture if single else _tried(mixture, with_sample_errors(mixture))
    starts = [mixture] if calibrated is mixture else [mixture, calibrated]
    mixture = min(map(_whitened, starts), key=lambda each: each.score) if noise else calibrated
    if mixture.count and setup.learns_kernel and setup.can_be_coloured:
        mixture = _repeated(mixture, with_shape, _with_transient)
        if single and setup.model.kernel.can_fade:
            mixture = _repeated(mixture, with_shared_envelope)
            mixture = _repeated(mixture, lambda each: with_own_envelopes(each, quick))
    if single:
        mixture = _tried(mixture, with_sample_errors(mixture))
    if mixture.count and setup.learns_kernel:
        mixture = _tried(mixture, with_axis_gains(mixture))
    if noise and setup.model.tails is None:
        trials = (_tried(mixture, _along(mixture, samples)) for samples in setup.lines)
        mixture = min(trials, key=lambda each: each.score, default=mixture)
    return _coloured(mixture, quick) if noise and setup.can_be_coloured else mixture


def with_sample_errors(mixture: Mixture) -> Noise:
    """The errors of each sample's gain, phase and place: those given, and those that pay."""
    setup = mixture.problem.setup
    if not (mixture.count and (setup.unknown_errors.any() or setup.known_errors.any())):
        return mixture.noise
    once = len(mixture.residual) == 1 and setup.model.sensing is None
    return with_signal_noise(mixture) if once else with_sensors(mixture)


def _whitened(mixture: Mixture) -> Mixture:
    return _repeated(mixture, _with_outliers, lambda each: with_scatter(each.noise, each.misfit))


def _repeated(mixture: Mixture, *proposals: Callable[[Mixture], Noise]) -> Mixture:
    """Each round mends the fit, and so shows what the last one hid."""
    for _ in range(12):
        before = mixture
        for proposal in proposals:
            mixture = _tried(mixture, proposal(mixture))
        if mixture.score > before.score - (10 if mixture.noise.has_mismatch else 1):
            break
    return mixture


def _along(mixture: Mixture, samples: Samples) -> Noise:
    """The noise with an autoregression along one axis of a product, if there seems to be one."""
    noise = mixture.noise
    if samples.follows.mean() < 0.5 or noise.processes:
        return noise
    other = with_autoregression(replace(noise, samples=samples), mixture.misfit)
    return other if len(other.reflections) or len(noise.reflections) else noise


def _coloured(mixture: Mixture, quick: bool) -> Mixture:
    # Counts are independent, so any colour of theirs is a baseline. So it is under peaks.
    counts = mixture.noise.samples.is_spectrum
    regular = mixture.noise.samples.follows.mean() > 0.5 and not counts
    if not (quick and regular):
        if len(mixture.noise.reflections):
            mixture = _tried(mixture, with_autoregression(with_baseline(mixture), mixture.misfit))
        noise = refitted(
            mixture, mixture.noise, lambda p: p.is_baseline or not (quick or p.is_mismatch)
        )
        if not (quick and any(process.is_baseline for process in noise.processes)):
            noise = smoother(mixture).baseline(noise)
        mixture = _tried(mixture, noise)
    if regular:
        return _tried(mixture, with_autoregression(mixture.noise, mixture.misfit))
    return mixture if quick or counts else _tried(mixture, _with_hump(mixture))


def with_baseline(mixture: Mixture, misfit: NDArray | None = None) -> Noise:
    """The mixture's noise with its baselines fitted anew, in place of any autoregression."""
    noise = replace(mixture.noise, reflections=np.empty(0))
    if any(process.is_baseline for process in noise.processes):
        return refitted(mixture, noise, lambda process: process.is_baseline, misfit)
    return smoother(mixture, misfit).baseline(noise)


def _tried(mixture: Mixture, noise: Noise) -> Mixture:
    """The mixture refitted under a covariance, if that lowers its score."""
    other = mixture if noise is mixture.noise else refine(mixture.under(noise), 1, steps=4)
    return other if other.score < mixture.score else mixture


def _with_outliers(mixture: Mixture) -> Noise:
    """None is set aside if an atom is nothing but that measurement, as a sinc on a sample is."""
    problem, dof = mixture.problem, mixture.dof
    left, floor = dof / problem.prices.dof, max(problem.floor / dof, problem.setup.least_level)
    noise = with_outliers(mixture.noise, mixture.misfit, left, floor)
    for worst in noise.outliers[:1] * problem.model.width:
        if problem.scan.gains(np.eye(1, problem.model.length, worst)).max() > 0.9:
            return mixture.noise
    return noise


def _with_transient(mixture: Mixture) -> Noise:
    kernel = mixture.problem.model.kernel
    if not (kernel.is_damped and kernel.shape_name):
        return mixture.noise
    delays = (kernel.samples - kernel.origin) * kernel.shape_limits[1]
    return with_transient(mixture.noise, mixture.misfit, delays)


def _with_hump(mixture: Mixture) -> Noise:
    problem, scan = mixture.problem, mixture.problem.scan
    if scan.on_grid or not problem.model.kernel.is_complex or problem.model.kernel.origin is None:
        return mixture.noise
    fitter = smoother(mixture)
    residual = mixture.noise.whiten(fitter.misfit)
    power = problem.gains(residual)[scan.slices[0]] / np.mean(residual**2)
    return fitter.hump(mixture.noise, scan.tracks[0].axes[0], power, scan.per_cell)
