"""An error in the place of each sample, which all components and snapshots share."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import (
    frozen,
)
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.sensors import place_slopes
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.effects import RandomEffects
from basis_mismatch.pursuit.terms.gains import has_few_samples, sample_gain, worded
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings


@frozen
class Places(RandomEffects):
    """`values` are each coordinate of the displacements."""

    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        model, known = setup.model, setup.known_errors[2:]
        learnt = setup.snapshots > 1 and setup.unknown_errors[2:].any()
        given = known.any() and (setup.snapshots > 1 or model.sensing is not None)
        if (learnt or given) and has_few_samples(setup):
            yield cls(profile=np.ones((len(known), len(model.kernel.samples))), known=known)

    def priors(self) -> Iterable[Self]:
        return () if np.any(self.known) else super().priors()

    def apply(self, model: Observation) -> None:
        model.kernel = model.kernel.moved(self.values.T.reshape(model.kernel.samples.shape))

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        slopes, (kinds, samples) = place_slopes(model, parameters, amplitudes), self.used.nonzero()
        return model.received(slopes[kinds] * np.eye(slopes.shape[-1])[samples, None])

    def evidence(self, residuals: Residuals) -> NDArray:
        kernel, signal = residuals.whitening.model.kernel, residuals.signal()
        moved = (kernel.moved(shift) for shift in 1e-5 * kernel.step * np.eye(kernel.movable))
        return np.transpose(
            [sample_gain(residuals, residuals.signal(k) - signal, None) for k in moved]
        )

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.sizes["sample_std"] = size = self.spread(fit, 0)
        findings.shifts = findings.shifts + self.values.T.reshape(findings.shifts.shape)
        findings.errors += [worded(2, size)] * len(self.groups)
