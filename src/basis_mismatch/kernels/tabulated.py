"""Measured responses, interpolated between the positions at which they were taken."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.curved import Curved
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.sampling import positive, real_vector

_ORDER = 16


class Tabulated(Curved):
    """A quintic spline through measured responses, such as those of an array on a turntable.

    The table's `precision` is measured from how rough it is. It widens the error bars, and hides
    components that are so much weaker than the data.

    Args:
        positions: The P positions at which the responses were measured.
        responses: (M, P), real or complex. Amplitudes are multiples of them.
        period: The period of the position axis, such as 360, if the table goes all the way round.
    """

    def __init__(
        self, positions: ArrayLike, responses: ArrayLike, period: float | None = None
    ) -> None:
        positions, table = (
            real_vector("positions", positions),
            checks.finite("responses", responses, (2,)),
        )
        if table.shape[1] != len(positions) or len(table) < 2:
            raise ValueError(
                f"responses must have two or more rows, and a column for each of the "
                f"{len(positions)} positions, but has shape {table.shape}"
            )
        if len(positions) < 6 or not table.any(0).all():
            raise ValueError("the table needs at least six responses, and none may be zero")
        super().__init__(np.arange(len(table)))
        self.has_axis, self.movable, self.is_complex = False, 0, np.iscomplexobj(table)
        self.period = None if period is None else positive("period", period)
        order = np.argsort(positions)
        knots, values = positions[order], table.T[order]
        if not np.diff(knots).all():
            raise ValueError("positions holds the same position twice")
        if self.period:
            if np.ptp(knots) > self.period * (1 + 1e-9):
                raise ValueError(f"the positions span more than the period of {self.period:g}")
            # A last response that lies one period after the first stands for the same position.
            kept = knots < knots[0] + self.period * (1 - 1e-9)
            knots, values = (
                np.r_[knots[kept], knots[0] + self.period],
                np.r_[values[kept], values[:1]],
            )
        self.limits = (float(knots[0]), float(knots[-1]))
        self.domain = self.domain if self.period else self.limits
        ends = "periodic" if self.period else None
        # SciPy's periodic splines drop imaginary parts, so those are columns of their own.
        self._spline = scipy.interpolate.make_interp_spline(
            knots, np.ascontiguousarray(values).view(float), k=5, bc_type=ends
        )
        self.precision = _roughness(knots, values)
        self._measure()

    def _grid_anchor(self) -> float:
        return self.limits[0]

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        return np.array([self._spline(positions, n) for n in range(order + 1)]).view(
            complex if self.is_complex else float
        )


def _roughness(knots: NDArray, values: NDArray) -> float:
    """The relative error of a response from the table: its own noise, and that of a new one.

    A divided difference of high order leaves little of a smooth function, and all of the noise.
    """
    size = min(_ORDER + 1, len(knots))
    windows = sliding_window_view(knots, size)
    gaps = (windows[:, :, None] - windows[:, None]) / np.ptp(windows, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(size)).prod(2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    left = np.einsum("wk,wmk->wm", weights, sliding_window_view(values, size, axis=0))
    return float(np.sqrt(2 * np.mean(np.abs(left) ** 2) / np.mean(np.abs(values) ** 2)))


ENTRY = KernelEntry(
    "table",
    options={
        "table": KernelOption(
            "table",
            "file with the measured responses.",
            required=True,
            arguments=("positions", "responses"),
        ),
        "period": KernelOption("positive", "the period of its positions, such as 360."),
    },
    sensors=True,
    position_unit="",
    amplitude_unit="times the response",
)
