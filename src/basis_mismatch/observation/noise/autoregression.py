"""An estimate of the noise's spectrum along regular samples, which may have gaps."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise, predictors
from basis_mismatch.observation.noise.prices import COEFFICIENT, PARAMETER

# The order is at most this, and one for each so many samples. It stops rising when so many further
# coefficients have not paid.
_HIGHEST_ORDER, _SAMPLES_AN_ORDER, _PATIENCE = 64, 8, 8
# A resonance of the noise dies away at least this many times within the record. Its peak is then
# three bins wide, and cannot pass for a component.
_DECAYS = 10


def with_autoregression(noise: Noise, misfit: NDArray) -> Noise:
    """The autoregression of the best order for what `noise` leaves, by Burg's method (1967)."""
    size, width, runs = len(noise.samples.stated), noise.samples.width, noise.runs
    forward = np.ascontiguousarray(noise.innovations(misfit)).view(complex if width == 2 else float)
    forward = forward[:, noise.samples.turns]
    backward, starts = forward.copy(), np.flatnonzero(runs < _HIGHEST_ORDER)
    reflections, gain, best = [], -PARAMETER, (0.0, 0)
    for order in range(1, min(_HIGHEST_ORDER, size // _SAMPLES_AN_ORDER) + 1):
        f, b = forward, backward = forward[:, 1:], backward[:, :-1]
        # A prediction that would reach across a gap is left out.
        short = starts[(runs[starts] < order) & (starts >= order)] - order
        f[:, short] = b[:, short] = 0
        energy = (np.vdot(f, f) + np.vdot(b, b)).real
        reflection = -2 * np.vdot(b, f) / (energy * (1 + 1e-9) + 1e-300)
        forward, backward = forward + reflection * backward, backward + reflection.conj() * forward
        reflections.append(reflection)
        gain -= width * (
            (f.size - len(f) * len(short)) * np.log1p(-(abs(reflection) ** 2)) / 2 + COEFFICIENT
        )
        best = max(best, (gain, order))
        if order == best[1] + _PATIENCE:
            break
    if not best[1] and not len(noise.reflections):
        return noise
    return replace(noise, reflections=_blunted(np.array(reflections[: best[1]]), size))


def _blunted(reflections: NDArray, size: int) -> NDArray:
    """The autoregression with its sharpest resonances widened."""
    poles, radius = np.roots(predictors(reflections)[-1]), 1 - _DECAYS / size
    # In real data, zero frequency holds no component.
    sharp = (np.abs(poles) > radius) & (np.iscomplexobj(reflections) | (np.angle(poles) != 0))
    if not sharp.any():
        return reflections
    poles[sharp] *= radius / np.abs(poles[sharp])
    taps, found = np.poly(poles), []
    while len(taps) > 1 and abs(last := taps[-1]) < 1:  # Levinson's recursion, backwards.
        found.append(last if np.iscomplexobj(reflections) else last.real)
        taps = (taps[:-1] - last * taps[:0:-1].conj()) / (1 - abs(last) ** 2)
    return np.array(found[::-1] if len(taps) == 1 else [], reflections.dtype)
