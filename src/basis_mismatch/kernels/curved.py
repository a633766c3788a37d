"""What kernels share whose cells differ from place to place."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import ARC_PER_CELL, spread_points
from basis_mismatch.kernels.grids import Arc


class Uneven(Kernel):
    """Its grid has even steps, but along a coordinate on which they would jump over some atoms."""

    @cached_property
    def _arcs(self) -> list[Arc]:
        return [Arc(self.speeds, self.ranges, axis) for axis in range(self.dimensions)]

    def _grid_axes(self, oversampling: int) -> list[NDArray]:
        each = zip(
            self._arcs, np.ravel(self.resolution), super()._grid_axes(oversampling), strict=True
        )
        return [arc.points(oversampling) if arc.outruns(step) else even for arc, step, even in each]


class Curved(Uneven):
    """A cell is the move that turns an atom as far as one bin turns a tone."""

    def _measure(self) -> None:
        """Set `resolution` from the cells at which atoms turn fastest, but for a few."""
        count = int(np.clip(2**20 // len(self.samples), 16, 256))
        cells = np.quantile(self._cells_at(spread_points(self.ranges, count)), 0.03, axis=1)
        self.resolution = cells if self.dimensions > 1 else float(cells[0])

    def _cells_at(self, parameters: NDArray) -> NDArray:
        least = 2 * ARC_PER_CELL / np.ptp(self.ranges, axis=1)[:, None]
        return ARC_PER_CELL / np.maximum(self.speeds(parameters), least)
