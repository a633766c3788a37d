"""A step in the baseline: a random constant that adds to all samples from one on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Process, Role, frozen
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.result import Note
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings, Term

# A jump is measured between the means of so many samples on each side.
_WINDOWS = 4, 16, 64
# It must be so many times the usual one, and so many times any that is no step.
_UNUSUAL, _SINGULAR = 7.0, 2.0
# More steps than this are the signal's own edges.
_MOST = 3


@frozen
class BaselineStep(Term, Process):
    """`sample` is the first measurement after it."""

    sample: int = 0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        model = setup.model
        suits = setup.can_be_coloured and setup.snapshots == 1 and model.tails is None
        return [cls()] if suits and "offset" in model.background_names and model.width == 1 else []

    def price(self, earlier: Sequence[Role]) -> float:
        """Its size, and its place among the samples."""
        return 2 * PARAMETER + float(np.log(self.carriers.size))

    def evidence(self, residuals: Residuals) -> NDArray:
        turns = residuals.whitening.noise.samples.turns
        sums, before = residuals.values[:, 0, turns].cumsum(1)[:, :-1], np.arange(1, len(turns))
        gains = (sums**2 / (before * before[::-1])).max(1) * len(turns)
        return gains / (2 * residuals.level + 1e-300) - 2 * PARAMETER - np.log(len(turns))

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        samples, rest = fit.noise.samples, fit.noise.replacing(self)
        turns = samples.turns[~np.isin(samples.turns, fit.noise.outliers)]
        values = fit.misfit[0, turns]
        level = max(np.median(np.diff(values) ** 2), fit.problem.floor) + 1e-300
        yield rest
        found = (_jumps(values, window) for window in _WINDOWS if 8 * window <= len(values))
        steps = []
        for place, size in next(filter(None, found), []):
            carriers = np.zeros((1, len(samples.turns)))
            carriers[0, samples.turns[np.argmax(samples.turns == turns[place]) :]] = 1
            variances = np.array([min(size**2 / level, 1e10)])
            steps.append(
                replace(self, carriers=carriers, variances=variances, sample=int(turns[place]))
            )
        if steps:
            yield rest.plus(*steps)

    def inspected(self, empty: Mixture) -> Noise:
        """One or two, beside steady waves. A pulse or a decay may have such an edge of its own."""
        kernel, noise = empty.problem.model.kernel, [*self.propose(empty, True)][-1]
        shown = kernel.is_wave and not kernel.is_damped and len(noise.like(self)) < _MOST
        return noise if shown else empty.noise

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.drift = findings.drift + steps_in(fit)
        for step in fit.noise.like(self):
            text = "The baseline has a step, which was fitted along with the components."
            findings.notes.append(Note("step", text, sample=step.sample))


def steps_in(fit: Mixture) -> NDArray | float:
    """The part of the misfit that is steps."""
    each = (
        fit.noise.expected(step, fit.misfit[0]) * step.carriers
        for step in fit.noise.of(BaselineStep)
    )
    return sum(each, 0.0)


def _jumps(values: NDArray, window: int) -> list[tuple[int, float]]:
    """The index after each of a few jumps that stand out from all others, with its size."""
    sums = np.r_[0, values.cumsum()]
    jumps = (sums[2 * window :] - 2 * sums[window:-window] + sums[: -2 * window]) / window
    heights, usual = np.abs(jumps), np.median(np.abs(jumps))
    found: list[tuple[int, float]] = []
    while len(found) < _MOST and heights.max() > _UNUSUAL * usual:
        top = int(heights.argmax())
        found.append((top + window, float(jumps[top])))
        heights[max(top - 2 * window, 0) : top + 2 * window] = 0
        if abs(jumps[top]) > _SINGULAR * heights.max():
            return found
    return []
