"""The errors of each sample's gain, phase and place in a single record.

There each occurs only once, so that they are white noise whose variance follows the signal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Process, Role, frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.sensors import TOLERANCES, sensor_slopes
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import FEWEST_COLOURED, Setup
from basis_mismatch.pursuit.terms.gains import worded
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings, Term, share_price

# The variances that are tried in a single record, relative to the noise at the largest carrier.
_RATIOS = np.geomspace(0.3, 1e10, 28)


@frozen
class SampleNoise(Term, Process):
    """Each carrier is the signal's change with one of the `kinds`: 0 gain, 1 phase, 2 place."""

    is_mismatch, is_carried = True, False
    kinds: tuple[int, ...] = ()

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        """The kinds that are given, or else those of which the likeliest one is learnt."""
        model, kinds = setup.model, np.flatnonzero(setup.known_errors)
        if (
            not len(kinds)
            and setup.learns
            and model.size >= FEWEST_COLOURED
            and not model.kernel.factors
        ):
            kinds = np.flatnonzero(setup.unknown_errors)
        suits = setup.snapshots == 1 and model.sensing is None and len(kinds)
        return [cls(kinds=tuple(kinds.tolist()), rate=1e3 / model.kernel.step)] if suits else []

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER * (1 + len(set(self.variances))) + share_price(self.share)

    def _groups(self, model: Observation) -> list[list[int]]:
        """The kinds that may be learnt with one variance."""
        # In real data a phase error cannot be told from an error in the clock.
        # Errors in several coordinates of one place are not orthogonal, and pass for phase errors.
        groups = ([[0, 1], [0], [1]] if model.is_complex else [[0]]) + [[2]] * (
            model.kernel.movable == 1
        )
        return [group for group in groups if set(group) <= set(self.kinds)]

    def evidence(self, residuals: Residuals) -> NDArray:
        model, signal = residuals.setup.model, residuals.signal()
        slopes, residual = [signal, 1j * signal], model.to_rows(residuals.values)[:, 0]
        if model.kernel.movable == 1:
            slopes.append(residuals.signal(model.kernel.moved(1e-5 * model.kernel.step)) - signal)
        groups = (np.hstack([slopes[kind] for kind in group]) for group in self._groups(model))
        gains = [heteroscedastic(model.to_rows(each), residual, model.width)[0] for each in groups]
        return np.reshape(gains, (-1, len(residual))).T - PARAMETER

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        if fit.count:
            yield self.imposed(fit) if fit.problem.setup.known_errors.any() else self._learnt(fit)

    def _slopes(self, fit: Mixture) -> NDArray:
        kinds = np.array(self.kinds)
        return sensor_slopes(fit.problem.model, fit.parameters, fit.mean_amplitudes, kinds)[:, 0]

    def imposed(self, fit: Mixture) -> Noise:
        known = fit.problem.setup.known_errors[list(self.kinds)]
        if not (fit.count and known.any()):
            return fit.noise
        carriers = self._slopes(fit)
        largest = _RATIOS[-1] / ((carriers**2 / fit.noise.white).max(1) + 1e-100)
        variances = np.minimum(known**2 / fit.level, largest)
        return fit.noise.replacing(self, replace(self, carriers=carriers, variances=variances))

    def _learnt(self, fit: Mixture) -> Noise:
        model, rest, best, found = fit.problem.model, fit.noise.replacing(self), PARAMETER, []
        slopes = dict(zip(self.kinds, self._slopes(fit), strict=True))
        spreads, residual = np.sqrt(rest.innovation_variances), rest.innovations(fit.misfit)
        for group in self._groups(model):
            carriers = np.array([slopes[kind] for kind in group])
            gain, variance, level = heteroscedastic(
                (carriers / spreads)[None], residual, model.width
            )[:, 0]
            share = level * variance * (carriers**2).sum() / fit.problem.plain_energy
            if (gain := gain - share_price(share)) > best:
                term = replace(self, kinds=tuple(group), carriers=carriers, share=share)
                best, found = gain, [replace(term, variances=np.full(len(group), variance))]
        return rest.plus(*found)

    def describe(self, fit: Mixture, findings: Findings) -> None:
        known = fit.problem.setup.known_errors
        values = np.zeros((len(known), fit.problem.model.size))
        values[list(self.kinds)] = fit.noise.expected(self, fit.misfit[0])
        findings.gains = (
            findings.gains * (1 + values[0]) * (np.exp(1j * values[1]) if 1 in self.kinds else 1)
        )
        if len(known) > 2:
            findings.shifts = values[2:].T.reshape(findings.shifts.shape)
        for kind, variance in zip(self.kinds, self.variances, strict=True):
            size = float(known[kind] or np.sqrt(variance * fit.level))
            findings.sizes[TOLERANCES[min(kind, 2)]] = size
            findings.errors += [worded(kind, size)] * (not known[kind])


def heteroscedastic(carriers: NDArray, residuals: NDArray, width: int) -> NDArray:
    """What a white error on orthogonal carriers gains, its variance, and the noise level.

    For carriers (B, C, length) and residuals (B, length) the result is (3, B).
    """
    (count, size), totals = residuals.shape, np.vecdot(residuals, residuals)
    norms, along = (
        ((carriers * each).reshape(-1, width) @ np.ones(width)).reshape(count, -1)
        for each in (carriers, residuals[:, None])
    )
    along, sums, found = along**2, norms.sum(1), np.zeros((3, count))
    # The score test spares most records the search.
    spreads = np.sqrt(2 * np.maximum(np.vecdot(norms, norms) - sums**2 / size, 0))
    for k in np.flatnonzero(along.sum(1) * size / totals - sums > 2 * spreads + 1e-6 * sums):
        for variance in _RATIOS / norms[k].max():
            rss = max(totals[k] - (along[k] / (norms[k] + 1 / variance)).sum(), 1e-14 * totals[k])
            gain = (size * np.log(totals[k] / rss) - np.log1p(variance * norms[k]).sum()) / 2
            if gain > found[0, k]:
                found[:, k] = gain, variance, rss / size
    return found
