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
    size, width = len(noise.samples.stated), noise.samples.width
    values = np.ascontiguousarray(noise.innovations(misfit)).view(complex if width == 2 else float)
    reflections, gains = (each[0] for each in burg(values[None], noise, highest_order(size)))
    order = int(np.r_[PARAMETER, (gains - width * COEFFICIENT).cumsum()].argmax())
    if not order and not len(noise.reflections):
        return noise
    reflections = reflections[:order] if width == 2 else reflections[:order].real
    return replace(noise, reflections=_blunted(reflections, size))


def highest_order(size: int) -> int:
    """For a record of so many measurements."""
    return min(_HIGHEST_ORDER, size // _SAMPLES_AN_ORDER)


def burg(
    values: NDArray, noise: Noise, order: int, patience: int = _PATIENCE
) -> tuple[NDArray, NDArray]:
    """For records (B, T, N), the reflection coefficients and the log likelihood that each gains.

    Both are (B, order), and zero once `patience` coefficients in a row have not paid.
    """
    from basis_mismatch.observation.noise.lattice import lattice

    values, width = values[..., noise.samples.turns], noise.samples.width
    parts = np.ascontiguousarray(np.stack([values.real, values.imag], 1))
    found = lattice(parts, noise.runs, order, patience, COEFFICIENT, PARAMETER / width)
    return found[0] + 1j * found[1], width * found[2]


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
