"""The energy that one atom of a given shape would explain, at each point of a lattice."""

from functools import cached_property
from math import prod
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Scanner
from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.observation.observation import Observation

# A kernel without an FFT evaluates this many samples of atoms a scan, at most.
MAX_EVALUATIONS = 2**30
# The largest table of atoms that is kept, with and without an FFT to take its place.
_TABLE_BESIDE_FFT, TABLE = 2**16, 2**23
_BLOCK_ENTRIES = 2**22


class Track:
    """Atoms of one shape, on a lattice with these `axes` or at the (D, G) points of a `grid`.

    Attributes:
        sizes, size: The lattice's shape, and the number of points.
        table: The conjugates of the measured atoms (N, G), if they are few enough to keep.
        energy: That of each measured atom.
        scale: Its reciprocal, without the background, and 0 where the atom is not `usable`.
        usable: Whether enough of each atom is seen, beside the background, to measure it.
    """

    def __init__(
        self, model: Observation, shape: float, axes: list[NDArray], grid: NDArray | None = None
    ) -> None:
        kernel = model.kernel
        self.model, self.shape, self.axes, self._grid = model, shape, axes, grid
        self.sizes = tuple(map(len, axes)) if grid is None else grid.shape[1:]
        self.size = prod(self.sizes)
        limit = _TABLE_BESIDE_FFT if kernel.has_fft and model.sensing is None else TABLE
        entries = self.size * len(kernel.samples)
        self.table, self._lock = None, Lock()
        if (entries <= limit and not kernel.factors) or grid is not None:
            atoms = model.measure(kernel.jacobian(kernel.parameters(self.points, shape), 0)[0])
            self.table = np.ascontiguousarray(atoms.conj().T)
            energy, square = self._moments(self.table)
        elif not kernel.has_fft and entries > MAX_EVALUATIONS:
            raise ValueError(
                f"a scan of this {type(kernel).__name__} needs {self.size:,} atoms of "
                f"{len(kernel.samples):,} samples, above the limit of {MAX_EVALUATIONS:,} values; "
                "narrow the search range"
            )
        elif model.sensing is None:
            ones = np.ones((1, model.size))
            energy = kernel.scanner(axes, shape, 0)(ones)[0].real
            square = kernel.scanner(axes, shape, 2)(ones)[0] if kernel.real_part else np.zeros(1)
        else:
            rows = model.sensing.conj()
            blocks = np.array_split(rows, 1 + len(rows) * self.size // _BLOCK_ENTRIES)
            energy, square = np.zeros(self.size), np.zeros(self.size, complex)
            for block in filter(len, blocks):
                more = self._moments(self._transform(block))
                energy, square = energy + more[0], square + more[1]

        self.energy = energy
        for row in np.linalg.qr(model.from_rows(model.background[:: model.width]).T)[0].T:
            hidden = self._moments(self._correlate(row[None]))
            energy, square = energy - hidden[0], square - hidden[1]
        weakest = energy - np.abs(square)
        seen = self.energy[self.energy > 1e-8 * self.energy.max()]
        typical = np.median(seen[:: 1 + len(seen) // 2**14]) if len(seen) else np.inf
        self.usable = (weakest > 0.02 * self.energy) & (self.energy > 0.01 * typical)
        energy = np.where(self.usable, energy, np.inf)
        self._skew = square.conj() / energy if kernel.real_part else np.zeros(1)
        self.scale = (1 + kernel.real_part) / (energy * (1 - np.abs(self._skew) ** 2))

    @cached_property
    def points(self) -> NDArray:
        """(D, G)."""
        return lattice_points(self.axes) if self._grid is None else self._grid

    def at(self, places: NDArray) -> NDArray:
        """The points at indices along each axis, which on a lattice may be fractions."""
        if self._grid is not None:
            return self._grid[:, places[0].astype(int)]
        below = places.astype(int)
        return np.array(
            [
                axis[first] + share * (axis.take(first + 1, mode="clip") - axis[first])
                for axis, first, share in zip(self.axes, below, places - below, strict=True)
            ]
        )

    def nearest(self, points: NDArray) -> NDArray:
        """The index of the point nearest to each of (D, P) others."""
        if self._grid is not None and len(points) == 1:
            return np.searchsorted((self._grid[0, 1:] + self._grid[0, :-1]) / 2, points[0])
        if self._grid is not None:
            gaps = (self._grid[:, None] - points[..., None]).T / self.model.kernel.resolution
            return (gaps**2).sum(2).argmin(0)
        borders = [(axis[1:] + axis[:-1]) / 2 for axis in self.axes]
        indices = tuple(map(np.searchsorted, borders, points))
        return np.asarray(np.ravel_multi_index(indices, self.sizes))

    def _moments(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Σ|v|² down the columns, and Σv² where the real part makes it matter."""
        square = (values**2).sum(0) if self.model.kernel.real_part else np.zeros(1)
        return (np.abs(values) ** 2).sum(0), square

    @cached_property
    def _transform(self) -> Scanner:
        return self.model.kernel.scanner(self.axes, self.shape)

    def _correlate(self, vectors: NDArray) -> NDArray:
        """The inner product of each atom with each of (T, N) vectors, as (T, G)."""
        if self.table is not None:
            return vectors @ self.table
        sensing = self.model.sensing
        with self._lock:  # An FFT's plan has one workspace.
            return self._transform(vectors if sensing is None else vectors @ sensing.conj())

    def stacked_gains(self, vectors: NDArray, positive: bool = False) -> NDArray:
        """`gains` for each of some records (…, T, N) of measurements, as (…, G)."""
        products = self._correlate(vectors.reshape(-1, vectors.shape[-1]))
        products = np.maximum(products.real, 0) if positive else products
        power = products.real**2 + products.imag**2 if products.dtype.kind == "c" else products**2
        if self.model.kernel.real_part:
            power -= (self._skew * products**2).real
        return power.reshape(*vectors.shape[:-1], -1).sum(-2) * self.scale

    def gains(self, rows: NDArray, positive: bool) -> NDArray:
        """The energy that each atom explains of rows that are free of the background, together."""
        size = max(1, _BLOCK_ENTRIES // 4 // self.size)
        vectors = self.model.from_rows(rows)
        blocks = (
            self.stacked_gains(vectors[i : i + size], positive) for i in range(0, len(rows), size)
        )
        return sum(blocks, next(blocks))
