"""Section IV-D of Bernhardt et al. (2016): BiCE costs much less than OMP.

The flops are counted while plain versions of the algorithms run. A multiplication and an addition
are two flops, and work of order N for each atom is left out.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular

from basis_mismatch.claims.claim import Claim, Estimate


class Counted:
    """OMP and BiCE, built from matrix products whose flops are added up."""

    def __init__(self) -> None:
        self.flops = 0

    def _product(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        result = A @ B
        self.flops += 2 * len(B) * np.size(result)
        return result

    def _extend(self, Q: np.ndarray, R: np.ndarray, k: int, column: np.ndarray) -> None:
        """One step of Gram-Schmidt."""
        R[:k, k] = self._product(Q[:, :k].T, column)
        rest = column - self._product(Q[:, :k], R[:k, k])
        R[k, k] = np.linalg.norm(rest)
        Q[:, k] = rest / R[k, k]

    def _qr(self, A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        Q, R = np.zeros(A.shape), np.zeros((A.shape[1], A.shape[1]))
        for k, column in enumerate(A.T):
            self._extend(Q, R, k, column)
        return Q, R

    def _solve(self, Q: np.ndarray, R: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.flops += R.size
        return solve_triangular(R, self._product(Q.T, y))

    def omp(self, H: np.ndarray, y: np.ndarray, sparsity: int) -> tuple[list[int], np.ndarray]:
        """The atoms in the order chosen, and their amplitudes, for columns of unit norm."""
        Q, R, residual = np.zeros((len(y), sparsity)), np.zeros((sparsity, sparsity)), y
        support = []
        for k in range(sparsity):
            support.append(int(np.argmax(abs(self._product(H.T, residual)))))
            self._extend(Q, R, k, H[:, support[-1]])
            residual = residual - Q[:, k] * (Q[:, k] @ residual)
        return support, self._solve(Q, R, y)

    def bice_by_projector(self, H: np.ndarray, dH: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The steps of section IV-D: form the N × N projector, apply it, and fit."""
        span, _ = self._qr(dH)
        projector = np.eye(len(y)) - self._product(span, span.T)
        return self._solve(*self._qr(self._product(projector, H)), y)

    def bice_by_qr(self, H: np.ndarray, dH: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The same amplitudes from one fit on [H, H′], as `bice` finds them."""
        return self._solve(*self._qr(np.hstack([H, dH])), y)[: H.shape[1]]


def claims(rng: Generator) -> Iterator[Claim]:
    """The paper puts the ratio below 1. The corrected values are ratios of the leading terms."""
    for N, K, L in (200, 300, 10), (50, 200, 10), (100, 5000, 10):
        H, dH = rng.standard_normal((2, N, K))
        H /= np.linalg.norm(H, axis=0)
        y = H[:, :L] @ rng.standard_normal(L)
        omp, projector, qr = Counted(), Counted(), Counted()
        support, _ = omp.omp(H, y, L)
        projector.bice_by_projector(H[:, support], dH[:, support], y)
        qr.bice_by_qr(H[:, support], dH[:, support], y)
        for route, counted, corrected in (
            ("with the N × N projector", projector, 2 * (N + L) / (K + L)),
            ("by one QR", qr, 4 * L / (K + L)),
        ):
            yield Claim(
                "Section IV-D",
                f"BiCE's flops over OMP's, {route}",
                f"N={N}, K={K}, L={L}",
                1,
                corrected,
                Estimate(counted.flops / omp.flops, 0.0),
                "at most",
                tolerance=0.05,
            )
