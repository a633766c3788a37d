"""Orthogonal matching pursuit for snapshots that share their support."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear import qr, scaling
from basis_mismatch.solvers.linear.dictionary import inverse_norms
from basis_mismatch.solvers.omp import SELECTIONS, Selection

# An atom counts as dependent on those chosen if this share of its norm, or less, is new.
_DEPENDENT = 1e-8


def joint_omp(
    H: ArrayLike,
    y: ArrayLike,
    sparsity: int | None = None,
    residual_norm: float | None = None,
    *,
    selection: Selection = "correlation",
) -> Fit:
    """Simultaneous OMP (Cotter, Rao, Engan and Kreutz-Delgado, 2005).

    Each step adds the atom with the largest ‖hₖᴴR‖₂/‖hₖ‖, where R holds the residuals of all
    snapshots, and refits them on all atoms so far.

    Args:
        H: The dictionary, (N, K).
        y: The snapshots, (N, T).
        sparsity: Stop at this many atoms.
        residual_norm: Stop once the Frobenius norm of R is at most this.
        selection: As in `omp`. "least_squares" puts the distance of hₖ from the span for ‖hₖ‖.

    Returns:
        A fit with a column for each snapshot, and the `stop_reason` of `omp`.
    """
    by_distance = checks.choice("selection", selection, SELECTIONS) == "least_squares"
    A, Y = checks.finite("H", H, (2,)), checks.finite("y", y, (2,))
    if len(A) != len(Y):
        raise ValueError(f"y has shape {Y.shape}, but H has shape {A.shape}")
    if sparsity is None and residual_norm is None:
        raise ValueError("joint_omp needs sparsity, residual_norm or both, to know when to stop")
    most = None if sparsity is None else int(checks.sparsity(sparsity, 1, *A.shape)[0])
    target = float(checks.non_negative("residual_norm", residual_norm or 0, (0,)))
    gains = scaling.separately(abs(A).max(axis=0, initial=0))
    gain = scaling.separately(abs(Y).max(initial=0))
    A, Y, target = A * gains, Y * gain, target * float(gain)
    unit = candidates = qr.unit_columns(A)[0]
    # Only Y·Yᴴ decides the support, so at most N columns are needed.
    residual = np.linalg.qr(Y.conj().T)[1].conj().T
    chosen: list[int] = []
    reason = "sparsity"
    while len(chosen) != most:
        if np.linalg.norm(residual) <= target:
            reason = "residual_norm"
            break
        best = int(np.linalg.norm(residual.conj().T @ candidates, axis=0).argmax())
        basis, triangle = np.linalg.qr(unit[:, [*chosen, best]])
        if len(chosen) == len(A) or abs(triangle[-1, -1]) <= _DEPENDENT:
            reason = "infeasible" if most is None else "exhausted"
            break
        chosen.append(best)
        residual = residual - basis @ (basis.conj().T @ residual)
        if by_distance:
            outside = unit - basis @ (basis.conj().T @ unit)
            energies = np.linalg.norm(outside, axis=0) ** 2
            candidates = outside * inverse_norms(energies * (energies > _DEPENDENT**2))
    support, T = np.sort(np.array(chosen, np.int64)), Y.shape[1]
    scaled = qr.solve(A[:, support], Y)
    values = scaling.times_ratio(scaled, gains[support, None], gain)
    lost = scaling.is_lost(scaled, values)
    status = np.where(lost, "out of range", reason), ~lost & (reason != "infeasible")
    return Fit(np.tile(support[:, None], T), values, A.shape[1], *status)
