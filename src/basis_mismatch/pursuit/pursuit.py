"""The refined pursuit for one record: choose, tidy, and converge."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.absorb import absorb_line_shapes, absorb_noise
from basis_mismatch.pursuit.aliases import resolve_aliases
from basis_mismatch.pursuit.clusters import simplify, untangle
from basis_mismatch.pursuit.mixture import Mixture
from basis_mismatch.pursuit.record import Record
from basis_mismatch.pursuit.refine import refine
from basis_mismatch.pursuit.selection import Selector
from basis_mismatch.pursuit.starts import release, restart
from basis_mismatch.pursuit.tidy import Tidier

_HIGHEST_DRIFT, _LONGEST_LEAD = 8, 32
# A right model is called imperfect with about this probability, for each test of its residual.
UNLIKELY = 1e-4


class Pursuit:
    """Run the pursuit from a mixture, which may be empty.

    Args:
        selectors: Gives the selector for a background widened by a drift and a lead.
        sparsity: The number of components, or None to choose at most `limit`.

    Attributes:
        mixture: The components found.
        selector, tidier: The moves and the checks, for the background in use.
        estimate, judge: The mixture refitted with humps of noise absorbed, and its checks.
        stop_reason: As in `Recovery`.
        drift: The degree of the polynomial that joined the background, or 0.
        lead: The number of first samples that did, in place of lines too damped to measure.
        imperfect: Whether the residual beside each component shows that it is no exact line.
        aliases: Pairs of a component's index and a position that fits nearly as well.
    """

    def __init__(
        self,
        start: Mixture,
        selectors: Callable[[int, int], Selector],
        sparsity: int | None,
        limit: int,
    ) -> None:
        self._selectors, self._sparsity, self._limit = selectors, sparsity, limit
        self.selector = selectors(0, 0)
        self.tidier = Tidier(self.selector)
        self.drift = self.lead = 0
        self.stop_reason = "sparsity"
        mixture = self._choose(start)
        while wider := self._widen(mixture):
            mixture = self._choose(wider)
        mixture = self._tidy(mixture)
        mixture, self.aliases = resolve_aliases(mixture, self.selector)
        self.mixture = self._converge(mixture)
        # The last steps can still lead into a faulty pair.
        while (tidy := self.tidier.tidy(self.mixture, sparsity is None)) is not self.mixture:
            mixture, self.aliases = resolve_aliases(tidy, self.selector)
            self.mixture = self._converge(mixture)

        self.imperfect = self.tidier.misfit_chance(self.mixture) < UNLIKELY
        if (shaped := absorb_line_shapes(self.mixture, self.imperfect)) is not self.mixture:
            self.mixture = self._converge(shaped)
        self.estimate, absorbed = absorb_noise(self.mixture, self.selector)
        self.judge = self.tidier
        if self.estimate is not self.mixture:
            self.estimate = self._converge(self.estimate)
            self.judge = Tidier(self.selector, absorbed)
            self.imperfect |= self.judge.misfit_chance(self.estimate) < UNLIKELY

        exact = self.mixture.cost <= self.mixture.record.floor
        if self.mixture.count < (sparsity or 0):
            self.stop_reason = "exact" if exact else "unresolved"
        elif sparsity is None and exact:
            self.stop_reason = "exact"

    def _choose(self, mixture: Mixture) -> Mixture:
        selector, capacity = self.selector, mixture.record.capacity
        mixture = selector.settle(mixture)
        if self._sparsity is not None:
            mixture = release(selector.fill(mixture, self._sparsity), selector)
            mixture = release(selector.exchange(mixture), selector)
            return untangle(restart(mixture, selector), selector)
        # With most of the data spent on parameters, any choice would seem to fit.
        limit = min(self._limit, max(1, 3 * capacity // 4))
        mixture = selector.grow(mixture, limit, self._has_transient)
        if not self._has_transient(mixture):
            mixture = simplify(selector.prune(release(mixture, selector)), selector)
        self.stop_reason = "limit" if mixture.count >= limit else "noise"
        return mixture

    def _has_transient(self, mixture: Mixture) -> bool:
        """Whether a line too damped to measure says that more first samples are background."""
        record = mixture.record
        longest = min(_LONGEST_LEAD, record.model.size // 16, mixture.dof // (8 * record.linear))
        if record.model.kernel.shape_name != "damping" or max(2 * self.lead, 2) > longest:
            return False
        broad = mixture.too_broad
        return bool(broad.any() and (mixture.worth[0] > self.selector.bars(mixture))[broad].any())

    def _widen(self, mixture: Mixture) -> Mixture | None:
        """The mixture on a wider background, if components stand in for a drift or a transient."""
        record, drift, lead = mixture.record, self.drift, self.lead
        if not mixture.count:
            return None
        if self._has_transient(mixture):
            lead, kept = max(2 * lead, 2), ~mixture.too_broad
        elif "offset" in record.model.background_names and drift < _HIGHEST_DRIFT:
            if (_hidden(mixture) > 0.25).any():
                mixture = refine(mixture, 1e-4, steps=40 if mixture.count < 20 else 0)
            hidden = _hidden(mixture)
            suspect = self.tidier.cancelling(mixture) | mixture.at_edge.any(0)
            drift, kept = drift + 2, hidden < 0.05
            if mixture.dof < 6 * record.linear or not (suspect & (hidden > 0.25)).any():
                return None
        else:
            return None
        self.selector, self.drift, self.lead = self._selectors(drift, lead), drift, lead
        self.tidier = Tidier(self.selector)
        wider = Record(self.selector.scan.model, record.region, record.snapshots, record.precision)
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
        if mixture.record.region.grid_std:
            return refine(mixture, 1e-2)
        return refine(mixture, 1e-12, steps=60 if mixture.count < 20 else 15)


def _hidden(mixture: Mixture) -> NDArray:
    """The share of each atom's energy that the background could stand in for."""
    return mixture.fold((np.abs(mixture.overlap[0]) ** 2).sum(1)) / mixture.fold(mixture.norms)
