"""A plane wave on a line of sensors."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.sampling import positive


class LineArray(Kernel):
    """A steering vector: φₘ(θ) = exp(2πi·(xₘ − origin)·sin θ/wavelength).

    θ is in degrees from broadside, positive towards larger x, and `origin` is the middle of the
    array. The default range is ±90°, or the sector free of grating lobes if the sensors lie on a
    lattice wider than half a wavelength. One cell is the beam's width at broadside.

    Args:
        sensors: The sensors' positions x along the line.
        wavelength: In the unit of `sensors`; by default they are given in wavelengths.
    """

    coordinates = ("angle",)
    is_complex = is_array = True

    def __init__(self, sensors: ArrayLike, wavelength: float = 1.0) -> None:
        super().__init__(sensors, "sensors")
        self.wavelength = positive("wavelength", wavelength)
        self.origin = self.centre
        self.resolution = float(np.degrees(min(self.wavelength / self.span, 1.0)))
        sine = self.wavelength / (2 * self.step)
        widest = float(np.degrees(np.arcsin(sine))) if sine < 1 and self._has_lobes() else 90.0
        self.limits = (-widest, widest)

    @cached_property
    def phases(self) -> NDArray:
        """Of each sensor, for a source whose angle has a sine of one."""
        return 2 * np.pi * (self.samples - self.centre) / self.wavelength

    def _has_lobes(self) -> bool:
        """Whether the sensors are so regular that the beam repeats."""
        return bool(abs(np.exp(1j * self.phases * self.wavelength / self.step).mean()) > 0.95)

    def images(self, position: float) -> NDArray:
        if self.limits[1] == 90 or not self.on_lattice:
            return super().images(position)
        lobes = np.arange(1, 2 * self.step / self.wavelength + 1) * self.wavelength / self.step
        sines = np.sin(np.radians(position)) + np.r_[-lobes, lobes]
        return np.degrees(np.arcsin(np.sort(sines[np.abs(sines) <= 1])))

    def paths(self, positions: ArrayLike) -> NDArray:
        """How much nearer than `origin` each sensor is to each far source, (M, P)."""
        return np.outer(self.samples - self.centre, np.sin(np.radians(positions)))

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        angles = np.radians(positions)[:, None]
        degree = np.pi / 180
        phase = 1j * self.phases * np.sin(angles)
        slope = 1j * self.phases * np.cos(angles) * degree
        rows = [np.exp(phase)]
        if order > 0:
            rows.append(rows[0] * slope)
        if order > 1:
            rows.append(rows[0] * (slope**2 - phase * degree**2))
        return np.array(rows)


ENTRY = KernelEntry(
    "line-array",
    options={
        "wavelength": KernelOption(
            "positive", "the wavelength, in units of x. Default: 1.", unit="x"
        )
    },
    data="complex",
    sensors=True,
    position="angle",
    position_unit="degrees",
    study_step=0.5,
)
