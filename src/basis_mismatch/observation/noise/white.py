"""Estimates of the white part of the noise from a misfit (T, length): outliers and scatter."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.prices import PARAMETER, outlier_threshold

# At most this share of the measurements are outliers.
_MOST = 0.2
# The scatters that are tried, relative to the median stated variance.
_SCATTERS = np.r_[0, np.geomspace(1e-4, 1e6, 41)]
# The sizes and rates of a transient that are tried, and the delay by which the largest has gone.
_TRANSIENTS, _RATES, _LATE = np.r_[0, np.geomspace(1, 1e10, 31)], 2 ** (np.arange(11) / 2), 14


def with_outliers(noise: Noise, misfit: NDArray, left: float, floor: float) -> Noise:
    """A variance of its own for each measurement that lies too far from its prediction.

    The fit has `left` this share of the noise in the misfit, and a variance below `floor` is
    rounding error. The worst outlier comes first.
    """
    power, variances = _by_measurement(noise, misfit)
    outliers, values = noise.outliers, len(misfit) * noise.samples.width
    variances[outliers] = np.maximum(
        variances[outliers] - noise.excess, noise.samples.stated[outliers]
    )
    squares = power / variances * (1 if noise.samples.tails is None else noise.samples.tails)
    # The median sees past any number of outliers, but not past the zeros of rounded data.
    middle, upper = np.quantile(squares, [0.5, 1 - _MOST]) * values / chdtri(values, [0.5, _MOST])
    level = max(middle / left, upper / left / 2, floor)
    worst = np.argsort(-squares)[: int(_MOST * len(squares))]
    passed = squares[worst] > level * outlier_threshold(noise, 1 + np.arange(len(worst)))
    worst = worst[: np.flatnonzero(passed).max(initial=-1) + 1]
    if not len(worst) and not len(outliers):
        return noise
    return replace(noise, outliers=worst, excess=power[worst] / level - variances[worst])


def with_scatter(noise: Noise, misfit: NDArray) -> Noise:
    """The scatter beside unequal stated errors that best explains the size of the misfit.

    Counts have none. The skew of small ones would pass for it.
    """
    if noise.samples.equal or noise.samples.tails is not None:
        return noise
    each = *_by_measurement(noise, misfit), noise.samples.stated
    power, variances, stated = np.delete(each, noise.outliers, axis=1)
    # What the processes add is fixed in the data's units, and so scales with the white noise.
    added = np.maximum(variances - stated - noise.scatter, 0) / (1 + noise.scatter)
    trials = (stated + scatter + added * (1 + scatter) for scatter in _SCATTERS)
    costs = np.array([len(v) * np.log((power / v).sum()) + np.log(v).sum() for v in trials])
    costs *= len(misfit) * noise.samples.width / 2
    scatter = _SCATTERS[(costs + PARAMETER * (_SCATTERS > 0)).argmin()]
    if scatter == noise.scatter:
        return noise
    factor = (1 + scatter) / (1 + noise.scatter)
    processes = tuple(replace(p, variances=p.variances * factor) for p in noise.processes)
    return replace(noise, scatter=scatter, excess=noise.excess * factor, processes=processes)


def with_transient(noise: Noise, misfit: NDArray, delays: NDArray) -> Noise:
    """A variance that dies away from the first sample, if one pays.

    It stands for all that decays faster than a line may: the baseline of the spectrum, and first
    samples that the receiver has spoilt. `delays` are in units of the shortest decay time.
    """
    power, variances = _by_measurement(noise, misfit)
    if noise.transient is not None:
        variances = np.maximum(variances - noise.transient, noise.samples.stated)
    early = (delays >= 0) & (delays < _LATE)
    late = (power / variances)[~early].sum()
    shapes = np.exp(-2 * np.outer(_RATES, delays[early]))
    trials = variances[early] + _TRANSIENTS[:, None, None] * shapes
    costs = len(power) * np.log(late + (power[early] / trials).sum(-1)) + np.log(trials).sum(-1)
    costs = (
        costs * len(misfit) * noise.samples.width / 2 + 2 * PARAMETER * (_TRANSIENTS > 0)[:, None]
    )
    size, rate = np.unravel_index(costs.argmin(), costs.shape)
    if not size:
        return noise if noise.transient is None else replace(noise, transient=None)
    return replace(
        noise, transient=_TRANSIENTS[size] * early * np.exp(-2 * _RATES[rate] * np.abs(delays))
    )


def _by_measurement(noise: Noise, misfit: NDArray) -> tuple[NDArray, NDArray]:
    """The mean square of each measurement's innovations, and their variance under `noise`."""
    shape = -1, len(noise.samples.stated), noise.samples.width
    variances = noise.innovation_variances.reshape(shape).mean((0, 2))
    return (noise.innovations(misfit) ** 2).reshape(shape).mean((0, 2)) * variances, variances
