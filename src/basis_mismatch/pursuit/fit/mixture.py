"""A set of components fitted to the data, which can be changed and has a score."""

from dataclasses import replace
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Loadings
from basis_mismatch.observation.rows import Rows
from basis_mismatch.pursuit.fit.assessment import Assessment
from basis_mismatch.pursuit.fit.problem import Problem
from basis_mismatch.pursuit.fit.score import score_of


class Mixture(Assessment):
    def __init__(self, problem: Problem, parameters: NDArray, rows: Rows | None = None) -> None:
        super().__init__(problem, parameters, rows)
        if (terms := self.noise.of(Loadings)) and self.valid and self.count:
            model = problem.model
            own = model.from_rows(self.noise.across.restored(model.to_rows(self.loadings.T))).T
            noise = self.noise.without(*terms)
            noise = noise.plus(*(replace(term, loadings=term.spread * own) for term in terms))
            super().__init__(problem.under(noise), parameters, self.rows)

    @property
    def loadings(self) -> NDArray:
        """The amplitudes (R, T), times the root mean square of their whitened atoms."""
        model = self.problem.model
        sizes = np.sqrt(self.gram.diagonal()[:: model.width, None] / model.size)
        return sizes * model.from_rows(self.amplitudes.T).T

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
    def score(self) -> float:
        return score_of(self) if self.valid else inf
