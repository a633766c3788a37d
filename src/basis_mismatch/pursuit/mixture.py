"""A set of components fitted to the data, and the verdicts on each."""

from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.pursuit.prices import HARMONIC
from basis_mismatch.pursuit.problem import Problem
from basis_mismatch.pursuit.projection import Projection
from basis_mismatch.pursuit.score import score_of

# A component cancels if it has this many times the energy of the data, and an amplitude within so
# many standard errors of zero. A tone that grows linearly is fitted by two such, without bound.
_HUGE, _UNSURE = 4.0, 4.0
# So does one whose variance the others raise by this factor, however small it is.
_TWINNED = 1e3
# Beside a line with an envelope, a component within this many cells cannot be told from that.
ENVELOPE_CELLS = 1.2


class Mixture(Projection):
    """A `Projection` that can be changed, and judged."""

    @classmethod
    def empty(cls, problem: Problem) -> "Mixture":
        return cls(problem, np.empty((problem.model.free, 0)))

    def alike(self, parameters: NDArray) -> NDArray:
        """Further parameters, with the values that this mixture's components share."""
        parameters, own = parameters.copy(), self.problem.model.own
        if self.count:
            parameters[own:] = self.parameters[own:, :1]
        return parameters

    def plus(self, parameters: NDArray) -> "Mixture":
        """This mixture with more components."""
        parameters = self.alike(parameters)
        rows = self.rows.joined(self.problem.whitening.rows(parameters))
        return Mixture(self.problem, np.concatenate([self.parameters, parameters], 1), rows)

    def minus(self, indices: int | np.integer | NDArray | list[int]) -> "Mixture":
        """This mixture without some components."""
        kept = np.ones(self.count, bool)
        kept[indices] = False
        if (noise := self.noise.keeping(kept)) is not self.noise:
            return Mixture(self.problem.under(noise), self.parameters[:, kept])
        rows = self.rows.kept(kept.repeat(self.problem.model.parts))
        return Mixture(self.problem, self.parameters[:, kept], rows)

    def under(self, noise: Noise) -> "Mixture":
        """The same components under another covariance."""
        same = noise is self.noise
        return self if same else Mixture(self.problem.under(noise), self.parameters)

    @cached_property
    def families(self) -> tuple[NDArray, NDArray] | None:
        """`Kernel.families`."""
        return self.problem.model.kernel.families(self.parameters)

    @cached_property
    def heads(self) -> NDArray:
        """Which components pay the full price: all, or the strongest of each family."""
        if not (self.families and self.valid and self.count):
            return np.ones(self.count, bool)
        labels = self.families[0]
        return np.where(labels == labels[:, None], self.sizes, -1).argmax(1) == np.arange(
            self.count
        )

    @property
    def sources(self) -> int:
        """The number of components, where a family is one."""
        return int(np.count_nonzero(self.heads))

    @property
    def threshold(self) -> float:
        """The energy that the weakest component must explain to be significant."""
        return self.problem.prices.threshold(self.sources) * max(self.rss, self.problem.floor)

    @property
    def discounts(self) -> NDArray:
        """The share of the threshold that each component must reach."""
        return np.where(self.heads, 1, min(2 * HARMONIC * self.level / self.threshold, 1))

    @cached_property
    def negative(self) -> NDArray:
        """Which components have an amplitude below zero that the caller rules out."""
        return (
            self.amplitudes[:, 0] < 0 if self.problem.setup.positive else np.zeros(self.count, bool)
        )

    @cached_property
    def plain_energies(self) -> NDArray:
        """The energy of each component on its own, as if the noise were white."""
        if not self.noise.is_coloured:
            return self.energies
        signals = (self.signal(slice(k, k + 1)) for k in range(self.count))
        return np.array([(signal**2 / self.noise.white).sum() for signal in signals])

    def cells_to(self, parameters: NDArray) -> NDArray:
        """The distance from each component to each of others, in the former's cells."""
        return self.problem.region.distance(self.points, parameters[: len(self.points)], self.cells)

    @cached_property
    def apart(self) -> NDArray:
        """The same among the components."""
        return self.cells_to(self.parameters)

    @cached_property
    def is_doubtful(self) -> bool:
        """Whether a given number of components might be better placed."""
        if self.count < (self.problem.sparsity or 0) or not self.count:
            return True
        weakest = self.free_loss.min()
        further = self.problem.gains(self.residual).max()
        return bool(weakest < 2 * self.threshold or further > min(self.threshold, weakest / 3))

    @cached_property
    def energies(self) -> NDArray:
        """The whitened energy of each component on its own, with what the background undoes."""
        norms = self.gram.diagonal() + np.vecdot(self.rows.overlap[0], self.rows.overlap[0])
        return self.fold(norms * np.vecdot(self.amplitudes, self.amplitudes))

    def outsized(self, energy: float, inflation: float) -> NDArray:
        """Which components pass a multiple of the data's energy, or a variance inflation.

        Neither means anything for a line with an envelope, which whitening all but removes.
        """
        passed = (self.energies > energy * self.problem.energy) | (self.inflation > inflation)
        passed[self.noise.owners] = False
        return passed

    @cached_property
    def huge(self) -> NDArray:
        """Which components have several times the energy of the data, or all but have a twin."""
        return self.outsized(_HUGE, _TWINNED)

    @cached_property
    def cancelling(self) -> NDArray:
        """Which of those are also of unknown size, since others or the background undo them."""
        huge = self.huge
        if not huge.any():
            return huge
        # However many standard errors it has, one of them must not exceed the data.
        needed = np.maximum(_UNSURE**2, self.energies / (self.problem.energy + 1e-300))
        return huge & (self.free_loss < needed * self.level)

    @property
    def held_back(self) -> NDArray:
        """Which components are larger than the data, and would go on growing if they could."""
        large = self.outsized(1, inf)
        if not large.any():
            return large
        growth = self.response(np.eye(len(self.amplitudes))) @ self.free_step
        return large & (self.fold(np.vecdot(growth, growth)) > 0.01 * self.sizes)

    def in_envelopes(self, parameters: NDArray) -> NDArray:
        """Whether each of others lies so near each line with an envelope as to be part of it."""
        return self.cells_to(parameters)[self.noise.owners] < ENVELOPE_CELLS

    @cached_property
    def forbidden(self) -> NDArray:
        """Which components cancel, or lie within another's envelope."""
        if not (owners := self.noise.owners):
            return self.cancelling
        others = np.arange(self.count) != np.array(owners)[:, None]
        return self.cancelling | (self.in_envelopes(self.parameters) & others).any(0)

    @cached_property
    def unresolved(self) -> NDArray:
        """Which components are needed, yet so like their neighbours that their size is unknown."""
        unknown = (self.held_loss > self.threshold) & (self.free_loss < 4 * self.level)
        return unknown | self.held_back

    @cached_property
    def score(self) -> float:
        return score_of(self) if self.valid else inf
