"""A grid of directions and distances that covers a box.

Seen from an array, a cell is a needle that points at the array. A lattice along x and y would need
about a hundred times as many points (compare Cui and Dai, 2022).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.kernels.grids import Arc


class PolarGrid:
    """Its coordinates are the distance from `centre`, the azimuth and, in space, the elevation.

    Args:
        metric: `Kernel.metric`.
        box: The (D, 2) ranges of the positions, with D = 2 or 3.
    """

    def __init__(self, metric: Callable[[NDArray], NDArray], box: NDArray, centre: NDArray) -> None:
        self._metric, self._centre, self._box = metric, centre[:, None], box - centre[:, None]
        self._facing = np.arctan2(*self._box[1::-1].mean(1))
        low, high = self._box.T
        axes = np.vstack([np.linspace(low, high, 33), np.clip(0, low, high)]).T
        x, y, *z = points = lattice_points(list(axes))
        azimuths = np.angle((x + 1j * y) * np.exp(-1j * self._facing))
        polar = [np.linalg.norm(points, axis=0), azimuths]
        polar += [np.arctan2(height, np.hypot(x, y)) for height in z]
        ranges = np.c_[np.min(polar, 1), np.max(polar, 1)]
        self._arcs = [Arc(self._speeds, ranges, axis) for axis in range(len(box))]

    def points(self, oversampling: int) -> NDArray:
        """(D, K) positions. One outside the box moves along its ray to the wall, if it can."""
        polar = lattice_points([arc.points(oversampling) for arc in self._arcs])
        distances, rays = self._inside(polar)[0], self._rays(polar[1:])
        return np.unique(np.clip(distances * rays, *self._box.T[..., None]), axis=1) + self._centre

    def _rays(self, angles: NDArray) -> NDArray:
        azimuth = angles[0] + self._facing
        flat = np.array([np.cos(azimuth), np.sin(azimuth)])
        return np.vstack([flat * np.cos(angles[1]), np.sin(angles[1])]) if len(angles) > 1 else flat

    def _inside(self, polar: NDArray) -> tuple[NDArray, NDArray]:
        """The nearest distance within the box, and whether the ray meets the box."""
        rays = self._rays(polar[1:])
        ends = np.sort(self._box[..., None] / np.where(rays, rays, 1e-300)[:, None], 1)
        enters, leaves = ends[:, 0].max(0).clip(0), ends[:, 1].min(0)
        return np.minimum(np.maximum(polar[0], enters), leaves).clip(0), enters <= leaves

    def _speeds(self, polar: NDArray) -> NDArray:
        (distances, meets), angles = self._inside(polar), polar[1:]
        rays, steps = self._rays(angles), 1e-6 * np.eye(len(angles))[..., None]
        moves = [rays * np.isclose(distances, polar[0])]
        moves += [distances * (self._rays(angles + step) - rays) / 1e-6 for step in steps]
        forms = self._metric(distances * rays + self._centre)
        return meets * np.sqrt(np.abs(np.einsum("kip,pij,kjp->kp", moves, forms, moves)))
