"""The energy that one more atom would explain of white noise, at every position of the search."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.region import Region

MAX_CELLS = 2**22
POINTS_PER_CELL = 4
# A kernel without an FFT evaluates this many samples of atoms a scan, at most.
MAX_EVALUATIONS = 2**30
# The largest table of atoms that is kept, with and without an FFT to take its place.
_TABLE_BESIDE_FFT, _TABLE = 2**16, 2**23
_BLOCK_ENTRIES = 2**22


class Track:
    """Atoms of one shape, at evenly spaced positions or at the points of a grid.

    Attributes:
        table: The conjugates of the measured atoms (N, G), if they are few enough to keep.
        energy: That of each measured atom.
        usable: Whether enough of each atom is seen, beside the background, to measure it.
    """

    def __init__(self, model: Observation, positions: NDArray, step: float, shape: float) -> None:
        kernel = model.kernel
        self.model, self.positions, self.step, self.shape = model, positions, step, shape
        self.cell = float(kernel.cells(np.array([shape]))[0])
        has_fft = type(kernel).correlate is not Kernel.correlate
        limit = _TABLE_BESIDE_FFT if has_fft and model.sensing is None else _TABLE
        entries = len(positions) * len(kernel.samples)
        self.table = None
        if entries <= limit or not step:
            atoms = model.measure(kernel.rows(positions, np.full(len(positions), shape), 0)[0])
            self.table = np.ascontiguousarray(atoms.conj().T)
            energy, square = self._moments(self.table)
        elif not has_fft and entries > MAX_EVALUATIONS:
            raise ValueError(
                f"a scan of this {type(kernel).__name__} needs {len(positions):,} atoms of "
                f"{len(kernel.samples):,} samples, above the limit of {MAX_EVALUATIONS:,} values; "
                "narrow the search range"
            )
        elif model.sensing is None:
            ones = np.ones((1, model.size))
            energy = self._correlator(0)(ones)[0].real
            square = self._correlator(2)(ones)[0] if kernel.real_part else np.zeros(1)
        else:
            rows = model.sensing.conj()
            blocks = np.array_split(rows, 1 + len(rows) * len(positions) // _BLOCK_ENTRIES)
            energy, square = np.zeros(len(positions)), np.zeros(len(positions), complex)
            for block in filter(len, blocks):
                more = self._moments(self._transform(block))
                energy, square = energy + more[0], square + more[1]

        self.energy = energy
        for row in np.linalg.qr(model.from_rows(model.background[:: model.width]).T)[0].T:
            hidden = self._moments(self._correlate(row[None]))
            energy, square = energy - hidden[0], square - hidden[1]
        weakest = energy - np.abs(square)
        seen = self.energy > 1e-8 * self.energy.max()
        typical = np.median(self.energy[seen]) if seen.any() else np.inf
        self.usable = (weakest > 0.02 * self.energy) & (self.energy > 0.01 * typical)
        energy = np.where(self.usable, energy, np.inf)
        self._skew = square.conj() / energy
        self._scale = (1 + kernel.real_part) / (energy * (1 - np.abs(self._skew) ** 2))

    def _moments(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Σ|v|² down the columns, and Σv² where the real part makes it matter."""
        square = (values**2).sum(0) if self.model.kernel.real_part else np.zeros(1)
        return (np.abs(values) ** 2).sum(0), square

    @cached_property
    def _transform(self) -> Callable[[NDArray], NDArray]:
        return self._correlator(1)

    def _correlator(self, power: int) -> Callable[[NDArray], NDArray]:
        layout = self.positions[0], self.step, len(self.positions)
        return self.model.kernel.correlator(*layout, self.shape, power)

    def _correlate(self, vectors: NDArray) -> NDArray:
        """The inner product of each atom with each of (T, N) vectors, as (T, G)."""
        if self.table is not None:
            return vectors @ self.table
        sensing = self.model.sensing
        return self._transform(vectors if sensing is None else vectors @ sensing.conj())

    def gains(self, rows: NDArray) -> NDArray:
        """The energy that each atom explains of each row, which is free of the background."""
        products = self._correlate(self.model.from_rows(rows))
        power = products.real**2 + products.imag**2 if products.dtype.kind == "c" else products**2
        if self.model.kernel.real_part:
            power -= (self._skew * products**2).real
        return power * self._scale

    def total(self, rows: NDArray) -> NDArray:
        """The gains, summed over the rows."""
        size = max(1, _BLOCK_ENTRIES // 4 // len(self.positions))
        blocks = (self.gains(rows[i : i + size]).sum(0) for i in range(0, len(rows), size))
        return sum(blocks, next(blocks))


class Scan:
    """One track for each shape of the kernel's ladder, laid end to end.

    Attributes:
        parameters: Of every point, (free, G).
        allowed: Whether a component may start at each point.
        on_grid: Whether the points are those of a tight prior's grid.
    """

    def __init__(self, model: Observation, region: Region) -> None:
        kernel = model.kernel
        self.model, self.region = model, region
        ladder = kernel.shape_ladder()
        cells = kernel.cells(ladder)
        if (count := (region.high - region.low) / cells[0]) > MAX_CELLS:
            raise ValueError(
                f"the search from {region.low:g} to {region.high:g} covers {count:,.0f} cells of "
                f"{cells[0]:g}, above the limit of {MAX_CELLS:,}; narrow the search range"
            )
        tight = bool(region.grid_std and region.grid_std < cells[0] / (3 * POINTS_PER_CELL))
        self.on_grid = tight and len(region.grid) * len(kernel.samples) <= _TABLE
        layouts = [(region.grid, 0.0) if self.on_grid else self._points(cell) for cell in cells]
        self.tracks = [Track(model, p, d, s) for (p, d), s in zip(layouts, ladder, strict=True)]
        sizes = [len(track.positions) for track in self.tracks]
        self.slices = [slice(e - n, e) for n, e in zip(sizes, np.cumsum(sizes), strict=True)]
        positions = np.concatenate([track.positions for track in self.tracks])
        self._steps = np.repeat([track.step for track in self.tracks], sizes)
        self.allowed = np.concatenate([track.usable for track in self.tracks])
        self.allowed &= (positions >= region.low) & (positions <= region.high)
        if region.grid_std and not self.on_grid:
            nearest = region.nearest(positions)
            self.allowed &= np.abs(positions - nearest) <= self._steps / 2 + 2 * region.grid_std
            if tight:
                positions, self._steps = region.wrap(nearest), 0 * self._steps
        self.parameters = np.array([positions, ladder.repeat(sizes)])[: model.free]

    def _points(self, cell: float) -> tuple[NDArray, float]:
        low, high = self.region.low, self.region.high
        count = max(int(np.ceil((high - low) / cell * POINTS_PER_CELL - 1e-6)), 1)
        step = (high - low) / count
        return low + step * (np.arange(count) + 0.5), max(step, cell / (2 * POINTS_PER_CELL))

    def gains(self, rows: NDArray) -> NDArray:
        """The energy that an atom at each point explains of some rows, together."""
        if len(self.tracks) == 1:
            return self.tracks[0].total(rows)
        return np.concatenate([track.total(rows) for track in self.tracks])

    def peaks(self, gains: NDArray, most: int) -> NDArray:
        """The parameters (free, P) of the highest local maxima, each placed by a parabola."""
        values = np.concatenate([[0], gains * self.allowed, [0]])
        eligible = values[1:-1] > 0
        if not self.on_grid:  # On a grid, two neighbours may both be components.
            eligible &= (values[1:-1] >= values[:-2]) & (values[1:-1] >= values[2:])
        found = np.flatnonzero(eligible)
        if len(found) > most:
            found = found[np.argpartition(-gains[found], most)[:most]]
        found = found[np.argsort(-gains[found], kind="stable")]
        before, top, after = np.sqrt(values[found + np.arange(3)[:, None]])
        shift = (after - before) / (2 * np.maximum(2 * top - before - after, 1e-300 + 0.01 * top))
        parameters = self.parameters[:, found]
        parameters[0] += self._steps[found] * np.clip(shift, -0.5, 0.5) * (before * after > 0)
        return parameters
