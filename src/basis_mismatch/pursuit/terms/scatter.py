"""One variance beside unequal stated errors."""

from math import exp
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.term import Findings
from basis_mismatch.pursuit.terms.variances import VarianceFormula


@frozen
class Scatter(VarianceFormula):
    """Its parameter is the log of that variance over the median stated one."""

    starts = np.log(np.geomspace(1e-3, 1e5, 9))[:, None]

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        """Counts have none. The skew of small ones would pass for it."""
        return [] if setup.stated.noise.samples.equal or setup.model.tails is not None else [cls()]

    def formula(self, model: Observation, parameters: NDArray) -> NDArray:
        scatter = exp(min(parameters[0], 14))
        return (1 + scatter / model.errors**2) / (1 + scatter)

    def describe(self, fit: Mixture, findings: Findings) -> None:
        text = "The residual scatters beyond the stated errors."
        findings.notes.append(Note("scatter", f"{text} The weights and the error bars follow it."))
