"""A variance that dies away from the first sample of damped lines.

It stands for all that decays faster than a line may: the baseline of the spectrum, and first
samples that the receiver has spoilt.
"""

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
class Transient(VarianceFormula):
    """Its parameters are the logs of its size, and of its rate over the fastest line's."""

    is_mismatch = True
    starts = np.log([(size, rate) for size in np.geomspace(3, 3e9, 7) for rate in (1, 5, 25)])

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        kernel = setup.model.kernel
        suits = setup.learns_kernel and setup.can_be_coloured and kernel.is_damped
        return [cls()] if suits and kernel.shape_name else []

    def formula(self, model: Observation, parameters: NDArray) -> NDArray:
        size, rate = np.exp(parameters.clip(0, np.log([1e10, 32])))
        delays = (model.kernel.samples - model.kernel.origin) * model.kernel.shape_limits[1]
        return 1 + size * (delays >= 0) * np.exp(-np.minimum(2 * rate * np.abs(delays), 100))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        text = "The first samples hold something that decays faster than a line may"
        findings.notes.append(Note("scatter", f"{text}, so they were given less weight."))
