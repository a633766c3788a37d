"""The grid of a study, or of one of its estimators."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.kernels.product import Product
from basis_mismatch.solvers.off_grid.peaks import Peaks
from basis_mismatch.studies.trials.kernel import cells_at, make_kernel, periods_of
from basis_mismatch.studies.trials.point import Description

_MOST_BUILT = 10**7


@dataclass(frozen=True, eq=False)
class Grid:
    """A kernel with K positions, each with its cell.

    `grid` and the widths of its `cells` are (K,), or (K, D) with the last coordinate running
    fastest. They cover the (D, 2) `ranges`.
    """

    kernel: Kernel
    grid: np.ndarray
    cells: np.ndarray
    ranges: np.ndarray

    @property
    def is_even(self) -> bool:
        """Whether all cells are alike."""
        return bool(np.allclose(self.cells, self.cells[0], 1e-9, 0))

    @property
    def lattice(self) -> list[int]:
        """The number of different values of each coordinate."""
        return [len(np.unique(each)) for each in self.grid.reshape(len(self.grid), -1).T]

    @cached_property
    def gain(self) -> float:
        """What gives the middle atom unit energy, which the SNR of a grid study presumes."""
        middle = np.ravel_multi_index([size // 2 for size in self.lattice], self.lattice)
        energy = np.sum(np.abs(self.kernel.atoms(self.grid[[middle]])) ** 2)
        if not energy > 0:
            raise ValueError("the atom in the middle of the range is zero at every sample")
        return float((energy / (1 + self.kernel.real_part)) ** -0.5)

    @property
    def atoms(self) -> np.ndarray:
        """Those at its points, (M, K). They are kept for one grid at a time."""
        return _atoms(self)

    @cached_property
    def peaks(self) -> Peaks:
        """What finds the local maxima of values on it."""
        wraps = np.isclose(np.ptp(self.ranges, axis=1), periods_of(self.kernel), atol=0)
        return Peaks(self.grid.reshape(len(self.grid), -1).T, wraps)


def make_grid(kernel: Description, grid: Description | None, files: dict[str, str]) -> Grid:
    """The kernel's own grid, or one with an `oversampling`, a `step`, `points`, or `cells`.

    `cells` counts equal ones along each coordinate, and the grid is their middles.
    """
    built, ranges = make_kernel(kernel, files)
    return _grid(built, json.dumps(ranges.tolist()), json.dumps(grid or {"oversampling": 1}))


def grid_size(kernel: Description, grid: Description | None, files: dict[str, str]) -> float:
    """About the K of that grid. At most a coarse one is built for it."""
    built, ranges = make_kernel(kernel, files)
    if grid and "points" in grid:
        return len(grid["points"])
    if grid and "step" in grid:
        return float(np.prod(np.ceil(np.ptp(ranges, axis=1) / grid["step"])))
    fineness = float(grid["oversampling"] if grid else 1)
    size = float(np.prod(built.lattice_sizes(ranges, built.shape, 1)))
    size = size if size > _MOST_BUILT else len(make_grid(kernel, None, files).grid)
    return size * fineness**built.dimensions


@lru_cache(maxsize=1)
def _atoms(axis: Grid) -> np.ndarray:
    return np.ascontiguousarray(axis.kernel.atoms(axis.grid))


@lru_cache(maxsize=128)
def _grid(kernel: Kernel, limits: str, description: str) -> Grid:
    ranges, given = np.array(json.loads(limits)), json.loads(description)
    if "cells" in given:
        owners = [each for each in kernel.factors or [kernel] for _ in each.coordinates]
        axes = zip(*map(_divided, owners, ranges, given["cells"]), strict=True)
        points, cells = (lattice_points(list(part)) for part in axes)
    else:
        if "step" in given:
            steps = np.broadcast_to(given["step"], len(ranges))
            points = lattice_points(list(map(_stepped, ranges, steps, periods_of(kernel))))
        else:
            listed = given.get("points") or _narrowed(kernel, ranges).grid(given["oversampling"])
            points = kernel.points("grid", listed)
        cells = _cells(kernel, points, ranges)
    return Grid(kernel, kernel.positions(points), kernel.positions(cells), ranges)


def _narrowed(kernel: Kernel, ranges: np.ndarray) -> Kernel:
    if kernel.factors:
        parts = np.split(ranges, np.cumsum([each.dimensions for each in kernel.factors])[:-1])
        return Product(*map(_narrowed, kernel.factors, parts))
    if np.array_equal(ranges, kernel.ranges):
        return kernel
    kernel = kernel.at(kernel.samples)
    kernel.limits = tuple(ranges.squeeze())
    return kernel


def _stepped(ends: np.ndarray, step: float, period: float) -> np.ndarray:
    """The multiples of a step within a range, without one that repeats the first a period on."""
    first, last = np.ceil(ends[0] / step - 1e-9), np.floor(ends[1] / step + 1e-9)
    last -= bool(period) and (last - first) * step > (1 - 1e-9) * period
    if last < first:
        raise ValueError(f"step: no multiple of {step:g} lies from {ends[0]:g} to {ends[1]:g}")
    return step * np.arange(first, last + 1)


def _cells(kernel: Kernel, points: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """The gaps around the (D, K) points of a lattice, or else the kernel's own cells."""
    axes = [np.unique(each, return_inverse=True) for each in points]
    if np.prod([float(len(values)) for values, _ in axes]) != points.shape[1]:
        return cells_at(kernel, points.T).T
    return np.array(
        [
            (np.gradient(values) if len(values) > 1 else np.diff(ends))[index]
            for (values, index), ends in zip(axes, ranges, strict=True)
        ]
    )


def _divided(kernel: Kernel, ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The middles and widths of cells: equal ones, unless the kernel has a lattice of its own."""
    low, high = ends
    if type(kernel).lattice is Kernel.lattice or kernel.dimensions > 1:
        cell = (high - low) / count
        return low + cell * (np.arange(count) + 0.5), np.full(count, cell)
    fine = kernel.lattice(ends[None], kernel.shape, 256)[0]
    shares = np.r_[0, (np.arange(len(fine)) + 0.5) / len(fine), 1]
    marks = np.interp(np.linspace(0, 1, 2 * count + 1), shares, np.r_[low, fine, high])
    return marks[1::2], np.diff(marks[::2])
