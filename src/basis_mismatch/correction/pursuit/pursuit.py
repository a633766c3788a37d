"""The refined pursuit for one record: choose, tidy, and converge."""

from collections.abc import Callable

import numpy as np

from basis_mismatch.correction.pursuit.absorb import absorb_noise
from basis_mismatch.correction.pursuit.aliases import resolve_aliases
from basis_mismatch.correction.pursuit.mixture import Mixture, Record, refine
from basis_mismatch.correction.pursuit.selection import Selector
from basis_mismatch.correction.pursuit.starts import second_start
from basis_mismatch.correction.pursuit.tidy import Tidier

_HIGHEST_DRIFT = 8


class Pursuit:
    """Run the pursuit from a mixture, which may be empty.

    Args:
        selectors: Gives the selector for a background with a drift of some degree.
        sparsity: The number of components, or None to choose at most `limit`.

    Attributes:
        mixture: The components found.
        selector, tidier: The moves and the checks, for the background in use.
        estimate, judge: The mixture refitted with humps of noise absorbed, and its checks.
        stop_reason: As in `Recovery`.
        drift: The degree of the polynomial that joined the background, or 0.
        aliases: Pairs of a component's index and a position that fits nearly as well.
    """

    def __init__(
        self, start: Mixture, selectors: Callable[[int], Selector], sparsity: int | None, limit: int
    ) -> None:
        self._selectors, self._sparsity, self._limit = selectors, sparsity, limit
        self.selector = selectors(0)
        self.tidier = Tidier(self.selector)
        self.drift = 0
        self.stop_reason = "sparsity"
        mixture = self._choose(start)
        while wider := self._with_drift(mixture):
            mixture = self._choose(wider)
        mixture = self._tidy(mixture)
        mixture, self.aliases = resolve_aliases(mixture, self.selector)
        self.mixture = self._converge(mixture)
        # The last steps can still lead into a faulty pair.
        while (tidy := self.tidier.tidy(self.mixture, sparsity is None)) is not self.mixture:
            mixture, self.aliases = resolve_aliases(tidy, self.selector)
            self.mixture = self._converge(mixture)

        self.estimate, absorbed = absorb_noise(self.mixture, self.selector)
        self.judge = self.tidier
        if self.estimate is not self.mixture:
            self.estimate = self._converge(self.estimate)
            self.judge = Tidier(self.selector, absorbed)

        exact = self.mixture.cost <= self.mixture.record.floor
        if self.mixture.count < (sparsity or 0):
            self.stop_reason = "exact" if exact else "unresolved"
        elif sparsity is None and exact:
            self.stop_reason = "exact"

    def _choose(self, mixture: Mixture) -> Mixture:
        selector, capacity = self.selector, mixture.record.capacity
        mixture = selector.settle(mixture)
        if self._sparsity is not None:
            return second_start(selector.exchange(selector.fill(mixture, self._sparsity)), selector)
        # With most of the data spent on parameters, any choice would seem to fit.
        limit = min(self._limit, max(1, 3 * capacity // 4))
        mixture = selector.prune(selector.grow(mixture, limit))
        self.stop_reason = "limit" if mixture.count >= limit else "noise"
        return mixture

    def _with_drift(self, mixture: Mixture) -> Mixture | None:
        """The mixture on a background of higher degree, if components stand in for a drift."""
        record, names = mixture.record, mixture.record.model.background_names
        if "offset" not in names or self.drift >= _HIGHEST_DRIFT or not mixture.count:
            return None
        overlap = mixture.fold((np.abs(mixture.overlap[0]) ** 2).sum(1))
        hidden = overlap / mixture.fold(mixture.norms)
        suspect = self.tidier.cancelling(mixture) | mixture.at_edge.any(0)
        if not (suspect & (hidden > 0.25)).any():
            return None
        selector = self._selectors(self.drift + 2)
        wider = Record(selector.scan.model, record.region, record.snapshots, record.precision)
        kept = hidden < 0.05
        if wider.capacity < max(self._sparsity or 0, kept.sum() + 1):
            return None
        self.selector, self.tidier, self.drift = selector, Tidier(selector), self.drift + 2
        return Mixture(wider, mixture.positions[kept], mixture.shapes[kept])

    def _tidy(self, mixture: Mixture) -> Mixture:
        """Tidy, and make up a given number with components found beside the faulty ones."""
        selector, tidier, sparsity = self.selector, self.tidier, self._sparsity
        if sparsity is None:
            return tidier.tidy(mixture, prune=True)
        most = min(3 * sparsity + 4, self._limit + 4, mixture.record.capacity)
        while True:
            tidier.removed.clear()
            tidy = tidier.tidy(mixture, prune=False)
            if tidy.count > sparsity:
                return tidier.tidy(selector.shrink(tidy, sparsity), prune=False)
            larger = selector.fill(mixture, min(mixture.count + sparsity - tidy.count, most))
            if larger is mixture:
                return tidy
            mixture = larger

    def _converge(self, mixture: Mixture) -> Mixture:
        # A prior's weight is itself an estimate, so further digits would mean nothing.
        return refine(mixture, 1e-2 if mixture.record.region.grid_std else 1e-12, steps=60)
