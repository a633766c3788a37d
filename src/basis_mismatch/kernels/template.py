"""A measured pulse."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.geometry import ARC_PER_CELL
from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.kernels.sampling import real_vector, spacing

_PADDING = np.arange(1, 9)


class Template(Pulse):
    """Delayed copies of a measured pulse g: φₘ(τ) = g(tₘ − τ).

    A quintic spline interpolates the pulse, which is zero outside the times at which it is given.

    Args:
        samples: The sample times t of the record.
        pulse: The pulse's values, real or complex. Amplitudes are multiples of it.
        times: The time of each value. By default they start at zero, with the record's spacing.
        free_phase: Let each copy of a real pulse have its own phase, as a band-pass echo does.
            The atoms are then the analytic signal of the pulse, and the data are Re(a·φ).
    """

    coordinates = ("delay",)

    def __init__(
        self,
        samples: ArrayLike,
        pulse: ArrayLike,
        times: ArrayLike | None = None,
        free_phase: bool = False,
    ) -> None:
        super().__init__(samples)
        pulse = np.asarray(pulse)
        values = real_vector("pulse", pulse.real)
        if np.iscomplexobj(pulse):
            values = values + 1j * real_vector("pulse", pulse.imag)
        times = self.step * np.arange(len(values)) if times is None else real_vector("times", times)
        if len(times) != len(values):
            raise ValueError(f"pulse has {len(values)} values, but times has {len(times)}")
        if len(values) < 3 or not values.any():
            raise ValueError("pulse must hold at least three values, not all of them zero")
        if len(np.unique(times)) < len(times):
            raise ValueError("times holds the same time twice")

        # The spline runs on an axis counted in steps, so that it does not depend on the units.
        self._start, self._unit = times.min(), spacing(times)[0]
        order = np.argsort(times)
        self._interpolate((times[order] - self._start) / self._unit, values[order])
        self.real_part = free_phase and not np.iscomplexobj(values)
        if self.real_part:
            from scipy.signal import hilbert

            # The quadrature has longer tails than the pulse.
            length = int(self._ends[1])
            knots = np.arange(-length, 2.0 * length)
            self._interpolate(knots, hilbert(self._evaluate(knots, 0)))
        self.is_complex = self.real_part or np.iscomplexobj(values)
        self._measure()
        self._cover_samples()

    def _interpolate(self, knots: NDArray, values: NDArray) -> None:
        knots = np.r_[knots[0] - _PADDING[::-1], knots, knots[-1] + _PADDING]
        flat = [(1, 0.0), (2, 0.0)]
        values = np.pad(values, len(_PADDING))
        self._spline = scipy.interpolate.make_interp_spline(
            knots, values, k=5, bc_type=(flat, flat)
        )
        self._ends = (knots[0], knots[-1])

    def _evaluate(self, steps: NDArray, order: int) -> NDArray:
        inside = (steps > self._ends[0]) & (steps < self._ends[1])
        values = np.zeros(steps.shape, self._spline.c.dtype)
        values[inside] = self._spline(steps[inside], order)
        return values

    def _measure(self) -> None:
        """Find the pulse's centre, and its resolution from its root-mean-square bandwidth."""
        steps = np.arange(*self._ends, 0.25)
        pulse, slope = self._evaluate(steps, 0), self._evaluate(steps, 1)
        energy = np.vdot(pulse, pulse).real
        bandwidth = np.vdot(slope, slope).real / energy
        carrier = abs(np.vdot(pulse, slope) / energy) ** 2
        self.lag = float(self._start + self._unit * (steps @ np.abs(pulse) ** 2) / energy)
        self.resolution = float(self._unit * ARC_PER_CELL / np.sqrt(bandwidth - carrier))
        self._detail = float(self._unit * ARC_PER_CELL / np.sqrt(bandwidth))

    def _extent(self, shape: float) -> tuple[float, float]:
        return self._start + self._unit * self._ends[0], self._start + self._unit * self._ends[1]

    def _finest_detail(self, shape: float) -> float:
        return self._detail

    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        steps = (lags - self._start) / self._unit
        return np.array([self._evaluate(steps, n) / (-self._unit) ** n for n in range(order + 1)])


ENTRY = KernelEntry(
    "template",
    options={
        "template": KernelOption(
            "curve", "file with the pulse.", required=True, arguments=("times", "pulse")
        ),
        "free_phase": KernelOption("switch", "fit each echo's carrier phase too."),
    },
    position="delay",
    amplitude_unit="times the template",
)
