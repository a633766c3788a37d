"""The components of a search that are no rows: marginal ones, and those that are baseline."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import at_wall, refine
from basis_mismatch.pursuit.search.evident import BROADER, beside
from basis_mismatch.pursuit.search.growth import COSTLY
from basis_mismatch.pursuit.search.learning import learn

# A component that turns fewer times than this within the record is a trend.
_TREND_CYCLES = 0.9
# One that dies away within so many samples of an onset is the instrument's rise.
_RISE = 3
# The noise at a component is measured between so many cells from it.
_NEIGHBOURHOOD = 1, 20
# Under learnt terms, a component needs so many times the threshold: as a rule; after a search that
# was cut short, or if it is so slow that the noise's colour is hardly known there; and if it may be
# rounding error or a glitch.
_MARGINAL, _SUSPECT = (1.3, 2.0), 10.0
# A peak is too narrow below this share of the narrowest evident one.
_NARROW = 0.6
# One of unknown size is left out if it has less than this share of the largest energy.
_MINOR = 0.05


def pruned(fit: Mixture) -> Mixture:
    """The fit without the components that learnt noise leaves too doubtful to list."""
    if fit.problem.model.tails is not None:  # The noise of counts is known.
        return fit
    return _without_marginal(_above_their_noise(fit) if fit.problem.effort.is_short else fit)


def _above_their_noise(fit: Mixture) -> Mixture:
    """After a hurried search the terms may miss a hump of noise, which then yields components."""
    problem, track = fit.problem, fit.problem.scan.tracks[0]
    if not (fit.noise.is_coloured and problem.model.kernel.is_wave):
        return fit
    rings = beside(fit, *_NEIGHBOURHOOD)
    while fit.count:
        gains = problem.gains(fit.residual)[: track.size]
        usual = np.median(gains[track.usable])
        levels = np.array([np.median(gains[ring]) if len(ring) else usual for ring in rings])
        is_hump = levels > 2 * usual
        low = is_hump & (fit.held_loss < fit.threshold * levels / usual) & ~_is_firm(fit)
        if not low.any():
            break
        fit, rings = fit.minus(low), list(compress(rings, ~low))
    return fit


def _without_marginal(fit: Mixture) -> Mixture:
    """The threshold is exact in stated noise. Learnt terms leave it unsure, so it is raised."""
    setup, factors = fit.problem.setup, np.ones(fit.count)
    if fit.noise.terms:
        is_slow = fit.noise.is_coloured and setup.model.kernel.is_wave and fit.smooth
        factors = np.where(is_slow | fit.problem.effort.cut_short, _MARGINAL[1], _MARGINAL[0])
        factors = np.where(_is_below_rounding(fit), _SUSPECT, factors)
    if setup.learns and setup.model.kernel.is_pulse:  # The narrowest may be two wild measurements.
        factors = np.maximum(factors, WEAK * at_wall(fit)[len(fit.points) :].any(0))
    factors = np.maximum(factors, _SUSPECT * _is_too_narrow(fit))
    marginal = (fit.held_loss < factors * fit.threshold) & (factors > 1) & ~_is_firm(fit)
    if fit.cost > COSTLY and marginal.any():
        return refine(fit.minus(marginal), 1, 1)
    margins = np.broadcast_to((factors - 1) * fit.threshold / fit.level / 2, fit.count)
    # The terms were fitted to suit them, so they first go together, and the terms are learnt again.
    if marginal.sum() > 1:
        rest = learn(refine(fit.minus(marginal)), quick=True)
        if rest.score < fit.score + margins[marginal].sum():
            return refine(rest, 1e-6)
    rest = fit
    for k in np.flatnonzero(marginal)[::-1]:
        if (other := rest.minus(k)).score < rest.score + margins[k]:
            rest = other
    return fit if rest is fit else refine(rest, 1e-6)


def _is_below_rounding(fit: Mixture) -> NDArray | bool:
    """Where rounding is most of the noise, which components are hardly one step of it high."""
    steps = np.diff(np.unique(fit.problem.snapshots))
    step = steps.min() if len(steps) > 1 else 0.0
    if np.std(fit.misfit) > step / 2 and np.std(np.diff(fit.misfit)) > step / 2**0.5:
        return False
    return np.array([np.abs(fit.signal([k])).max() < 1.5 * step for k in range(fit.count)])


def _is_too_narrow(fit: Mixture) -> NDArray | bool:
    """Which peaks are so much narrower than all evident ones that they may be smoothed noise."""
    model, widths = fit.problem.model, fit.cells[0]
    if not (model.kernel.is_pulse and model.tails is None and fit.noise.is_coloured):
        return False
    return widths < _NARROW * min(widths[fit.holds_evident], default=0)


def _is_firm(fit: Mixture) -> NDArray:
    """Which components are evident, or own a term and so seem weak once that is whitened away."""
    return fit.holds_evident | np.isin(np.arange(fit.count), fit.noise.owners)


def trends_in(fit: Mixture) -> NDArray:
    """Which components are part of the baseline, or of the rise at an onset, or mean nothing."""
    kernel, noise = fit.problem.model.kernel, fit.noise
    if not (fit.count and fit.valid and fit.problem.setup.can_be_coloured):
        return np.zeros(fit.count, bool)
    turns = np.abs(fit.points[0]) * kernel.span if kernel.is_wave else fit.cycles
    slow = (turns < _TREND_CYCLES) & fit.smooth & (kernel.real_part or kernel.is_pulse)
    if fit.smooth.sum() == 1 and not noise.is_coloured:  # Part of one cycle may be all there is.
        slow[fit.plain_energies.argmax()] = False
    trends = slow | (at_wall(fit).any(0) & fit.smooth & (kernel.is_wave or kernel.is_pulse))
    trends[noise.owners] |= fit.smooth[noise.owners]
    # A peak that is far broader than those on it is baseline too.
    if kernel.is_pulse and noise.is_coloured:
        trends |= fit.smooth & (fit.cells[0] > BROADER * np.median(fit.cells[0]))
    minor = fit.smooth | (fit.plain_energies < _MINOR * fit.plain_energies.max())
    trends |= (fit.free_loss < fit.level) & minor & ~_is_firm(fit)
    if kernel.onset is not None and (exponents := kernel.exponents(fit.parameters)) is not None:
        trends |= -exponents.real * kernel.step * _RISE > 1
    return trends & ~fit.holds_evident
