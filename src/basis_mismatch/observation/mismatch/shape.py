"""A pulse that is not quite the kernel's: the kernel's own, plus small copies of it.

Shifted copies are what a filter adds, and stretched ones what a spread of widths adds.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.observation.mismatch.errors import KernelErrors
from basis_mismatch.observation.observation import Observation

# The copies' shifts in cells, and their stretches.
_SHIFTS, _STRETCHES = np.arange(1, 25) / 2, 2.0 ** np.arange(-1.5, 5, 0.5)
# The copies are tabulated at these distances from the pulse's centre, in cells.
_STEP, _POINTS = 1e-3, 6000
_LAGS = np.sinh(_STEP * np.arange(-_POINTS, _POINTS + 1))


def shifted_copies(kernel: Pulse, shape: float) -> NDArray:
    """Even and odd pairs of copies, (2, count, points), at sizes that fall with the shift."""
    later, earlier = (_profile(kernel, shape, _LAGS - s * _SHIFTS[:, None])[0] for s in (1, -1))
    copies = np.array([later + earlier, later - earlier]) / (1 + _SHIFTS[:, None] ** 2)
    return _apart(copies, kernel, shape)


def stretched_copies(kernel: Pulse, shape: float) -> NDArray:
    """Copies and their slopes, (2, count, points), at sizes that fall with the change of width."""
    stretches = _STRETCHES[:, None]
    copies = _profile(kernel, shape, _LAGS / stretches) / (stretches**2 + 1 / stretches)
    return _apart(copies, kernel, shape)


def _apart(copies: NDArray, kernel: Pulse, shape: float) -> NDArray:
    """The copies without what an amplitude or a free width can do, which keep their meaning."""
    pulse, slope = _profile(kernel, shape, _LAGS[None])[:, 0]
    own = np.array([pulse, _LAGS * slope] if kernel.shape_name else [pulse])
    weighted = own.conj() * np.gradient(_LAGS)
    return copies - copies @ np.linalg.solve(weighted @ own.T, weighted).T @ own


def _profile(kernel: Pulse, shape: float, cells: NDArray) -> NDArray:
    """The pulse at some distances from its centre, and its change over half a cell."""
    cell = kernel.cells(np.array([shape]))[0]
    values = kernel.profile(cells * cell + kernel.lag, np.full((len(cells), 1), shape), 1)
    return values * np.array([1, cell / 2])[:, None, None]


@dataclass(frozen=True, eq=False)
class PulseShape(KernelErrors):
    """`values` (2, count) are the sizes of the even and the odd `copies`, made at `width`."""

    copies: NDArray = field(kw_only=True)
    width: float = field(kw_only=True)

    def applied(self, model: Observation) -> Observation:
        model, table = copy(model), np.tensordot(self.values, self.copies, 2)
        tables = np.array([table, np.gradient(table, _LAGS)])

        def addition(parameters: NDArray, kinds: int) -> NDArray:
            kernel, shapes = cast(Pulse, model.kernel), model.kernel.shapes(parameters)
            lags, cells = _lags(model, parameters), kernel.cells(shapes)[:, None]
            rows = _interpolated(tables[:kinds], lags) * self._heights(model, parameters)
            if kinds == 1:
                return rows
            (value, slope), rows = rows, np.zeros((kinds, *lags.shape), rows.dtype)
            rows[:2] = value, -slope / cells
            # A cell is proportional to the pulse's width.
            if kernel.shape_name:
                rows[2] = (kernel.height_power * value - slope * lags) / shapes[:, None]
            return rows

        model.addition = addition
        return model

    def _heights(self, model: Observation, parameters: NDArray) -> NDArray | float:
        power = cast(Pulse, model.kernel).height_power
        return (model.kernel.shapes(parameters)[:, None] / self.width) ** power if power else 1.0

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        used, a = self.spreads > 0, model.complex_amplitudes(amplitudes)
        a = a * self._heights(model, parameters)
        tables = self.copies[used] * self.spreads[used][:, None]
        lags = _lags(model, parameters)
        components, samples = np.nonzero(np.abs(lags) < _LAGS[-1])
        left, shares = _places(lags[components, samples])
        places = np.r_[samples, samples], np.r_[left, left + 1]
        # Each sample is a short sum over the tables' points.
        sums = (
            scipy.sparse.coo_array(
                (np.r_[own - own * shares, own * shares], places), (model.size, len(_LAGS))
            )
            @ tables.T.copy()
            for own in a[components].T
        )
        return model.to_rows(np.array(list(sums)).transpose(2, 0, 1))


def _lags(model: Observation, parameters: NDArray) -> NDArray:
    kernel = cast(Pulse, model.kernel)
    cells = kernel.cells(kernel.shapes(parameters))[:, None]
    return (kernel.samples - kernel.lag - parameters[0][:, None]) / cells


def _places(lags: NDArray) -> tuple[NDArray, NDArray]:
    """The point of the tables before each lag, and the share of the way to the next."""
    places = np.arcsinh(lags) / _STEP + _POINTS
    left = np.minimum(places.astype(int), 2 * _POINTS - 1)
    return left, places - left


def _interpolated(tables: NDArray, lags: NDArray) -> NDArray:
    """Each of some tables at the lags, and zero beyond their ends."""
    values, near = np.zeros((len(tables), *lags.shape), tables.dtype), np.abs(lags) < _LAGS[-1]
    left, shares = _places(lags[near])
    for row, table in zip(values, tables, strict=True):
        row[near] = table[left] + shares * np.diff(table)[left]
    return values
