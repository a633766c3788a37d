"""An exponential decay, perhaps seen through an instrument's response."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel, Shared
from basis_mismatch.kernels.entry import KernelEntry, KernelOption
from basis_mismatch.kernels.grids import nested
from basis_mismatch.kernels.sampling import real_vector, spacing

# The most steps of the response from its start to the end of the record.
_MOST_STEPS = 4_000_000
# A response is taken to begin at most so many of its widths before its peak.
_QUIET = 5


class Decay(Kernel):
    """φₘ(rate) = exp(−rate·(tₘ − origin)), where `origin` is the first sample.

    With a `response`, the decay is convolved with that, less its dark level and scaled to unit
    area. The amplitude is the height that an instant response would give, and the response may be
    early or late by a shared "shift". One cell is a factor of e in the rate.

    Args:
        times: The sample times t.
        response: The instrument's response, such as the counts from a scatterer.
        response_times: The evenly spaced time of each of its values; by default `times`.
        onset: Without a response, the time at which the decays start, and the `origin`. `recover`
            finds one that lies inside the record.
    """

    coordinates = ("rate",)
    can_fade = False

    def __init__(
        self,
        times: ArrayLike,
        response: ArrayLike | None = None,
        response_times: ArrayLike | None = None,
        *,
        onset: float | None = None,
    ) -> None:
        super().__init__(times, "times")
        first_gap = np.diff(np.unique(self.samples)[:2]).item()
        self.resolution = 1 / self.span
        self.limits = (0.1 / self.span, 2 / min(self.step, max(first_gap, 1e-9 * self.span)))
        self.domain = (1e-3 / self.span, np.inf)
        self._response = np.empty(0)
        if response is None:
            self.onset = onset if onset is None else float(checks.real("onset", onset, (0,)))
            self.origin = float(self.samples.min()) if onset is None else self.onset
            if np.count_nonzero(self.ringing) < 2:
                raise ValueError(f"fewer than two samples follow the onset at {self.origin:g}")
        elif onset is not None:
            raise ValueError("a response sets the start of the decays, so give no onset with it")
        else:
            knots = self.samples if response_times is None else response_times
            self._take(real_vector("response", response), real_vector("response_times", knots))

    def _take(self, response: NDArray, times: NDArray) -> None:
        """Put the response on a lattice that reaches the end of the record."""
        if len(response) != len(times):
            raise ValueError(f"response has {len(response)} values for {len(times)} times")
        if len(np.unique(times)) < 4 or not response.sum() > 0:
            raise ValueError("response must have at least four values, and a sum above zero")
        step, order = spacing(times)[0], np.argsort(times)
        count = (max(self.samples.max(), times.max()) - times.min()) / step
        if count > _MOST_STEPS or times[response.argmax()] >= self.samples.max():
            raise ValueError("the response's times do not lie within the record; check their unit")
        self._knots = times.min() + step * np.arange(-4, np.ceil(count) + 5)
        response = _without_dark_counts(response[order])
        ends = np.r_[times.min() - step, times[order], times.max() + step]
        values = np.interp(self._knots, ends, np.pad(response, 1))
        self._response = values / values.sum()
        width = step * np.count_nonzero(values > values.max() / 2)
        self.shared = {"shift": Shared(0.0, -2 * width, 2 * width, width)}
        # A decay much faster than the response only delays it, as the shift does.
        self.limits = (self.limits[0], max(min(self.limits[1], 4 / width), 10 * self.limits[0]))

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        if len(self._response):
            return self._convolved(positions, order, 0)
        return (
            _exponentials(positions, (self.samples - self.origin) * self.ringing, order)
            * self.ringing
        )

    def exponents(self, parameters: NDArray) -> NDArray | None:
        return -parameters[0]

    def shared_rows(self, name: str, positions: NDArray, shapes: NDArray) -> NDArray:
        return -self._convolved(positions, 0, 1)[0]

    def _convolved(self, rates: NDArray, order: int, slope: int) -> NDArray:
        """By the trapezoidal rule on the lattice, then by a spline at the samples."""
        from scipy.interpolate import CubicSpline
        from scipy.signal import fftconvolve

        if not len(rates):
            return np.empty((order + 1, 0, len(self.samples)))
        knots = self._knots - self._knots[0]
        decays = _exponentials(rates, knots, order)
        decays[..., 0] /= 2
        sums = fftconvolve(decays, self._response[None, None], axes=2)[..., : len(knots)]
        times = self.samples - self._knots[0] - self.shared["shift"].value
        return CubicSpline(knots, sums, axis=2)(times.clip(0), slope) * (times > 0)

    def _cells_at(self, parameters: NDArray) -> NDArray:
        return np.abs(parameters[:1]) + self.resolution

    def lattice_sizes(self, ranges: NDArray, shape: float, per_cell: int) -> NDArray:
        return np.maximum(np.ceil(np.ptp(np.log(ranges + self.resolution), axis=1) * per_cell), 1)

    def lattice(self, ranges: NDArray, shape: float, per_cell: int) -> list[NDArray]:
        size = int(self.lattice_sizes(ranges, shape, per_cell)[0])
        low, high = ranges[0] + self.resolution
        return [np.geomspace(low, high, 2 * size + 1)[1::2] - self.resolution]

    def _grid(self, oversampling: int) -> NDArray:
        low, high = self.ranges[0] + self.resolution
        shares = nested(int(self.lattice_sizes(self.ranges, self.shape, 1)[0]), oversampling)
        return low * (high / low) ** shares - self.resolution


def _without_dark_counts(response: NDArray) -> NDArray:
    """A response less the level that it has well before its peak, and zero until then.

    That level is the detector's own. Convolved, it would be a slow rise from the record's start.
    """
    first, last = np.flatnonzero(response)[[0, -1]]
    peak, width = response.argmax(), np.count_nonzero(response > response.max() / 2)
    if (start := peak - _QUIET * width) < first + _QUIET * width:
        return response
    return np.pad(
        response[start : last + 1] - response[first:start].mean(), (start, len(response) - last - 1)
    )


def _exponentials(rates: NDArray, lags: NDArray, order: int) -> NDArray:
    """They level off at 1e-100, since subnormal products are a hundred times slower."""
    atoms = np.exp(-np.minimum(np.outer(rates, lags), 230))
    return atoms * (-lags) ** np.arange(order + 1)[:, None, None]


ENTRY = KernelEntry(
    "decay",
    options={
        "response": KernelOption(
            "curve",
            "file with the instrument's response.",
            arguments=("response_times", "response"),
        )
    },
    data="real",
    position="rate",
    position_unit="1/x",
)
