"""One claim, and how its numbers decide its verdict."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# A value is rejected when it misses the simulation by this many standard errors, and by more than
# the tolerance of an approximation.
STANDARD_ERRORS = 4.0

CONFIRMED = "confirmed"
CORRECTED = "needs the correction"
INCONCLUSIVE = "inconclusive"
UNEXPLAINED = "unexplained"


class Estimate(NamedTuple):
    """A simulated value and its standard error."""

    value: float
    stderr: float


def mean(samples: ArrayLike) -> Estimate:
    """The mean of independent samples."""
    values = np.asarray(samples, float)
    return Estimate(float(values.mean()), float(values.std(ddof=1) / np.sqrt(values.size)))


def ratio(top: np.ndarray, bottom: np.ndarray) -> Estimate:
    """The ratio of the means of paired samples, with its standard error by the delta method."""
    value = float(np.mean(top) / np.mean(bottom))
    return Estimate(value, mean((top - value * bottom) / np.mean(bottom)).stderr)


def decibels(estimate: Estimate) -> Estimate:
    """10·log₁₀ of an estimate."""
    value, stderr = estimate
    return Estimate(float(10 * np.log10(value)), float(10 / np.log(10) * stderr / value))


@dataclass(frozen=True)
class Claim:
    """The claim that the simulated quantity equals, is at least, or is at most a value.

    `tolerance` is the share of the simulated value by which an approximation may miss it.
    """

    reference: str
    quantity: str
    setting: str
    printed: Any
    corrected: Any
    simulated: Estimate
    relation: Literal["equals", "at least", "at most"] = "equals"
    tolerance: float = 0.0

    def agrees(self, value: float) -> bool:
        """Whether the simulation stands in this claim's relation to `value`."""
        excess = self.simulated.value - value
        miss = {"equals": abs(excess), "at least": -excess, "at most": excess}[self.relation]
        allowed = STANDARD_ERRORS * self.simulated.stderr + self._slack
        return bool(miss <= allowed)

    @property
    def _slack(self) -> float:
        return max(self.tolerance, 1e-9) * abs(self.simulated.value)

    @property
    def verdict(self) -> str:
        """Inconclusive if the simulation cannot tell two values apart that claim to equal it."""
        if not self.agrees(self.corrected):
            return UNEXPLAINED
        if not self.agrees(self.printed):
            return CORRECTED
        if self.relation == "equals" and abs(self.printed - self.corrected) > self._slack:
            return INCONCLUSIVE
        return CONFIRMED
