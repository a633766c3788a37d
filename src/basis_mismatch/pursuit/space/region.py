"""Where components may lie, and what a grid says about their positions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.kernels.sampling import intervals


class Region:
    """The search range, and the prior that puts each position near a point of the grid.

    Points are (D, P), also where a position has one coordinate.

    Attributes:
        kernel: The kernel, adapted to the range.
        ranges: (D, 2).
        walls: The same with infinite ends where a component may pass.
        periods: (D,), the kernel's period where the range covers it, so that points wrap; else 0.
        grid: The grid's points in order, of which there are none if there is no grid.
        grid_std: The prior's standard deviations (D, 1), or None if there is no prior.
    """

    def __init__(
        self,
        kernel: Kernel,
        grid: ArrayLike | None,
        grid_std: ArrayLike | None,
        search: ArrayLike | None,
    ) -> None:
        count = kernel.dimensions
        self.grid_std = None if grid_std is None else kernel.deviations(grid_std)
        points = None if grid is None else kernel.points("grid", grid)
        if points is not None and not points.size:
            raise ValueError("grid is empty")
        periods = np.array([each or 0.0 for each in np.broadcast_to(kernel.period, count)])
        ranges = np.reshape(kernel.reach(), (count, 2)).astype(float)
        if search is not None:
            ranges = intervals("search", search, count)
        elif points is not None:
            ranges = self._around(points, np.broadcast_to(kernel.resolution, count), periods)
        if search is not None or points is not None:
            kernel = kernel.over(plain(ranges))
        domain = np.broadcast_to(kernel.domain, (count, 2))
        self.kernel, self.ranges = kernel, ranges.clip(domain[:, :1], domain[:, 1:])
        for k in np.flatnonzero(np.ptp(self.ranges, axis=1) == 0):
            raise ValueError(
                f"the range from {ranges[k, 0]:g} to {ranges[k, 1]:g} lies outside the positions "
                f"that this {type(kernel).__name__} allows, {domain[k, 0]:g} to {domain[k, 1]:g}"
            )
        self.periods = periods * np.isclose(np.ptp(self.ranges, axis=1), periods, 1e-6, 0)
        self._wraps = np.flatnonzero(self.periods)
        self.walls = np.where(self.periods[:, None], (-np.inf, np.inf), kernel.walls(self.ranges))
        own, (low, high) = kernel.ranges, self.ranges.T
        self._centres = own.mean(1, keepdims=True)
        self._near = np.c_[np.ptp(own, axis=1) / 2, low - own.mean(1), own.mean(1) - high].max(1)
        self._near[(self.periods > 0) | (points is not None or grid_std is not None)] = np.inf
        self.is_level = bool(
            (np.abs(self.ranges - self._centres).max(1) <= self._near * (1 + 1e-9)).all()
        )

        self.grid = np.empty((count, 0))
        if self.grid_std is not None:
            # A known position is one that no data can move.
            self.grid_std = np.maximum(
                self.grid_std, 1e-18 * np.reshape(kernel.resolution, (-1, 1))
            )
            points = kernel.points("grid", kernel.grid()) if points is None else points
        if points is not None:
            self._set_grid(points)

    def _around(self, points: NDArray, cells: NDArray, periods: NDArray) -> NDArray:
        """The ranges that a grid stands for."""
        low, high = points.min(1), points.max(1)
        gaps = np.array([len(np.unique(values)) - 1 for values in points])
        steps = np.where(gaps, (high - low) / gaps.clip(1), cells)
        margins = np.maximum(steps / 2, 0 if self.grid_std is None else 6 * self.grid_std[:, 0])
        whole = (periods > 0) & (periods - (high - low) <= 1.01 * np.maximum(2 * margins, cells))
        low = low - np.where(whole, steps / 2 * (self.grid_std is not None), margins)
        return np.c_[low, np.where(whole, low + periods, high + margins)]

    def _set_grid(self, points: NDArray) -> None:
        """Anchors are the grid's points and, where they wrap, their copies a period away."""
        order = np.argsort(points[0], kind="stable")
        self.grid = points[:, order]
        shifts = lattice_points([np.unique([-period, 0, period]) for period in self.periods])
        self._anchors = np.hstack([self.grid + shift[:, None] for shift in shifts.T])
        self._indices = np.tile(order, shifts.shape[1])
        if len(points) == 1:
            order = np.argsort(self._anchors[0], kind="stable")
            self._anchors, self._indices = self._anchors[:, order], self._indices[order]
            self._borders = (self._anchors[0, 1:] + self._anchors[0, :-1]) / 2
        else:
            from scipy.spatial import KDTree

            self._tree = KDTree(self._anchors.T / self.kernel.resolution)

    def _anchor(self, points: NDArray) -> NDArray:
        if len(points) == 1:
            return self._borders.searchsorted(points[0])
        return self._tree.query(points.T / self.kernel.resolution)[1]

    def nearest(self, points: NDArray) -> NDArray:
        """The grid point nearest to each point."""
        return self._anchors[:, self._anchor(points)]

    def support(self, points: NDArray) -> NDArray:
        """The index in the caller's grid of the point nearest to each."""
        return self._indices[self._anchor(points)]

    def density(self, points: NDArray) -> NDArray:
        """How likely each point is beforehand, relative to the likeliest in the range.

        It is level across the kernel's own limits, and falls as 1/√distance beyond them. Of two
        aliases that fit equally well, the nearer one therefore wins.
        """
        if self.is_level:
            return np.ones(points.shape[1])
        return np.maximum(np.abs(points - self._centres) / self._near[:, None], 1).prod(0) ** -0.5

    def holds(self, points: NDArray) -> NDArray:
        """Whether each point lies within the ranges."""
        return np.all((points >= self.ranges[:, :1]) & (points <= self.ranges[:, 1:]), axis=0)

    def wrap(self, points: NDArray) -> NDArray:
        """The points moved by whole periods into the range."""
        points = self.kernel.canonical(points).copy()
        for k in self._wraps:
            points[k] -= self.periods[k] * np.floor(
                (points[k] - self.ranges[k, 0]) / self.periods[k]
            )
        return points

    def distance(self, first: NDArray, second: NDArray, cells: NDArray) -> NDArray:
        """(P, Q), from each of the first points to each of the second, in the former's cells."""
        gaps = first[:, :, None] - second[:, None]
        for k in self._wraps:
            gaps[k] -= self.periods[k] * np.rint(gaps[k] / self.periods[k])
        return np.linalg.norm(gaps / cells[:, :, None], axis=0)


def plain(by_coordinate: NDArray) -> Any:
    """A point (D,) or ranges (D, 2) in floats and tuples, without the first axis if D is 1."""
    values = [tuple(each) if isinstance(each, list) else each for each in by_coordinate.tolist()]
    return tuple(values) if len(values) > 1 else values[0]
