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
        spreads, residual = np.sqrt(base.innovation_variances), base.innovations(mixture.misfit)[0]
        # In real data a phase error cannot be told from an error in the clock.
        # Errors in several coordinates of one place are not orthogonal, and pass for phase errors.
        places = [(2,)] * (model.kernel.movable == 1)
        for group in [(0, 1), (0,), (1,), *places] if setup.model.is_complex else [(0,), *places]:
            if set(group) <= set(free):
                carriers = np.array([slopes[kind] for kind in group])
                gain, variance, level = _heteroscedastic(
                    carriers / spreads, residual, setup.model.width
                )
                share = level * variance * (carriers**2).sum() / mixture.problem.plain_energy
                if (gain := gain - share_price(share)) > best:
                    variances = np.full(len(group), variance)
                    best, found = gain, [process(np.array(group), carriers, variances, share)]
    return replace(base, processes=(*base.processes, *found)) if found else base


def _heteroscedastic(carriers: NDArray, residual: NDArray, width: int) -> tuple[float, ...]:
    """What a white error on orthogonal carriers gains, its variance, and the noise level."""
    carriers, total = carriers.reshape(len(carriers), -1, width), residual @ residual
    norms = np.einsum("cmw,cmw->cm", carriers, carriers)
    along = np.einsum("cmw,mw->cm", carriers, residual.reshape(-1, width)) ** 2
    # The score test spares most records the search.
    spread = np.sqrt(2 * max(np.vdot(norms, norms) - norms.sum() ** 2 / len(residual), 0))
    if along.sum() * len(residual) / total - norms.sum() <= 2 * spread + 1e-6 * norms.sum():
        return 0.0, 0.0, 0.0

    def trial(variance: float) -> tuple[float, ...]:
        rss = max(total - (along / (norms + 1 / variance)).sum(), 1e-14 * total)
        gain = len(residual) * np.log(total / rss) - np.log1p(variance * norms).sum()
        return gain / 2, variance, rss / len(residual)

    return max(map(trial, _RATIOS / norms.max()))
