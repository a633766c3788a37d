"""The interface that every kernel shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from inspect import signature
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.geometry import lattice_points, metric
from basis_mismatch.kernels.grids import nested
from basis_mismatch.kernels.sampling import real_vector, spacing

_BLOCK_ENTRIES = 2**18

Scanner = Callable[[NDArray], NDArray]


class Shared(NamedTuple):
    """A parameter of all components at once: its value, its range, and about one cell of it.

    An optional one is tried from each of its `starts`.
    """

    value: float
    low: float
    high: float
    unit: float
    starts: tuple[float, ...] = (0.0,)


class Kernel(ABC):
    """A family of atoms φ(position), each sampled at the same M points.

    A subclass sets `resolution` and `limits` and defines `rows`. One with a further parameter a
    component, its *shape* (a width or a damping), also overrides the members named for it.

    A position is one number, or D `coordinates`. Then P positions are (P, D), and `resolution`,
    `limits`, `domain` and `period` have an entry for each coordinate. *Parameters* are always
    (free, P): the coordinates, then any free shape, then those that are `shared`.

    Attributes:
        samples: The M sample positions, in the caller's order. They may repeat. They are (M, d) if
            they do not lie along one axis.
        step: The samples' spacing: the lattice step, or the typical gap if they have none.
        has_axis: Whether neighbours among the samples are alike, so that noise can have a colour.
        is_array: Whether the samples are sensors, each with a gain of its own.
        is_wave, is_pulse: Whether this is a `Fourier` kernel, or a `Pulse`.
        movable: How many coordinates of a sample's place can be in error.
        resolution: One bin or cell, in units of position. Where cells differ, the smallest.
        limits: The range that the samples resolve, which holds no two positions with the same atom.
        domain: The positions that may be searched at all.
        period: The period of the position axis, or None.
        origin: The point of the sample axis that phases refer to, or None.
        is_complex: Whether the atoms are complex.
        real_part: Whether the data are real, Re(a·φ) with a complex amplitude a.
        positive: Whether amplitudes are not negative, unless the caller says otherwise.
        can_fade: Whether a component can have an envelope that is not just another component.
        precision: The relative error of the atoms themselves.
        spectral: Whether positions are frequencies, so that noise is a spectrum along them.
        shape_name: The name of the shape if it is free, or None.
        shape: The shape where none is given.
        shape_limits: The range of a free shape.
        shared: The free parameters that all components have in common, by name.
        optional: Those that are zero unless `recover` finds that they pay.
        onset: Where damped atoms start, if they are zero at earlier samples.
        factors: The kernels of which this is the outer product, if it is one.
    """

    coordinates: tuple[str, ...] = ("position",)
    resolution: Any
    limits: Any
    domain: Any = (-np.inf, np.inf)
    period: Any = None
    origin: Any = None
    has_axis = True
    is_array = is_wave = is_pulse = False
    movable = 1
    onset: float | None = None
    is_complex = False
    real_part = False
    positive = False
    can_fade = True
    precision = 0.0
    spectral = False
    shape_name: str | None = None
    shape = 0.0
    shape_limits = (-np.inf, np.inf)
    shared: Mapping[str, Shared] = {}
    optional: Mapping[str, Shared] = {}
    factors: tuple["Kernel", ...] = ()

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        kernel = super().__new__(cls)
        kernel._arguments = arguments, options
        return kernel

    def __init__(self, samples: ArrayLike, name: str = "samples") -> None:
        self.samples = real_vector(name, samples)
        if len(self.samples) < 2 or not np.ptp(self.samples):
            raise ValueError(f"{name} must hold at least two different values")
        self.step, self.on_lattice = spacing(self.samples)
        self.span = float(np.ptp(self.samples)) + self.step
        self.centre: Any = float(self.samples.min() + self.samples.max()) / 2

    def _set_points(self, points: NDArray) -> None:
        """In place of `__init__`, for samples (M, d) that lie along no axis."""
        self.samples, self.centre = points, points.mean(0)
        self.has_axis = self.on_lattice = False
        self.movable, self.span = points.shape[1], float(np.ptp(points, axis=0).max())
        self.step = self.span / len(points)

    def __repr__(self) -> str:
        ranges = " and ".join(f"from {low:g} to {high:g}" for low, high in self.ranges)
        return f"<{type(self).__name__}: {len(self.samples)} samples, {ranges}>"

    @property
    def dimensions(self) -> int:
        """D."""
        return len(self.coordinates)

    @property
    def ranges(self) -> NDArray:
        """`limits` as (D, 2), also for one coordinate."""
        return np.reshape(self.limits, (-1, 2)).astype(float)

    @property
    def data_shape(self) -> tuple[int, ...]:
        """The shape of one snapshot. An atom holds its M values in one row, in C order."""
        return tuple(len(each.samples) for each in self.factors or [self])

    def along(self, axis: int | None) -> "Kernel":
        """The factor of one axis, or this kernel for None."""
        return self if axis is None else self.factors[axis]

    def spread(self, values: NDArray, axis: int | None) -> NDArray:
        """Values (…, Mₐ) along one axis as those of all samples, (…, M)."""
        if axis is None:
            return values
        before, after = prod(self.data_shape[:axis]), prod(self.data_shape[axis + 1 :])
        return np.tile(values.repeat(after, -1), before)

    def sums(self, values: NDArray, axis: int | None) -> NDArray:
        """The transpose of `spread`."""
        if axis is None:
            return values
        shape = prod(self.data_shape[:axis]), self.data_shape[axis], -1
        return values.reshape(*values.shape[:-1], *shape).sum((-3, -1))

    @property
    def is_damped(self) -> bool:
        """Whether the atoms decay from `origin`, to which amplitudes then refer."""
        return self.onset is not None or (self.has_axis and self.origin == self.samples.min())

    @cached_property
    def ringing(self) -> NDArray:
        """Which samples follow the `onset`."""
        return self.samples >= (-np.inf if self.onset is None else self.onset)

    def exponents(self, parameters: NDArray) -> NDArray | None:
        """If each atom is exp(s·(x − origin)) and can have an `onset`, each one's s."""
        return None

    def atoms(self, positions: ArrayLike, shapes: ArrayLike | None = None) -> NDArray:
        """The atoms at P positions, as the columns of an (M, P) array."""
        return self.rows(*self.checked(positions, shapes), 0)[0].T

    def derivative(
        self, positions: ArrayLike, order: int = 1, shapes: ArrayLike | None = None
    ) -> NDArray:
        """The first or second derivative of the atoms in their position, (M, P).

        With several coordinates it is the first in each, (D, M, P).
        """
        several = self.dimensions > 1
        if order not in ((1,) if several else (1, 2)):
            raise ValueError(f"order must be {'1' if several else '1 or 2'}, not {order!r}")
        rows = self.rows(*self.checked(positions, shapes), order)
        return rows[1:].swapaxes(1, 2) if several else rows[order].T

    def grid(self, oversampling: int = 1) -> NDArray:
        """Positions across `limits`, with `oversampling` of them to a cell.

        They include those of any grid whose `oversampling` divides this one.
        """
        if not isinstance(oversampling, int | np.integer) or oversampling < 1:
            raise ValueError(f"oversampling must be a positive integer, not {oversampling!r}")
        return self._grid(oversampling)

    def _grid(self, oversampling: int) -> NDArray:
        return self.positions(lattice_points(self._grid_axes(oversampling)))

    def _grid_axes(self, oversampling: int) -> list[NDArray]:
        if self.dimensions > 1:
            each = zip(self.ranges, self.lattice_sizes(self.ranges, self.shape, 1), strict=True)
            return [low + (high - low) * nested(int(n), oversampling) for (low, high), n in each]
        step = self.resolution / oversampling
        anchor = self._grid_anchor()
        first, end = np.ceil((np.array(self.limits) - anchor) / step - 1e-3)
        return [anchor + step * np.arange(first, max(end, first + 1))]

    def _grid_anchor(self) -> float:
        """A position that the default grid passes through."""
        return 0.0

    def points(self, name: str, positions: ArrayLike) -> NDArray:
        """Checked positions as (D, P)."""
        if self.dimensions == 1:
            return real_vector(name, positions)[None]
        points = np.atleast_2d(checks.real(name, positions, (1, 2)))
        if points.size and points.shape[1] != self.dimensions:
            raise ValueError(
                f"{name} must have a column for each of {', '.join(self.coordinates)}, but has "
                f"shape {np.shape(positions)}"
            )
        return points.reshape(-1, self.dimensions).T.copy()

    def deviations(self, grid_std: ArrayLike) -> NDArray:
        """A checked `grid_std`, given once or for each coordinate, as (D, 1)."""
        values = checks.non_negative("grid_std", grid_std, (0, 1) if self.dimensions > 1 else (0,))
        if values.size not in (1, self.dimensions):
            raise ValueError(f"grid_std has {values.size} values for {self.dimensions} coordinates")
        return np.broadcast_to(values.reshape(-1, 1), (self.dimensions, 1))

    def checked(
        self, positions: ArrayLike, shapes: ArrayLike | None = None
    ) -> tuple[NDArray, NDArray]:
        """Checked positions, and one shape for each."""
        points = self.points("positions", positions)
        shapes = real_vector("shapes", self.shape if shapes is None else shapes)
        if len(shapes) not in (1, count := points.shape[1]):
            raise ValueError(f"there are {len(shapes)} shapes for {count} positions")
        return self.positions(points), np.broadcast_to(shapes, count)

    def positions(self, parameters: NDArray) -> NDArray:
        """The positions among parameters, as users have them: (P,) or (P, D)."""
        return parameters[0] if self.dimensions == 1 else parameters[: self.dimensions].T

    def shapes(self, parameters: NDArray) -> NDArray:
        """The shape of each component, free or not."""
        if self.shape_name:
            return parameters[self.dimensions]
        return np.full(parameters.shape[1], self.shape)

    def parameters(self, points: NDArray, shapes: NDArray | float) -> NDArray:
        """Those of components at (D, P) points, with the kernel's own `shared` values."""
        more = [shapes] * bool(self.shape_name) + [each.value for each in self.shared.values()]
        return np.vstack([points, *(np.broadcast_to(each, points.shape[1]) for each in more)])

    def shared_values(self, parameters: NDArray) -> dict[str, float]:
        """The `shared` ones among the parameters of one or more components, by name."""
        values = parameters[len(parameters) - len(self.shared) :, :1].ravel().tolist()
        return dict(zip(self.shared, values, strict=False))

    def sharing(self, values: Mapping[str, float]) -> Self:
        """This kernel with other values of its `shared` or `optional` parameters."""
        if unknown := values.keys() - self.shared.keys() - self.optional.keys():
            raise ValueError(f"this {type(self).__name__} has no free {min(unknown)!r}")
        other = copy(self)
        other.shared, other.optional = (
            {name: each._replace(value=values.get(name, each.value)) for name, each in own.items()}
            for own in (self.shared, self.optional)
        )
        return other

    def fixing(self, values: Mapping[str, float]) -> Self:
        """This kernel with no room for its `shared` parameters to leave these values."""
        other = copy(self)
        other.shared = {n: Shared(v, v, v, self.shared[n].unit) for n, v in values.items()}
        return other

    @abstractmethod
    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        """The atoms and their derivatives in position up to `order`, as (order·D + 1, P, M)."""

    def jacobian(self, parameters: NDArray, order: int = 1) -> NDArray:
        """The atoms and, for `order` 1, their derivative in each parameter: (kinds, P, M)."""
        kernel, positions, shapes = self, self.positions(parameters), self.shapes(parameters)
        if self.shared and len(shapes):
            kernel = self.sharing(self.shared_values(parameters))
        rows = kernel.rows(positions, shapes, order)
        if not order or len(parameters) == self.dimensions:
            return rows
        more = [kernel.shape_rows(positions, shapes, rows[0])] if self.shape_name else []
        more += [kernel.shared_rows(name, positions, shapes) for name in self.shared]
        return np.concatenate([rows, more])

    def signal(self, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        """The sum (T, M) of components with (P, T) amplitudes."""
        size = max(1, _BLOCK_ENTRIES // len(self.samples))
        blocks = (slice(k, k + size) for k in range(0, max(len(amplitudes), 1), size))
        sums = (amplitudes[b].T @ self.jacobian(parameters[:, b], 0)[0] for b in blocks)
        return sum(sums, next(sums))

    def shared_rows(self, name: str, positions: NDArray, shapes: NDArray) -> NDArray:
        """The derivative of the atoms in a `shared` parameter, (P, M)."""
        raise TypeError(f"{type(self).__name__} has no shared parameter")

    def families(self, parameters: NDArray) -> tuple[NDArray, NDArray] | None:
        """If positions can be whole multiples of a common one: each one's family, and multiple."""
        return None

    def shape_rows(self, positions: NDArray, shapes: NDArray, atoms: NDArray) -> NDArray:
        """The derivative in their shape of the (P, M) `atoms`."""
        raise TypeError(f"{type(self).__name__} has no free shape")

    def shape_ladder(self) -> NDArray:
        """Shapes so spaced that any component resembles an atom with one of them."""
        return np.array([self.shape])

    def shape_scale(self, shapes: NDArray) -> NDArray:
        """The change of shape that alters an atom about as much as a move by one cell."""
        return np.ones_like(shapes)

    def cells(self, shapes: NDArray) -> NDArray:
        """The resolution for atoms of each shape."""
        return np.full(len(shapes), self.resolution)

    def units(self, parameters: NDArray) -> NDArray:
        """For each parameter, the change that moves its atom by about one cell."""
        shapes = self.shapes(parameters)
        more = [self.shape_scale(shapes)] if self.shape_name else []
        more += [np.full(len(shapes), each.unit) for each in self.shared.values()]
        return np.vstack([self._cells_at(parameters), *more])

    def _cells_at(self, parameters: NDArray) -> NDArray:
        """One cell in each coordinate at these components, (D, P)."""
        if self.dimensions == 1:
            return self.cells(self.shapes(parameters))[None]
        return np.repeat(np.reshape(self.resolution, (-1, 1)), parameters.shape[1], axis=1)

    def metric(self, parameters: NDArray) -> NDArray:
        """The squared turn of unit atoms, as a form in the parameters: (P, free, free)."""
        return metric(self.jacobian(parameters))

    def speeds(self, parameters: NDArray) -> NDArray:
        """How far unit atoms turn per unit of each parameter, (free, P)."""
        return np.sqrt(np.abs(self.metric(parameters).diagonal(0, 1, 2))).T

    def lattice_sizes(self, ranges: NDArray, shape: float, per_cell: int) -> NDArray:
        """How many points `lattice` has along each coordinate."""
        cells = self.cells(np.array([shape])) if self.dimensions == 1 else self.resolution
        return np.maximum(np.ceil(np.ptp(ranges, axis=1) / cells * per_cell - 1e-6), 1)

    def lattice(self, ranges: NDArray, shape: float, per_cell: int) -> list[NDArray]:
        """For each coordinate, points across its range with `per_cell` or more to a cell."""
        return [
            low + (high - low) / size * (np.arange(size) + 0.5)
            for (low, high), size in zip(
                ranges, self.lattice_sizes(ranges, shape, per_cell), strict=True
            )
        ]

    def on(self, samples: NDArray, **changes: Any) -> Self:
        """The kernel that the same arguments, but for `changes`, give on other samples."""
        given = signature(self.__init__).bind(*self._arguments[0], **self._arguments[1])  # type: ignore[misc]
        given.arguments.update({next(iter(given.arguments)): samples}, **changes)
        return type(self)(*given.args, **given.kwargs)

    def moved(self, shifts: NDArray | float) -> Self:
        """This kernel with its samples displaced."""
        return self.at(self.samples + shifts)

    def at(self, samples: NDArray) -> Self:
        """This kernel at other samples, with its origin, widths and ranges as they are.

        Whatever `rows` keeps of the samples must be a `cached_property`, to be worked out anew.
        """
        other, kind = object.__new__(type(self)), type(self)
        for name, value in vars(self).copy().items():  # Another thread may add to it.
            if not isinstance(getattr(kind, name, None), cached_property):
                setattr(other, name, value)
        other.samples = samples
        return other

    def reach(self) -> Any:
        """The range that `recover` searches by default."""
        return self.limits

    def over(self, limits: Any) -> "Kernel":
        """The kernel to use when the caller searches `limits`."""
        return self

    def images(self, position: Any) -> NDArray:
        """Physically plausible positions outside `limits` whose atom is that of `position`."""
        return np.empty(0)

    def walls(self, ranges: NDArray) -> NDArray:
        """Of a search's (D, 2) ranges, the ends that no component may pass; others are infinite."""
        return ranges

    def canonical(self, points: NDArray) -> NDArray:
        """The usual coordinates of (D, P) points that have passed an end which is no wall."""
        return points

    @property
    def is_thread_safe(self) -> bool:
        """Whether threads may ask for atoms at once. A user's code may not allow that."""
        ours = type(self).__module__.startswith(__package__)
        return ours and all(factor.is_thread_safe for factor in self.factors)

    @property
    def has_fft(self) -> bool:
        """Whether a scan does without evaluating each atom."""
        return type(self).correlate is not Kernel.correlate

    def scanner(self, axes: list[NDArray], shape: float, power: int = 1) -> Scanner:
        """What `correlate` gives at every point of a lattice, as a function of the values."""
        if not (self.has_fft and len(axes[0]) > 1):
            points = self.positions(lattice_points(axes))
            return lambda values: self._correlate_at(values, points, shape, power)
        axis = axes[0]
        return self.correlator(axis[0], np.ptp(axis) / (len(axis) - 1), len(axis), shape, power)

    def correlate(
        self, values: NDArray, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> NDArray:
        """Σₘ conj(φₘ)·values[t, m] at `count` evenly spaced positions, as (T, count).

        `power` 2 puts φ² for φ, and 0 puts |φ|². This form evaluates the atoms block by block;
        kernels with structure replace it by an FFT that is accurate enough to find a peak.
        """
        return self._correlate_at(values, start + step * np.arange(count), shape, power)

    def _correlate_at(
        self, values: NDArray, positions: NDArray, shape: float, power: int
    ) -> NDArray:
        blocks = np.array_split(positions, 1 + len(positions) * len(self.samples) // _BLOCK_ENTRIES)
        return np.hstack(
            [
                values @ raised(self.rows(block, np.full(len(block), shape), 0)[0], power).conj().T
                for block in blocks
            ]
        )

    def correlator(
        self, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> Scanner:
        """`correlate` as a function of the values. Override it to prepare an FFT once."""
        return lambda values: self.correlate(values, start, step, count, shape, power)


def raised(atoms: NDArray, power: int) -> NDArray:
    """φ or φ² for a `power` of 1 or 2, and |φ|² for 0."""
    return atoms**power if power else np.abs(atoms) ** 2
