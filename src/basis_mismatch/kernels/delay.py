"""A delay, seen in the frequency domain."""

from numpy.typing import ArrayLike

from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.fourier import Fourier


class Delay(Fourier):
    """An echo in a frequency response: φₘ(τ) = exp(−2πi·(fₘ − origin)·τ).

    `origin` is the middle of the band. Delays are in the inverse unit of the frequencies. The
    default range starts a twentieth of a period below zero, so that an echo just before the
    reference plane does not wrap.

    Args:
        frequencies: The frequencies f at which the response was measured.
    """

    coordinates = ("delay",)
    sign = -1

    def __init__(self, frequencies: ArrayLike) -> None:
        super().__init__(frequencies, "frequencies")
        lead = 1 / (20 * self.step)
        self.limits = (-lead, 1 / self.step - lead)


ENTRY = KernelEntry("delay", data="complex", position="delay", position_unit="time")
