"""The sinc pulse of Bernhardt et al. (2016), section V."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.kernels.sampling import positive


class Sinc(Pulse):
    """A band-limited pulse: φₘ(τ) = sinc((tₘ − τ)/width), with sinc(u) = sin(πu)/(πu).

    Args:
        samples: The sample times t.
        width: The distance from the peak to the first zero; by default the samples' spacing.
    """

    def __init__(self, samples: ArrayLike, width: float | None = None) -> None:
        super().__init__(samples)
        self.width = self.resolution = self.step if width is None else positive("width", width)
        self._cover_samples()
        self._start = self.samples.min()

    @cached_property
    def _waves(self) -> NDArray:
        return _with_waves((self.samples - self._start) / self.width)

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        return self._rows(self._waves, (positions - self._start) / self.width, order)

    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        rows = self._rows(_with_waves(lags.ravel() / self.width), np.zeros(1), order)
        return rows.reshape(order + 1, *lags.shape)

    def _extent(self, shape: float) -> tuple[float, float]:
        return -2000 * self.width, 2000 * self.width

    def _rows(self, waves: NDArray, shifts: NDArray, order: int) -> NDArray:
        from basis_mismatch.kernels.sincs import sincs

        rows = np.empty((order + 1, len(shifts), waves.shape[1]))
        sincs(waves, _with_waves(shifts), 1 / self.width, rows)
        return rows


def _with_waves(u: NDArray) -> NDArray:
    """u, sin(πu) and cos(πu), which are exact at the integers however large u is."""
    whole = np.rint(u)
    angle = np.pi * (u - whole)
    sign = 1 - 2 * (whole % 2)
    return np.array([u, sign * np.sin(angle), sign * np.cos(angle)])


ENTRY = KernelEntry(
    "sinc",
    options={
        "width": KernelOption(
            "positive",
            "distance from the peak to the first zero (default: the sample spacing). "
            "In units of x.",
            unit="x",
            settled=True,
        )
    },
)
