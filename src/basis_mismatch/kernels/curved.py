"""What kernels share whose cells differ from place to place."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import ARC_PER_CELL, spread_points


class Curved(Kernel):
    """A cell is the move that turns an atom as far as one bin turns a tone."""

    def _measure(self) -> None:
        """Set `resolution` from the cells at which atoms turn fastest, but for a few."""
        count = int(np.clip(2**20 // len(self.samples), 16, 256))
        cells = np.quantile(self._cells_at(spread_points(self.ranges, count)), 0.03, axis=1)
        self.resolution = cells if self.dimensions > 1 else float(cells[0])

    def _cells_at(self, parameters: NDArray) -> NDArray:
        speeds = np.sqrt(np.abs(self.metric(parameters).diagonal(0, 1, 2))).T
        return ARC_PER_CELL / np.maximum(
            speeds, 2 * ARC_PER_CELL / np.ptp(self.ranges, axis=1)[:, None]
        )
