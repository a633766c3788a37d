"""What can be said of each component of a fit: how strong, how tangled, how plausible."""

from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.fit.projection import Projection
from basis_mismatch.pursuit.space.prices import HARMONIC

# A component cancels if it has this many times the energy of the data, and an amplitude within so
# many standard errors of zero. A tone that grows linearly is fitted by two such, without bound.
_HUGE, _UNSURE = 4.0, 4.0
# So does one whose variance the others raise by this factor, however small it is.
_TWINNED = 1e3
# A component overlaps others if they raise the variance of its amplitude by this factor.
OVERLAPPING = 4
# A component below this many thresholds may be noise that the terms have missed.
WEAK = 3
# Within this many cells of a line that owns a term, a component cannot be told from that term.
OWNED_CELLS = 1.2
# A component that turns fewer times than this within the record may be part of a baseline.
SMOOTH_CYCLES = 6


class Assessment(Projection):
    """A `Projection` whose components are judged."""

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

    @cached_property
    def sources(self) -> int:
        """The number of components, where a family is one."""
        return int(np.count_nonzero(self.heads))

    @cached_property
    def threshold(self) -> float:
        """The energy that the weakest component must explain to be significant."""
        return self.problem.prices.threshold(self.sources) * max(self.rss, self.problem.floor)

    @property
    def discounts(self) -> NDArray:
        """The share of the threshold that each component must reach."""
        return np.where(self.heads, 1, min(2 * HARMONIC * self.level / self.threshold, 1))

    @cached_property
    def negative(self) -> NDArray:
        """Which components have an amplitude of the sign that is ruled out."""
        sign = self.problem.setup.sign
        return sign * self.amplitudes[:, 0] < 0 if sign else np.zeros(self.count, bool)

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

        Neither means anything for a line that owns a term, which whitening all but removes.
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
        """Which of those are also of unknown size, since others or the background undo them.

        Noise that grows with the amplitudes leaves none of them huge, so there all are judged.
        """
        if self.noise.across.log_stretch:
            return self.free_loss < _UNSURE**2 * self.level
        if not (huge := self.huge).any():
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

    def owns(self, parameters: NDArray) -> NDArray:
        """Whether each of others lies so near each line that owns a term as to be part of that."""
        return self.cells_to(parameters)[self.noise.owners] < OWNED_CELLS

    @cached_property
    def forbidden(self) -> NDArray:
        """Which components cancel, or are part of another's term."""
        if not (owners := self.noise.owners):
            return self.cancelling
        others = np.arange(self.count) != np.array(owners)[:, None]
        return self.cancelling | (self.owns(self.parameters) & others).any(0)

    @cached_property
    def unresolved(self) -> NDArray:
        """Which components are needed, yet so like their neighbours that their size is unknown."""
        unknown = (self.held_loss > self.threshold) & (self.free_loss < 4 * self.level)
        return unknown | self.held_back

    @cached_property
    def cycles(self) -> NDArray:
        """About how often each atom turns within the record, if the samples lie along an axis."""
        kernel, cycles = self.problem.model.kernel, np.empty(self.count)
        if kernel.is_wave:
            return (
                np.hypot(self.points[0], kernel.shapes(self.parameters) / np.pi / 2) * kernel.span
            )
        for k in range(self.count):
            atom = kernel.jacobian(self.parameters[:, [k]], 0)[0, 0, self.noise.samples.turns]
            cycles[k] = np.linalg.norm(np.diff(atom)) / np.linalg.norm(atom) * len(atom) / np.pi / 2
        return cycles

    @property
    def smooth(self) -> NDArray:
        """Which components may be part of a baseline."""
        if not self.problem.setup.can_be_coloured:
            return np.zeros(self.count, bool)
        return self.cycles < SMOOTH_CYCLES

    def _evident_shares(self, chosen: NDArray) -> NDArray:
        probes, broadest, _ = self.problem.evident
        if not (len(probes) and (chosen := chosen & (self.cells.prod(0) <= broadest)).any()):
            return np.zeros(len(probes))
        signal = self.signal(chosen, self.mean_amplitudes)
        return probes @ self.noise.across.restored(signal).ravel()

    @cached_property
    def evident_shares(self) -> NDArray:
        """How much of each evident component all components hold together."""
        return self._evident_shares(np.ones(self.count, bool))

    @property
    def lost(self) -> int:
        """The number of evident components of which it holds less than half, or more than twice."""
        return int(np.count_nonzero(np.abs(np.log2(self.evident_shares.clip(0.1))) > 1))

    @cached_property
    def holds_evident(self) -> NDArray:
        """Which components hold half of an evident one or more."""
        shares = map(self._evident_shares, np.eye(self.count, dtype=bool))
        return np.array([(each > 0.5).any() for each in shares], bool)

    @property
    def dominant(self) -> list[int]:
        """The components with no stronger one within two cells, the strongest first."""
        energies = self.plain_energies
        stronger = (self.apart < 2) & (energies > energies[:, None])
        return [k for k in np.argsort(-energies).tolist() if not stronger[k].any()]
