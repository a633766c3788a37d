"""The sinc pulse of Bernhardt et al. (2016), section V."""

from functools import cached_property
from math import factorial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.kernels.sampling import positive

# Within this distance of the peak the closed forms cancel, and the power series takes over.
_NEAR = 0.125
_SINC = np.array(
    [0 if n % 2 else (-1) ** (n // 2) * np.pi**n / factorial(n + 1) for n in range(18)]
)
_SERIES = np.array([np.polynomial.polynomial.polyder(_SINC, n, -1)[:16] for n in range(3)])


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
    def _units(self) -> NDArray:
        return (self.samples - self._start) / self.width

    @cached_property
    def _waves(self) -> NDArray:
        return np.array(_sine_and_cosine(self._units))

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        # The angle-sum rules need M + P sines where the direct form needs M·P.
        units = (positions - self._start) / self.width
        sine, cosine = _sine_and_cosine(units)
        waves = np.array([[cosine / np.pi, -sine / np.pi], [sine, cosine]]).transpose(0, 2, 1)
        return self._expand(self._units - units[:, None], waves[: order + 1] @ self._waves, order)

    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        units = lags / self.width
        sine, cosine = _sine_and_cosine(units)
        return self._expand(units, np.array([sine / np.pi, cosine]), order)

    def _extent(self, shape: float) -> tuple[float, float]:
        return -2000 * self.width, 2000 * self.width

    def _expand(self, u: NDArray, waves: NDArray, order: int) -> NDArray:
        """sinc(u) and its derivatives in τ, from `waves` = (sin(πu)/π, cos(πu))."""
        near = np.flatnonzero(np.abs(u) < _NEAR)
        series = _SERIES[: order + 1] @ np.vander(u.take(near), _SERIES.shape[1], True).T
        u.put(near, 1.0)
        rows = np.empty((order + 1, *u.shape))
        np.divide(waves[0], u, out=rows[0])
        if order > 0:
            np.divide(np.subtract(rows[0], waves[1], out=rows[1]), u, out=rows[1])
        if order > 1:
            rows[2] = 2 * rows[1] / u - np.pi**2 * rows[0]
        rows.reshape(order + 1, u.size)[:, near] = series
        for n in range(1, order + 1):
            rows[n] *= self.width**-n
        return rows


def _sine_and_cosine(u: NDArray) -> tuple[NDArray, NDArray]:
    """sin(πu) and cos(πu), exact at the integers however large u is."""
    whole = np.rint(u)
    angle = np.pi * (u - whole)
    sign = 1 - 2 * (whole % 2)
    return sign * np.sin(angle), sign * np.cos(angle)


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
