"""Grids that follow how fast the atoms turn, and that contain their coarser forms."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.geometry import ARC_PER_CELL, lattice_points, spread_points

# An axis is measured at so many places, which each pass moves to where the atoms turn fast, and on
# so many lines besides the edges of the range.
_PLACES, _PASSES, _LINES = 48, 3, 7
# Even steps may span so many cells where the atoms turn fastest.
_UNEVEN = 1.5


def nested(cells: int, oversampling: int) -> NDArray:
    """Shares of a range: the middles of equal cells, and `oversampling` − 1 more around each."""
    offsets = (np.arange(oversampling) - oversampling // 2) / oversampling
    return (np.arange(cells)[:, None] + 0.5 + offsets).ravel() / cells


class Arc:
    """How far unit atoms turn along one coordinate, on the line where they turn fastest.

    Args:
        speeds: Gives that turn per unit of each coordinate, (D, P), at (D, P) points.
    """

    def __init__(self, speeds: Callable[[NDArray], NDArray], ranges: NDArray, axis: int) -> None:
        lines = np.c_[lattice_points(list(ranges)), spread_points(ranges, _LINES)]
        lines = np.delete(lines, axis, 0)
        lines = np.unique(lines, axis=1) if len(lines) else lines[:, :1]
        shares, (low, high) = np.linspace(0, 1, _PLACES + 1), ranges[axis]
        self._marks, self._turns = ranges[axis], np.array([0.0, 1.0])
        for _ in range(_PASSES):
            both = self._turns / self._turns[-1] + (self._marks - low) / (high - low)
            self._marks = np.interp(2 * shares, both, self._marks)
            middles = np.tile((self._marks[1:] + self._marks[:-1]) / 2, lines.shape[1])
            points = np.insert(lines.repeat(_PLACES, 1), axis, middles, 0)
            fastest = speeds(points)[axis].reshape(-1, _PLACES).max(0) + 1e-9 / (high - low)
            self._turns = np.r_[0, np.cumsum(fastest * np.diff(self._marks))]
        self._fastest = float(fastest.max())

    def outruns(self, step: float) -> bool:
        """Whether even steps of this size would jump over some atoms."""
        return self._fastest * step > _UNEVEN * ARC_PER_CELL

    def points(self, oversampling: int) -> NDArray:
        """Places along the coordinate, with `oversampling` of them to a cell."""
        cells = int(np.ceil(self._turns[-1] / ARC_PER_CELL))
        return np.interp(nested(cells, oversampling) * self._turns[-1], self._turns, self._marks)
