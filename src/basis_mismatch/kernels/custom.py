"""A kernel from the user's own function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.curved import following
from basis_mismatch.kernels.geometry import ARC_PER_CELL, metric, spread_points
from basis_mismatch.kernels.sampling import intervals, positive

# Five-point differences for the first and second derivative, and their step in cells.
_STENCILS = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) / 12
_STEP = 2e-3


class Custom(Kernel):
    """Atoms from a Python function, differentiated numerically: φ(p) = function(samples, p).

    Args:
        samples: The sample positions, (M,) or (M, d).
        function: Takes the array of samples and one position, and returns one real or complex
            value a sample. It must be smooth in the position, up to a little beyond `limits`.
        limits: The range of positions; by default that of the samples, which suits a pulse or a
            spot. With a (low, high) for each of D coordinates, a position is an array of D.
            A grid or a search range given to `recover` takes its place.
        resolution: One cell, in each coordinate. By default it is measured from the atoms.
        period: The period of each coordinate, or None where it has none.
    """

    def __init__(
        self,
        samples: ArrayLike,
        function: Callable[[NDArray, Any], ArrayLike],
        limits: ArrayLike | None = None,
        resolution: ArrayLike | None = None,
        period: Any = None,
    ) -> None:
        points = checks.real("samples", samples)
        if points.ndim == 2 and min(points.shape) > 1 and np.ptp(points, axis=0).any():
            self._set_points(points.copy())
        else:
            super().__init__(points)
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        self.samples.flags.writeable = False
        self.function, self._given_resolution = function, resolution
        ends = np.c_[self.samples.min(0), self.samples.max(0)] if limits is None else limits
        ranges = intervals("limits", ends)
        periods = [
            None if p is None else positive("period", p) for p in _each("period", period, ranges)
        ]
        domain = np.where([[bool(each)] for each in periods], self.domain, ranges)
        if len(ranges) > 1:
            self.coordinates = tuple(f"position_{k + 1}" for k in range(len(ranges)))
        self.limits, self.domain = (
            self._plain([*map(tuple, r.tolist())]) for r in (ranges, domain)
        )
        self.period = self._plain(periods)
        self.is_complex = np.iscomplexobj(self._atom(ranges.mean(1)))
        cells = self._measure() if resolution is None else _each("resolution", resolution, ranges)
        self.resolution = self._plain([positive("resolution", cell) for cell in cells])

    def _plain(self, by_coordinate: list) -> Any:
        return tuple(by_coordinate) if self.dimensions > 1 else by_coordinate[0]

    def over(self, limits: Any) -> Kernel:
        return Custom(self.samples, self.function, limits, self._given_resolution, self.period)

    def _grid_anchor(self) -> float:
        return self.limits[0]

    def _grid_axes(self, oversampling: int) -> list[NDArray]:
        """A given `resolution` is the step, whatever the atoms do."""
        even = super()._grid_axes(oversampling)
        return following(self, even, oversampling) if self._given_resolution is None else even

    def _atom(self, point: NDArray) -> NDArray:
        position = point.copy() if self.dimensions > 1 else point[0]
        atom = np.asarray(self.function(self.samples, position))
        if atom.shape != self.samples.shape[:1]:
            raise ValueError(
                f"function must return one value a sample, shape {self.samples.shape[:1]}, "
                f"but returned shape {atom.shape}"
            )
        if not np.isfinite(atom).all():
            place = ", ".join(f"{value:g}" for value in point)
            raise ValueError(f"function returned NaN or infinity at position {place}")
        return atom

    def _measure(self) -> NDArray:
        """The move that turns an atom as far as one bin turns a tone, where atoms turn fastest."""
        widths, speeds = np.ptp(self.ranges, axis=1), []
        steps = np.maximum(widths * 1e-7, 1e3 * np.spacing(np.abs(self.ranges).max(1)))
        for point in spread_points(self.ranges, 33 * self.dimensions).T:
            if (atom := self._atom(point)).any():
                changes = [self._atom(point + step) - atom for step in np.diag(steps)]
                turns = metric(np.array([atom, *changes])[:, None])[0].diagonal()
                speeds.append(np.sqrt(np.abs(turns)) / steps)
        speed = np.quantile(speeds, 0.9, axis=0) if speeds else 0.0
        return ARC_PER_CELL / np.maximum(speed, ARC_PER_CELL / widths)

    @property
    def is_thread_safe(self) -> bool:
        return False

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        count, dtype = self.dimensions, complex if self.is_complex else float
        rows = np.empty((order * count + 1, len(positions), len(self.samples)), dtype)
        for index, point in enumerate(np.reshape(positions, (-1, count))):
            rows[0, index] = self._atom(point)
            steps = np.diag((point + _STEP * np.array(self.resolution)) - point)
            for axis, step in enumerate(steps if order else ()):
                atoms = np.array([self._atom(point + n * step) for n in range(-2, 3)])
                slopes = _STENCILS @ atoms / [[step[axis]], [step[axis] ** 2]]
                rows[1 + axis :: count, index] = slopes[:order]
        return rows


def _each(name: str, value: Any, ranges: NDArray) -> list:
    """One value for all coordinates or one for each, as a list."""
    values = list(value) if np.ndim(value) else [value] * len(ranges)
    if len(values) != len(ranges):
        raise ValueError(f"{name} has {len(values)} values for {len(ranges)} coordinates")
    return values
