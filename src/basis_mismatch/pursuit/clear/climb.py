"""Adding, moving and dropping components in all records of a stack at once."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.clear.fits import Fits
from basis_mismatch.pursuit.clear.peaks import highest_peaks
from basis_mismatch.pursuit.fit.assessment import WEAK
from basis_mismatch.pursuit.fit.refine import ROUGH, STEP
from basis_mismatch.pursuit.search.starts import TANGLED
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.term import MARGIN

# So many peaks may join at once, if they are within this factor of the highest. The sidelobes of
# two tones stay below it.
_PEAKS, _PEER = 24, 1 / 8
# The share of what a component would explain that the scan shows at least: anywhere, and within
# so many cells of another, which would give way to it.
_SHOWN, _SHOWN_BESIDE, _BESIDE = 0.9, 0.5, 1.5
# After the last step, another would gain about this many noise variances.
_SETTLED = 1e-7
_MOST_STEPS = 24


class Climb:
    """The way of records (B, T, N) from `points` (B, L), NaN where there is none, to their fits.

    `counts` are the numbers of components that are given, or None. A record whose residual falls
    below its `floors`, or whose components overlap or reach the `limit`, is given up.

    Attributes:
        further: Where each record has a weak but significant component beyond its count, or NaN.
    """

    def __init__(
        self,
        setup: Setup,
        data: NDArray,
        points: NDArray,
        counts: NDArray | None,
        limit: int,
        floors: NDArray,
    ) -> None:
        self.setup, self.data, self.counts, self.floors = setup, data, counts, floors
        self.limit = min(limit, setup.capacity // 2)
        self.points = np.full((len(data), self.limit + points.shape[1] + 2 * _PEAKS), np.nan)
        self.points[:, : points.shape[1]] = points
        # Whether each record has nothing more to add, holds one that was forced on it, or is lost.
        self.closed, self.forced, self.lost = np.zeros((3, len(data)), bool)
        self.tried_at, self.further = np.full(len(data), -1), np.full(len(data), np.nan)

    def finished(self) -> Iterator[tuple[NDArray, Fits]]:
        """The indices of the records that come to rest, and their fits, in one or two groups."""
        live, unsaid = np.arange(len(self.data)), np.ones(len(self.data), bool)
        rest = _SETTLED if self.setup.region.grid_std is None else ROUGH
        for _ in range(_MOST_STEPS):
            fits = fitted(self.setup, self.data[live], before := self.points[live])
            moving = self._advance(fits, live)
            ready = ~moving & ~self.lost[live] & (fits.fall < rest * fits.level)
            self.points[live[ready]] = before[ready]
            # Where most of a stack needs no last step, that part is not fitted again either.
            if 2 * ready.sum() > len(self.data):
                unsaid[live[ready]] = False
                yield live[ready], fits.of(ready)
            if not len(live := live[moving & ~self.lost[live]]):
                break
        self.lost[live] = True
        if len(kept := np.flatnonzero(unsaid & ~self.lost)):
            yield kept, fitted(self.setup, self.data[kept], self.points[kept])

    def _advance(self, fits: Fits, live: NDArray) -> NDArray:
        """Take one step from the fits of these records, and say which of them need more."""
        self.lost[live] = (fits.rss <= self.floors[live]) | (fits.inflation > 10 * TANGLED).any(1)
        self.lost[live] |= fits.count >= self.limit
        # A component goes if it would not pay even with all that the step can gain.
        bar = fits.ratios() * (fits.rss - fits.fall) - fits.fall
        weak = fits.used & (fits.held_loss < bar[:, None]) & ~self.forced[live, None]
        if self.counts is not None:  # One too many is the first half of an exchange.
            over = fits.count > self.counts[live]
            weak |= over[:, None] & fits.used & (fits.held_loss == fits.weakest[:, None])
            self.tried_at[live[over]] = -1
        moved = self._stepped(fits)
        self.points[live] = np.nan
        self.points[live, : moved.shape[1]] = np.where(fits.used & ~weak, moved, np.nan)
        changed = weak.any(1)
        self.closed[live[changed]], self.further[live[changed]] = False, np.nan
        ready = (fits.fall < fits.level) & ~changed & ~self.closed[live] & ~self.lost[live]
        if ready.any():
            self._add(fits.of(ready), live[ready])
        # Each step gains less than the last by about the weakest component's signal-to-noise ratio.
        enough = _SETTLED * fits.weakest if self.setup.region.grid_std is None else fits.level
        return ~(self.closed[live] & (fits.fall <= np.minimum(enough, fits.level)))

    def _stepped(self, fits: Fits) -> NDArray:
        region, reach = self.setup.region, STEP * fits.cells
        points = fits.points + fits.step.clip(-reach, reach)
        return region.wrap(points.reshape(1, -1)).reshape(points.shape).clip(*region.walls[0])

    def _add(self, fits: Fits, records: NDArray) -> None:
        """Give these records the peaks that are significant, or else try the likeliest."""
        (places, gains), ratios = (
            highest_peaks(self.setup.scan, fits.residual, _PEAKS),
            fits.ratios(1),
        )
        # Peers hide each other, so each is judged against what it and the stronger ones leave.
        turns, dof = np.arange(1, gains.shape[1] + 1), fits.dof[:, None]
        shares = 1 - (turns - 1) * (self.setup.prices.linear + 1) / dof
        passed = gains * shares > ratios[:, None] * (fits.rss[:, None] - gains.cumsum(1))
        # The highest peaks of noise would soon add up to all of it.
        number = (turns * (passed & (gains > _PEER * gains[:, :1]) & (shares > 0.8))).max(1)
        needed = ratios / (1 + ratios) * fits.rss
        if self.counts is not None:
            room = self.counts[records] - fits.count
            self.forced[records] |= (room > 0) & (number == 0)
            self.lost[records] |= gains[:, 0] == 0
            number = np.minimum(number.clip(1), room)
        added = np.where(turns <= number[:, None], places, np.nan)

        beside = (fits.cells_to(places) < _BESIDE).any(1)
        hopes = gains / np.where(beside, _SHOWN_BESIDE, _SHOWN)
        margin = 2 * MARGIN * fits.level
        least = needed if self.counts is None else np.minimum(needed, fits.weakest) + margin
        hopeful = hopes.max(1) * self.setup.prices.dof / fits.dof > least
        hopeful &= (number == 0) & (self.tried_at[records] != fits.count)
        if len(tried := np.flatnonzero(hopeful)):
            own, place = records[tried], places[tried, hopes[tried].argmax(1)]
            trial = fitted(self.setup, self.data[own], np.c_[self.points[own], place])
            gain = fits.rss[tried] - trial.rss + trial.fall
            joins = significant = gain > needed[tried]
            if self.counts is not None:
                # What a strong one leaves out may hide others, or be an error of the model.
                self.lost[own] |= gain > WEAK * needed[tried]
                joins = gain > (fits.weakest + margin)[tried]
                moved = self._stepped(trial)[np.arange(len(own)), trial.index_of(place)]
                self.further[own] = np.where(significant & ~joins, moved, np.nan)
            added[tried[joins], 0], self.tried_at[own] = place[joins], fits.count[tried]
        first = fits.points.shape[1]
        self.points[records, first : first + added.shape[1]] = added
        self.closed[records] = np.isnan(added[:, 0])


def fitted(setup: Setup, data: NDArray, points: NDArray) -> Fits:
    """The fits at points that are padded with NaN."""
    points = np.sort(points)[:, : max(np.isfinite(points).sum(1).max(), 1)]
    used = np.isfinite(points)
    return Fits(setup, data, np.where(used, points, setup.region.ranges.mean()), used)
