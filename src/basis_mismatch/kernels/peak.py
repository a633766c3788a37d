"""A peak of a spectrum or a chromatogram: the pseudo-Voigt profile."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels import tails
from basis_mismatch.kernels.base import Shared
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.kernels.sampling import positive

_LOG_2 = np.log(2)
# A tail below the first length changes the peak by under 1e-8, and one may have up to the second.
_SHORTEST, _LONGEST = 1e-4, 100.0


class Peak(Pulse):
    """A peak of unit area: share·Lorentzian + (1 − share)·Gaussian, both of one width.

    The width is the full width at half height, and is one cell. The amplitude is the area, the
    integral over x: for counts by channel, divide it by a channel's width to get counts.

    Args:
        samples: The sample positions x.
        width: That of all peaks. Without it, each peak's is estimated.
        share: The Lorentzian's share of the area, from 0 to 1. Without it, one for all peaks is
            estimated.
        tail: Each peak is convolved with a one-sided exponential of this many widths, which leads
            if that is negative. The position is then the apex. Without it, one tail for all peaks
            is learnt where that pays.
    """

    coordinates = ("centre",)
    positive, can_fade = True, False
    height_power = -1

    def __init__(
        self,
        samples: ArrayLike,
        width: float | None = None,
        share: float | None = None,
        *,
        tail: float | None = None,
    ) -> None:
        super().__init__(samples)
        self.shape = self.resolution = 3 * self.step if width is None else positive("width", width)
        if width is None:
            self.shape_name = "width"
            self.shape_limits = (1.2 * self.step, max(self.span / 2, 2 * self.shape))
        if share is None:
            self.shared = {"share": Shared(0.2, 0.0, 1.0, 1.0)}
        elif not 0 <= checks.real("share", share, (0,)) <= 1:
            raise ValueError(f"share must lie between 0 and 1, not {share}")
        if tail is None:
            # A short tail only moves and widens a peak, so that none is a poor start.
            self.optional = {"tail": Shared(0.0, -_LONGEST, _LONGEST, 0.5, (0.4, -0.4))}
        elif abs(checks.real("tail", tail, (0,))) > _LONGEST:
            raise ValueError(f"tail must be at most {_LONGEST:g} widths long, not {tail}")
        self._share, self._given_tail = share or 0.0, tail or 0.0
        self._cover_samples()

    @property
    def _tail(self) -> float:
        tail = float(self.optional["tail"].value if self.optional else self._given_tail)
        return tail if abs(tail) > _SHORTEST else 0.0

    def _parts(
        self, lags: NDArray, shapes: NDArray, order: int, share: float
    ) -> tuple[NDArray, NDArray]:
        """The Lorentzian and the Gaussian, each with its derivatives in the position."""
        if tail := self._tail:
            spline, scale = tails.tailed(abs(tail)), np.sign(tail) / shapes
            u = (lags * scale + tails.apex(abs(tail), share)[0]).clip(*tails.LAGS[[0, -1]])
            parts = np.array([spline(u, n) * (-scale) ** n / shapes for n in range(order + 1)])
            return parts[:, 0], parts[:, 1]
        scale = 2 / shapes
        u = lags * scale
        squares = u * u
        fall = 1 / (1 + squares)
        lorentz = [fall * (scale / np.pi)]
        # Tails below 1e-100 are cut, since subnormal products are a hundred times slower.
        bell = np.exp(-_LOG_2 * squares, out=np.zeros_like(u), where=squares < 330)
        gauss = [bell * (scale * np.sqrt(_LOG_2 / np.pi))]
        if order > 0:
            u *= 2 * scale
            lorentz.append(lorentz[0] * fall * u)
            gauss.append(gauss[0] * _LOG_2 * u)
        if order > 1:
            lorentz.append(lorentz[0] * (6 * squares - 2) * (fall * scale) ** 2)
            gauss.append(gauss[0] * 2 * _LOG_2 * (2 * _LOG_2 * squares - 1) * scale**2)
        return np.array(lorentz), np.array(gauss)

    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        share = float(self.shared["share"].value if self.shared else self._share)
        lorentz, gauss = self._parts(lags, shapes, order, share)
        return gauss + share * (lorentz - gauss)

    def jacobian(self, parameters: NDArray, order: int = 1) -> NDArray:
        """In one pass, since a spectrum has many peaks and many channels."""
        if not order:
            return super().jacobian(parameters, order)
        lags, shapes = self.samples - parameters[0, :, None], self.shapes(parameters)[:, None]
        share = float(self.shared_values(parameters).get("share", self._share))
        change, gauss = self._parts(lags, shapes, 1, share)
        change -= gauss
        rows = np.empty((1 + len(parameters), *lags.shape))
        np.multiply(change, share, out=rows[:2])
        rows[:2] += gauss
        if self.shape_name:
            rows[2] = (lags * rows[1] - rows[0]) / shapes
        if self.shared:
            rows[-1] = change[0]
            if tail := self._tail:
                rows[-1] -= np.sign(tail) * tails.apex(abs(tail), share)[1] * shapes * rows[1]
        return rows

    def _extent(self, shape: float) -> tuple[float, float]:
        reach = min((30 + 10 * abs(self._tail)) * shape, self.span + 2 * shape)
        return -reach, reach

    def cells(self, shapes: NDArray) -> NDArray:
        return shapes


ENTRY = KernelEntry(
    "peak",
    options={
        "width": KernelOption("positive", "full width at half height (default: fitted).", unit="x"),
        "share": KernelOption("number", "the Lorentzian's share, from 0 to 1 (default: fitted)."),
        "tail": KernelOption(
            "number", "an exponential tail, in widths; negative if it leads (default: learnt)."
        ),
    },
    data="real",
    position="centre",
    amplitude_unit="y·x",
    study_options={"width": 1.5, "share": 0.5},
)
