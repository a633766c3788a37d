"""What effects add to the normal equations of a fit whose amplitudes are eliminated."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.noise.roles import Effects
from basis_mismatch.observation.rows import Rows
from basis_mismatch.pursuit.fit.problem import Problem


class Linearised:
    """The whitened derivatives of the signal in the `deviates` of some effects.

    The snapshots are first turned so that the signal fills only as many as it has coefficients.
    `atoms` are the whitened ones at `parameters`, and `inverse` is that of their Gram matrix.
    """

    def __init__(
        self,
        terms: list[Effects],
        problem: Problem,
        parameters: NDArray,
        amplitudes: NDArray,
        atoms: Rows,
        inverse: NDArray,
    ) -> None:
        model, noise = problem.model, problem.noise
        self._turn = np.linalg.qr(amplitudes.T)[0]
        each = (term.slopes(model, parameters, amplitudes @ self._turn) for term in terms)
        slopes = model.to_rows(model.measure(np.concatenate(list(each))))
        slopes *= np.concatenate([term.spreads[term.used] for term in terms])[:, None, None]
        problem.effort.spend(slopes.size * (len(slopes) + 20 * parameters.shape[1] + noise.cost))
        rows = problem.whitening.split(noise.whiten(slopes.reshape(-1, model.length)))[0]
        self._slopes = rows.reshape(slopes.shape)
        self._seen = self._products(atoms.atoms_on)
        self._leak = self._seen @ inverse

    def _products(self, rows_on: Callable[[NDArray], NDArray]) -> NDArray:
        rows: NDArray = self._slopes
        return rows_on(rows.reshape(-1, rows.shape[-1])).T.reshape(*rows.shape[:2], -1)

    def hessian(self) -> NDArray:
        slopes, seen, leak = (
            each.reshape(len(each), -1) for each in (self._slopes, self._seen, self._leak)
        )
        return slopes @ slopes.T - seen @ leak.T

    def gradient(self, residual: NDArray) -> NDArray:
        return np.tensordot(self._slopes, self._turn.T @ residual, 2)

    def cross(self, rows_on: Callable[[NDArray], NDArray], sizes: NDArray) -> NDArray:
        """The products with P whitened rows that have `sizes` (P, T) in the snapshots."""
        return np.einsum("rtp,pt->pr", self._products(rows_on), sizes @ self._turn)

    def response(self, probes: NDArray) -> NDArray:
        """How `probes` @ amplitudes changes with each effect, as (P, T, R)."""
        return -self._turn @ (self._leak @ probes.T).T

    def leak(self, weights: NDArray) -> NDArray:
        """How far each amplitude's weighted sum over the snapshots falls with each effect."""
        return np.einsum("rtp,pt->pr", self._leak, weights @ self._turn)
