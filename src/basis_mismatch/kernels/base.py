"""The interface that every kernel shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from inspect import signature
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.sampling import real_vector, spacing

# How far a unit-norm tone moves on the sphere over one Fourier bin. It carries the notion of a
# bin over to kernels that have no natural one.
ARC_PER_CELL = np.pi / np.sqrt(3)

_BLOCK_ENTRIES = 2**20


class Kernel(ABC):
    """A family of atoms φ(position), each sampled at the same M points.

    A subclass sets `resolution` and `limits` and defines `rows`. One with a second parameter a
    component, its *shape* (a width or a damping), also overrides the members named for it.

    Attributes:
        samples: The M sample positions, in the caller's order. They may repeat.
        step: The samples' spacing: the lattice step, or the typical gap if they have none.
        resolution: One bin or cell, in units of position.
        limits: The range that the samples resolve, which holds no two positions with the same atom.
        domain: The positions that may be searched at all.
        period: The period of the position axis, or None.
        origin: The point of the sample axis that phases refer to, or None.
        is_complex: Whether the atoms are complex.
        real_part: Whether the data are real, Re(a·φ) with a complex amplitude a.
        spectral: Whether positions are frequencies, so that noise is a spectrum along them.
        shape_name: The name of the shape if it is free, or None.
        shape: The shape where none is given.
        shape_limits: The range of a free shape.
    """

    resolution: float
    limits: tuple[float, float]
    domain: tuple[float, float] = (-np.inf, np.inf)
    period: float | None = None
    origin: float | None = None
    is_complex = False
    real_part = False
    spectral = False
    shape_name: str | None = None
    shape = 0.0
    shape_limits = (-np.inf, np.inf)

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
        self.centre = float(self.samples.min() + self.samples.max()) / 2

    def __repr__(self) -> str:
        low, high = self.limits
        return f"<{type(self).__name__}: {len(self.samples)} samples, from {low:g} to {high:g}>"

    @property
    def is_damped(self) -> bool:
        """Whether the atoms decay from the first sample, to which amplitudes then refer."""
        return self.origin == self.samples.min()

    def atoms(self, positions: ArrayLike, shapes: ArrayLike | None = None) -> NDArray:
        """The atoms at P positions, as the columns of an (M, P) array."""
        return self.rows(*self.parameters(positions, shapes), 0)[0].T

    def derivative(
        self, positions: ArrayLike, order: int = 1, shapes: ArrayLike | None = None
    ) -> NDArray:
        """The first or second derivative of the atoms in their position, (M, P)."""
        if order not in (1, 2):
            raise ValueError(f"order must be 1 or 2, not {order!r}")
        return self.rows(*self.parameters(positions, shapes), order)[order].T

    def grid(self, oversampling: int = 1) -> NDArray:
        """Positions across `limits`, with `oversampling` of them to a cell."""
        if not isinstance(oversampling, int | np.integer) or oversampling < 1:
            raise ValueError(f"oversampling must be a positive integer, not {oversampling!r}")
        step = self.resolution / oversampling
        anchor = self._grid_anchor()
        first, end = np.ceil((np.array(self.limits) - anchor) / step - 1e-3)
        return anchor + step * np.arange(first, max(end, first + 1))

    def _grid_anchor(self) -> float:
        """A position that the default grid passes through."""
        return 0.0

    def parameters(
        self, positions: ArrayLike, shapes: ArrayLike | None = None
    ) -> tuple[NDArray, NDArray]:
        """Checked positions, and one shape for each."""
        positions = real_vector("positions", positions)
        shapes = real_vector("shapes", self.shape if shapes is None else shapes)
        if len(shapes) not in (1, len(positions)):
            raise ValueError(f"there are {len(shapes)} shapes for {len(positions)} positions")
        return positions, np.broadcast_to(shapes, positions.shape)

    @abstractmethod
    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        """The atoms and their derivatives in position up to `order`, as (order + 1, P, M)."""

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

    def on(self, samples: NDArray) -> Self:
        """The kernel that the same arguments give on other samples."""
        given = signature(self.__init__).bind(*self._arguments[0], **self._arguments[1])  # type: ignore[misc]
        given.arguments[next(iter(given.arguments))] = samples
        return type(self)(*given.args, **given.kwargs)

    def moved(self, shifts: NDArray | float) -> Self:
        """This kernel with its samples displaced, and its origin, widths and ranges as they are.

        Whatever `rows` keeps of the samples must be a `cached_property`, to be worked out anew.
        """
        other, kind = object.__new__(type(self)), type(self)
        for name, value in vars(self).items():
            if not isinstance(getattr(kind, name, None), cached_property):
                setattr(other, name, value)
        other.samples = self.samples + shifts
        return other

    def reach(self) -> tuple[float, float]:
        """The range that `recover` searches by default."""
        return self.limits

    def over(self, limits: tuple[float, float]) -> "Kernel":
        """The kernel to use when the caller searches `limits`."""
        return self

    def images(self, position: float) -> NDArray:
        """Physically plausible positions outside `limits` whose atom is that of `position`."""
        return np.empty(0)

    def correlate(
        self, values: NDArray, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> NDArray:
        """Σₘ conj(φₘ)·values[t, m] at `count` evenly spaced positions, as (T, count).

        `power` 2 puts φ² for φ, and 0 puts |φ|². This form evaluates the atoms block by block;
        kernels with structure replace it by an FFT that is accurate enough to find a peak.
        """
        positions = start + step * np.arange(count)
        blocks = np.array_split(positions, 1 + count * len(self.samples) // _BLOCK_ENTRIES)
        return np.hstack(
            [
                values @ raised(self.rows(block, np.full(len(block), shape), 0)[0], power).conj().T
                for block in blocks
            ]
        )

    def correlator(
        self, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> Callable[[NDArray], NDArray]:
        """`correlate` as a function of the values. Override it to prepare an FFT once."""
        return lambda values: self.correlate(values, start, step, count, shape, power)


def raised(atoms: NDArray, power: int) -> NDArray:
    """φ or φ² for a `power` of 1 or 2, and |φ|² for 0."""
    return atoms**power if power else np.abs(atoms) ** 2
