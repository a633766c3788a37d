"""The score of a mixture, which `pursuit.search` explains."""

from math import log
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.prices import COEFFICIENT, noise_price

if TYPE_CHECKING:
    from basis_mismatch.pursuit.mixture import Mixture

# The price of what must not be kept. It is finite, so that each step away from it is a gain.
FORBIDDEN = 1e9
# The price of a component that is larger than the data or very like others, and of unknown size.
_IMPLAUSIBLE = 10
# Such a one has its variance raised by this factor.
_ALIKE = 100
# The chance, beforehand, that a further component is a harmonic of the strongest.
_HARMONIC = 0.1


def score_of(mixture: "Mixture") -> float:
    """−log of the restricted likelihood, plus the prices."""
    problem, count = mixture.problem, mixture.count
    prices, snapshots = problem.prices, len(problem.data)
    rss = max(mixture.rss, problem.floor)
    twice = prices.dof * log(rss) + snapshots * problem.whitening.log_determinant
    if count:
        twice += _amplitude_volume(mixture, rss)
        hessian, size = mixture.free_system[0], len(mixture.units)
        spreads = np.ones(len(hessian))
        spreads[:size] = np.sqrt(prices.dof / rss)
        if (prior := problem.region.grid_std) is not None:
            spreads[: mixture.points.size] *= np.minimum(prior / mixture.cells, 1).ravel()
        information = hessian * np.outer(spreads, spreads)
        information[np.diag_indices(size)] += 1
        twice += np.linalg.slogdet(information)[1] + min(mixture.strain @ mixture.strain, 1e8)
        twice += prices.slowness(mixture.speeds, mixture.sources)
        twice -= 2 * np.log(_position_prior(mixture)).sum()
        twice -= 2 * prices.refund(
            (mixture.free_loss / mixture.threshold)[mixture.heads], mixture.noise.is_coloured
        )
        implausible = mixture.outsized(1, _ALIKE)
        twice += 2 * _IMPLAUSIBLE * np.count_nonzero(implausible & mixture.unresolved)
        twice += 2 * FORBIDDEN * np.count_nonzero(mixture.forbidden)
        # A negative amplitude is about to go, and all that it explains with it.
        twice += mixture.held_loss[mixture.negative].sum() / mixture.level
        if mixture.families:
            twice += 2 * prices.harmonics(*mixture.families, mixture.dof)
    return float(twice / 2 + prices.total(mixture.sources) + noise_price(problem.noise))


def _position_prior(mixture: "Mixture") -> NDArray:
    """How likely each position is beforehand, relative to the likeliest in an empty range.

    Beyond the samples' rate, aliases fit almost equally well. A signal that repeats has
    harmonics, so a share of the prior lies on the multiples of the strongest frequency.
    """
    region, density = mixture.problem.region, mixture.problem.setup.density
    if mixture.families:
        return region.density(mixture.points / mixture.families[1])[mixture.heads]
    prior, positions = region.density(mixture.points), mixture.points[0]
    if density is None or mixture.count < 2 or not region.kernel.spectral:
        return prior
    variances = mixture.deviations[0, :, None] ** 2
    first, multiples = mixture.sizes.argmax(), np.arange(2, 6)
    spreads = variances + multiples**2 * variances[first] + 1e-300
    squares = (positions[:, None] - multiples * positions[first]) ** 2 / spreads
    peaks = (np.exp(-squares / 2) / np.sqrt(2 * np.pi * spreads)).mean(1)
    return prior + _HARMONIC * mixture.problem.prices.width * peaks


def _amplitude_volume(mixture: "Mixture", rss: float) -> float:
    """log|information on the amplitudes|, in units of their prior.

    The prior has their own size, and at least that of a barely significant one. With enough
    snapshots it may have their correlations too, as those of a source and its echo.
    """
    parts, (size, snapshots) = mixture.problem.model.parts, mixture.amplitudes.shape
    least = mixture.threshold * mixture.fold(mixture.inverse.diagonal()) / parts
    sizes = np.maximum(mixture.sizes, least)
    apart = snapshots * (mixture.log_volume + parts * np.log(sizes / rss).sum())
    if snapshots <= size:
        return apart
    energies = np.linalg.eigvals(mixture.gram @ mixture.amplitudes @ mixture.amplitudes.T).real
    together = snapshots * np.log(np.maximum(parts * energies, mixture.threshold) / rss).sum()
    return min(apart, together + COEFFICIENT * size * (size + 1))
