"""Counts, whose variance is their mean.

Least squares with the weights 1/mean, where the mean is that of the fit itself, solves the
equations of Poisson's likelihood (Nelder and Wedderburn, 1972). The search starts from a smoothed
copy of the data, and the weights then follow the fit until they stand still.
"""

from copy import copy

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import kl_div

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.search.growth import non_negative, settle
from basis_mismatch.pursuit.search.loop import improved
from basis_mismatch.pursuit.search.polish import polished
from basis_mismatch.pursuit.search.strategy import explored

# No mean is taken for less than this, so that a fit which touches zero leaves its weights finite.
_LEAST = 0.1
# The first weights come from so many neighbours, or from a count itself if it is well above this.
_NEIGHBOURS, _MANY = 15, 100
# Zeros at an end are dead channels if their neighbours' rate would have put so many counts there.
_MISSED = 25
_STRETCHES, _BLUR = 32, 2
_ROUNDS = 8


def pursue_counts(problem: Problem, scale: float) -> Mixture:
    """The best mixture for counts that were divided by `scale`."""
    counts, turns = problem.snapshots[0] * scale, problem.noise.samples.turns
    live, mean = np.ones(len(counts), bool), counts + 1
    if problem.setup.can_be_coloured and counts.any():
        live[turns] = live_channels(counts[turns], problem.model.kernel.is_pulse)
        turns = turns[live[turns]]
        mean[turns] = scipy.ndimage.uniform_filter1d(counts[turns], _NEIGHBOURS) + 1 / _NEIGHBOURS
        mean += (counts - mean) * counts / (counts + _MANY)
    unit, continuum = float(np.sqrt(np.median(mean[live]))), np.ones(len(counts))
    if problem.setup.can_be_coloured and problem.model.kernel.is_pulse:
        x = problem.model.kernel.samples
        continuum = np.interp(x, x[turns], _continuum(mean[turns])) / unit**2

    def weighted(mean: NDArray) -> Problem:
        model, variances = copy(problem.setup.model), np.maximum(mean, _LEAST)
        variances[~live] = 1e6 * variances.max()
        model.errors, model.unit, model.has_errors = np.sqrt(variances) / unit, unit, True
        model.continuum = continuum
        deviances = 2 * kl_div(counts, variances) * variances
        model.tails = np.minimum(deviances / np.maximum((counts - variances) ** 2, 1e-9), 1)
        setup = problem.setup.reweighted(model)
        setup.least_level, setup.dead = (unit / scale) ** 2, np.flatnonzero(~live)
        setup.slack = setup.least_level * float((1 - mean.clip(0) / variances).sum())
        other = Problem(setup, problem.snapshots, posed.sparsity, posed.limit)
        other.effort, other.evident = posed.effort, posed.evident
        return other

    def reweighted(mixture: Mixture, less: NDArray | float = 0.0) -> Mixture:
        noise = mixture.noise
        white = noise.white * noise.transposed(noise.whiten(mixture.misfit))[0]
        other = weighted(counts - scale * (white + less))
        noise = Noise(other.noise.samples, noise.terms)
        return non_negative(refine(Mixture(other.under(noise), mixture.parameters)))

    posed = problem
    best = explored(Mixture.empty(weighted(mean)))
    posed = best.problem
    best = improved(settle(reweighted(best)))
    # Weights from a third of a component's height test it as the likelihood ratio does. Those
    # without it take every few counts for a peak, and those with all of it miss real ones.
    best = reweighted(best)
    if (weak := best.free_loss < WEAK * best.threshold).any():
        best = settle(reweighted(best, best.signal(weak)[0].clip(0) * 2 / 3))
    for _ in range(_ROUNDS):
        before, best = best.noise.samples.stated, reweighted(best)
        if np.abs(best.noise.samples.stated / before - 1)[live].mean() < 3e-3:
            break
    return polished(best)


def _continuum(mean: NDArray) -> NDArray:
    """A smooth curve under the peaks: a low quantile of each stretch, blurred over a few."""
    stretches = np.array_split(mean, min(_STRETCHES, len(mean)))
    levels = np.log([np.quantile(each, 0.25) + 1 for each in stretches])
    levels = scipy.ndimage.gaussian_filter1d(np.pad(levels, 1, "edge"), _BLUR, mode="nearest")
    sizes = np.array([1, *map(len, stretches), 1])
    return np.exp(
        scipy.interpolate.CubicSpline(np.cumsum(sizes) - sizes / 2, levels)(
            np.arange(len(mean)) + 1.5
        )
    )


def live_channels(counts: NDArray, fades_in: bool) -> NDArray:
    """Which counts, in order, lie between the dead channels that a detector has at either end.

    A spectrum `fades_in` over some channels above the detector's threshold, and those go too.
    """
    live = np.ones(len(counts), bool)
    for values, own in (counts, live), (counts[::-1], live[::-1]):
        first = int((values > 0).argmax())
        # Beside a lone peak the wider stretch is empty, and at the end of a decay the nearer one.
        level = min(np.median(values[first : first + n]) for n in (first + 1, _NEIGHBOURS))
        if first * level > _MISSED:
            own[: first + fades_in * (values[first:] >= level - 3 * level**0.5).argmax()] = False
    return live
