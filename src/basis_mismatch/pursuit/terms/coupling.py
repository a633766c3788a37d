"""Mutual coupling: each sensor also picks up its neighbours, by a share set by their distance."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import (
    frozen,
    no_values,
)
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.effects import RandomEffects
from basis_mismatch.pursuit.terms.gains import has_few_samples
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings

# The share is fitted at these distances, in those to the nearest neighbour, and is linear between.
_DISTANCES = np.array([1, 2**0.5, 2, 3])


@frozen
class Coupling(RandomEffects):
    """`values` are the real and the imaginary share for each matrix (M, M) of `neighbours`."""

    neighbours: NDArray = no_values()

    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        kernel = setup.model.kernel
        if (
            setup.learns_kernel
            and kernel.is_array
            and setup.snapshots > 1
            and has_few_samples(setup)
        ):
            places = kernel.samples.reshape(len(kernel.samples), 1, -1)
            gaps = np.linalg.norm(places - places.swapaxes(0, 1), axis=2)
            gaps /= np.median(np.where(gaps > 0, gaps, np.inf).min(1))
            knots, units = np.r_[_DISTANCES, 4], np.eye(len(_DISTANCES), len(_DISTANCES) + 1)
            neighbours = np.array([np.interp(gaps, knots, unit) * (gaps > 0) for unit in units])
            kept = neighbours.max((1, 2)) > 0.1
            yield cls(profile=np.ones((2, 1)) / _DISTANCES[kept] ** 2, neighbours=neighbours[kept])

    def apply(self, model: Observation) -> None:
        leaks = np.tensordot(self.values[0] + 1j * self.values[1], self.neighbours, 1)
        model.mixing = np.eye(len(leaks)) + leaks

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        leaks = model.amplified(model.emitted(parameters, amplitudes) @ self.neighbours)
        return np.array([leaks, 1j * leaks])[self.used]

    def evidence(self, residuals: Residuals) -> NDArray:
        leak = residuals.signal() @ self.neighbours[0]
        return residuals.gain_along(leak, 1j * leak) - PARAMETER

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.sizes["coupling"] = size = float(np.hypot(*self.values[:, 0]))
        findings.errors.append(f"each sensor picks up {100 * size:.2g}% of its neighbours")
