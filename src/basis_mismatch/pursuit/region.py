"""Where components may lie, and what a grid says about their positions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.sampling import interval, real_vector


class Region:
    """The search range, and the prior that puts each position near a point of the grid.

    Attributes:
        kernel: The kernel, adapted to the range.
        low, high: The range.
        period: The kernel's period if the range covers it, so that positions wrap; else None.
        grid: The sorted grid, which is empty if there is none.
        grid_std: The prior's standard deviation, or None if there is no prior.
    """

    def __init__(
        self,
        kernel: Kernel,
        grid: ArrayLike | None,
        grid_std: float | None,
        search: ArrayLike | None,
    ) -> None:
        self.grid_std = None
        if grid_std is not None:
            self.grid_std = float(checks.non_negative("grid_std", grid_std, (0,)))
        points = None if grid is None else real_vector("grid", grid)
        if points is not None and not len(points):
            raise ValueError("grid is empty")
        low, high = kernel.reach()
        if search is not None:
            low, high = interval("search", search)
            kernel = kernel.over((low, high))
        elif points is not None:
            low, high = points.min(), points.max()
            step = (high - low) / (len(points) - 1) if low < high else kernel.resolution
            margin = max(step / 2, 6 * (self.grid_std or 0))
            if kernel.period and kernel.period - (high - low) <= 1.01 * max(
                2 * margin, kernel.resolution
            ):
                low -= step / 2 if self.grid_std is not None else 0
                high = low + kernel.period
            else:
                low, high = low - margin, high + margin
            kernel = kernel.over((low, high))
        self.kernel = kernel
        self.low, self.high = max(low, kernel.domain[0]), min(high, kernel.domain[1])
        if self.low >= self.high:
            raise ValueError(
                f"the range from {low:g} to {high:g} lies outside the positions that this "
                f"{type(kernel).__name__} allows, {kernel.domain[0]:g} to {kernel.domain[1]:g}"
            )
        periods = (self.high - self.low) / (kernel.period or np.inf)
        self.period = kernel.period if abs(periods - 1) < 1e-6 else None

        self.grid = np.empty(0)
        if self.grid_std is not None:
            # A known position is one that no data can move.
            self.grid_std = max(self.grid_std, 1e-18 * kernel.resolution)
            points = kernel.grid() if points is None else points
        if points is not None:
            self._indices = np.argsort(points, kind="stable")
            self.grid = points[self._indices]
            self._anchors = self.grid
            if self.period:
                ends = self.grid[-1] - self.period, self.grid[0] + self.period
                self._anchors = np.r_[ends[0], self.grid, ends[1]]
            self._borders = (self._anchors[1:] + self._anchors[:-1]) / 2

    def density(self, positions: NDArray) -> NDArray:
        """How likely each position is beforehand, relative to the likeliest in the range.

        It is level across the kernel's own limits, and falls as 1/√distance beyond them. Of two
        aliases that fit equally well, the nearer one therefore wins.
        """
        low, high = self.kernel.limits
        centre = (low + high) / 2
        nearest = max((high - low) / 2, self.low - centre, centre - self.high)
        if self.period or len(self.grid):
            return np.ones(len(positions))
        return np.sqrt(nearest / np.maximum(np.abs(positions - centre), nearest))

    def wrap(self, positions: NDArray) -> NDArray:
        """`positions` moved by whole periods into the range."""
        if not self.period:
            return positions
        return positions - self.period * np.floor((positions - self.low) / self.period)

    def distance(self, first: NDArray, second: NDArray) -> NDArray:
        """|first − second|, the short way round if positions wrap."""
        gaps = first - second
        return np.abs(gaps - self.period * np.rint(gaps / self.period) if self.period else gaps)

    def nearest(self, positions: NDArray) -> NDArray:
        """The grid point nearest to each position."""
        return self._anchors[self._borders.searchsorted(positions)]

    def support(self, positions: NDArray) -> NDArray:
        """The index in the caller's grid of the point nearest to each position."""
        places = self._borders.searchsorted(positions) - bool(self.period)
        return self._indices[places % len(self._indices)]
