"""What kernels of the form g(t − τ) share."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel, raised


class Pulse(Kernel):
    """A pulse g that is delayed by its position: φₘ(τ) = g(tₘ − τ)."""

    is_pulse = True
    # The time, relative to its position, at which the pulse has its centre.
    lag = 0.0
    # The pulse's height goes with this power of its width.
    height_power = 0

    @abstractmethod
    def profile(self, lags: NDArray, shapes: NDArray, order: int) -> NDArray:
        """g at (P, M) values of t − τ and its derivatives in τ, as (order + 1, P, M)."""

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        return self.profile(self.samples - positions[:, None], shapes[:, None], order)

    def shape_ladder(self) -> NDArray:
        if not self.shape_name:
            return super().shape_ladder()
        low, high = self.shape_limits
        return 2 * low * 2.0 ** np.arange(max(1, np.floor(np.log2(high / low))))

    def shape_scale(self, shapes: NDArray) -> NDArray:
        return shapes

    def _cover_samples(self) -> None:
        """Search wherever the pulse's centre lies within the record."""
        first, last = self.samples.min() - self.lag, self.samples.max() - self.lag
        self.limits = (float(first - self.resolution / 2), float(last + self.resolution / 2))

    def _grid_anchor(self) -> float:
        return float(self.samples.min() - self.lag)

    def correlate(
        self, values: NDArray, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> NDArray:
        return self.correlator(start, step, count, shape, power)(values)

    def correlator(
        self, start: float, step: float, count: int, shape: float, power: int = 1
    ) -> Callable[[NDArray], NDArray]:
        """Share each sample between its two neighbours on a fine lattice, then convolve by FFT."""
        from scipy.signal import oaconvolve
        from scipy.sparse import csr_array

        split = int(np.ceil(12 * step / self._finest_detail(shape)))
        places = (self.samples - start) * (split / step)
        below = np.floor(places).astype(np.int64)
        share = places - below
        first, last = below.min(), below.max() + 1
        if last - first > count * len(self.samples):
            return lambda values: Kernel.correlate(self, values, start, step, count, shape, power)
        columns = np.tile(np.arange(len(places)), 2)
        spread = csr_array((np.r_[1 - share, share], (np.r_[below, below + 1] - first, columns)))
        earliest, latest = np.rint(np.array(self._extent(shape)) * (split / step)).astype(np.int64)
        lags = np.arange(latest, earliest - 1, -1) * (step / split)
        pulse = raised(self.profile(lags[None], np.array([[shape]]), 0)[0], power).conj()
        wanted = latest - first + split * np.arange(count)

        def correlate(values: NDArray) -> NDArray:
            sums = oaconvolve((spread @ values.T).T, pulse, axes=1)
            inside = (wanted >= 0) & (wanted < sums.shape[1])
            return sums.take(wanted, axis=1, mode="clip") * inside

        return correlate

    @abstractmethod
    def _extent(self, shape: float) -> tuple[float, float]:
        """The values of t − τ outside which the pulse has too little energy to matter in a scan."""

    def _finest_detail(self, shape: float) -> float:
        """The shortest time over which the pulse changes much."""
        return float(self.cells(np.array([shape]))[0])
