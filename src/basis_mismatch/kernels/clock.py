"""The regular clock that nearly regular sample positions may stand for."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.fourier import Fourier
from basis_mismatch.kernels.pulse import Pulse

# A round rate is taken for the true one if chance would offer one so round this rarely.
_CHANCE = 0.05


class Clock(NamedTuple):
    """A kernel on regular samples, their step, and its relative standard error.

    It `is_rounded` if the given samples are these to the digits that they have. Otherwise they may
    be the times at which a logger received each row, or they may be exact.
    """

    kernel: Kernel
    step: float
    error: float
    is_rounded: bool


def regular_clock(kernel: Kernel) -> Clock | None:
    """The other reading of samples that lie within rounding or jitter of regular ones."""
    if not isinstance(kernel, Fourier | Pulse) or len(kernel.samples) < 8:
        return None
    direction = 1 if kernel.samples[-1] >= kernel.samples[0] else -1
    order = np.argsort(kernel.samples[::direction], kind="stable")
    x = kernel.samples[::direction][order] - kernel.samples.min()
    gaps = np.diff(x)
    usual = np.median(gaps[gaps > 0])
    units = _last_digits(kernel.samples[::direction][order])
    weights = (units.max() / units.clip(units.max() / 1e3)) ** 2
    # Either every row is one tick, or a gap of several steps stands for rows that are missing.
    # Exact times with gaps, such as a star's nights, must not pass for that.
    counted = np.rint(gaps / gaps[gaps < 1.6 * usual].mean())
    for ticks, jitter in (np.arange(len(x)), 1.5 * usual), (np.r_[0, np.cumsum(counted)], 0):
        centred = ticks - np.average(ticks, weights=weights)
        # Only a correction is fitted, since a sum over a long record loses digits of the step.
        step = x[-1] / ticks[-1]
        step += (weights * centred) @ (x - step * ticks) / (weights @ centred**2)
        misses = x - step * ticks
        if np.ptp(misses) < max(1e-9 * step, 8 * np.spacing(np.abs(kernel.samples).max())):
            return None
        misses -= np.average(misses, weights=weights)
        is_rounded = bool((np.abs(misses) < 0.75 * units.clip(units.max() / 1e3)).all())
        if np.ptp(misses) < jitter or (is_rounded and (jitter or np.ptp(misses) < 0.6 * usual)):
            break
    else:
        return None
    spread = 3 * np.sqrt(np.mean(weights * misses**2) / (weights @ centred**2))
    units = np.full(len(x), kernel.step) if kernel.on_lattice and not np.ptp(units) else units
    ends = _allowed_steps(x, ticks, step, units)
    step, error = _roundest(*(ends or (step - spread, step + spread)))
    samples = np.empty(len(x))
    samples[order] = step * ticks + np.average(x - step * ticks, weights=weights)
    samples += kernel.samples.min()
    return Clock(kernel.on(samples[::direction]), step, error, is_rounded)


def _last_digits(x: NDArray) -> NDArray:
    """The unit of each value's last digit, with a fixed number of decimals or of digits in all."""
    sizes = np.abs(x).clip(np.abs(x[x != 0]).min())
    firsts = 10.0 ** np.floor(np.log10(sizes) + 1e-12)

    def coarsest(leading: NDArray) -> NDArray:
        for digits in range(15):
            counts = x / (units := leading / 10**digits)
            if np.abs(counts - np.rint(counts)).max() < 1e-15 * 10 ** (digits + 2) + 1e-9:
                break
        return units

    return np.maximum(coarsest(firsts), coarsest(np.full(len(x), firsts.max())))


def _allowed_steps(
    x: NDArray, ticks: NDArray, step: float, units: NDArray
) -> tuple[float, float] | None:
    """The least and greatest step of a clock that rounds to these values, if there is one."""
    scale, room = units.max() / ticks[-1], 0.5005 * units

    def excess(change: float) -> float:
        misses = x - (step + change * scale) * ticks
        return ((misses - room).max() - (misses + room).min()) / units.max()

    best = scipy.optimize.minimize_scalar(excess, bounds=(-2, 2), options={"xatol": 1e-6}).x
    if excess(best) >= 0:
        return None
    low, high = (step + scale * scipy.optimize.brentq(excess, best, end) for end in (-9, 9))
    return low, high


def _roundest(low: float, high: float) -> tuple[float, float]:
    """A step between two others, and its relative error: none if it or its rate is round."""
    options = []
    for power in 1, -1:
        first, last = sorted([low**power, high**power])
        unit = 10.0 ** np.floor(np.log10(last))
        while np.ceil(first / unit) * unit > last:
            unit /= 10
        options.append(((last - first) / unit, float(np.ceil(first / unit) * unit) ** power))
    chance, step = min(options)
    return (step, 0.0) if chance < _CHANCE else ((low + high) / 2, (high - low) / (high + low) / 2)
