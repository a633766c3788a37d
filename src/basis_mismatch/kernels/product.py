"""The outer product of kernels, one for each axis of a frame."""

from collections.abc import Iterator
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel, Scanner, raised
from basis_mismatch.kernels.geometry import lattice_points

MAX_SAMPLES = 2_000_000
# Up to this many values of a factor's atoms, a product of matrices is faster than its FFT.
_TABLE = 2**17


class Product(Kernel):
    """φ(p, q, …) = φₐ(p) ⊗ φ_b(q) ⊗ …, for data of shape (Mₐ, M_b, …).

    A position has the coordinates of each factor in turn. If one factor models real data, as
    `Sinusoid` does, so does the product.

    Args:
        factors: Two or more kernels. Their widths and dampings must be known.
    """

    def __init__(self, *factors: Kernel) -> None:
        for factor in factors:
            if not isinstance(factor, Kernel):
                raise TypeError(f"each factor must be a basis_mismatch kernel, not {factor!r:.60}")
        self.factors = tuple(each for factor in factors for each in factor.factors or [factor])
        if len(self.factors) < 2:
            raise ValueError("a Product needs a kernel for each of two or more axes")
        for factor in self.factors:
            name = type(factor).__name__
            if free := factor.shape_name or next(iter(factor.shared), None):
                raise ValueError(f"in a Product, the {free} of a {name} must be given")
            if factor.families(np.empty((factor.dimensions, 0))):
                raise ValueError(f"{name} cannot be a factor of a Product; use Sinusoid")
        if sum(factor.real_part for factor in self.factors) > 1:
            raise ValueError(
                "two real factors would miss the waves that run the other way; use sinusoid for "
                "one axis, and tone for the other frequencies"
            )
        if (size := prod(self.data_shape)) > MAX_SAMPLES:
            raise ValueError(f"there are {size:,} samples, above the limit of {MAX_SAMPLES:,}")
        indices = np.indices(self.data_shape).reshape(len(self.factors), -1)
        self._set_points(
            np.column_stack([f.samples[i] for f, i in zip(self.factors, indices, strict=True)])
        )
        self.movable, self.span, self.step = 0, float(max(self.data_shape)), 1.0
        names = [name for factor in self.factors for name in factor.coordinates]
        self.coordinates = tuple(
            f"{name}_{k}" if names.count(name) > 1 else name for k, name in enumerate(names, 1)
        )
        self.limits = np.vstack([factor.ranges for factor in self.factors])
        self.domain = np.vstack(
            [np.broadcast_to(f.domain, (f.dimensions, 2)) for f in self.factors]
        )
        self.resolution = np.hstack([factor.resolution for factor in self.factors])
        self.period = tuple(
            p for f in self.factors for p in np.broadcast_to(f.period, f.dimensions)
        )
        self.origin = tuple(factor.origin for factor in self.factors)
        self.is_complex = any(factor.is_complex for factor in self.factors)
        self.real_part = any(factor.real_part for factor in self.factors)
        self.precision = max(factor.precision for factor in self.factors)

    def _each(self, by_coordinate: Any) -> Iterator[tuple[Kernel, Any]]:
        """Each factor with its own entries."""
        start = 0
        for factor in self.factors:
            yield factor, by_coordinate[start : (start := start + factor.dimensions)]

    def factored(self, points: NDArray, order: int) -> list[NDArray]:
        """For each axis the (kinds, P, Mₐ) rows whose outer products are the `jacobian`."""
        parts = []
        for factor, own in self._each(np.arange(self.dimensions)):
            kinds = np.zeros(1 + order * self.dimensions, int)
            kinds[1 + own[: order * len(own)]] = 1 + np.arange(order * len(own))
            parts.append(factor.jacobian(points[own], order)[kinds])
        return parts

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        return outer(self.factored(positions.T, order))

    def signal(self, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        left, right = halves(self.factored(parameters, 0))
        frames = (amplitudes.T[:, None] * left[0].T) @ right[0]
        return frames.reshape(len(frames), -1)

    def _cells_at(self, parameters: NDArray) -> NDArray:
        return np.vstack([factor.units(own) for factor, own in self._each(parameters)])

    def metric(self, parameters: NDArray) -> NDArray:
        forms = np.zeros((parameters.shape[1], self.dimensions, self.dimensions))
        for factor, own in self._each(np.arange(self.dimensions)):
            forms[:, own[:, None], own] = factor.metric(parameters[own])
        return forms

    def _grid(self, oversampling: int) -> NDArray:
        grids = [factor.grid(oversampling) for factor in self.factors]
        indices = lattice_points([np.arange(len(grid)) for grid in grids])
        return np.column_stack([grid[i] for grid, i in zip(grids, indices, strict=True)])

    def lattice_sizes(self, ranges: NDArray, shape: float, per_cell: int) -> NDArray:
        return np.hstack([f.lattice_sizes(own, f.shape, per_cell) for f, own in self._each(ranges)])

    def lattice(self, ranges: NDArray, shape: float, per_cell: int) -> list[NDArray]:
        return [a for f, own in self._each(ranges) for a in f.lattice(own, f.shape, per_cell)]

    def over(self, limits: Any) -> Kernel:
        factors = tuple(f.over(np.squeeze(own)) for f, own in self._each(np.array(limits)))
        return self if factors == self.factors else Product(*factors)

    def images(self, position: Any) -> NDArray:
        found = []
        for factor, own in self._each(np.arange(self.dimensions)):
            for image in factor.images(np.squeeze(position[own])):
                found.append(np.array(position))
                found[-1][own] = image
        return np.array(found)

    def walls(self, ranges: NDArray) -> NDArray:
        return np.vstack([factor.walls(own) for factor, own in self._each(ranges)])

    def canonical(self, points: NDArray) -> NDArray:
        return np.vstack([factor.canonical(own) for factor, own in self._each(points)])

    @property
    def has_fft(self) -> bool:
        return True

    def scanner(self, axes: list[NDArray], shape: float, power: int = 1) -> Scanner:
        """One axis at a time. Each pass takes the first axis of the data, and puts its own last."""
        passes = [_scanner(factor, own, power) for factor, own in self._each(axes)]

        def scan(values: NDArray) -> NDArray:
            count = len(values)
            for size, each in zip(self.data_shape, passes, strict=True):
                values = each(values.reshape(count, size, -1).swapaxes(1, 2).reshape(-1, size))
            return values.reshape(count, -1)

        return scan


def _scanner(factor: Kernel, axes: list[NDArray], power: int) -> Scanner:
    if prod(map(len, axes)) * len(factor.samples) > _TABLE * (1 if factor.has_fft else 64):
        return factor.scanner(axes, factor.shape, power)
    table = raised(factor.jacobian(lattice_points(axes), 0)[0], power).conj().T
    return lambda values: values @ table


def outer(parts: list[NDArray]) -> NDArray:
    """The outer product along the last axes, as one axis."""

    def pair(first: NDArray, second: NDArray) -> NDArray:
        size = first.shape[-1] * second.shape[-1]
        return (first[..., None] * second[..., None, :]).reshape(*first.shape[:-1], size)

    return reduce(pair, parts)


def halves(parts: list[NDArray]) -> tuple[NDArray, NDArray]:
    """The outer products of the first and of the last axes, with lengths as equal as can be."""
    sizes = np.cumprod([part.shape[-1] for part in parts])
    middle = 1 + int((sizes + sizes[-1] // sizes)[:-1].argmin())
    return outer(parts[:middle]), outer(parts[middle:])
