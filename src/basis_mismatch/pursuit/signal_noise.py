"""The errors of each sample's gain, phase and place in a single record.

There each occurs only once, so that they are white noise whose variance follows the signal.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.mismatch.sensors import sensor_slopes
from basis_mismatch.observation.noise.covariance import Noise, Process
from basis_mismatch.observation.noise.prices import PARAMETER, share_price
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.setup import Setup

# The variances that are tried in a single record, relative to the noise at the largest carrier.
_RATIOS = np.geomspace(0.3, 1e10, 28)


def with_signal_noise(mixture: Mixture) -> Noise:
    """White errors on the signal: those that are given, and the likeliest one kind of the rest."""
    setup, noise = mixture.problem.setup, mixture.noise
    base, found = noise.without(*(process for process in noise.processes if process.kinds)), []
    free, model = np.flatnonzero(setup.unknown_errors), mixture.problem.model

    def along(kinds: NDArray) -> NDArray:
        return sensor_slopes(model, mixture.parameters, mixture.mean_amplitudes, kinds)[:, 0]

    def process(kinds: NDArray, carriers: NDArray, variances: NDArray, share: float) -> Process:
        rate = 1e3 / noise.samples.step
        return Process(carriers, variances, 1, rate, kinds=tuple(kinds.tolist()), share=share)

    if len(kinds := np.flatnonzero(setup.known_errors)):
        carriers = along(kinds)
        largest = _RATIOS[-1] / ((carriers**2 / noise.white).max(1) + 1e-100)
        variances = np.minimum(setup.known_errors[kinds] ** 2 / mixture.level, largest)
        found.append(process(kinds, carriers, variances, 0))
    elif len(free) and setup.learns:
        slopes, best = dict(zip(free, along(free), strict=True)), PARAMETER
        spreads, residual = np.sqrt(base.innovation_variances), base.innovations(mixture.misfit)
        for group in kind_groups(setup):
            carriers = np.array([slopes[kind] for kind in group])
            trial = heteroscedastic((carriers / spreads)[None], residual, setup.model.width)
            gain, variance, level = trial[:, 0]
            share = level * variance * (carriers**2).sum() / mixture.problem.plain_energy
            if (gain := gain - share_price(share)) > best:
                variances = np.full(len(group), variance)
                best, found = gain, [process(np.array(group), carriers, variances, share)]
    return replace(base, processes=(*base.processes, *found)) if found else base


def kind_groups(setup: Setup) -> list[tuple[int, ...]]:
    """The kinds of error (0 gain, 1 phase, 2 place) that may be learnt with one variance."""
    # In real data a phase error cannot be told from an error in the clock.
    # Errors in several coordinates of one place are not orthogonal, and pass for phase errors.
    places = [(2,)] * (setup.model.kernel.movable == 1)
    groups = [(0, 1), (0,), (1,), *places] if setup.model.is_complex else [(0,), *places]
    return [group for group in groups if setup.unknown_errors[list(group)].all()]


def heteroscedastic(carriers: NDArray, residuals: NDArray, width: int) -> NDArray:
    """What a white error on orthogonal carriers gains, its variance, and the noise level.

    For carriers (B, C, length) and residuals (B, length) the result is (3, B).
    """
    (count, size), totals = residuals.shape, np.vecdot(residuals, residuals)
    norms, along = (
        ((carriers * each).reshape(-1, width) @ np.ones(width)).reshape(count, -1)
        for each in (carriers, residuals[:, None])
    )
    along, sums, found = along**2, norms.sum(1), np.zeros((3, count))
    # The score test spares most records the search.
    spreads = np.sqrt(2 * np.maximum(np.vecdot(norms, norms) - sums**2 / size, 0))
    for k in np.flatnonzero(along.sum(1) * size / totals - sums > 2 * spreads + 1e-6 * sums):
        for variance in _RATIOS / norms[k].max():
            rss = max(totals[k] - (along[k] / (norms[k] + 1 / variance)).sum(), 1e-14 * totals[k])
            gain = (size * np.log(totals[k] / rss) - np.log1p(variance * norms[k]).sum()) / 2
            if gain > found[0, k]:
                found[:, k] = gain, variance, rss / size
    return found
