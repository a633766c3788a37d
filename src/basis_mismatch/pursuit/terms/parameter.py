"""A parameter of the kernel that is zero unless it pays, such as a cable's loss or a peak's tail.

One physical number that all components share beats any flexible error that could imitate it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import refine
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.effects import RandomEffects
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.shape import gathers
from basis_mismatch.pursuit.terms.term import Findings

# Up to so many components may stand in for the parameter, if others raise their variance so much.
_MOST_ABSORBED, _TANGLED = 8, 2.0


@frozen
class KernelParameter(RandomEffects):
    """Its one value is that of the kernel's `optional` parameter of this name."""

    name: str = ""

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        names = setup.model.kernel.optional if setup.learns_kernel else ()
        return [cls(name=name, profile=np.ones((1, 1))) for name in names]

    def is_like(self, other: Role) -> bool:
        return isinstance(other, KernelParameter) and other.name == self.name

    def price(self, earlier: Sequence[Role]) -> float:
        """It is no error, and so may be large."""
        return 2 * PARAMETER

    def apply(self, model: Observation) -> None:
        model.kernel = model.kernel.sharing({self.name: self.values.item()})

    def _nudged(self, kernel: Kernel) -> tuple[Kernel, float]:
        own = kernel.optional[self.name]
        return kernel.sharing({self.name: own.value + 1e-6 * own.unit}), 1e-6 * own.unit

    def slopes(self, model: Observation, parameters: NDArray, amplitudes: NDArray) -> NDArray:
        other, step = self._nudged(model.kernel)
        change = model.emitted(parameters, amplitudes, other) - model.emitted(
            parameters, amplitudes
        )
        return model.received(change / step)[None]

    def evidence(self, residuals: Residuals) -> NDArray:
        kernel = residuals.whitening.model.kernel
        start = kernel.optional[self.name].starts[0]
        change = residuals.signal(
            kernel.sharing({self.name: start}) if start else self._nudged(kernel)[0]
        )
        return residuals.gain_along(change - residuals.signal()) - self.price(())

    def starts(self, fit: Mixture) -> list[Self]:
        return [self]

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        own = fit.problem.model.kernel.optional[self.name]
        if fit.noise.like(self) or 0 in own.starts:
            for noise in super().propose(fit, quick):
                if all(own.low < term.values.item() < own.high for term in noise.like(self)):
                    yield noise
        elif fit.count and gathers(fit):
            spreads = np.full((1, 1), own.unit / fit.level**0.5)
            for values in np.reshape(own.starts, (-1, 1, 1)):
                yield fit.noise.plus(replace(self, values=values, spreads=spreads, groups=((0,),)))

    def absorbing(self, fit: Mixture) -> Iterator[Mixture]:
        """Components that overlap others, the least certain first."""
        trials = [rest := fit]
        while len(trials) <= min(fit.count // 2, _MOST_ABSORBED) and not fit.noise.like(self):
            losses = np.where(rest.inflation > _TANGLED, rest.free_loss, np.inf)
            if len(trials) == 1 and np.isinf(losses.min()):
                return
            smaller = refine(rest.minus(losses.argmin()), 1, 4)
            if not smaller.valid:
                break
            fits = [refine(smaller.under(noise), 1, 8) for noise in self.propose(smaller, False)]
            trials.append(rest := min([smaller, *fits], key=lambda each: each.score))
        yield from sorted(trials[1:], key=lambda each: each.score)[:1]

    def describe(self, fit: Mixture, findings: Findings) -> None:
        before = fit.noise.effects[: fit.noise.effects.index(self)]
        index = len(fit.units) + sum(term.used.sum() for term in before)
        error = self.spreads.item() * np.sqrt(fit.level * abs(fit.covariance[index, index]))
        findings.shared[self.name] = self.values.item(), float(error)
        text = f"All components share a {self.name} of {self.values.item():.2g}, which was learnt."
        findings.notes.append(Note("mismatch", text))
