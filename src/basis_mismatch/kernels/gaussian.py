"""The Gaussian pulse."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.kernels.sampling import positive

_FULL_WIDTH = 2 * np.sqrt(2 * np.log(2))


class Gaussian(Pulse):
    """A Gaussian pulse of unit height: φₘ(τ) = exp(−(tₘ − τ)²/(2·width²)).

    One cell is the full width at half height, 2.355·width.

    Args:
        samples: The sample positions t.
        width: The standard deviation of the pulse. Without it, each component's is estimated.
        free_width: Estimate the widths even though `width` is given, as for `atoms` and `grid`.
    """

    def __init__(
        self, samples: ArrayLike, width: float | None = None, free_width: bool = False
    ) -> None:
        super().__init__(samples)
        self.shape = self.step if width is None else positive("width", width)
        self.resolution = _FULL_WIDTH * self.shape
        if width is None or free_width:
            self.shape_name = "width"
            self.shape_limits = (min(self.step, self.shape) / 2, max(self.span / 2, 2 * self.shape))
        self._cover_samples()

    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        u = lags / shapes
        # Tails below 1e-100 are cut, since subnormal products are a hundred times slower.
        rows = [np.exp(-0.5 * u**2, out=np.zeros_like(u), where=np.abs(u) < 21)]
        if order > 0:
            rows.append(rows[0] * u / shapes)
        if order > 1:
            rows.append(rows[0] * (u**2 - 1) / shapes**2)
        return np.array(rows)

    def _extent(self, shape: float) -> tuple[float, float]:
        return -7 * shape, 7 * shape

    def shape_rows(self, positions: NDArray, shapes: NDArray, atoms: NDArray) -> NDArray:
        return atoms * (self.samples - positions[:, None]) ** 2 / shapes[:, None] ** 3

    def cells(self, shapes: NDArray) -> NDArray:
        return _FULL_WIDTH * shapes


ENTRY = KernelEntry(
    "gaussian",
    options={
        "width": KernelOption(
            "positive", "standard deviation of the pulse (default: fitted).", unit="x"
        ),
        "free_width": KernelOption(
            "switch", "fit each pulse's width, starting from the given one."
        ),
    },
    study_options={"width": 0.5},
)
