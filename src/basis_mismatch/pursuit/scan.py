"""The energy that one more atom would explain, at every position of the search."""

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
_TABLE_BESIDE_FFT, _TABLE = 2**18, 2**23
_BLOCK_ENTRIES = 2**22


class Rung:
    """Atoms of one shape, at evenly spaced positions or at the points of a grid.

    Attributes:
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
            weights = model.weights[None] ** 2
            energy = self._transform(weights, 0)[0].real
            square = self._transform(weights, 2)[0] if model.parts == 2 else np.zeros(1)
        else:
            rows = (model.sensing * model.weights[:, None]).conj()
            blocks = np.array_split(rows, 1 + len(rows) * len(positions) // _BLOCK_ENTRIES)
            energy, square = np.zeros(len(positions)), np.zeros(len(positions), complex)
            for block in filter(len, blocks):
                more = self._moments(self._transform(block))
                energy, square = energy + more[0], square + more[1]

        self.energy = energy
        for row in model.basis:
            hidden = self._moments(self.correlate(row[None]))
            energy, square = energy - hidden[0], square - hidden[1]
        weakest = energy - np.abs(square)
        seen = self.energy > 1e-8 * self.energy.max()
        typical = np.median(self.energy[seen]) if seen.any() else np.inf
        self.usable = (weakest > 0.02 * self.energy) & (self.energy > 0.01 * typical)
        energy = np.where(self.usable, energy, np.inf)
        self._skew = square.conj() / energy
        self._scale = model.parts / (energy * (1 - np.abs(self._skew) ** 2))

    def _moments(self, values: NDArray) -> tuple[NDArray, NDArray]:
        """Σ|v|² down the columns, and Σv² where the real part makes it matter."""
        square = (values**2).sum(0) if self.model.parts == 2 else np.zeros(1)
        return (np.abs(values) ** 2).sum(0), square

    def _transform(self, values: NDArray, power: int = 1) -> NDArray:
        return self.model.kernel.correlate(
            values, self.positions[0], self.step, len(self.positions), self.shape, power
        )

    def correlate(self, vectors: NDArray) -> NDArray:
        """The inner product of each atom with each of (T, N) vectors, as (T, G)."""
        if self.table is not None:
            return vectors @ self.table
        return self._transform(self.model.adjoint(vectors))

    def gains(self, vectors: NDArray) -> NDArray:
        """The energy that each atom explains of each vector, which is free of the background."""
        products = self.correlate(vectors)
        power = (products * products.conj()).real
        if self.model.parts == 2:
            power -= (self._skew * products**2).real
        return power * self._scale

    def total(self, snapshots: NDArray) -> NDArray:
        """The gains, summed over the snapshots."""
        block = max(1, _BLOCK_ENTRIES // len(self.positions))
        if len(snapshots) == 1:
            return self.gains(snapshots)[0]
        starts = range(0, len(snapshots), block)
        return np.sum([self.gains(snapshots[i : i + block]).sum(0) for i in starts], axis=0)


class Scan:
    """One rung for each shape of the kernel's ladder, laid end to end.

    Attributes:
        positions, shapes: Of every point.
        allowed: Whether a component may start at each point. The others only measure noise.
        on_grid: Whether the points are those of the prior's grid.
    """

    def __init__(self, model: Observation, region: Region, margin: float) -> None:
        """Cover the region, and `margin` cells beyond it where the kernel has atoms there."""
        kernel = model.kernel
        self.model, self.region, self.margin = model, region, margin
        ladder = kernel.shape_ladder()
        cells = kernel.cells(ladder)
        if (count := (region.high - region.low) / cells[0]) > MAX_CELLS:
            raise ValueError(
                f"the search from {region.low:g} to {region.high:g} covers {count:,.0f} cells of "
                f"{cells[0]:g}, above the limit of {MAX_CELLS:,}; narrow the search range"
            )
        tight = bool(region.grid_std and region.grid_std < cells[0] / (3 * POINTS_PER_CELL))
        grid = region.grid if tight and not margin else None
        self.on_grid = grid is not None and len(grid) * len(kernel.samples) <= _TABLE
        self.rungs = [
            Rung(model, grid, 0.0, shape)
            if self.on_grid and grid is not None
            else Rung(model, *self._points(cell), shape)
            for shape, cell in zip(ladder, cells, strict=True)
        ]
        sizes = [len(rung.positions) for rung in self.rungs]
        self.slices = [slice(e - n, e) for n, e in zip(sizes, np.cumsum(sizes), strict=True)]
        self.positions = np.concatenate([rung.positions for rung in self.rungs])
        self.shapes = ladder.repeat(sizes)
        self.allowed = np.concatenate([rung.usable for rung in self.rungs])
        self.allowed &= (self.positions >= region.low) & (self.positions <= region.high)
        self.starts = self.positions
        if region.grid_std and not self.on_grid:
            nearest = region.nearest(self.positions)
            steps = np.repeat([rung.step for rung in self.rungs], sizes)
            self.allowed &= np.abs(self.positions - nearest) <= steps / 2 + 2 * region.grid_std
            self.starts = region.wrap(nearest) if tight else self.positions

    def _points(self, cell: float) -> tuple[NDArray, float]:
        region, kernel = self.region, self.model.kernel
        count = int(np.ceil((region.high - region.low) / cell * POINTS_PER_CELL - 1e-6))
        step = (region.high - region.low) / count
        # A range far below one cell must not make the margin's points as dense as its own.
        step = max(step, cell / (2 * POINTS_PER_CELL))
        room = np.array([region.low - kernel.limits[0], kernel.limits[1] - region.high])
        if kernel.period:
            room[:] = (kernel.period - (region.high - region.low)) / 2
        before, after = (np.clip(room, 0, self.margin * cell) / step).astype(int)
        middle = (region.low + region.high) / 2
        return middle + step * (np.arange(-before, count + after) - (count - 1) / 2), step

    def gains(self, residual: NDArray) -> NDArray:
        """The energy that an atom at each point explains of a (T, N) residual."""
        if len(self.rungs) == 1:
            return self.rungs[0].total(residual)
        return np.concatenate([rung.total(residual) for rung in self.rungs])


def peaks(values: NDArray, eligible: NDArray) -> NDArray:
    """The indices of the local maxima of `values` among the `eligible` points, highest first."""
    found = np.flatnonzero(eligible)
    heights = values[found]
    found = found[
        (heights >= values.take(found - 1, mode="clip"))
        & (heights >= values.take(found + 1, mode="clip"))
    ]
    return found[np.argsort(-values[found], kind="stable")]
