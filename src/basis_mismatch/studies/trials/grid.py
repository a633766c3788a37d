"""A study's kernel and its grid."""

import json
from copy import copy
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from basis_mismatch.files.arrays import as_numbers, read_array
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.kernels.sampling import intervals
from basis_mismatch.studies.trials.loading import call, load, located


@dataclass(frozen=True, eq=False)
class Grid:
    """A kernel with a lattice of K positions, each with its cell.

    `grid` and the widths of its `cells` are (K,), or (K, D) with the last coordinate running
    fastest. They cover the (D, 2) `ranges`. `gain` scales Ψ so that an atom has unit energy, which
    the definition of the SNR presumes.
    """

    kernel: Kernel
    grid: np.ndarray
    cells: np.ndarray
    ranges: np.ndarray
    gain: float

    @property
    def is_even(self) -> bool:
        """Whether all cells are alike."""
        return bool((self.cells == self.cells[0]).all())

    @property
    def periods(self) -> np.ndarray:
        """That of each coordinate, or zero."""
        return periods_of(self.kernel)


def capacity(kernel: Kernel, measurements: int, field: str, snapshots: int = 1) -> int:
    """The most components whose unknowns leave one real value to measure the noise with."""
    parts = 2 if field == "complex" else 1
    amplitude = max(parts, 1 + kernel.real_part) * snapshots
    unknowns = amplitude + kernel.dimensions + bool(kernel.shape_name)
    return (parts * measurements * snapshots - 1 - len(kernel.shared)) // unknowns


def periods_of(kernel: Kernel) -> np.ndarray:
    """The period of each coordinate, or zero."""
    return np.array([period or 0.0 for period in np.broadcast_to(kernel.period, kernel.dimensions)])


def make_kernel(description: dict[str, Any], files: dict[str, str]) -> tuple[Kernel, np.ndarray]:
    """The kernel of a point, and the (D, 2) ranges that its grid covers."""
    return _kernel(_located(description, files))


def make_axis(description: dict[str, Any], lattice: list[int], files: dict[str, str]) -> Grid:
    """That kernel with its grid, which has `lattice` cells along each coordinate."""
    return _axis(_located(description, files), tuple(lattice))


def kernel_grid(description: dict[str, Any], oversampling: int, files: dict[str, str]) -> Grid:
    """That kernel with its own grid, which contains any whose `oversampling` divides this one."""
    return _own_axis(_located(description, files), oversampling)


def kernel_lattice(
    description: dict[str, Any], oversampling: int, files: dict[str, str]
) -> list[int]:
    """About the points of that grid along each coordinate."""
    kernel, ranges = make_kernel(description, files)
    return [int(size) for size in kernel.lattice_sizes(ranges, kernel.shape, oversampling)]


def _located(description: dict[str, Any], files: dict[str, str]) -> str:
    """The description as text, with the paths of the user's files. Their hashes key the cache."""
    entry = dict(description)
    if "factors" in entry:
        return json.dumps(entry | {"factors": [_located(f, files) for f in entry["factors"]]})
    for key in ("function", "samples"):
        if isinstance(entry.get(key), str):
            entry[key] = located(entry[key], files)
    entry["files"] = {name: located(entry["options"][name], files) for name in entry["files"]}
    return json.dumps(entry | {"hashes": description})


@cache
def _kernel(description: str) -> tuple[Kernel, np.ndarray]:
    entry = json.loads(description)
    family = load(entry["class"])
    if "factors" in entry:
        factors, parts = zip(*map(_kernel, entry["factors"]), strict=True)
        return family(*factors), np.vstack(parts)
    samples = entry.get("samples")
    if isinstance(samples, int):
        samples = entry["spacing"] * np.arange(samples)
    elif isinstance(samples, str):
        samples = _read(samples)
    options = entry["options"] | {name: _read(file) for name, file in entry["files"].items()}
    if entry["function"]:
        options = {
            "function": partial(call, load(entry["function"]), "as the kernel", **options),
            "limits": entry["range"],
        }
    kernel: Kernel = family(**options) if samples is None else family(samples, **options)
    ranges = intervals("range", entry["range"] or kernel.ranges, kernel.dimensions)
    # A real wave has atoms at any frequency, though its amplitude cannot be fitted near zero.
    low, high = np.broadcast_to(kernel.domain, ranges.shape).T
    beyond = np.maximum(low - ranges[:, 0], ranges[:, 1] - high) / kernel.resolution
    if beyond.max() > 0.01 and not kernel.real_part:
        k = beyond.argmax()
        raise ValueError(
            f"range: the {kernel.coordinates[k]} must be from {low[k]:g} to {high[k]:g}"
        )
    return kernel, ranges


def _read(reference: str) -> np.ndarray:
    path, _, variable = reference.rpartition(":")
    return as_numbers(read_array(Path(path), variable), path)


@cache
def _axis(description: str, lattice: tuple[int, ...]) -> Grid:
    kernel, ranges = _kernel(description)
    owners = [each for each in kernel.factors or [kernel] for _ in each.coordinates]
    return _crossed(kernel, ranges, list(map(_divided, owners, ranges, lattice)))


@cache
def _own_axis(description: str, oversampling: int) -> Grid:
    kernel, ranges = _kernel(description)
    factors = kernel.factors or [kernel]
    parts = np.split(ranges, np.cumsum([each.dimensions for each in factors])[:-1])
    each = zip(factors, parts, strict=True)
    axes = [axis for factor, part in each for axis in _own_points(factor, part, oversampling)]
    cells = [
        np.gradient(a) if len(a) > 1 else np.ptp(r) + 0 * a
        for a, r in zip(axes, ranges, strict=True)
    ]
    return _crossed(kernel, ranges, list(zip(axes, cells, strict=True)))


def _own_points(kernel: Kernel, ranges: np.ndarray, oversampling: int) -> list[np.ndarray]:
    """Along each coordinate. With several, the middles of the cells are subdivided."""
    if kernel.dimensions == 1:
        kernel = copy(kernel)
        kernel.limits = tuple(ranges[0])
        return [kernel.grid(oversampling)]
    middles = kernel.lattice(ranges, kernel.shape, 1)
    offsets = (np.arange(oversampling) - oversampling // 2) / oversampling
    steps = np.ptp(ranges, axis=1) / list(map(len, middles))
    return [np.add.outer(a, step * offsets).ravel() for a, step in zip(middles, steps, strict=True)]


def _crossed(kernel: Kernel, ranges: np.ndarray, axes: list[tuple[np.ndarray, np.ndarray]]) -> Grid:
    """The grid with these points and widths of cells along each coordinate."""
    lattice = [len(points) for points, _ in axes]
    grid, cells = (kernel.positions(lattice_points(list(part))) for part in zip(*axes, strict=True))
    middle = np.ravel_multi_index([size // 2 for size in lattice], lattice)
    energy = np.sum(np.abs(kernel.atoms(grid[[middle]])) ** 2) / (2 if kernel.real_part else 1)
    if not energy > 0:
        raise ValueError("the atom in the middle of the range is zero at every sample")
    return Grid(kernel, grid, cells, ranges, float(energy**-0.5))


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
