"""A plane wave on sensors in a plane or in space."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.curved import Curved
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.kernels.sampling import places, positive

# An array is flat, or a line, if its extent across is below this many wavelengths (rms).
_THIN = 1e-4


class Array(Curved):
    """A steering vector: φₘ = exp(2πi·(rₘ − origin)·u/wavelength).

    The source lies towards u = (cos el·cos az, cos el·sin az, sin el), and a position is the
    azimuth and the elevation in degrees. `origin` is the mean of the sensors. A flat array cannot
    tell its two sides apart: a level one sees elevations from 0° to 90°, and an upright one the
    side that faces +x, or else +y.

    Args:
        sensors: Their places, (M, 2) or (M, 3). With one coordinate the result is a `LineArray`.
        wavelength: In the unit of `sensors`; by default they are given in wavelengths.
    """

    coordinates = ("azimuth", "elevation")
    is_complex = is_array = True

    def __new__(cls, sensors: Any = None, wavelength: float = 1.0) -> Any:
        if sensors is not None and np.squeeze(checks.real("sensors", sensors)).ndim < 2:
            return LineArray(sensors, wavelength)
        return super().__new__(cls, sensors, wavelength)

    def __init__(self, sensors: ArrayLike, wavelength: float = 1.0) -> None:
        self._set_points(places("sensors", sensors))
        self.wavelength = positive("wavelength", wavelength)
        self.origin = tuple(self.centre.tolist())
        variances, axes = np.linalg.eigh(self._phases.T @ self._phases / len(self.samples))
        thin = variances < (2 * np.pi * _THIN) ** 2
        if thin[1]:
            raise ValueError(
                "the sensors lie on a line, which cannot tell azimuth from elevation; give their "
                "one coordinate along it, for the angle from broadside"
            )
        azimuths, elevations = (-180.0, 180.0), (-90.0, 90.0)
        normal = axes[:, 0] * np.sign(axes[0, 0] + 1e-6 * axes[1, 0] + 1e-12)
        if thin[0] and np.hypot(*normal[:2]) < 1e-6:
            elevations = (0.0, 90.0)
        elif thin[0] and abs(normal[2]) < 1e-6:
            facing = float(np.degrees(np.arctan2(normal[1], normal[0])))
            azimuths = (facing - 90, facing + 90)
        self.limits, self.period = (azimuths, elevations), (360.0, None)
        self.domain = ((-np.inf, np.inf), (-90.0, 90.0))
        self._measure()

    @cached_property
    def _phases(self) -> NDArray:
        phases = 2 * np.pi * (self.samples - self.centre) / self.wavelength
        return np.pad(phases, [(0, 0), (0, 3 - phases.shape[1])])

    def paths(self, positions: ArrayLike) -> NDArray:
        """How much nearer than `origin` each sensor is to each far source, (M, P)."""
        azimuth, elevation = np.radians(self.points("positions", positions))
        towards = np.cos(elevation) * [np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]
        return self._phases @ towards * self.wavelength / (2 * np.pi)

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        (cos_az, cos_el), (sin_az, sin_el) = (f(np.radians(positions.T)) for f in (np.cos, np.sin))
        towards = [
            [cos_el * cos_az, cos_el * sin_az, sin_el],
            [-cos_el * sin_az, cos_el * cos_az, 0 * sin_el],
            [-sin_el * cos_az, -sin_el * sin_az, cos_el],
        ]
        rows = 1j * (np.swapaxes(towards[: 1 + 2 * order], 1, 2) @ self._phases.T)
        rows[0] = np.exp(rows[0])
        rows[1:] *= rows[0] * (np.pi / 180)
        return rows

    def walls(self, ranges: NDArray) -> NDArray:
        """A component may pass over a pole, if every azimuth is searched."""
        poles = (np.abs(ranges[1]) == 90) & (np.ptp(ranges[0]) >= 360)
        return np.array([ranges[0], np.where(poles, (-np.inf, np.inf), ranges[1])])

    def canonical(self, points: NDArray) -> NDArray:
        azimuth, elevation = points
        over = np.abs(elevation) > 90
        mirrored = np.copysign(180, elevation) - elevation
        return np.array([azimuth + 180 * over, np.where(over, mirrored, elevation)])


ENTRY = KernelEntry(
    "array",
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
