"""Simulations in two sizes: small in the tests, and full in `python -m benchmarks.accuracy`.

A full run must meet each limit as it stands. A small one may miss it only by what chance explains,
so its tolerance comes from its standard error.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom, gamma

# The chance that one check fails on a sound estimator.
CHANCE = 1e-3


@dataclass(frozen=True)
class Effort:
    """The fixture `effort`."""

    full: bool

    def size(self, small, full):
        return full if self.full else small

    def assert_on_bound(self, ratios, decibels):
        """Squared errors over their bounds, a row for each independent trial, have a mean of 1."""
        trials = np.reshape(ratios, (len(ratios), -1)).mean(1)
        low, high = 10 ** (-decibels / 10), 10 ** (decibels / 10)
        if not self.full:
            # An efficient estimator has χ² ratios, whose spread is at most √2 times their mean.
            # A bad one gets no more slack than that from its own scatter.
            error = min(trials.std(ddof=1) / trials.mean(), np.sqrt(2)) / np.sqrt(len(trials))
            chance = gamma.interval(1 - CHANCE, error**-2, scale=error**2)
            low, high = min(low, chance[0]), max(high, chance[1])
        assert low < trials.mean() < high

    def assert_rare(self, events, limit, usual):
        """At most the share `limit` of the events happen. A sound estimator's is `usual`."""
        allowed = limit * np.size(events)
        if not self.full:
            allowed = max(allowed, binom.isf(CHANCE, np.size(events), usual))
        assert np.count_nonzero(events) <= allowed + 1e-9
