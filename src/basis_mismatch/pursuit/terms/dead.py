"""Sensors, or chirps, that have lost the signal. As gains they would make all seem unsure."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import Role, frozen
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.gains import Gains
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings

# One that shows less than this share of the signal is dead.
_LEAST = 0.25


@frozen
class Dead(Gains):
    """Its `profile` is one for the gain of each, and zero elsewhere."""

    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        if setup.learns and setup.learns_kernel and setup.model.sensing is None:
            yield from (replace(blank, known=0.0) for blank in super().blanks(setup))

    def price(self, earlier: Sequence[Role]) -> float:
        return PARAMETER + self.profile.sum() * log(self.profile.shape[1])

    def priors(self) -> list[Self]:
        return [replace(self, groups=((0,),))]

    def evidence(self, residuals: Residuals) -> NDArray:
        """For each index, what a gain of zero would bring."""
        model, signal = residuals.setup.model, residuals.whitened(residuals.signal())
        products, norms = (
            model.kernel.sums((signal.conj() * each).real.sum(1), self.axis)
            for each in (residuals.values, signal)
        )
        gains = (-2 * products - norms) / residuals.level[:, None] / 2
        return gains * (norms + products < _LEAST * norms) - PARAMETER - log(norms.shape[1])

    def starts(self, fit: Mixture) -> list[Self]:
        dead = self.evidence(Residuals.of(fit))[0] > 0
        return [replace(self, profile=np.outer([1.0, 0], dead))] * bool(dead.any())

    def describe(self, fit: Mixture, findings: Findings) -> None:
        for index in np.flatnonzero(self.profile[0]).tolist():
            name = (
                f"Measurement {index}"
                if self.axis is None
                else f"Index {index} of axis {self.axis}"
            )
            sample = index if self.axis is None else None
            findings.notes.append(
                Note("outlier", f"{name} is dead, and was set aside.", sample=sample)
            )
            findings.outliers += [index] * (self.axis is None)
        findings.gains = findings.gains / fit.problem.model.kernel.spread(
            1 + self.values[0], self.axis
        )
