"""A hump in the noise's spectrum on scattered samples: a random function times an atom."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import log
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Role, frozen
from basis_mismatch.observation.observation import Observation
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.autoregression import is_spectrum, suits_autoregression
from basis_mismatch.pursuit.terms.smoothing import Smooth, Smoother
from basis_mismatch.pursuit.terms.term import COLOURED, Findings


@frozen
class Hump(Smooth):
    """It lies at the `position` of that atom, which could be any of so many `places`."""

    position: float = 0.0
    places: float = 1.0

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        kernel = setup.model.kernel
        waves = kernel.is_complex and kernel.origin is not None and not setup.scan.on_grid
        left = setup.can_be_coloured and not (
            suits_autoregression(setup) or is_spectrum(setup.model)
        )
        return [cls()] if waves and left else []

    def price(self, earlier: Sequence[Role]) -> float:
        return super().price(earlier) + log(self.places)

    @property
    def size(self) -> int:
        return 3

    def moved(self, step: NDArray, model: Observation) -> Self:
        return super().moved(step[:2], model)._at(self.position + 0.1 * self.rate * step[2], model)

    def _at(self, position: float, model: Observation) -> Self:
        atom = model.kernel.rows(np.array([position]), np.zeros(1), 0)[0]
        return replace(self, position=float(position), carriers=model.to_rows(atom, model.parts))

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        if not quick:
            fitter = Smoother(fit)
            noise = fitter.refitted(fit.noise, self)
            yield fitter.plus(noise, self._highest(fit, fit.noise.whiten(fitter.misfit)))

    def _highest(self, fit: Mixture, residual: NDArray) -> Self | None:
        """A start where the residual's spectrum is highest on average, if that may pay."""
        model, scan = fit.problem.model, fit.problem.scan
        power = fit.problem.gains(residual)[scan.slices[0]] / np.mean(residual**2)
        values, sums = len(residual) * model.parts, np.cumsum(np.r_[0, power])
        best, cells = (2 * PARAMETER, 0, 0, 0.0), 8
        while 4 * (size := cells * scan.per_cell) < min(len(power), 4 * model.size):
            excess = np.maximum((sums[size:] - sums[:-size]) / (size * values), 1)
            top = int(excess.argmax())
            gain = cells * values * (excess[top] - 1 - np.log(excess[top])) / 2
            best = max(
                best, (gain - log(len(power) / size), top + size // 2, cells, excess[top] - 1)
            )
            cells *= 2
        _, middle, cells, height = best
        if not cells:
            return None
        variances, rate = (
            np.full(model.parts, height * cells / model.size),
            np.pi * cells / model.kernel.span,
        )
        start = replace(
            self, variances=variances, rate=rate, places=len(power) / (cells * scan.per_cell)
        )
        return start._at(scan.tracks[0].axes[0][middle], model)

    def describe(self, fit: Mixture, findings: Findings) -> None:
        findings.notes.append(COLOURED)
