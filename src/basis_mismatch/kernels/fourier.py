"""What kernels of the form exp(±2πi·p·x) share."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel

# The budget of the default search on scattered samples, in cells. Sixty nights of a survey over
# ten years then reach eight cycles a day, and a long record four times its mean rate.
_CELLS_A_SAMPLE, _FEW_CELLS, _MOST_CELLS = 512, 2**15, 2**20


class Fourier(Kernel):
    """Complex exponentials φₘ(p) = exp((sign·2πi·p − damping)·(xₘ − origin)).

    The origin is the middle of the record, where the errors of phase and position are
    uncorrelated. Damped components refer to their start instead, where they are strongest. That
    is the `onset`, before which they are zero, or else the first sample.
    """

    is_complex = is_wave = True
    sign = 1

    def __init__(
        self,
        samples: ArrayLike,
        name: str,
        damping: float = 0.0,
        free_damping: bool = False,
        onset: float | None = None,
    ) -> None:
        super().__init__(samples, name)
        self.shape = float(checks.non_negative("damping", damping, (0,)))
        self.origin = float(self.samples.min()) if damping or free_damping else self.centre
        self.onset, self.resolution = onset, 1 / self.span
        if onset is not None:
            self.origin = float(checks.real("onset", onset, (0,)))
            if np.count_nonzero(self.ringing) < 2:
                raise ValueError(f"fewer than two samples follow the onset at {self.origin:g}")
            self.resolution = 1 / (np.ptp(self.samples[self.ringing]) + self.step)
        self.limits = (-0.5 / self.step, 0.5 / self.step)
        self.period = 1 / self.step if self.on_lattice else None
        if free_damping:
            self.shape_name = "damping"
            # Slight growth is allowed, so that a steady line is not estimated at a boundary.
            self.shape_limits = (
                -2 / self.span,
                max(max(len(self.samples) / 8, 8) / self.span, damping),
            )

    def exponents(self, parameters: NDArray) -> NDArray | None:
        return self.sign * 2j * np.pi * parameters[0] - self.shapes(parameters)

    @cached_property
    def _offsets(self) -> NDArray:
        return (self.samples - self.origin) * self.ringing

    def reach(self) -> tuple[float, float]:
        """Scattered samples have no aliases at their mean rate, so the search goes far beyond."""
        low, high = self.limits
        count = len(self.samples)
        steady = np.abs(np.exp(2j * np.pi * (self.samples - self.centre) / self.step).mean()) > 0.95
        # A clock that jitters is not scattered. Some nights of a year, each at its own hour, are.
        if self.on_lattice or (steady and count > 0.8 * self.span / self.step):
            return low, high
        cells = min(max(min(_CELLS_A_SAMPLE * count, _FEW_CELLS), 4 * count), _MOST_CELLS)
        more = max(cells * self.resolution - (high - low), 0)
        return (low - more / 2, high + more / 2) if low == -high else (low, high + more)

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        from basis_mismatch.kernels.waves import waves

        rows = np.empty((order + 1, len(positions), len(self.samples)), complex)
        waves(self.sign * np.asarray(positions, float), self._offsets, rows[0].view(float))
        if shapes.any():
            rows[0] *= _decay(np.outer(shapes, self._offsets))
        if self.onset is not None:
            rows[0] *= self.ringing
        for n in range(order):
            np.multiply(rows[n], self.sign * 2j * np.pi * self._offsets, out=rows[n + 1])
        return rows

    def shape_rows(self, positions: NDArray, shapes: NDArray, atoms: NDArray) -> NDArray:
        return -self._offsets * atoms

    def shape_ladder(self) -> NDArray:
        if not self.shape_name:
            return super().shape_ladder()
        rungs = 4.0 ** np.arange(1, 16) / self.span
        return np.r_[0.0, rungs[rungs < self.shape_limits[1]]]

    def shape_scale(self, shapes: NDArray) -> NDArray:
        return np.abs(shapes) + np.pi / self.span

    def cells(self, shapes: NDArray) -> NDArray:
        return np.hypot(self.resolution, np.maximum(shapes, 0) / np.pi)

    def correlate(
        self, values: NDArray, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> NDArray:
        return self.correlator(start, step, count, shape, power)(values)

    def correlator(
        self, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> Callable[[NDArray], NDArray]:
        """An FFT, if need be a non-uniform one (Barnett, Magland and af Klinteberg, 2019)."""
        weights = _decay((power or 2) * shape * self._offsets) * self.ringing
        if not power:
            return lambda values: np.repeat(values @ weights[:, None], count, axis=1)
        turns = -power * self.sign * self._offsets
        size = round(min(1 / abs(step * self.step), 4 * count))
        ticks = (turns - turns[0]) * step * size
        slots = np.rint(ticks).astype(int) % max(size, 1)
        if size and np.abs(ticks - np.rint(ticks)).max() < 1e-8 and np.bincount(slots).max() == 1:
            twist = np.exp(2j * np.pi * step * turns[0] * np.arange(count))
            return partial(
                _padded_fft, weights * np.exp(2j * np.pi * start * turns), slots, size, twist
            )
        import finufft

        weights = weights * np.exp(2j * np.pi * (start + step * (count // 2)) * turns)
        plan = finufft.Plan(1, (count,), eps=1e-8, isign=1, nthreads=1)
        plan.setpts(2 * np.pi * (step * turns % 1))
        return lambda values: np.array([plan.execute(row * weights) for row in values])


def _padded_fft(
    weights: NDArray, slots: NDArray, size: int, twist: NDArray, values: NDArray
) -> NDArray:
    """twist[k]·Σₘ weights[m]·values[t, m]·exp(2πi·k·slots[m]/size), as (T, k)."""
    padded = np.zeros((len(values), size), complex)
    padded[:, slots] = values * weights
    sums = np.fft.ifft(padded, norm="forward", out=padded)
    return twist * (
        sums[:, : len(twist)] if len(twist) <= size else sums[:, np.arange(len(twist)) % size]
    )


def _decay(exponents: NDArray) -> NDArray:
    """exp(−x), levelled off at 1e-100 since subnormal products are a hundred times slower."""
    return np.exp(-np.minimum(exponents, 230))
