"""Newton steps for steady waves, whose energy does not depend on their frequency, compiled."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled
from basis_mismatch.kernels.waves import waves


@compiled(fastmath={"reassoc", "contract"})
def _sums(frequency: float, times: NDArray, data: NDArray, atom: NDArray) -> NDArray:
    """Σ conj(φ)·(2πt)ⁿ·data for n up to 2, as (3, T). It puts φ into `atom`."""
    waves(np.array([frequency]), times, atom.view(np.float64).reshape(1, -1))
    sums = np.empty((3, len(data)), np.complex128)
    for t in range(len(data)):
        plain = first = second = 0j
        for m in range(len(times)):
            product, angle = np.conj(atom[m]) * data[t, m], 2 * np.pi * times[m]
            plain += product
            first += product * angle
            second += product * angle**2
        sums[0, t], sums[1, t], sums[2, t] = plain, first, second
    return sums


@compiled(fastmath={"reassoc", "contract"})
def step_waves(
    frequencies: NDArray, shares: NDArray, residual: NDArray, times: NDArray, turns: NDArray
) -> None:
    """Step the waves exp(2πi·f·t) whose indices are `turns`, with their `shares` (L, T, N)."""
    atom, other = np.empty(len(times), np.complex128), np.empty(len(times), np.complex128)
    for k in turns:
        residual += shares[k]
        sums = _sums(frequencies[k], times, residual, atom)
        height = slope = bend = 0.0
        for t in range(len(residual)):
            height += abs(sums[0, t]) ** 2
            slope += (np.conj(sums[0, t]) * sums[1, t]).imag
            bend += (np.conj(sums[0, t]) * sums[2, t]).real - abs(sums[1, t]) ** 2
        if bend > 0:
            moved = _sums(frequencies[k] + slope / bend, times, residual, other)
            if (np.abs(moved[0]) ** 2).sum() > height:
                frequencies[k], sums, atom, other = (
                    frequencies[k] + slope / bend,
                    moved,
                    other,
                    atom,
                )
        for t in range(len(residual)):
            amplitude = sums[0, t] / len(times)
            for m in range(len(times)):
                shares[k, t, m] = amplitude * atom[m]
                residual[t, m] -= shares[k, t, m]
