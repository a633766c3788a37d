"""A noise level that changes along an axis: noisy sensors, loud chirps, noise that swells.

The log of the level is a cosine series along the axis, with a Gaussian prior on its coefficients.
Their variances are level, which makes each index independent, or fall as a power law.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import polygamma

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, Variances, frozen
from basis_mismatch.observation.noise.samples import SNAPSHOTS
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import SURE, Findings, Term

# A level is measured on at least so many real values, and at most at so many places.
_VALUES, _PLACES = 16, 4096
# The variances of the slowest coefficient that are tried, over its estimate's, and the powers.
_VARIANCES, _POWERS = np.geomspace(0.3, 3e6, 22), np.array([0, 2, 4])
# A fit that takes this share of each snapshot has a component for every two or three sensors.
_MUCH = 0.35


@frozen
class Levels(Term, Variances):
    """`cost` is −log of the prior, with the coefficients integrated out, and `count` is how many
    of them the data determine."""

    cost: float = 0.0
    count: float = 0.0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        blanks = [cls(axis=axis) for axis in [*setup.axes, SNAPSHOTS]]
        if setup.model.sensing is not None:
            blanks = [cls(), blanks[-1]]
        return [b for b in blanks if setup.model.tails is None and b._stretches(setup)[1] >= 4]

    def price(self, earlier: Sequence[Role]) -> float:
        return 2 * PARAMETER + self.cost

    def _stretches(self, setup: Setup) -> tuple[NDArray, int]:
        """The indices along the axis in order, and how many stretches they are cut into."""
        order: NDArray = np.arange(setup.snapshots)
        if self.axis is None:
            order = setup.stated.noise.samples.turns
        elif self.axis != SNAPSHOTS:
            order = np.argsort(setup.model.kernel.along(self.axis).samples.T, kind="stable")
        order = np.atleast_2d(order)[0]
        return order, min(len(order), setup.snapshots * setup.model.length // _VALUES, _PLACES)

    def _series(
        self, residuals: Residuals, present: NDArray | float = 1.0, left: NDArray | float = 1.0
    ) -> tuple[NDArray, ...]:
        """The coefficients (B, K) over their standard error, that error, priors and their gains.

        The fit has `left` this share of the values in each stretch free.
        """
        setup, (order, count) = residuals.setup, self._stretches(residuals.setup)
        values = residuals.whole.mT if self.axis == SNAPSHOTS else residuals.completed
        squares = (values.real**2 + values.imag**2).sum(1)
        if self.axis != SNAPSHOTS:
            squares = setup.model.kernel.sums(squares, self.axis)
        starts = np.arange(count + 1) * len(order) // count
        means = np.add.reduceat((squares * present)[:, order], starts[:-1], 1) / np.diff(starts)
        logs = np.log(means + 1e-3 * np.partition(means, count // 2)[:, count // 2, None] + 1e-300)
        priors, shares, costs = _priors(count)
        error = np.sqrt(polygamma(1, left * setup.snapshots * setup.model.length / count / 2))
        series = scipy.fft.dct(logs, norm="ortho")[:, 1:] / error
        return series, error, priors, (series**2 @ shares.T - costs) / 2 - 2 * PARAMETER

    def evidence(self, residuals: Residuals) -> NDArray:
        """Each snapshot has amplitudes of its own, so what they leave of it varies more.

        That is not allowed for where they take much of it, since so many may stand in for a fault.
        """
        if self.axis != SNAPSHOTS:
            return self._series(residuals)[-1]
        taken = np.sum(np.abs(residuals.basis()) ** 2, (1, 2))[:, None] / residuals.setup.model.size
        return self._series(residuals, left=1 - taken * (taken < _MUCH))[-1]

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        present = np.prod([term.factors for term in fit.noise.like(self)], 0)
        series, error, priors, gains = self._series(Residuals.of(fit), present)
        # Where the fit takes most of the noise, the present levels come back whatever the data.
        if not quick or gains.max() < SURE:
            yield fit.noise.replacing(self)
        if gains.max() < 0:
            return
        prior, (order, count) = priors[gains.argmax()], self._stretches(fit.problem.setup)
        shrunk = series[0] * prior / (1 + prior)
        logs, factors = (
            scipy.fft.idct(np.append(0, shrunk * error), norm="ortho"),
            np.empty(len(order)),
        )
        places = (np.arange(len(order)) + 0.5) * count / len(order) - 0.5
        factors[order] = np.exp(np.interp(places, np.arange(count), logs))
        cost, seen = (np.log1p(prior) + shrunk**2 / prior).sum() / 2, (prior / (1 + prior)).sum()
        yield fit.noise.replacing(self, replace(self, factors=factors, cost=cost, count=seen))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        names = {None: "the measurements", SNAPSHOTS: "the snapshots"}
        where, ratio = (
            names.get(self.axis) or f"axis {self.axis}",
            self.factors.max() / self.factors.min(),
        )
        text = f"The size of the noise changes {ratio**0.5:.2g} times along {where}."
        findings.notes.append(Note("scatter", f"{text} The weights and the error bars follow it."))
        findings.estimated += self.count


@lru_cache(8)
def _priors(count: int) -> tuple[NDArray, ...]:
    """For so many stretches: a coefficient's variances, what each keeps, its cost."""
    priors = np.kron(_VARIANCES[:, None], np.arange(1.0, count) ** -_POWERS[:, None])
    return priors, priors / (1 + priors), np.log1p(priors).sum(1)
