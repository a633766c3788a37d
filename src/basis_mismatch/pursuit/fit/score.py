"""The one score that decides what is a component, what is noise and what is the kernel's error."""

from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from basis_mismatch.pursuit.fit.assessment import Assessment

# The prices of a parameter and of a correlation coefficient. With them, white noise takes on each
# kind of term in about one record of a hundred.
PARAMETER, COEFFICIENT = 2.5, 1.5
# The price of what must not be kept. It is finite, so that each step away from it is a gain.
FORBIDDEN = 1e9
_LOST = FORBIDDEN / 10
# A free shape lets a smooth component imitate any drift, with fewer parameters than a baseline has.
_DRIFT = 3 * PARAMETER
# What does not count, for each value in a principal component of so many times the noise.
_DOUBTED = (1, 3, 10, 30), (0, 1.5, 1.5, 0)
# The chance, beforehand, that a further component is a harmonic of the strongest.
_HARMONIC = 0.1


def score_of(fit: Assessment) -> float:
    """The sum of

    - `restricted_cost`: −log of the likelihood, with all that is fitted integrated out;
    - the components' prices, so that noise yields one at `false_alarm`, less what is `waived`
      for those beyond doubt, and those of further `harmonics` and of each term;
    - −log of the priors on the positions: near a grid, and near the kernel's own range or at a
      harmonic; and the `slowness` of those where atoms hardly change;
    - a price for each smooth component of free shape that is not evident, as it may be a drift;
    - with snapshots, a price for each weak component that may be an error of a learnt colour;
    - a price beyond any gain for each evident component that is lost or doubled;
    - `FORBIDDEN` for each component that cancels or is part of another's term;
    - for each whose amplitude must not be negative and is, all that it explains.
    """
    prices = fit.problem.prices
    total = restricted_cost(fit) + prices.total(fit.sources) + fit.noise.price
    total += _LOST * fit.lost
    if fit.count:
        strengths = fit.free_loss / fit.threshold
        if fit.problem.setup.learns and fit.problem.model.kernel.shape_name and fit.smooth.any():
            drifts = fit.smooth & ~fit.holds_evident
            total, strengths = total + _DRIFT * drifts.sum(), strengths * ~drifts
        total -= prices.waived(strengths[fit.heads], not fit.noise.terms)
        if len(fit.problem.data) > 1 and (fit.noise.filters or fit.noise.across.log_stretch):
            total += _colour_price(fit)
        total += prices.harmonics(*fit.families, fit.dof) if fit.families else 0
        total += min(fit.off_grid @ fit.off_grid, 1e8) / 2 - np.log(_position_prior(fit)).sum()
        total += prices.slowness(fit.speeds, fit.sources) / 2
        total += FORBIDDEN * np.count_nonzero(fit.forbidden)
        total += fit.held_loss[fit.negative].sum() / fit.level / 2
    return float(total)


def restricted_cost(fit: Assessment) -> float:
    """By Laplace's method, for n values with the covariance C, and up to a constant:

    (n/2)·log(whitened residual energy) + ½·log|C|        how badly it fits
    + ½·log|information on all unknowns, over the prior's|    how finely it had to be tuned
    """
    problem, across = fit.problem, fit.noise.across
    prices, snapshots, rss = problem.prices, len(problem.data), max(fit.rss, problem.floor)
    twice = prices.dof * log(rss) + snapshots * problem.whitening.log_determinant
    twice += prices.dof / snapshots * (across.log_variances + across.log_stretch)
    if fit.count:
        twice += _amplitude_volume(fit, rss) - len(fit.amplitudes) * across.log_stretch
        hessian, size = fit.free_system[0], len(fit.units)
        spreads = np.ones(len(hessian))
        spreads[:size] = np.sqrt(prices.dof / rss)
        if (prior := problem.region.grid_std) is not None:
            spreads[: fit.points.size] *= np.minimum(prior / fit.cells, 1).ravel()
        information = hessian * spreads * spreads[:, None]
        information.flat[: size * (len(hessian) + 1) : len(hessian) + 1] += 1
        twice += np.log(np.abs(lapack.dgetrf(information.T, True)[0].diagonal())).sum()
    return twice / 2


def _colour_price(fit: Assessment) -> float:
    """Many snapshots make any error of the colour's formula significant, however small it is.

    So what a principal component of the signal gains does not count until it is well above the
    noise. A source and its echo make one, so neither pays.
    """
    snapshots = len(fit.problem.data)
    amplitudes = fit.noise.across.stretched(fit.amplitudes.T).T
    energies = np.linalg.eigvals(fit.gram @ amplitudes @ amplitudes.T).real
    ratios = np.maximum(energies / (snapshots * fit.level), 1)
    return (snapshots - 1) / 2 * float(np.interp(ratios, *_DOUBTED).sum())


def _position_prior(fit: Assessment) -> NDArray:
    """How likely each position is beforehand, relative to the likeliest in an empty range.

    Beyond the samples' rate, aliases fit almost equally well. A signal that repeats has
    harmonics, so a share of the prior lies on the multiples of the strongest frequency.
    """
    region, density = fit.problem.region, fit.problem.setup.density
    if fit.families:
        return region.density(fit.points / fit.families[1])[fit.heads]
    prior, positions = region.density(fit.points), fit.points[0]
    if density is None or fit.count < 2 or not region.kernel.spectral:
        return prior
    variances = fit.deviations[0, :, None] ** 2
    first, multiples = fit.sizes.argmax(), np.arange(2, 6)
    spreads = variances + multiples**2 * variances[first] + 1e-300
    squares = (positions[:, None] - multiples * positions[first]) ** 2 / spreads
    peaks = (np.exp(-squares / 2) / np.sqrt(2 * np.pi * spreads)).mean(1)
    return prior + _HARMONIC * fit.problem.prices.width * peaks


def _amplitude_volume(fit: Assessment, rss: float) -> float:
    """log|information on the amplitudes|, in units of their prior.

    The prior has their own size, and at least that of a barely significant one. With enough
    snapshots it may have their correlations too, as those of a source and its echo.
    """
    parts, (size, snapshots) = fit.problem.model.parts, fit.amplitudes.shape
    least = fit.threshold * fit.fold(fit.inverse.diagonal()) / parts
    amplitudes = fit.noise.across.stretched(fit.amplitudes.T).T
    sizes = np.maximum(fit.fold(np.vecdot(amplitudes, amplitudes)), least)
    apart = snapshots * (fit.log_volume + parts * np.log(sizes / rss).sum())
    if snapshots <= size:
        return apart
    energies = np.linalg.eigvals(fit.gram @ amplitudes @ amplitudes.T).real
    together = snapshots * np.log(np.maximum(parts * energies, fit.threshold) / rss).sum()
    return min(apart, together + COEFFICIENT * size * (size + 1))
