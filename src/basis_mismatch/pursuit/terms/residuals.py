"""A stack of residuals, with what the terms' cheap tests ask of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.whitening import Whitening
from basis_mismatch.pursuit.fit.mixture import Mixture
from basis_mismatch.pursuit.space.setup import Setup


@dataclass
class Residuals:
    """Of B records. What not every test needs is a function.

    Attributes:
        values: The whitened residuals (B, R, N). The R rows have the covariance of the snapshots.
        whole: The same with a row for each snapshot.
        level: The noise variance of one real value, (B,).
        signal: The received signal (B, R, M), perhaps under another kernel.
        lines: The complex signal of each component in the first row, (B, L, M).
        basis: Rows (B, K, N) whose outer products add up to the projection on all that is fitted.
        loadings: Those of each `Mixture`, (B, L, R).
    """

    setup: Setup
    whitening: Whitening
    values: NDArray
    whole: NDArray
    level: NDArray
    signal: Callable[..., NDArray]
    lines: Callable[[], NDArray]
    basis: Callable[[], NDArray]
    loadings: Callable[[], NDArray]

    @classmethod
    def of(cls, fit: Mixture) -> "Residuals":
        """The stack of one fit."""
        problem, model = fit.problem, fit.problem.model

        def signal(kernel: Kernel | None = None) -> NDArray:
            return model.received(model.emitted(fit.parameters, fit.amplitudes, kernel))[None]

        def lines() -> NDArray:
            atoms = model.received(model.kernel.jacobian(fit.parameters, 0))
            return atoms * model.complex_amplitudes(fit.amplitudes[:, :1])

        def basis() -> NDArray:
            atoms = np.linalg.qr(problem.whitening.dense(fit.parameters, 0)[0][0].T)[0].T
            return model.from_rows(np.r_[atoms, problem.whitening.basis])[None] / model.width**0.5

        values, level = model.from_rows(fit.residual)[None], np.array([fit.level])
        lazy = cache(signal), lines, cache(basis), lambda: fit.loadings[None]
        return cls(problem.setup, problem.whitening, values, values, level, *lazy)

    @property
    def completed(self) -> NDArray:
        """The values, and rows for the noise that the fit took, which snapshots would show."""
        if self.setup.snapshots == 1:
            return self.values
        variances = self.setup.snapshots * self.setup.model.width * self.level
        return np.hstack([self.values, np.sqrt(variances)[:, None, None] * self.basis()])

    def at_samples(self, values: NDArray) -> NDArray:
        """Whitened values (B, R, N) taken back to the samples by the transpose of the way out."""
        model, noise = self.whitening.model, self.whitening.noise
        if not noise.is_identity:
            rows = model.to_rows(values).reshape(-1, model.length)
            values = model.from_rows(noise.transposed(rows)).reshape(values.shape)
        return values if model.sensing is None else values @ model.sensing.conj()

    def whitened(self, signals: NDArray) -> NDArray:
        """Signals (B, R, M) as whitened measurements."""
        model = self.whitening.model
        rows = model.to_rows(model.measure(signals)).reshape(-1, model.length)
        return model.from_rows(self.whitening.noise.whiten(rows)).reshape(*signals.shape[:2], -1)

    def gain_along(self, *changes: NDArray) -> NDArray:
        """What a random multiple of each of some changes (B, R, M) of the signal gains together."""
        basis, products, norms = self.basis(), [], []
        for change in map(self.whitened, changes):
            left = change - change @ basis.conj().mT @ basis
            products.append(np.vecdot(left, self.values).sum(1).real)
            norms.append(np.vecdot(left, left).sum(1).real)
        return separate_gain(np.array(products).T, np.array(norms).T, self.level)


def separate_gain(products: NDArray, norms: NDArray, level: NDArray) -> NDArray:
    """What one variance for the coefficients of some separate regressions (B, K) gains."""
    excess = np.maximum(np.mean(products**2 / (level[:, None] * norms + 1e-300), -1), 1)
    return products.shape[-1] * (excess - 1 - np.log(excess)) / 2
