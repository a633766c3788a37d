"""Sparse total least squares (Zhu, Leus and Giannakis, 2011), by alternating descent."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.lasso import lasso
from basis_mismatch.solvers.off_grid.gridded import Gridded, check_linear
from basis_mismatch.solvers.off_grid.record import Observed

# Without noise, its deviation is taken to be this share of the data's norm.
_LEAST_NOISE = 1e-4
_ROUNDS, _TOLERANCE = 100, 1e-4


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if sparse total least squares does not apply."""
    check_linear("sparse total least squares", kernel, snapshots)
    if snapshots > 1:
        raise ValueError("sparse total least squares takes a single snapshot")


def sparse_tls(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    noise_variance: float = 0.0,
    sensing: ArrayLike | None = None,
    oversampling: int = 4,
    *,
    grid: ArrayLike | None = None,
    penalty: float | None = None,
) -> Components:
    """Weighted and structured sparse total least squares (Zhu, Leus and Giannakis, 2011).

    It minimises ½‖y − (H + H′·diag(δ))·x‖² + ½·σ²·Σ δ²/v + λ‖x‖₁ over x and the offsets δ in turn,
    where v is the variance of a uniform offset within a step of the grid. Neighbouring atoms are
    averaged into a position, and least squares gives the amplitudes.

    Args:
        y: One record, (N,).
        kernel: The atoms, with one coordinate.
        sparsity: Keep only so many of the largest components.
        noise_variance: σ², from which λ = σ√(2 ln K) for atoms of unit norm.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        oversampling: The grid points in a cell.
        grid: Positions to use in place of the kernel's grid.
        penalty: λ, in place of that.
    """
    record = Observed(y, kernel, sparsity, sensing)
    check(kernel, sensing is not None, record.snapshots)
    gridded, data = Gridded(record, grid, oversampling), record.root[:, 0]
    deviation = np.sqrt(checks.non_negative("noise_variance", noise_variance, (0,))) / record.scale
    deviation = max(deviation, _LEAST_NOISE * np.linalg.norm(data))
    weight = deviation * np.sqrt(2 * np.log(len(gridded.points)))
    if penalty is not None:
        weight = checks.non_negative("penalty", penalty, (0,)) / record.scale
    spreads = gridded.gaps / np.sqrt(12)
    slopes, offsets = gridded.dH * spreads, np.zeros(len(spreads))
    for _ in range(_ROUNDS):
        x = lasso(gridded.H + slopes * offsets, data, weight).coefficients
        used, previous, offsets = np.flatnonzero(x), offsets, np.zeros(len(spreads))
        moves = slopes[:, used] * x[used]
        normal = (moves.conj().T @ moves).real + deviation**2 * np.eye(len(used))
        offsets[used] = np.linalg.solve(normal, (moves.conj().T @ (data - gridded.H @ x)).real)
        if np.abs(offsets - previous).max() < 10 * _TOLERANCE:
            break
    sizes = np.abs(x)
    peaks = gridded.highest(sizes, record.sparsity)
    return record.components(gridded.centres(peaks, sizes, sizes * offsets * spreads))


def unstructured_tls(
    H: NDArray,
    y: NDArray,
    mismatch_variance: float,
    noise_variance: float,
    penalty: float | None = None,
) -> Fit:
    """For errors E in every entry: min ½‖y − (H + E)·x‖² + ½·(σ²/σe²)·‖E‖² + penalty·‖x‖₁.

    E takes up a share of the residual. The default penalty is LASSO's σ√(2 ln K) times the rest.
    """
    usual = np.sqrt(noise_variance * 2 * np.log(H.shape[1]))
    fit = lasso(H, y, usual if penalty is None else penalty)
    if penalty is None:
        total = noise_variance + mismatch_variance * np.linalg.norm(fit.coefficients) ** 2
        penalty = float(usual * noise_variance / (total or 1))
    for _ in range(_ROUNDS):
        x = fit.coefficients
        if not (total := noise_variance + mismatch_variance * np.vdot(x, x).real):
            break
        fit = lasso(H + np.outer(y - H @ x, x.conj()) * (mismatch_variance / total), y, penalty)
        if np.linalg.norm(fit.coefficients - x) <= _TOLERANCE * np.linalg.norm(x):
            break
    return fit
