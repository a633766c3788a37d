"""What effects add to the normal equations of a fit whose amplitudes are eliminated."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.effect_rows import effect_rows
from basis_mismatch.observation.noise.roles import Effects
from basis_mismatch.observation.rows import Rows
from basis_mismatch.pursuit.fit.problem import Problem


class Linearised:
    """The derivatives of the signal in the `deviates` of some effects, beside the atoms.

    The snapshots are first turned so that the signal fills only as many as it has coefficients.
    `rows` are the whitened ones at `parameters`, and `inverse` is that of the atoms' Gram matrix.
    """

    def __init__(
        self,
        terms: list[Effects],
        problem: Problem,
        parameters: NDArray,
        amplitudes: NDArray,
        rows: Rows,
        inverse: NDArray,
    ) -> None:
        self._turn = np.linalg.qr(amplitudes.T)[0] if len(amplitudes.T) > 1 else np.ones((1, 1))
        turned = amplitudes @ self._turn
        self._rows = effect_rows(terms, problem.whitening, parameters, turned, rows)
        problem.effort.spend(self._rows.cost)
        self._seen = self._rows.with_rows[..., : len(inverse)]
        self._leak = self._seen @ inverse

    def hessian(self) -> NDArray:
        seen, leak = (each.reshape(len(each), -1) for each in (self._seen, self._leak))
        return self._rows.gram - seen @ leak.T

    def gradient(self, residual: NDArray) -> NDArray:
        return self._rows.on(self._turn.T @ residual)

    def cross(self, leak: NDArray, sizes: NDArray) -> NDArray:
        """The products (R, P) with the atoms' derivatives, less `leak` of the atoms.

        Those have `sizes` (P, T) in the snapshots.
        """
        products = self._rows.with_rows[..., len(leak) :] - self._seen @ leak
        return np.einsum("rtp,pt->rp", products, sizes @ self._turn)

    def response(self, probes: NDArray) -> NDArray:
        """How `probes` @ amplitudes changes with each effect, as (P, T, R)."""
        return -self._turn @ (self._leak @ probes.T).T

    def leak(self, weights: NDArray) -> NDArray:
        """How far each amplitude's weighted sum over the snapshots falls with each effect."""
        return np.einsum("rtp,pt->pr", self._leak, weights @ self._turn)
