"""The energy that one more atom would explain of white noise, at every position of the search."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.space.region import Region
from basis_mismatch.pursuit.space.track import TABLE, Track

MAX_POINTS = 2**24


def points_per_cell(dimensions: int) -> int:
    """With two, a tone between the points of three axes still shows half of its power."""
    return 4 if dimensions == 1 else 2


def scan_size(region: Region) -> float:
    """The points on the finest track of a scan."""
    kernel = region.kernel
    per_cell = points_per_cell(kernel.dimensions)
    return float(kernel.lattice_sizes(region.ranges, kernel.shape_ladder()[0], per_cell).prod())


class Scan:
    """One track for each shape of the kernel's ladder, laid end to end.

    Attributes:
        allowed: Whether a component may start at each point.
        is_tight: Whether a prior holds the components so near its grid that they start on it.
        on_grid: Whether the points are those of that grid.
    """

    def __init__(self, model: Observation, region: Region) -> None:
        kernel, spreads = model.kernel, region.grid_std
        self.model, self.region, self.per_cell = model, region, points_per_cell(kernel.dimensions)
        if (count := scan_size(region)) > MAX_POINTS:
            ranges = " and ".join(f"from {low:g} to {high:g}" for low, high in region.ranges)
            each = self.per_cell**kernel.dimensions
            raise ValueError(
                f"the search {ranges} covers {count / each:,.0f} cells, above the limit of "
                f"{MAX_POINTS // each:,}; narrow the search range"
            )
        ladder = kernel.shape_ladder()
        lattices = [kernel.lattice(region.ranges, shape, self.per_cell) for shape in ladder]
        self.is_tight = False
        if spreads is not None:
            cells = kernel.units(kernel.parameters(region.grid[:, :1], ladder[0]))[: len(spreads)]
            self.is_tight = bool((spreads < cells / 12).all())
        self.on_grid = self.is_tight and region.grid.shape[1] * len(kernel.samples) <= TABLE
        grid = region.grid if self.on_grid else None
        self.tracks = [
            Track(model, s, axes, grid) for s, axes in zip(ladder, lattices, strict=True)
        ]
        sizes = [track.size for track in self.tracks]
        self.slices = [slice(e - n, e) for n, e in zip(sizes, np.cumsum(sizes), strict=True)]
        self.allowed = np.concatenate([self._allowed(track) for track in self.tracks])

    def _allowed(self, track: Track) -> NDArray:
        region = self.region
        if self.on_grid:
            return track.usable & region.holds(track.points)
        if region.grid_std is None:
            return track.usable
        widths = np.ptp(region.ranges, axis=1)
        steps = [
            np.diff(a).max() if len(a) > 1 else w for a, w in zip(track.axes, widths, strict=True)
        ]
        gaps = np.abs(track.points - region.nearest(track.points))
        return track.usable & (gaps <= np.c_[steps] / 2 + 2 * region.grid_std).all(0)

    def _parameters(self, track: Track, points: NDArray) -> NDArray:
        if self.is_tight and not self.on_grid:
            points = self.region.wrap(self.region.nearest(points))
        return self.model.kernel.parameters(points, track.shape)

    @cached_property
    def parameters(self) -> NDArray:
        """Of every point, (free, G)."""
        return np.hstack([self._parameters(track, track.points) for track in self.tracks])

    @property
    def points(self) -> NDArray:
        """Their coordinates, (D, G)."""
        return self.parameters[: self.model.kernel.dimensions]

    def gains(self, rows: NDArray, positive: bool = False) -> NDArray:
        """The energy that an atom at each point explains of some rows, together."""
        if len(self.tracks) == 1:
            return self.tracks[0].gains(rows, positive)
        return np.concatenate([track.gains(rows, positive) for track in self.tracks])

    def lookalikes(self, indices: NDArray, share: float) -> NDArray:
        """Whether an atom of another peak explains this share of that at each of some points."""
        track, model = self.tracks[0], self.model
        if len(new := np.unique(indices[np.isnan(self._likeness[indices])])):
            atoms = model.measure(model.kernel.jacobian(self.parameters[:, new], 0)[0])
            gains = track.stacked_gains((atoms.real if model.kernel.real_part else atoms)[:, None])
            gains = np.pad(gains * self.allowed, ((0, 0), (1, 1)))
            own, middle = gains[np.arange(len(new)), new + 1], gains[:, 1:-1]
            points, cells = self.points[:, new], model.kernel.units(self.parameters[:, new])
            tops = (middle >= gains[:, :-2]) & (middle >= gains[:, 2:])
            tops &= self.region.distance(points, self.points, cells) > 0.5
            self._likeness[new] = (middle * tops).max(1) / (own + 1e-300)
        return self._likeness[indices] > share

    @cached_property
    def _likeness(self) -> NDArray:
        return np.full(len(self.allowed), np.nan)

    def peaks(self, gains: NDArray, most: int) -> tuple[NDArray, NDArray]:
        """The parameters (free, P) of the highest local maxima, and the index of each."""
        values = gains * self.allowed
        eligible = values > 0
        # On a grid, two neighbours may both be components.
        for track, part in zip(self.tracks, self.slices, strict=True) if not self.on_grid else ():
            for axis in range(len(track.sizes)):
                own, ok = (
                    a[part].reshape(track.sizes).swapaxes(0, axis) for a in (values, eligible)
                )
                ok[1:] &= own[1:] >= own[:-1]
                ok[:-1] &= own[:-1] >= own[1:]
        found = np.flatnonzero(eligible)
        if len(found) > most:
            found = found[np.argpartition(-values[found], most)[:most]]
        found = found[np.argsort(-values[found], kind="stable")]
        parameters = np.empty((self.model.free, len(found)))
        for track, part in zip(self.tracks, self.slices, strict=True):
            if (own := (found >= part.start) & (found < part.stop)).any():
                places = self._refined(track, values[part], found[own] - part.start)
                parameters[:, own] = self._parameters(track, track.at(places))
        return parameters, found

    def _refined(self, track: Track, values: NDArray, found: NDArray) -> NDArray:
        """The indices of maxima along each axis, each placed by a parabola."""
        places, stride = np.array(np.unravel_index(found, track.sizes), float), track.size
        for place, size in zip(places, track.sizes, strict=True) if not self.is_tight else ():
            stride //= size
            before, top, after = np.sqrt(values.take(found + stride * np.c_[-1:2], mode="clip"))
            shift = (after - before) / (
                2 * np.maximum(2 * top - before - after, 1e-300 + 0.01 * top)
            )
            place += np.clip(shift, -0.5, 0.5) * (
                (before * after > 0) & (place > 0) & (place < size - 1)
            )
        return places
