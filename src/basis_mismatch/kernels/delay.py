"""A delay, seen in the frequency domain."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Shared
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.fourier import Fourier


class Delay(Fourier):
    """An echo in a frequency response: φₘ(τ) = exp(−2πi·(fₘ − origin)·τ).

    `origin` is the middle of the band. Delays are in the inverse unit of the frequencies. The
    default range starts a twentieth of a period below zero, so that an echo just before the
    reference plane does not wrap.

    Args:
        frequencies: The frequencies f at which the response was measured.
        loss: Each echo is multiplied by exp(−loss·τ·√(f/f_max)), as in a cable, and its amplitude
            is that before the loss. Without it, one loss for all echoes is learnt where that pays.
    """

    coordinates = ("delay",)
    sign = -1

    def __init__(self, frequencies: ArrayLike, *, loss: float | None = None) -> None:
        super().__init__(frequencies, "frequencies")
        lead = 1 / (20 * self.step)
        self.limits = (-lead, 1 / self.step - lead)
        self._highest, self._given_loss = np.abs(self.samples).max(), 0.0
        if loss is None:
            self.optional = {"loss": Shared(0.0, 0.0, np.inf, self.step)}
        elif loss := float(checks.non_negative("loss", loss, (0,))):
            self._given_loss, self.period = loss, None

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        rows = super().rows(positions, shapes, order)
        if loss := self.optional["loss"].value if self.optional else self._given_loss:
            rates = loss * np.sqrt(np.abs(self.samples) / self._highest)
            rows[0] *= np.exp(-np.outer(positions, rates).clip(-100, 100))
            for n in range(order):
                rows[n + 1] = rows[n] * (-2j * np.pi * self._offsets - rates)
        return rows


ENTRY = KernelEntry(
    "delay",
    options={
        "loss": KernelOption(
            "number", "nepers for each unit of delay at the top frequency (default: learnt).", "x"
        )
    },
    data="complex",
    position="delay",
    position_unit="time",
)
