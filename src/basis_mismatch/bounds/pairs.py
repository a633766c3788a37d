"""The least probability of error in deciding which of two positions a source has."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import chndtr, i0e, ndtr, stdtr

from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.observation.observation import Observation

_BLOCK_ENTRIES = 2**18
# Beyond this SNR, knowing the phase changes the error of two similar atoms by under a thousandth.
_COHERENT = 1e3
# Below this share of their energy, the distance of two atoms would lose digits in their product.
_CLOSE = 1e-4


class Pairs:
    """Pairs of equally likely positions, with the measured atoms h₁ and h₂.

    Where no exact error is known, the test is also told the amplitudes: they are a if the atom is
    h₁, and a·u if it is h₂. No fixed phase u changes their law, and no knowledge raises the least
    error, so this gives a lower bound. It is greatest for the u that brings u·h₂ nearest to h₁.

    Attributes:
        energies: ‖h₁‖² and ‖h₂‖², (2, P).
        distances: ‖h₁ − u·h₂‖², (P,).
    """

    def __init__(self, model: Observation, first: NDArray, second: NDArray) -> None:
        kernel, self._model = model.kernel, model
        sums, direct = np.full((3, len(first)), float(model.size)), np.ones(len(first), bool)
        is_whole = model.sensing is None
        if is_whole and type(kernel) is LineArray and kernel.span < len(first) * kernel.wavelength:
            sums[2] = 2 * (model.size - np.abs(_beam(kernel, first, second)))
            direct = sums[2] < _CLOSE * model.size
        if direct.any():
            sums[:, direct] = _sums(model, first[direct], second[direct])
        self.energies, self.distances = sums[:2], sums[2]
        # The exact forms need amplitudes of either sign, in noise that favours no phase.
        self._circular = not (kernel.real_part or kernel.positive)
        self._equal = self._circular and np.ptp(self.energies) < 1e-9 * self.energies.max()

    def gaussian_error(self, ratio: float, snapshots: int) -> NDArray:
        """For Gaussian amplitudes, whose variance is `ratio` times the noise's.

        With equal energies the test compares two χ² variables of n degrees of freedom, for n real
        amplitudes. Its error is the tail of Student's tₙ beyond √(n·s²·(1 − |ρ|²)/(4·(1 + s))),
        where s is the SNR of a whole atom and ρ the correlation of the two.
        """
        n, (s1, s2) = snapshots * self._model.parts, ratio * self.energies
        overlap = (s1 + s2 - ratio * self.distances) / 2
        # s₁·s₂·(1 − |ρ|²), in a form that keeps its digits for close atoms.
        apart = (ratio * self.distances - (np.sqrt(s1) - np.sqrt(s2)) ** 2).clip(0) / 2
        area = apart * (np.sqrt(s1 * s2) + overlap)
        if self._equal:
            return stdtr(n, -np.sqrt(n * area / (4 * (1 + s1))))
        told = stdtr(n, -self._separation(ratio, snapshots))
        if not self._circular:
            return told
        # With weak snapshots the Bhattacharyya coefficient B says more: Pₑ ≥ (1 − √(1 − B²))/2.
        excess = ((s1 - s2) ** 2 / 4 + area * (1 + (s1 + s2) / 2 + area / 8) / 2) / (1 + s1)
        squared = np.exp(-n / 2 * np.log1p(excess / (1 + s2)))
        return np.maximum(told, squared / (2 + 2 * np.sqrt(1 - squared)))

    def constant_error(self, ratio: float, snapshots: int) -> NDArray:
        """For amplitudes of one magnitude, whose square is `ratio` times the noise's variance.

        With equal energies and one complex snapshot, it is that of non-coherent detection,
        Q₁(a, b) − ½·exp(−(a² + b²)/2)·I₀(ab), with a², b² = (s/2)·(1 ∓ √(1 − |ρ|²)).
        """
        s = ratio * self.energies.max()
        if not (self._equal and self._model.is_complex and snapshots == 1 and s < _COHERENT):
            return ndtr(-self._separation(ratio, snapshots))
        loss = self.distances / (2 * self.energies[0])
        sine = np.sqrt(loss * (2 - loss)).clip(0, 1)
        a, b = np.sqrt(s / 2 * (1 - sine)), np.sqrt(s / 2 * (1 + sine))
        return chndtr(a**2, 2, b**2) + np.exp(-((b - a) ** 2) / 2) * i0e(a * b) / 2

    def _separation(self, ratio: float, snapshots: int) -> NDArray:
        """Half the distance between the two signals, in standard deviations of the noise.

        Re(a·h) has half the energy on average. The error is convex in the energy, so that mean
        gives a lower bound.
        """
        share = 0.5 if self._model.kernel.real_part else self._model.width
        return np.sqrt(ratio * snapshots * self.distances * share / 4)


def _sums(model: Observation, first: NDArray, second: NDArray) -> NDArray:
    """The two energies and the distance of each pair, from its atoms."""
    kernel, found = model.kernel, []
    size = max(1, _BLOCK_ENTRIES // max(model.size, len(kernel.samples)))
    for start in range(0, len(first), size):
        one, other = (
            model.measure(kernel.atoms(each[start : start + size]).T) for each in (first, second)
        )
        if not kernel.positive:
            overlap = np.vecdot(other, one)[:, None]
            other = other * np.where(overlap == 0, 1, np.sign(overlap))
        found.append([np.vecdot(each, each).real for each in (one, other, one - other)])
    return np.hstack(found)


def _beam(array: LineArray, first: NDArray, second: NDArray) -> NDArray:
    """The product of each pair's atoms, which is one function of the difference of their sines."""
    import finufft

    gaps = np.sin(np.radians(second)) - np.sin(np.radians(first))
    ones = np.ones(len(array.samples), complex)
    return finufft.nufft1d3(array.phases, ones, gaps, eps=1e-12, nthreads=1)
