"""The last resort: each component's atom has a small random error of its own.

This is the unstructured mismatch of Bernhardt et al. (2016), Y = (H + E)·S + N. From snapshot to
snapshot the noise then has the covariance σ²·I + ε²·Sᵀ·S̄. It removes nothing, but it keeps an error
that no other term describes from turning into components, and puts it into the error bars. In a
single snapshot such an error is just white noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.noise.roles import Loadings, Role, frozen
from basis_mismatch.observation.sensors import sensor_slopes
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.fit.score import PARAMETER
from basis_mismatch.pursuit.space.setup import Setup
from basis_mismatch.pursuit.terms.gains import has_few_samples
from basis_mismatch.pursuit.terms.residuals import Residuals
from basis_mismatch.pursuit.terms.term import Findings, Term, share_price

# The errors that are tried, over the noise in the signal's strongest direction.
_RATIOS = np.geomspace(0.1, 1e12, 100)
# The largest ε². With more, a component would be less like its atom than unlike it.
_LARGEST = 1.0


@frozen
class OwnErrors(Term, Loadings):
    """Its `share` is ε²."""

    is_mismatch = True

    @classmethod
    def blanks(cls, setup: Setup) -> list[Self]:
        wanted = setup.learns_kernel or (setup.known_errors.any() and not has_few_samples(setup))
        return [cls()] if wanted and setup.snapshots > 1 else []

    def price(self, earlier: Sequence[Role]) -> float:
        """One parameter more than it has, so that a term which says more comes first."""
        return 2 * PARAMETER + share_price(self.share)

    def _gains(self, residuals: Residuals) -> tuple[NDArray, NDArray, NDArray]:
        """What some variances (B, ·) gain, those over the noise's, and the noise's with each."""
        setup, across, model = (
            residuals.setup,
            residuals.whitening.noise.across,
            residuals.setup.model,
        )
        loadings, values = residuals.loadings().mT, residuals.values
        if across.log_stretch:
            loadings, values = (
                model.from_rows(across.stretched(model.to_rows(each[0])))[None]
                for each in (loadings, values)
            )
        directions, sizes, _ = np.linalg.svd(loadings, full_matrices=False)
        along, totals = (
            directions.conj().mT @ values,
            np.vecdot(values, values).real.sum(1)[:, None],
        )
        variances = _RATIOS / (sizes[:, :1] ** 2 + 1e-100)
        ratios = variances[..., None] * sizes[:, None] ** 2
        left = totals - np.vecdot(ratios / (1 + ratios), np.vecdot(along, along).real[:, None])
        left = np.maximum(left, 1e-14 * totals) + 1e-300
        count = np.count_nonzero(loadings.any(1), 1)[:, None]
        each = model.length - len(model.background) - model.width * count
        each, dof = each - model.own, setup.snapshots * each - count * model.own
        gains = (dof * np.log(totals / left + 1e-300) - each * np.log1p(ratios).sum(2)) / 2
        return gains, variances, left / dof * model.width

    def evidence(self, residuals: Residuals) -> NDArray:
        return self._gains(residuals)[0] - self.price(())

    def propose(self, fit: Mixture, quick: bool) -> Iterator[Noise]:
        """Only the part of an error outside the atoms' span is seen, so that must be most of it."""
        if 2 * fit.count > fit.problem.model.size:
            yield fit.noise.replacing(self)
        elif fit.count and fit.problem.setup.learns_kernel:
            yield self._fitted(fit, 0)

    def imposed(self, fit: Mixture) -> Noise:
        """The tolerances of more samples than can be fitted one by one are taken in this form."""
        setup, kinds = fit.problem.setup, np.arange(len(fit.problem.setup.known_errors))
        if has_few_samples(setup) or not (fit.count and setup.known_errors.any()):
            return fit.noise
        slopes = sensor_slopes(fit.problem.model, fit.parameters, fit.amplitudes, kinds)
        energies = (slopes**2).sum((1, 2))
        return self._fitted(fit, setup.known_errors**2 @ energies / energies[0])

    def _fitted(self, fit: Mixture, least: float) -> Noise:
        gains, variances, levels = (each[0] for each in self._gains(Residuals.of(fit)))
        gains = np.where(variances * levels < _LARGEST, gains, 0)
        if gains[best := gains.argmax()] < PARAMETER and not least:
            return fit.noise.replacing(self)
        share = float(max(variances[best] * levels[best], least))
        spread = min(share / levels[best], variances[-1]) ** 0.5
        return fit.noise.replacing(self, replace(self, spread=spread, share=share))

    def describe(self, fit: Mixture, findings: Findings) -> None:
        model, size = fit.problem.model, self.share**0.5
        findings.sizes["atom_std"] = size
        findings.errors.append(f"each atom has an error of its own of {100 * size:.2g}%")
        if model.sensing is None and not has_few_samples(fit.problem.setup):
            # The part of those errors that all atoms share is each sample's gain.
            signal, misfit = (
                model.from_rows(each) for each in (fit.signal(slice(None)), fit.misfit)
            )
            powers = np.vecdot(signal.T, signal.T).real
            findings.gains = findings.gains + np.vecdot(signal.T, misfit.T) / (
                powers + 0.01 * powers.mean()
            )
