"""A pulse that is not quite the kernel's: the kernel's own, plus small copies of it.

Shifted copies are what a filter adds, and stretched ones what a spread of widths adds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
import scipy
from numpy.typing import NDArray

from basis_mismatch.kernels.pulse import Pulse
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, frozen, no_values
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import FEWEST_COLOURED, Setup
from basis_mismatch.pursuit.terms.effects import RandomEffects
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings, share_price

# The copies' shifts in cells, and their stretches.
_SHIFTS, _STRETCHES = np.arange(1, 25) / 2, 2.0 ** np.arange(-1.5, 5, 0.5)
# A pulse extends over about so many cells.
_EXTENT = 4
# The copies are tabulated at these distances from the pulse's centre, in cells.
_STEP, _POINTS = 1e-3, 6000
_LAGS = np.sinh(_STEP * np.arange(-_POINTS, _POINTS + 1))
_COARSE = slice(None, None, 50)
# A share of a peak's area below zero costs as much as an error with so many times that share.
_DIPS = 10


def shifted_copies(kernel: Pulse, shape: float) -> NDArray:
    """Even and odd pairs of copies, (2, count, points), at sizes that fall with the shift."""
    later, earlier = (_profile(kernel, shape, _LAGS - s * _SHIFTS[:, None])[0] for s in (1, -1))
    copies = np.array([later + earlier, later - earlier]) / (1 + _SHIFTS[:, None] ** 2)
    return _apart(copies, kernel, shape)


def stretched_copies(kernel: Pulse, shape: float) -> NDArray:
    """Copies and their slopes, (2, count, points), at sizes that fall with the change of width.

    A copy that does not end within the record would count some of the baseline as the pulse's.
    """
    cells = kernel.span / kernel.cells(np.array([shape]))[0]
    stretches = _STRETCHES[max(cells / _EXTENT, 2) >= _STRETCHES, None]
    copies = _profile(kernel, shape, _LAGS / stretches) / (stretches**2 + 1 / stretches)
    return _apart(copies, kernel, shape)


def _apart(copies: NDArray, kernel: Pulse, shape: float) -> NDArray:
    """The copies without what an amplitude or a free width can do, which keep their meaning."""
    pulse, slope = _profile(kernel, shape, _LAGS[None])[:, 0]
    own = np.array([pulse, _LAGS * slope] if kernel.shape_name else [pulse])
    weighted = own.conj() * np.gradient(_LAGS)
    if kernel.height_power == -1:  # The amplitude is the area, so no copy may have any.
        weighted[0] = np.gradient(_LAGS)
    return copies - copies @ np.linalg.solve(weighted @ own.T, weighted).T @ own


def _profile(kernel: Pulse, shape: float, cells: NDArray) -> NDArray:
    """The pulse at some distances from its centre, and its change over half a cell."""
    cell = kernel.cells(np.array([shape]))[0]
    values = kernel.profile(cells * cell + kernel.lag, np.full((len(cells), 1), shape), 1)
    return values * np.array([1, cell / 2])[:, None, None]


@frozen
class PulseShape(RandomEffects):
    """`values` (2, count) are the sizes of the even and the odd `copies`, made at `width`.

    If amplitudes are areas, `peak` is the kernel's own pulse.
    """

    copies: NDArray = no_values()
    peak: NDArray = no_values()
    width: float = 0.0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        enough = setup.model.size * setup.snapshots >= FEWEST_COLOURED
        return [cls()] if setup.learns_kernel and setup.model.kernel.is_pulse and enough else []

    def price(self, earlier: Sequence[Role]) -> float:
        """A peak seldom dips below zero. Beneath a baseline, such dips would hide its area."""
        if not (self.peak.size and self.values.size):
            return super().price(earlier)
        peak = self.peak[_COARSE] + np.tensordot(self.values, self.copies[..., _COARSE], 2)
        dips = np.trapezoid(peak.clip(None, 0), _LAGS[_COARSE])
        dips /= np.trapezoid(self.peak[_COARSE], _LAGS[_COARSE])
        return super().price(earlier) + share_price(-_DIPS * float(dips))

    def evidence(self, residuals: Residuals) -> NDArray:
        kernel = residuals.whitening.model.kernel
        later, earlier = (residuals.signal(kernel.moved(s * kernel.resolution)) for s in (1, -1))
        return residuals.gain_along(later + earlier, later - earlier) - PARAMETER

    def starts(self, fit: Mixture) -> Iterator[Self]:
        if gathers(fit) if fit.problem.model.sensing is None else super().starts(fit):
            kernel = cast(Pulse, fit.problem.model.kernel)
            width = float(np.median(kernel.shapes(fit.parameters)))
            kernel = kernel.sharing(kernel.shared_values(fit.parameters))
            term = replace(self, width=width)
            if kernel.height_power == -1:
                term = replace(term, peak=_profile(kernel, width, _LAGS[None])[0, 0])
            for copies in shifted_copies(kernel, width), stretched_copies(kernel, width):
                yield replace(term, profile=np.ones(copies.shape[:2]), copies=copies)

    def priors(self) -> list[Self]:
        """Only the odd part can move a position."""
        return [replace(self, groups=((0,), (1,))[:count]) for count in (1, 2)]

    def apply(self, model: Observation) -> None:
        table = np.tensordot(self.values, self.copies, 2)
        model.addition = partial(self._addition, np.array([table, np.gradient(table, _LAGS)]))

    def _addition(self, tables: NDArray, kernel: Any, parameters: NDArray, kinds: int) -> NDArray:
        lags, shapes = _lags(kernel, parameters), kernel.shapes(parameters)
        rows = _interpolated(tables[:kinds], lags) * self._heights(kernel, parameters)
        if kinds == 1:
            return rows
        (value, slope), rows = rows, np.zeros((kinds, *lags.shape), rows.dtype)
        rows[:2] = value, -slope / kernel.cells(shapes)[:, None]
        # A cell is proportional to the pulse's width.
        if kernel.shape_name:
            rows[2] = (kernel.height_power * value - slope * lags) / shapes[:, None]
        return rows

    def _heights(self, kernel: Pulse, parameters: NDArray) -> NDArray | float:
        power = kernel.height_power
        return (kernel.shapes(parameters)[:, None] / self.width) ** power if power else 1.0

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        kernel = cast(Pulse, model.kernel)
        a = model.complex_amplitudes(amplitudes) * self._heights(kernel, parameters)
        tables, lags = self.copies[self.used].T.copy(), _lags(kernel, parameters)
        components, samples = np.nonzero(np.abs(lags) < _LAGS[-1])
        left, shares = _places(lags[components, samples])
        places, shape = (
            (np.r_[samples, samples], np.r_[left, left + 1]),
            (lags.shape[1], len(_LAGS)),
        )
        # Each sample is a short sum over the tables' points.
        sums = [
            scipy.sparse.coo_array((np.r_[own - own * shares, own * shares], places), shape)
            @ tables
            for own in a[components].T
        ]
        return model.received(np.transpose(sums, (2, 0, 1)))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.sizes["shape"] = size = self.change(fit)
        findings.errors.append(f"the pulses' shape differs from the kernel's by {100 * size:.2g}%")
        if self.peak.size and fit.noise.is_coloured:
            findings.amplitude_doubt = abs(self._wings(fit)) / 2

    def _wings(self, fit: Mixture) -> float:
        """The share of a peak's area that lies far from it, where a baseline could hold it too."""
        kernel = cast(Pulse, fit.problem.model.kernel)
        kernel = kernel.sharing(kernel.shared_values(fit.parameters))
        own = _profile(kernel, self.width, _LAGS[None])[0, 0]
        wings = (own + np.tensordot(self.values, self.copies, 2)) * (np.abs(_LAGS) > _EXTENT / 2)
        return float(np.trapezoid(wings, _LAGS) / np.trapezoid(own, _LAGS))


def gathers(fit: Mixture) -> bool:
    """Whether the misfit is larger at the pulses than elsewhere, by two standard errors."""
    # Pulses that are still missing count as misfit, though they are set aside as runs of outliers.
    noise, few = fit.noise, len(fit.noise.outliers) < 0.02 * fit.problem.model.size
    kept = [t for t in noise.processes if not t.is_mismatch]
    kept += [t for t in noise.variances if few and len(t.outliers)]
    noise = Noise(noise.samples, kept)
    weights, squares = (
        np.abs(fit.signal(slice(None))) / np.sqrt(noise.white),
        noise.innovations(fit.misfit) ** 2,
    )
    weights -= weights.mean()
    return bool(np.vdot(weights, squares) > 2 * np.linalg.norm(weights) * squares.mean() * 2**0.5)


def _lags(kernel: Pulse, parameters: NDArray) -> NDArray:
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
