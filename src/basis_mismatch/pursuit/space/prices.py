"""What a component must pay in the score, so that noise alone yields one at the stated rate."""

from bisect import bisect
from functools import cache
from itertools import combinations
from math import comb, exp, factorial, lgamma, log, log1p, pi, sqrt
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincc

from basis_mismatch.kernels.geometry import metric, spread_points
from basis_mismatch.pursuit.space.scan import Scan
from basis_mismatch.pursuit.space.track import Track

# The price of a harmonic that follows the one before it. Noise pays it in 3% of the records, and
# does little harm there, since it makes no further component.
HARMONIC = 3.5
# The atoms for each that the data can determine, from which they are many, and far too many.
_OVERCOMPLETE = 4, 16


class Prices:
    """The thresholds of the first, second, … component, and the constants that go with them.

    The share u of a white residual that an atom with d real coefficients explains follows a
    beta law, Beta(d/2, ν/2). Along a path of unit atoms of length Λ, Rice's formula gives
    (Hotelling, 1939; Davies, 1987) the expected number of excursions above u as

        P(Beta > u) + Λ/√π · Γ((d + ν)/2)/(Γ(d/2)·Γ((ν + 1)/2)) · u^((d−1)/2)·(1 − u)^((ν−1)/2).

    Over an area or a volume there is one more such term for each (Worsley, 1994; Kuriki and
    Takemura, 2001). Each track of the scan is one such set of atoms. A prior cuts it into a small
    piece for each grid point.

    Attributes:
        linear: d.
        dof: The real values in the data, less the background's coefficients, plus the `known`
            number of values that the noise level is worth beforehand.
        width: That of the search range, weighted by the prior on positions.
    """

    def __init__(
        self, scan: Scan, false_alarm: float, snapshots: int, positive: bool, known: int
    ) -> None:
        model, region, first = scan.model, scan.region, scan.tracks[0]
        self.linear = snapshots * model.parts
        self.dof = snapshots * (model.length - len(model.background)) + known
        self._false_alarm, self._own, self._signs = false_alarm, model.own, 1 + positive
        share = 1.0 if region.is_level else region.density(first.points).mean()
        self.width = np.ptp(region.ranges[0]) * share
        atoms = share * np.count_nonzero(scan.allowed) / scan.per_cell**model.kernel.dimensions
        self._weaker = np.interp(atoms * model.parts / model.length, _OVERCOMPLETE, (2, 0))
        probes = [_probed(track, track.shape, region.ranges) for track in scan.tracks]
        # Refinement reaches widths below the first track's, and noise has the most chances there.
        if 0 < (least := model.kernel.shape_limits[0]) < first.shape:
            probes.append(_probed(first, least, region.ranges))
        forms, cells, widths = map(np.array, zip(*probes, strict=True))
        _check_geometry(scan, forms[0])
        self._usual = forms.diagonal(0, 2, 3).mean((0, 1))[: cells.shape[-1], None] / 2
        self._paths = [_measures(forms, widths / cells * share ** (1 / cells.shape[-1]))]
        if region.grid_std is not None:
            spreads = region.grid_std[:, 0] / cells
            self._paths.append(region.grid.shape[1] * _measures(forms, sqrt(2 * pi) * spreads))
            scales = np.ones(forms.shape[:3])
            scales[..., : cells.shape[-1]] = np.minimum(spreads, 1)
            forms, self._usual = forms * scales[..., None] * scales[..., None, :], 0 * self._usual
        self._spreads = np.sqrt(np.abs(np.linalg.eigvalsh(forms))).mean((0, 1))
        self._thresholds, self._totals, self._lock = [0.0], [0.0], Lock()

    def threshold(self, count: int) -> float:
        """The energy that the last of `count` components must explain, over what it leaves."""
        with self._lock:
            self._extend(count)
        return self._thresholds[count]

    def thresholds(self, counts: NDArray) -> NDArray:
        """`threshold` for each of some counts."""
        self.threshold(counts.max())
        return np.array(self._thresholds)[counts]

    def total(self, count: int) -> float:
        """The sum of the constants of `count` components."""
        with self._lock:
            self._extend(count)
        return self._totals[count]

    def slowness(self, speeds: NDArray, count: int) -> float:
        """Twice the price of lying where atoms hardly change, as at an array's horizon.

        A position needs no fine tuning there, so noise would otherwise find it cheap.
        """
        energy = self.dof * self.threshold(count)
        return float((np.log1p(energy * self._usual) - np.log1p(energy * speeds)).clip(0).sum())

    def harmonics(self, labels: NDArray, numbers: NDArray, dof: int) -> float:
        """For the lines of families beyond one each. A gap of g has the prior odds 1/g²."""
        order = np.lexsort((numbers, labels))
        firsts, numbers = np.diff(labels[order], prepend=-1) != 0, numbers[order]
        gaps = np.where(firsts, numbers, np.diff(numbers, prepend=0)).clip(1)
        further, ratio = np.count_nonzero(~firsts), self.threshold(int(firsts.sum()))
        price = HARMONIC * (further + np.count_nonzero(gaps[firsts] > 1)) + 2 * np.log(gaps).sum()
        return price * self.dof / dof - further * self.linear / 2 * log(ratio)

    def waived(self, strengths: NDArray, is_stated: bool) -> float:
        """What components with these multiples of the threshold need not pay.

        Part of each price keeps false alarms rare. A component that is clearly none gets it back,
        or else a crowd would lose to noise as a whole. In stated noise the threshold is exact, so
        two weaker ones get it back too. More than that is what coloured noise looks like. Where
        atoms far outnumber the data, noise has pairs that seem strong beside each other, so there
        they need a clear one.
        """
        clear = np.interp(strengths, (5, 20), (0, 1)).sum()
        if is_stated:
            weaker = np.interp(clear, (0, 1), (self._weaker, 2))
            clear = min(np.interp(strengths, (1, 1.75), (0, 1)).sum(), clear + weaker)
        return -log(self._false_alarm) * clear

    def _extend(self, count: int) -> None:
        """With its constant, a lone component at its threshold leaves the score as it is."""
        d = self.linear
        for before in range(len(self._totals) - 1, count):
            dof = self.dof - before * (d + self._own)
            ratio = self._solve(max(dof - d, 1))
            volume = d * log(ratio) + np.log1p(self.dof * ratio * self._spreads**2).sum()
            self._thresholds.append(ratio)
            self._totals.append(self._totals[-1] + (dof * log1p(ratio) - volume) / 2)

    def _solve(self, dof: int) -> float:
        d, half = self.linear, (self.linear + dof) / 2

        def excess(log_ratio: float) -> float:
            ratio = exp(log_ratio)
            rates = [betaincc(d / 2, dof / 2, ratio / (1 + ratio))]
            for order in range(1, len(self._paths[0])):
                terms = (
                    factor
                    * exp(
                        size
                        + lgamma(half)
                        - lgamma(half - power)
                        + power * log_ratio
                        - (half - 1) * log1p(ratio)
                    )
                    for factor, size, power in _density(d, order)
                    if power < half
                )
                rates.append(max(sum(terms), 0))
            chance = min(path @ rates for path in self._paths) / self._signs
            return log(chance / self._false_alarm + 1e-300)

        # By bisection, since importing SciPy's root finders would be a tenth of a command's time.
        low, step = log(d / dof), 2**-16
        steps = range(int((80 - low) / step))
        return exp(low + step * bisect(steps, 0.0, key=lambda n: -excess(low + step * n)))


