"""How much an atom must explain for noise alone to be an unlikely cause."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincc, gammaln

from basis_mismatch.pursuit.scan import Rung, Scan


class Threshold:
    """The level that the scan of pure noise passes anywhere with probability `false_alarm`.

    The share u of a white residual that an atom with d real coefficients explains follows a
    beta law, Beta(d/2, ν/2). Along a path of unit atoms of length Λ, Rice's formula gives
    (Hotelling, 1939; Davies, 1987) the expected number of excursions above u as

        P(Beta > u) + Λ/√π · Γ((d + ν)/2)/(Γ(d/2)·Γ((ν + 1)/2)) · u^((d−1)/2)·(1 − u)^((ν−1)/2).

    Each rung is one such path. A prior cuts it into one short piece for each grid point.
    """

    def __init__(self, scan: Scan, false_alarm: float) -> None:
        self.false_alarm = false_alarm
        region = scan.region
        width = region.high - region.low
        speed = sum(_speed(rung, region.low, region.high) for rung in scan.rungs)
        self._paths = [(len(scan.rungs), width * speed)]
        if region.grid_std and region.grid is not None:
            pieces = len(region.grid)
            length = pieces * np.sqrt(2 * np.pi) * region.grid_std * speed
            self._paths.append((pieces * len(scan.rungs), length))
        self._known: dict[tuple[int, int], float] = {}

    def __call__(self, linear: int, dof: int) -> float:
        """The threshold in noise variances, when these are estimated from `dof` values."""
        if (linear, dof) not in self._known:

            def excess(log_ratio: float) -> float:
                return self._chance(np.exp(log_ratio), linear, dof) - self.false_alarm

            low, high = np.log(linear / dof), 80.0
            root = (
                low if excess(low) < 0 else high if excess(high) > 0 else brentq(excess, low, high)
            )
            self._known[linear, dof] = dof * float(np.exp(root))
        return self._known[linear, dof]

    def _chance(self, ratio: float, d: int, dof: int) -> float:
        """The expected number of places where explained over left energy passes `ratio`."""
        log_rate = gammaln((d + dof) / 2) - gammaln(d / 2) - gammaln((dof + 1) / 2)
        log_rate += (d - 1) / 2 * np.log(ratio) - (d + dof - 2) / 2 * np.log1p(ratio)
        tail = betaincc(d / 2, dof / 2, ratio / (1 + ratio))
        rate = np.exp(log_rate) / np.sqrt(np.pi)
        return float(min(pieces * tail + length * rate for pieces, length in self._paths))


def _speed(rung: Rung, low: float, high: float) -> float:
    """The mean rate at which a unit atom turns as its position changes."""
    model = rung.model
    count = int(np.clip(2**18 // len(model.kernel.samples), 2, 16))
    positions = low + (high - low) * ((np.arange(count) * 0.618034 + 0.5) % 1)
    atoms, slopes = model.measure(model.kernel.rows(positions, np.full(count, rung.shape), 1))
    energy = np.maximum(np.linalg.norm(atoms, axis=1) ** 2, 1e-300)
    along = np.abs(np.vecdot(atoms, slopes) / energy) ** 2
    speeds = np.sqrt(np.maximum(np.linalg.norm(slopes, axis=1) ** 2 / energy - along, 0))
    return float(np.minimum(speeds, 10 / rung.cell).mean())
