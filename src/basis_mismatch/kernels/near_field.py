"""A spherical wave from a source near the sensors."""

from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.curved import Curved
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.polar import PolarGrid
from basis_mismatch.kernels.sampling import intervals, places, positive

# No distance counts as less than this many wavelengths, so that a range may hold a sensor.
_NEAREST = 1e-3
_WASTEFUL = 4


class NearField(Curved):
    """A point source: φₘ = (d₀/dₘ)·exp(−2πi·(dₘ − d₀)/wavelength).

    dₘ is the source's distance from sensor m, and d₀ that from `origin`, the mean of the sensors.
    A position is the source's coordinates. Coordinates that are not given are zero.

    Args:
        sensors: Their places, (M,), (M, 2) or (M, 3).
        wavelength: In the unit of `sensors`.
        limits: The (low, high) of the source's x, y and z. A coordinate whose two ends are equal
            is known, and is no part of a position.
    """

    is_complex = is_array = True

    def __init__(self, sensors: ArrayLike, wavelength: float, limits: ArrayLike) -> None:
        self._set_points(places("sensors", sensors))
        self.wavelength = positive("wavelength", wavelength)
        self.origin = tuple(self.centre.tolist())
        box = np.atleast_2d(checks.real("limits", limits))
        if box.shape[1:] != (2,) or len(box) > 3 or not np.ptp(box, axis=1).any():
            raise ValueError(
                f"limits must be (low, high) for each of x, y and z, not {box.tolist()}"
            )
        self._free = np.flatnonzero(np.ptp(box, axis=1))
        self._known = np.pad(box[:, 0], (0, 3 - len(box)))
        self.coordinates = tuple("xyz"[k] for k in self._free)
        self.limits = intervals("limits", box[self._free]).squeeze()
        self._measure()

    def over(self, limits: ArrayLike) -> Kernel:
        box = np.repeat(self._known[:, None], 2, axis=1)
        box[self._free] = limits
        return NearField(self.samples, self.wavelength, box)

    @cached_property
    def _polar(self) -> PolarGrid | None:
        """A polar grid, where a lattice along the coordinates has many times as many points."""
        if self.dimensions == 1:
            return None
        centre = np.pad(self.centre, (0, 3 - self.movable))[self._free]
        polar = PolarGrid(self.metric, self.ranges, centre)
        lattice = prod(map(len, self._grid_axes(1)))
        return polar if _WASTEFUL * polar.points(1).shape[1] < lattice else None

    def _grid(self, oversampling: int) -> NDArray:
        return self._polar.points(oversampling).T if self._polar else super()._grid(oversampling)

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        sources = np.tile(self._known, (len(positions), 1))
        sources[:, self._free] = np.reshape(positions, (-1, self.dimensions))
        points = np.pad(np.vstack([self.samples, self.centre]), [(0, 0), (0, 3 - self.movable)])
        offsets = sources.T[:, :, None] - points.T[:, None]
        distances = np.maximum(np.linalg.norm(offsets, axis=0), _NEAREST * self.wavelength)
        rate, cosines = 2j * np.pi / self.wavelength, offsets[self._free] / distances
        atoms = np.exp(-rate * (distances - distances[:, -1:])) * (distances[:, -1:] / distances)
        # These are the derivatives of the logarithm, first without the scaling at the origin.
        slopes = -(rate + 1 / distances) * cosines
        slopes -= slopes[..., -1:].copy()
        rows = [atoms, *(atoms * slopes if order else ())]
        if order > 1:
            bends = (cosines[0] / distances) ** 2
            bends = bends - (rate + 1 / distances) * (1 - cosines[0] ** 2) / distances
            rows.append(atoms * (slopes[0] ** 2 + bends - bends[:, -1:]))
        return np.array(rows)[..., :-1]


ENTRY = KernelEntry(
    "near-field",
    options={
        "wavelength": KernelOption(
            "positive", "the wavelength, in units of x.", "x", required=True
        ),
        "limits": KernelOption(
            "ranges", "range of the source's x, y and z, in units of x.", "x", required=True
        ),
    },
    data="complex",
    sensors=True,
    study_step=0.5,
    study_options={"wavelength": 1.0},
)