@cache
def _density(d: int, order: int) -> list[tuple[float, float, float]]:
    """The Euler characteristic density of a χ² field, as terms c·exp(s)·(t/2)^p·exp(−t/2)."""
    terms = []
    for pairs in range((order + 1) // 2):
        for m in range(order - 2 * pairs):
            factor = comb(d - 1, order - 1 - m - 2 * pairs) * (-1) ** (order - 1 + m + pairs)
            factor *= factorial(order - 1) / (factorial(m) * factorial(pairs) * 2**pairs)
            power = (d - order) / 2 + m + pairs
            size = (power + 1 - d / 2) * log(2) - order / 2 * log(2 * pi) - lgamma(d / 2)
            terms += [(factor, size, power)] * bool(factor)
    return terms


def _probed(track: Track, shape: float, ranges: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """At some points of a track: the metric in cells, those cells, and the range's widths.

    The widths are those of a lattice with the same steps throughout as it has at the point.
    """
    model, kernel, count = track.model, track.model.kernel, len(ranges)
    longest = max(kernel.data_shape) if model.sensing is None else len(kernel.samples)
    number = int(np.clip(2**18 // longest, 2, 16 if count == 1 else 128))
    sizes = np.array([len(axis) for axis in track.axes])
    places = spread_points(np.c_[0 * sizes, sizes], number).astype(int)
    points, widths = np.empty((2, *places.shape))
    for k, axis in enumerate(track.axes):
        points[k] = axis[places[k]]
        widths[k] = len(axis) * np.gradient(axis)[places[k]] if len(axis) > 1 else np.ptp(ranges[k])
    parameters = kernel.parameters(points, shape)
    if model.sensing is None:
        forms = kernel.metric(parameters)
    else:
        forms = metric(model.measure(kernel.jacobian(parameters)))
    units, forms = kernel.units(parameters)[: model.own].T, forms[:, : model.own, : model.own]
    scales = units / np.maximum(np.sqrt(np.abs(forms.diagonal(0, 1, 2))) * units / 30, 1)
    return forms * scales[:, None] * scales[..., None], units[:, :count], widths.T


def _measures(forms: NDArray, sides: NDArray) -> NDArray:
    """The number of boxes of atoms, then their length, area, …, from their `sides` in cells."""
    count = sides.shape[-1]
    measures = np.zeros(count + 1)
    for order in range(count + 1):
        for axes in map(list, combinations(range(count), order)):
            volumes = np.sqrt(np.abs(np.linalg.det(forms[..., axes, :][..., axes])))
            measures[order] += (volumes * sides[..., axes].prod(-1)).mean(1).sum()
    return measures


def _check_geometry(scan: Scan, forms: NDArray) -> None:
    """Refuse coordinates that can change together and leave every atom as it is."""
    names = np.array(scan.model.kernel.coordinates)
    values, axes = np.linalg.eigh(forms[:, : len(names), : len(names)])
    if len(names) > 1 and (values[:, 0] <= 1e-10 * values[:, -1]).all():
        blind = names[np.abs(axes[:, :, 0]).mean(0) > 0.02]
        fault = (
            "cannot tell " + " from ".join(blind) if len(blind) > 1 else f"do not show {blind[0]}"
        )
        raise ValueError(
            f"these samples {fault}: a whole line of positions has the same atom; fix one "
            "coordinate, or add samples off their line or plane"
        )
