"""What a component must pay in the score, so that noise alone yields one at the stated rate."""

from math import exp, lgamma, log, log1p, pi, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import betaincc

from basis_mismatch.pursuit.scan import Scan, Track


class Prices:
    """The thresholds of the first, second, … component, and the constants that go with them.

    The share u of a white residual that an atom with d real coefficients explains follows a
    beta law, Beta(d/2, ν/2). Along a path of unit atoms of length Λ, Rice's formula gives
    (Hotelling, 1939; Davies, 1987) the expected number of excursions above u as

        P(Beta > u) + Λ/√π · Γ((d + ν)/2)/(Γ(d/2)·Γ((ν + 1)/2)) · u^((d−1)/2)·(1 − u)^((ν−1)/2).

    Each track of the scan is one such path. A prior cuts it into a short piece for each grid point.

    Attributes:
        linear: d.
        dof: The real values in the data, less the background's coefficients.
        width: That of the search range, weighted by the prior on positions.
    """

    def __init__(self, scan: Scan, false_alarm: float, snapshots: int) -> None:
        model, region = scan.model, scan.region
        self.linear = snapshots * model.parts
        self.dof = snapshots * (model.length - len(model.background))
        self._false_alarm, self._free = false_alarm, model.free
        speeds = np.array([_speeds(track, region.low, region.high) for track in scan.tracks])
        cells = np.array([track.cell for track in scan.tracks])
        speed = float((speeds[:, 0] / cells).sum())
        self.width = (region.high - region.low) * region.density(scan.tracks[0].positions).mean()
        self._paths = [(len(cells), self.width * speed)]
        self._spreads = speeds.mean(0)
        if region.grid_std:
            pieces = len(region.grid)
            self._paths += [(pieces * len(cells), pieces * sqrt(2 * pi) * region.grid_std * speed)]
            self._spreads[0] *= min(region.grid_std / cells[0], 1)
        self._thresholds, self._totals = [0.0], [0.0]

    def threshold(self, count: int) -> float:
        """The energy that the last of `count` components must explain, over what it leaves."""
        self._extend(count)
        return self._thresholds[count]

    def total(self, count: int) -> float:
        """The sum of the constants of `count` components."""
        self._extend(count)
        return self._totals[count]

    def refund(self, strengths: NDArray, coloured: bool) -> float:
        """What is returned to components with these multiples of the threshold.

        Part of each price keeps false alarms rare. A component that is clearly none gets it back,
        or else a crowd would lose to noise as a whole. In white noise the threshold is exact, so
        two weaker ones get it back too. More than that is what coloured noise looks like.
        """
        clear = np.interp(strengths, (2, 6), (0, 1)).sum()
        if not coloured:
            clear = min(np.interp(strengths, (1, 1.75), (0, 1)).sum(), clear + 2)
        return -log(self._false_alarm) * clear

    def _extend(self, count: int) -> None:
        """With its constant, a lone component at its threshold leaves the score as it is."""
        d = self.linear
        for before in range(len(self._totals) - 1, count):
            dof = self.dof - before * (d + self._free)
            ratio = self._solve(max(dof - d, 1))
            volume = d * log(ratio) + np.log1p(self.dof * ratio * self._spreads**2).sum()
            self._thresholds.append(ratio)
            self._totals.append(self._totals[-1] + (dof * log1p(ratio) - volume) / 2)

    def _solve(self, dof: int) -> float:
        d = self.linear
        scale = lgamma((d + dof) / 2) - lgamma(d / 2) - lgamma((dof + 1) / 2)

        def excess(log_ratio: float) -> float:
            ratio = exp(log_ratio)
            rate = exp(scale + (d - 1) / 2 * log_ratio - (d + dof - 2) / 2 * log1p(ratio))
            tail = betaincc(d / 2, dof / 2, ratio / (1 + ratio))
            chance = min(pieces * tail + length * rate / sqrt(pi) for pieces, length in self._paths)
            return log(chance / self._false_alarm + 1e-300)

        low, high = log(d / dof), 80.0
        if excess(low) < 0 or excess(high) > 0:
            return exp(low if excess(low) < 0 else high)
        return exp(brentq(excess, low, high, xtol=1e-4))


def _speeds(track: Track, low: float, high: float) -> NDArray:
    """The mean angle by which a unit atom turns as each parameter moves by one unit."""
    model = track.model
    count = int(np.clip(2**18 // len(model.kernel.samples), 2, 16))
    positions = low + (high - low) * ((np.arange(count) * 0.618034 + 0.5) % 1)
    shapes = np.full(count, track.shape)
    rows = model.kernel.rows(positions, shapes, 1)
    if model.free == 2:
        rows = np.concatenate([rows, model.kernel.shape_rows(positions, shapes, rows[0])[None]])
    rows = model.measure(rows)
    energy = np.maximum(np.vecdot(rows, rows).real, 1e-300)
    turning = energy[1:] / energy[0] - np.abs(np.vecdot(rows[0], rows[1:]) / energy[0]) ** 2
    units = model.units(np.array([positions, shapes])[: model.free])
    return np.minimum(np.sqrt(np.maximum(turning, 0)) * units, 30).mean(1)
