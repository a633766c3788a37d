"""A variance of its own for each measurement, or snapshot, that lies too far from the fit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, Variances, frozen
from basis_mismatch.observation.noise.samples import SNAPSHOTS
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings, Term
from basis_mismatch.pursuit.terms.variances import standardised

# At most the first share are outliers, and the second share of records in white noise have one.
_MOST, _RARELY = 0.2, 0.01
_LISTED = 10


@frozen
class Outliers(Term, Variances):
    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        return [cls(), cls(axis=SNAPSHOTS)][: 1 + (setup.snapshots * _MOST >= 1)]

    @cached_property
    def outliers(self) -> NDArray:
        """The worst comes first."""
        found = np.flatnonzero(self.factors != 1)
        return found[np.argsort(-self.factors[found])]

    def price(self, earlier: Sequence[Role]) -> float:
        """A variance fitted to one value v² takes 1 + log v² of the v² that it gains."""
        squares = _thresholds(len(self.factors))[: len(self.outliers)]
        return float((squares - 1 - np.log(squares)).sum()) / 2

    def evidence(self, residuals: Residuals) -> NDArray:
        whole = residuals.whole.mT if self.axis is None else residuals.whole
        squares = np.sort(np.vecdot(whole, whole).real)[:, ::-1]
        thresholds, totals = _thresholds(whole.shape[1]), squares.sum(1, keepdims=True)
        squares, values = (
            squares[:, : len(thresholds)],
            whole.shape[2] * residuals.setup.model.width,
        )
        # Each is judged against what it and the larger ones leave, so that they hide none.
        left = totals / (residuals.level[:, None] + 1e-300) - values * (
            1 + np.arange(len(thresholds))
        )
        levels = np.maximum(totals - squares.cumsum(1), 1e-14 * totals) / left.clip(1)
        return (squares / (levels + 1e-300) - values * thresholds) / 2

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        problem, model, left = fit.problem, fit.problem.model, fit.dof / fit.problem.prices.dof
        if self.axis is None:
            (squares, share), values = standardised(fit, self), len(fit.misfit) * model.width
            judged = squares * (1 if model.tails is None else model.tails)
        else:
            present = np.prod([term.factors for term in fit.noise.like(self)], 0)
            judged = squares = (fit.residual**2).mean(1) * present
            share, values = np.ones(len(squares)), model.length
        # The median sees past any number of outliers, but not past the zeros of rounded data.
        middle, upper = (
            np.quantile(judged, [0.5, 1 - _MOST]) * values / chdtri(values, [0.5, _MOST])
        )
        level = max(
            middle / left, upper / left / 2, problem.floor / fit.dof, problem.setup.least_level
        )
        thresholds, factors = _thresholds(len(judged)), np.ones(len(judged))
        worst = np.argsort(-judged)[: len(thresholds)]
        worst = worst[: np.flatnonzero(judged[worst] > level * thresholds).max(initial=-1) + 1]
        factors[worst] += (squares[worst] / level - 1) / share[worst]
        if not len(worst):
            yield fit.noise.replacing(self)
        # None is set aside if an atom is nothing but that measurement, as a sinc on a sample is.
        elif (
            self.axis
            or problem.scan.gains(np.eye(1, model.length, worst[0] * model.width)).max() < 0.9
        ):
            yield fit.noise.replacing(self, replace(self, factors=factors))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        name = "Measurement" if self.axis is None else "Snapshot"
        for index in self.outliers[:_LISTED].tolist():
            text = f"{name} {index} is an outlier, and was set aside."
            findings.notes.append(Note("outlier", text, sample=None if self.axis else index))
        if (count := len(self.outliers)) > _LISTED:
            findings.notes.append(Note("outlier", f"In all, {count:,} outliers were set aside."))


@lru_cache(8)
def _thresholds(size: int) -> NDArray:
    """The squared residual of a real value that makes it the first, second, … outlier.

    Each is evidence that there are more, so they fall, as in Benjamini and Hochberg's rule (1995).
    """
    return chdtri(1, _RARELY * np.arange(1, int(_MOST * size) + 1) / size)
