"""The refined pursuit for one record: choose, tidy, and converge."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.correction.pursuit.aliases import resolve_aliases
from basis_mismatch.correction.pursuit.mixture import Mixture, Record, refine
from basis_mismatch.correction.pursuit.selection import Selector, coherence

# A component cancels others, or the background, if it has this many times the energy of their
# sum. Up to the second factor it may stay if its amplitude is five standard errors from zero.
_CANCELS, _CANCELS_FAR = 4.0, 100.0
# Under local noise, components closer than this many cells stay apart only if both amplitudes
# are that many standard errors from zero.
CLOSE_CELLS, _CONVINCING = 1.5, 10.0
_HIGHEST_DRIFT = 8


class Pursuit:
    """Run the pursuit on a record.

    Attributes:
        mixture: The result.
        selector: The moves, for the background in use.
        stop_reason: As in `Recovery`.
        drift: The degree of the polynomial that joined the background, or 0.
        removed: For each component taken out in tidying: the kind of fault, its position, and the
            energy that went unexplained with it.
        aliases: Pairs of a component's index and a position that fits nearly as well.
    """

    def __init__(
        self, record: Record, selectors: Callable[[int], Selector], sparsity: int | None, limit: int
    ) -> None:
        self._selectors, self._limit = selectors, min(limit, record.capacity)
        self.selector = selectors(0)
        self.drift = 0
        self.removed: list[tuple[str, float, float]] = []
        self.stop_reason = "noise" if sparsity is None else "sparsity"
        mixture = Mixture.empty(record)
        while True:
            mixture = self._choose(mixture, sparsity)
            wider = self._with_drift(mixture, sparsity or 0)
            if wider is None:
                break
            mixture = wider
        mixture = self._tidy(mixture) if sparsity is None else self._tidy_to(mixture, sparsity)
        mixture, self.aliases = resolve_aliases(mixture, self.selector)
        # A prior's weight is itself an estimate, so further digits would mean nothing.
        tolerance = 1e-3 if record.region.grid_std else 1e-12
        self.mixture = refine(mixture, tolerance, steps=60)
        exact = self.mixture.cost <= self.mixture.record.floor
        if sparsity is None and exact:
            self.stop_reason = "exact"
        elif self.mixture.count < (sparsity or 0):
            self.stop_reason = "exact" if exact else "unresolved"

    def _choose(self, mixture: Mixture, sparsity: int | None) -> Mixture:
        selector = self.selector
        if sparsity is not None:
            return selector.exchange(selector.fill(mixture, sparsity))
        # With most of the data spent on parameters, any choice would seem to fit.
        limit = min(self._limit, max(1, 3 * mixture.record.capacity // 4), mixture.record.capacity)
        mixture = selector.prune(selector.grow(mixture, limit))
        self.stop_reason = "limit" if mixture.count >= limit else "noise"
        return mixture

    def _with_drift(self, mixture: Mixture, least: int) -> Mixture | None:
        """The mixture on a background of higher degree, if components stand in for a drift."""
        record, model = mixture.record, mixture.record.model
        if "offset" not in model.background_names or self.drift >= _HIGHEST_DRIFT:
            return None
        if not mixture.count:
            return None
        hidden = mixture.fold((np.abs(mixture.overlap[0]) ** 2).sum(1)) / mixture.fold(
            mixture.norms
        )
        standing_in = (hidden > 0.25) & (self._cancelling(mixture) | mixture.at_edge.any(0))
        if not standing_in.any():
            return None
        selector = self._selectors(self.drift + 2)
        wider = Record(selector.scan.model, record.region, record.snapshots, record.precision)
        kept = hidden < 0.05
        if wider.capacity < max(least, kept.sum() + 1):
            return None
        self.selector, self.drift = selector, self.drift + 2
        return selector.settle(Mixture(wider, mixture.positions[kept], mixture.shapes[kept]))

    def levels(self, mixture: Mixture) -> NDArray:
        """The noise level at each component, with the misfit that tidying left beside it."""
        levels = self.selector.noise(mixture).at(mixture.positions, mixture.shapes)
        if not self.removed or not self.selector.scan.margin:
            return levels
        _, places, energies = map(np.array, zip(*self.removed, strict=True))
        cells = mixture.units[: mixture.count, None]
        distances = mixture.record.region.distance(mixture.positions[:, None], places) / cells
        leakage = np.maximum(distances / CLOSE_CELLS, 1) ** -2
        return levels + leakage @ energies / (mixture.record.linear + mixture.record.model.free)

    def _cancelling(self, mixture: Mixture) -> NDArray:
        """Which components are large only because others, or the background, undo them."""
        if mixture.inflation.max() < _CANCELS:
            return np.zeros(mixture.count, bool)
        a = mixture.amplitudes
        products = mixture.fold((mixture.gram * (a.conj() @ a.T)).real)
        groups = coherence(mixture, mixture.gram) > 0.3
        together = ((groups @ products) * groups).sum(1)
        unsure = (mixture.worth[1] < 25 * self.levels(mixture)) | mixture.at_edge.any(0)
        return mixture.energies > np.where(unsure, _CANCELS, _CANCELS_FAR) * together

    def _split(self, mixture: Mixture) -> NDArray:
        """Which components are the weaker half of a close pair that may be one imperfect line."""
        cells = mixture.units[: mixture.count]
        distances = mixture.record.region.distance(mixture.positions[:, None], mixture.positions)
        close = distances < CLOSE_CELLS * np.minimum(cells[:, None], cells)
        unsure = mixture.worth[1] < _CONVINCING**2 * self.levels(mixture)
        weaker = mixture.energies[:, None] < mixture.energies
        return (close & weaker & (unsure[:, None] | unsure)).any(1)

    def _tidy(self, mixture: Mixture) -> Mixture:
        """Remove components that cancel or split a line, the least useful first."""
        while mixture.count:
            kind, faulty = "cancelling", self._cancelling(mixture)
            if self.selector.scan.margin and (split := self._split(mixture)).any():
                kind, faulty = "pair", split
            if not faulty.any():
                break
            index = np.where(faulty, mixture.worth[0], np.inf).argmin()
            smaller = self.selector.settle(mixture.minus(index))
            loss = max(smaller.outlook[1] - mixture.outlook[1], 0.0)
            if loss > self.selector.bars(mixture)[index]:
                self.removed.append((kind, float(mixture.positions[index]), loss))
            mixture = smaller
        return mixture

    def _tidy_to(self, mixture: Mixture, sparsity: int) -> Mixture:
        """Tidy, and make up the number with components found beside the faulty ones."""
        most = min(3 * sparsity + 4, self._limit + 4, mixture.record.capacity)
        while True:
            self.removed = []
            tidy = self._tidy(mixture)
            if tidy.count >= sparsity:
                return self._tidy(self.selector.shrink(tidy, sparsity))
            larger = self.selector.fill(mixture, min(mixture.count + sparsity - tidy.count, most))
            if larger.count == mixture.count:
                return tidy
            mixture = larger
