"""What kernels share whose cells differ from place to place."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import ARC_PER_CELL, spread_points
from basis_mismatch.kernels.grids import Arc

_ARCS: WeakKeyDictionary[Kernel, list[Arc]] = WeakKeyDictionary()


def following(kernel: Kernel, even: list[NDArray], oversampling: int) -> list[NDArray]:
    """A grid's `even` axes, but steps that follow the cells where those would jump over atoms."""
    if kernel not in _ARCS:
        _ARCS[kernel] = [Arc(kernel.speeds, kernel.ranges, k) for k in range(kernel.dimensions)]
    each = zip(_ARCS[kernel], np.ravel(kernel.resolution), even, strict=True)
    return [arc.points(oversampling) if arc.outruns(step) else axis for arc, step, axis in each]


class Curved(Kernel):
    """A cell is the move that turns an atom as far as one bin turns a tone."""

    def _measure(self) -> None:
        """Set `resolution` from the cells at which atoms turn fastest, but for a few."""
        count = int(np.clip(2**20 // len(self.samples), 16, 256))
        cells = np.quantile(self._cells_at(spread_points(self.ranges, count)), 0.03, axis=1)
        self.resolution = cells if self.dimensions > 1 else float(cells[0])

    def _grid_axes(self, oversampling: int) -> list[NDArray]:
        return following(self, super()._grid_axes(oversampling), oversampling)

    def _cells_at(self, parameters: NDArray) -> NDArray:
        least = 2 * ARC_PER_CELL / np.ptp(self.ranges, axis=1)[:, None]
        return ARC_PER_CELL / np.maximum(self.speeds(parameters), least)
