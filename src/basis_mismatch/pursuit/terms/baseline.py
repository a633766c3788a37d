"""A baseline: a random function of x that adds to the data."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.assessment import SMOOTH_CYCLES
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.refine import at_wall, refine
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.autoregression import is_spectrum, suits_autoregression
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.smoothing import (
    NARROWEST,
    SLOWEST,
    SUSPECT,
    Smooth,
    Smoother,
    stretch_gains,
)
from basis_mismatch.pursuit.terms.step import steps_in
from basis_mismatch.pursuit.terms.term import COLOURED, DRIFT, Findings

# Fewer smooth complex components have fewer parameters than the narrowest baseline.
SLOW_TONES = 4
_STRETCHES = 1024


@frozen
class Baseline(Smooth):
    @classmethod
    def blanks(cls, setup: Setup) -> Iterator[Self]:
        model = setup.model
        if setup.can_be_coloured:
            carriers = model.to_rows(np.full((1, model.size), model.continuum), model.width)
            leads = setup.learns and model.kernel.is_pulse and bool(model.kernel.shape_name)
            yield cls(carriers=carriers, variances=np.ones(len(carriers)), leads=leads)

    def rates(self, model: Observation) -> tuple[float, float]:
        """Without an offset, a constant is a complex component, or the slowest decay."""
        is_slow = model.is_complex or (model.kernel.is_damped and not model.kernel.is_wave)
        mimics = is_slow and "offset" not in model.background_names
        return NARROWEST if mimics else SLOWEST, super().rates(model)[1]

    def neighbours(self, noise: Noise) -> list[Smooth]:
        return list(noise.like(self))

    def evidence(self, residuals: Residuals) -> NDArray:
        setup, values = residuals.setup, residuals.values
        if not setup.learns:  # An autoregression shows it then.
            return np.zeros(len(values))
        carriers = np.ones((1, 1, setup.model.size))
        gains = stretch_gains(setup.stated.noise.samples, carriers, values, _STRETCHES)[0]
        return gains - SUSPECT * self.price(())

    def _plus(self, fitter: Smoother, noise: Noise) -> Noise:
        return fitter.plus(noise, fitter.suspected(noise, self, _STRETCHES))

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        """If `quick`, at most one, and none where an autoregression can stand in for it."""
        if not (quick and suits_autoregression(fit.problem.setup)):
            noise = (fitter := Smoother(fit)).refitted(fit.noise, self)
            yield noise if quick and noise.like(self) else self._plus(fitter, noise)

    def beneath(self, fit: Mixture, misfit: NDArray | None = None) -> Noise:
        """It takes the place of any filter."""
        noise, fitter = fit.noise.without(*fit.noise.filters), Smoother(fit, misfit)
        return fitter.refitted(noise, self) if noise.like(self) else self._plus(fitter, noise)

    def absorbing(self, fit: Mixture) -> Iterator[Mixture]:
        """The smoothest components: all, or those up to a gap in smoothness."""
        model = fit.problem.model
        # Even in white noise, a drift is better than huge components that stand in for it.
        strained = fit.held_back.any() or at_wall(fit).any()
        if not (fit.problem.setup.learns or strained):
            return
        cycles = np.where(fit.holds_evident, np.inf, fit.cycles)
        smooth = np.argsort(cycles)[: np.count_nonzero(cycles < SMOOTH_CYCLES)]
        plain = fit.noise.is_stated and not (strained or fit.unresolved[smooth].any())
        if plain and model.is_complex and len(smooth) < SLOW_TONES:
            return
        gaps = 1 + np.argsort(-np.diff(np.log(cycles[smooth] + 1e-9)))[:2]
        for count in {len(smooth), *gaps} - {0}:
            rest = fit.minus(smooth[:count])
            yield refine(rest.under(self.beneath(rest, fit.misfit + fit.signal(smooth[:count]))), 1)

    def _drifts(self, noise: Noise) -> list[Self]:
        """The baselines that are smooth, and so better called background than noise."""
        return [p for p in noise.like(self) if p.order > 1 or is_spectrum(noise.samples.model)]

    def describe(self, fit: Mixture, findings: Findings) -> None:
        if drifts := self._drifts(fit.noise):
            alone = Noise(fit.noise.samples, [*fit.noise.variances, *drifts])
            misfit = fit.misfit - sum(findings.owned.values()) - steps_in(fit)
            smooth = misfit - alone.white * alone.transposed(alone.whiten(misfit))
            findings.drift = findings.drift + smooth
            findings.notes.append(DRIFT)
        findings.notes += [COLOURED] * (len(drifts) < len(fit.noise.like(self)))
