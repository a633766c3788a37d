"""A ring-down, or a decay, that starts inside the record.

Between two samples a later onset is the same as a smaller amplitude, so the likelihood is a
staircase in the onset, and no Gauss-Newton step can find it. It is first placed where the power
jumps (Maeda, 1985), and then where the fitted components, run backwards, stop fitting.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER

# A jump is looked for up to so many samples past the largest, and must raise the power so much.
_PAST, _JUMP = 8, 6
_ROUNDS = 3


class Onset(NamedTuple):
    """The time at which the ringing starts, and its standard error."""

    time: float
    error: float


def from_its_onset(
    model: Observation, snapshots: NDArray, fitted: Callable[[Kernel], Mixture]
) -> tuple[Mixture, Onset | None] | None:
    """The mixture that `fitted` gives from the onset on, or None if the record starts with that."""
    kernel = model.kernel
    can_start = kernel.exponents(np.empty((model.free, 0))) is not None
    if not (can_start and kernel.is_damped and kernel.onset is None):
        return None
    turns = np.argsort(kernel.samples, kind="stable")
    times = kernel.samples[turns]
    first = 0 if model.sensing is not None else _jump(model, model.from_rows(snapshots)[:, turns])
    for _ in range(_ROUNDS):
        if times[first] == times[0]:
            return None
        mixture = fitted(kernel.on(kernel.samples, onset=times[first]))
        costs = _costs(mixture, turns)[:-2]
        first, before = int(costs.argmin()), first
        if times[first] == times[before] or mixture.problem.effort.is_short:
            break
    if times[first] == times[0] or not mixture.count:
        return None
    # Decays of opposite signs make a rise too.
    if not kernel.is_wave and (whole := fitted(kernel)).score < mixture.score + 2 * PARAMETER:
        return whole, None
    weights = np.exp(costs.min() - costs)
    weights /= weights.sum()
    gaps = np.diff(times, prepend=times[0] - kernel.step)[:-2]
    middles = times[:-2] - gaps / 2
    time = weights @ middles
    return mixture, Onset(
        float(time), float(np.sqrt(weights @ ((middles - time) ** 2 + gaps**2 / 12)))
    )


def _jump(model: Observation, values: NDArray) -> int:
    """The first sample of the louder part, if the record has a quiet start."""
    if len(model.background):  # A decay has no mean of zero, so it is measured from the start.
        swings = model.kernel.is_wave
        values = values - values[:, : None if swings else 4].mean(1, keepdims=True)
    power = (np.abs(values) ** 2).sum(0)
    end = min(int(power.argmax()) + _PAST, len(power) - 2)
    if end < 4 or not power.any():
        return 0
    counts, sums = np.arange(2, end - 1), np.cumsum(power[:end])
    before = sums[1:-2] / counts + 1e-30 * sums[-1]
    after = (sums[-1] - sums[1:-2]) / (end - counts) + 1e-30 * sums[-1]
    gains = end * np.log(sums[-1] / end) - counts * np.log(before) - (end - counts) * np.log(after)
    best = gains.argmax()
    clear = gains[best] * len(values) * model.width / 2 > np.log(len(power))
    return int(counts[best]) if clear and after[best] > _JUMP * before[best] else 0


def _costs(mixture: Mixture, turns: NDArray) -> NDArray:
    """−log of the likelihood that each sample in turn is the first to ring."""
    model, kernel = mixture.problem.model, mixture.problem.model.kernel
    lags = kernel.samples - kernel.origin
    signal = np.zeros((len(mixture.residual), model.size), complex)
    rates = np.asarray(kernel.exponents(mixture.parameters))
    for rate, amplitudes in zip(rates, model.complex_amplitudes(mixture.amplitudes), strict=True):
        exponents = 1j * rate.imag * lags + np.clip(rate.real * lags, -200, 30)
        signal += np.outer(amplitudes, np.exp(exponents))
    quiet = mixture.misfit + mixture.signal(slice(None))
    squares = (
        (quiet - model.to_rows(signal)) ** 2 - quiet**2
    ) / mixture.noise.samples.stated.repeat(model.width)
    changes = squares.reshape(-1, model.size, model.width).sum((0, 2))[turns]
    return np.cumsum(changes[::-1])[::-1] / (2 * mixture.level)
