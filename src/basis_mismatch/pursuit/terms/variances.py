"""What terms share whose white variances follow a formula with a few parameters."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, Variances, frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.terms.fitting import minimised
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Term


@frozen
class VarianceFormula(Term, Variances):
    """A subclass gives the `formula`, and `starts`: rows of parameters that cover their range."""

    starts: ClassVar[NDArray]

    @abstractmethod
    def formula(self, model: Observation, parameters: NDArray) -> NDArray:
        """The factor on each measurement's variance. A unit should be a large change."""

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER * self.starts.shape[1]

    def evidence(self, residuals: Residuals) -> NDArray:
        setup, squares = residuals.setup, (np.abs(residuals.completed) ** 2).sum(1)
        trials = np.array([self.formula(setup.model, start) for start in self.starts]).T
        gains = _gain(squares, trials) * setup.snapshots * setup.model.width
        return gains - self.price(())

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        model, (squares, share) = fit.problem.model, standardised(fit, self)

        def cost(parameters: NDArray) -> float:
            factors = 1 + share * (self.formula(model, parameters) - 1)
            return -float(_gain(squares, factors)) * len(fit.misfit) * model.width

        best = min(self.starts, key=cost)
        value, best = minimised(cost, best, len(best)) if cost(best) < 0 else (0, best)
        terms = [replace(self, factors=self.formula(model, best))] * (value < -self.price(()))
        yield fit.noise.replacing(self, *terms)


def standardised(fit: Mixture, blank: Variances) -> tuple[NDArray, NDArray]:
    """Without a term: each measurement's mean square over its variance, and that variance's share
    of white noise. The rest of it comes from processes."""
    noise, shape = fit.noise, (-1, fit.problem.model.size, fit.problem.model.width)
    variances, white = (
        v.reshape(shape).mean((0, 2)) for v in (noise.innovation_variances, noise.white)
    )
    power = (noise.innovations(fit.misfit) ** 2).reshape(shape).mean((0, 2)) * variances
    plain = white / np.prod([term.factors for term in noise.like(blank)], 0)
    variances = plain + np.maximum(variances - white, 0)
    return power / variances, plain / variances


def _gain(squares: NDArray, factors: NDArray) -> NDArray:
    """The log likelihood that factors (N, …) on the variances of single values gain."""
    totals = squares.sum(-1, keepdims=factors.ndim > 1) + 1e-300
    ratios = (squares @ (1 / factors) + 1e-300) / totals
    return -(len(factors) * np.log(ratios) + np.log(factors).sum(0)) / 2
