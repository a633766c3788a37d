"""The noise level that a residual shows, as one number or along the scan."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.scan import POINTS_PER_CELL, Rung, Scan
from basis_mismatch.pursuit.threshold import Threshold

# A local level is a mean over this many cells, and over at least as many degrees of freedom.
WINDOW_CELLS, _WINDOW_DOF = 40, 80
FEWEST_CELLS = 30
_CORNERS = np.geomspace(1, 32, 11)[:, None]
_FLOORS = np.geomspace(1e-4, 0.3, 10)[:, None, None]


class WhiteNoise:
    """One level everywhere. Levels are variances of a single real value of the data.

    Attributes:
        gains: What an atom at each point of the scan explains of the residual.
        levels: The level, or one for each point of the scan.
        factor: The multiple of the level that a significant gain exceeds.
    """

    def __init__(self, mixture: Mixture, scan: Scan, threshold: Threshold) -> None:
        self.mixture, self.scan, self._threshold = mixture, scan, threshold

    @cached_property
    def gains(self) -> NDArray:
        return self.scan.gains(self.mixture.outlook[0])

    @property
    def levels(self) -> NDArray | float:
        return self.mixture.level

    @property
    def dof(self) -> int:
        """The number of real values that a level rests on."""
        return self.mixture.dof

    @property
    def factor(self) -> float:
        record = self.mixture.record
        return self._threshold(record.linear, self.dof + record.model.free)

    @property
    def quietest(self) -> float:
        """The lowest level, relative to the white one."""
        return 1.0

    def at(self, positions: NDArray, shapes: NDArray) -> NDArray:
        """The level near each of some components."""
        return np.full(len(positions), self.mixture.level)


class LocalNoise(WhiteNoise):
    """The mean gain of the atoms around each position, with lines that stand out clipped."""

    @cached_property
    def _window(self) -> int:
        return max(WINDOW_CELLS, _WINDOW_DOF // self.mixture.record.linear)

    @property
    def dof(self) -> int:
        cells = min(self._window, measured_cells(self.scan.rungs[0]))
        return min(self.mixture.dof, int(0.9 * cells * self.mixture.record.linear))

    @cached_property
    def levels(self) -> NDArray:
        levels: list[NDArray] = []
        for index, (rung, part) in enumerate(zip(self.scan.rungs, self.scan.slices, strict=True)):
            if measured_cells(rung) >= FEWEST_CELLS:
                levels.append(self._along(rung, self.gains[part]))
            else:
                # Atoms this wide are too few to average, and take the level of narrower ones.
                narrower = self.scan.rungs[index - 1].positions
                levels.append(np.interp(rung.positions, narrower, levels[-1]))
        return np.maximum(np.concatenate(levels), self.mixture.record.floor / self.mixture.dof)

    @property
    def quietest(self) -> float:
        return min(1.0, float(self.levels.min()) / self.mixture.level)

    def at(self, positions: NDArray, shapes: NDArray) -> NDArray:
        rungs = self.scan.rungs
        cells = self.scan.model.kernel.cells(shapes)
        nearest = np.abs(np.log(cells[:, None] / [rung.cell for rung in rungs])).argmin(axis=1)
        levels = [
            np.interp(positions, rung.positions, self.levels[part])
            for rung, part in zip(rungs, self.scan.slices, strict=True)
        ]
        return np.array(levels)[nearest, np.arange(len(positions))]

    def _along(self, rung: Rung, gains: NDArray) -> NDArray:
        from scipy.ndimage import correlate1d, median_filter

        mixture, record = self.mixture, self.mixture.record
        d, stride = record.linear, POINTS_PER_CELL // 2
        points = rung.positions[rung.usable][::stride]
        power = gains[rung.usable][::stride] / d
        per_cell = rung.cell / (stride * rung.step)
        size = min(round(self._window * per_cell), len(points) - 1) | 1
        mode = "wrap" if record.region.period else "reflect"

        def mean(values: NDArray) -> NDArray:
            return correlate1d(values, np.full(size, 1 / size), mode=mode)

        # Each component has taken its coefficients' share of the noise out of the cells near it.
        wide = mixture.units[: mixture.count] > rung.cell / 2
        places = np.minimum(points.searchsorted(mixture.positions[wide]), len(points) - 1)
        taken = np.bincount(places, minlength=len(points)) * per_cell * (1 + record.model.free / d)
        elsewhere = max(1 - mixture.dof / record.dof - taken.mean(), 0)
        left = np.maximum(1 - mean(taken), 0.25) * (1 - elsewhere)

        ceiling = chdtri(d, 1e-3) / chdtri(d, 0.5)

        def clip(values: NDArray) -> NDArray:
            return np.minimum(values, ceiling * median_filter(values, size, mode=mode) / left)

        clipped = clip(power)
        if record.model.kernel.spectral:
            cells = record.region.distance(points, np.zeros(1)) / rung.cell
            untouched = correlate1d(taken, np.ones(3), mode=mode) == 0
            if (slope := _red_slope(cells, clipped, untouched, d / per_cell)) is not None:
                return np.interp(rung.positions, points, slope * mean(clip(power / slope)) / left)
        return np.interp(rung.positions, points, mean(clipped) / left)


def _red_slope(cells: NDArray, power: NDArray, used: NDArray, dof: float) -> NDArray | None:
    """The shape of a rise towards zero frequency that is too steep for the window, if any.

    It is a Lorentzian on a floor, as first-order autoregressive noise has, fitted by Whittle's
    likelihood to `power` at so many `cells` from zero, with `dof` degrees of freedom a point.
    """
    used = used & (cells < 2 * WINDOW_CELLS)
    if not used.any() or cells[used].min() > WINDOW_CELLS / 4:
        return None
    shapes = _FLOORS + 1 / (1 + (cells[used] / _CORNERS) ** 2)
    costs = np.log((power[used] / shapes).mean(-1) + 1e-300) + np.log(shapes).mean(-1)
    gain = dof * used.sum() * (np.log(power[used].mean() + 1e-300) - costs.min())
    floor, corner = np.unravel_index(costs.argmin(), costs.shape)
    return (
        _FLOORS.flat[floor] + 1 / (1 + (cells / _CORNERS.flat[corner]) ** 2) if gain > 15 else None
    )


def measured_cells(rung: Rung) -> float:
    """The number of cells in which a rung sees the residual."""
    return float(np.count_nonzero(rung.usable) * rung.step / rung.cell)
