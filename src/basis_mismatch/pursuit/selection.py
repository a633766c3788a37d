"""Which components to keep: adding, dropping and exchanging them."""

from collections.abc import Callable

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.noise import (
    FEWEST_CELLS,
    LocalNoise,
    WhiteNoise,
    measured_cells,
)
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.scan import Scan, peaks
from basis_mismatch.pursuit.threshold import Threshold

# Peaks within this factor of the highest join in one round, unless they are more coherent than
# the second value, as a sidelobe or an alias is with its source.
_PEER, _COHERENT = 1 / 4, 0.3
# Fits are compared once they have converged to this many noise variances.
_SETTLED = 0.05
# From this many components on, steps and trial fits are rationed.
_MANY = 20


class Selector:
    """The moves of the pursuit. Each takes a mixture and returns a refined one.

    Attributes:
        local: Whether noise is measured near each position. That needs enough cells.
        report: Called with the number of components after each move.
    """

    def __init__(self, scan: Scan, false_alarm: float) -> None:
        self.scan = scan
        self.threshold = Threshold(scan, false_alarm)
        self.local = bool(scan.margin) and measured_cells(scan.rungs[0]) >= FEWEST_CELLS
        self.report: Callable[[int], object] = lambda count: None
        self._last: WhiteNoise | None = None

    def noise(self, mixture: Mixture) -> WhiteNoise:
        """The noise that the mixture's residual shows."""
        if self._last is None or self._last.mixture is not mixture:
            kind = LocalNoise if self.local else WhiteNoise
            self._last = kind(mixture, self.scan, self.threshold)
        return self._last

    def settle(self, mixture: Mixture) -> Mixture:
        """Refine until the mixture's `outlook` is good enough to choose by."""
        last = self._last
        quiet = last.quietest if last and last.mixture.record is mixture.record else 1.0
        # Steps are dear in a large mixture, and each later move takes more of them.
        steps = 15 if mixture.count < _MANY else 6 if mixture.count < 3 * _MANY else 2
        mixture = refine(mixture, _SETTLED * quiet, 10 * _SETTLED * quiet, steps)
        self.report(mixture.count)
        return mixture

    def promise(self, mixture: Mixture) -> NDArray:
        """The gain at each allowed point of the scan, as a multiple of the significant gain."""
        noise = self.noise(mixture)
        return noise.gains * self.scan.allowed / (noise.factor * noise.levels)

    def extend(self, mixture: Mixture, room: int) -> Mixture | None:
        """Add the strongest significant peaks, or else the most promising one, if there is any."""
        if mixture.outlook[1] <= mixture.record.floor:
            return None
        promise = self.promise(mixture)
        gains = self.noise(mixture).gains * (promise > 1)
        if (top := gains.max()) > 0:
            found = peaks(gains, gains > _PEER * top)[: min(room, 8 + mixture.count // 2)]
            if larger := self._add(mixture, found):
                return larger
        for point in peaks(promise, promise > 0)[:4]:
            if larger := self._add(mixture, point[None]):
                return larger
        return None

    def _add_strongest(self, mixture: Mixture) -> Mixture | None:
        """Add the highest peak if it stands out of white noise: its hump may be a few lines."""
        gains = self.noise(mixture).gains * self.scan.allowed
        white = WhiteNoise(mixture, self.scan, self.threshold)
        if gains.max() < 0.7 * white.factor * mixture.level:
            return None
        return self._add(mixture, gains.argmax()[None])

    def _add(self, mixture: Mixture, points: NDArray) -> Mixture | None:
        model = self.scan.model
        positions, shapes = self.scan.starts[points], self.scan.shapes[points]
        rows, overlap = model.rows(positions, shapes)
        if len(points) > 1:
            kept = ~np.triu(coherence(mixture, rows[0].conj() @ rows[0].T) > _COHERENT, 1).any(0)
            if not kept.all():
                lines = kept.repeat(model.parts)
                positions, shapes = positions[kept], shapes[kept]
                rows, overlap = rows[:, lines], overlap[:, lines]
        try:
            larger = self.settle(mixture.plus(positions, shapes, (rows, overlap)))
        except LinAlgError:
            return None
        return self._try_split(mixture, larger) if larger.inflation[-1] > 4 else larger

    def _try_split(self, mixture: Mixture, larger: Mixture) -> Mixture:
        """Split the component that the last addition leans on, if that fits better.

        Two blended components are first fitted as one. What is left can look like a correction
        to its shape, from which no small step leads to the pair.
        """
        overlaps = coherence(larger, larger.gram)[-1, : mixture.count]
        if overlaps.max(initial=0) < 0.5:
            return larger
        index, kernel, region = overlaps.argmax(), self.scan.model.kernel, self.scan.region
        shape = mixture.shapes[index]
        if kernel.shape_name:
            shape = max(0.6 * shape, kernel.shape_limits[0])
        halves = region.wrap(
            mixture.positions[index] + np.array([-0.3, 0.3]) * mixture.units[index]
        )
        try:
            rest = larger.minus(np.array([index, larger.count - 1]))
            split = self.settle(
                rest.plus(np.clip(halves, region.low, region.high), np.full(2, shape))
            )
        except LinAlgError:
            return larger
        return split if is_better(split, larger) else larger

    def fill(self, mixture: Mixture, count: int) -> Mixture:
        """Add components until there are `count`, or nothing is left to explain."""
        while mixture.count < count and (larger := self.extend(mixture, count - mixture.count)):
            mixture = larger
        return mixture

    def grow(self, mixture: Mixture, limit: int, interrupt: Callable[[Mixture], bool]) -> Mixture:
        """Add components while they are significant, and a few more, or until `interrupt`.

        Components that are still missing count as noise and can hide each other, the more so the
        fewer values the level rests on. `prune` takes back the additions that led nowhere.
        """
        patience = 6 if self.scan.margin or mixture.record.dof < 400 else 1
        misses = 0
        while mixture.count < limit and misses < patience:
            if self.local and misses and self.promise(mixture).max() < 1:
                larger = self._add_strongest(mixture)
            else:
                larger = self.extend(mixture, limit - mixture.count)
            if larger is None:
                break
            if interrupt(larger):
                return larger
            gain = mixture.outlook[1] - larger.outlook[1]
            new = slice(mixture.count, None)
            real = gain > self.bars(larger)[new]
            if self.scan.margin:
                # What only refines the shape of an imperfect line is no reason to go on.
                slight = (larger.inflation[new] > 4) & (gain < 0.01 * larger.energies.max())
                real &= ~slight & ~larger.too_broad[new]
            misses = 0 if real.any() else misses + 1
            mixture = larger
        return mixture

    def bars(self, mixture: Mixture) -> NDArray:
        """The energy that each component must explain to be significant."""
        noise = self.noise(mixture)
        bars = noise.factor * noise.at(mixture.positions, mixture.shapes)
        return np.maximum(bars, mixture.record.floor)

    def prune(self, mixture: Mixture) -> Mixture:
        """Drop components, least significant first, until every one is significant."""
        proven = np.zeros(mixture.count, bool)
        while mixture.count:
            bars = self.bars(mixture)
            held, free = mixture.worth
            if mixture.count >= _MANY:
                proven |= held > 4 * bars
            suspects = (held < bars) | ((free < 1.2 * bars) & ~proven)
            if not suspects.any():
                break
            index = np.where(suspects, held / bars, np.inf).argmin()
            smaller = self.settle(mixture.minus(index))
            if min(smaller.outlook[1] - mixture.outlook[1], held[index]) < bars[index]:
                mixture, proven = smaller, np.delete(proven, index)
            else:
                proven[index] = True
        return mixture

    def shrink(self, mixture: Mixture, count: int) -> Mixture:
        """Drop the components that are missed least, until `count` are left."""
        while mixture.count > count:
            if mixture.cost > 1.2 * mixture.outlook[1]:
                # Until the pending step is taken, a neighbour stands in for it and seems needed.
                mixture = refine(mixture, _SETTLED, steps=3)
            held, free = mixture.worth
            if self.local:
                # A significant line outranks any stronger bump of the noise.
                scale = np.where(held > self.bars(mixture), 1, 1e-12)
                mixture = self.settle(mixture.minus((held * scale).argmin()))
                continue
            suspects = [index for index in np.argsort(held) if free[index] <= held.min()][:3]
            options = [self.settle(mixture.minus(index)) for index in suspects or [held.argmin()]]
            mixture = min(options, key=lambda option: option.outlook[1])
        return mixture

    def is_doubtful(self, mixture: Mixture) -> bool:
        """Whether another choice of as many components might fit better."""
        if not mixture.count or mixture.outlook[1] <= mixture.record.floor:
            return False
        weakest = (mixture.worth[1] / self.bars(mixture)).min()
        return weakest < 1 or self.promise(mixture).max() > min(1, weakest / 3)

    def exchange(self, mixture: Mixture) -> Mixture:
        """Add components and drop as many, for as long as that improves a doubtful fit."""
        count, extra = mixture.count, 1
        for _ in range(4 + count):
            if not self.is_doubtful(mixture) or count + extra > mixture.record.capacity:
                break
            other = self.shrink(self.fill(mixture, count + extra), count)
            if is_better(other, mixture):
                mixture, extra = other, 1
            elif extra == 1 and self.promise(mixture).max() > 1:
                extra = 3
            else:
                break
        return mixture


def is_better(other: Mixture, mixture: Mixture) -> bool:
    """Whether `other` fits better by more than either has left to converge."""
    return other.outlook[1] < mixture.outlook[1] - 0.5 * mixture.level


def coherence(mixture: Mixture, gram: NDArray) -> NDArray:
    """The cosine of the angle between each two atoms, from the Gram matrix of their parts."""
    power = mixture.fold(np.abs(gram) ** 2)
    norms = np.sqrt(power.diagonal())
    return np.sqrt(power / (norms[:, None] * norms + 1e-300))
