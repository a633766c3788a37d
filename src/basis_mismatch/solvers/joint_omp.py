"""Orthogonal matching pursuit for snapshots that share their support."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit

# An atom counts as dependent on those chosen if this share of its norm, or less, is new.
_DEPENDENT = 1e-8


def joint_omp(
    H: ArrayLike, y: ArrayLike, sparsity: int | None = None, residual_norm: float | None = None
) -> Fit:
    """Simultaneous OMP (Cotter, Rao, Engan and Kreutz-Delgado, 2005).

    Each step adds the atom with the largest ‖hₖᴴR‖₂/‖hₖ‖, where R holds the residuals of all
    snapshots, and refits them on all atoms so far.

    Args:
        H: The dictionary, (N, K).
        y: The snapshots, (N, T).
        sparsity: Stop at this many atoms.
        residual_norm: Stop once the Frobenius norm of R is at most this.

    Returns:
        A fit with a column for each snapshot, and the `stop_reason` of `omp`.
    """
    A, Y = checks.finite("H", H, (2,)), checks.finite("y", y, (2,))
    if len(A) != len(Y):
        raise ValueError(f"y has shape {Y.shape}, but H has shape {A.shape}")
    if sparsity is None and residual_norm is None:
        raise ValueError("joint_omp needs sparsity, residual_norm or both, to know when to stop")
    most = None if sparsity is None else int(checks.sparsity(sparsity, 1, *A.shape)[0])
    target = float(checks.non_negative("residual_norm", residual_norm or 0, (0,)))
    norms = np.linalg.norm(A, axis=0)
    unit = A / np.where(norms, norms, 1)
    # Only Y·Yᴴ decides the support, so at most N columns are needed.
    residual = np.linalg.qr(Y.conj().T)[1].conj().T
    chosen: list[int] = []
    reason = "sparsity"
    while len(chosen) != most:
        if np.linalg.norm(residual) <= target:
            reason = "residual_norm"
            break
        best = int(np.linalg.norm(residual.conj().T @ unit, axis=0).argmax())
        basis, triangle = np.linalg.qr(unit[:, [*chosen, best]])
        if len(chosen) == len(A) or abs(triangle[-1, -1]) <= _DEPENDENT:
            reason = "infeasible" if most is None else "exhausted"
            break
        chosen.append(best)
        residual = residual - basis @ (basis.conj().T @ residual)
    support, T = np.sort(np.array(chosen, np.int64)), Y.shape[1]
    values = np.linalg.lstsq(A[:, support], Y)[0]
    status = np.full(T, reason), np.full(T, reason != "infeasible")
    return Fit(np.tile(support[:, None], T), values, A.shape[1], *status)
