"""Off-grid sparse Bayesian inference."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.gridded import Gridded, check_linear, leading
from basis_mismatch.solvers.off_grid.record import Observed, whole

# The paper's priors: the rate of each variance's, and the shape and rate of the noise precision's.
_RHO, _NOISE_PRIOR = 0.01, 1e-4


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if OGSBI does not apply."""
    check_linear("OGSBI", kernel, snapshots)


def ogsbi(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int,
    sensing: ArrayLike | None = None,
    oversampling: int = 4,
    *,
    grid: ArrayLike | None = None,
    tolerance: float = 1e-3,
    max_iterations: int = 2000,
) -> Components:
    """OGSBI-SVD (Yang, Xie and Zhang, 2013).

    The model is Y = (H + H′·diag(β))·X + noise, where each offset β lies within half a step of the
    grid. Expectation-maximisation learns the variances of X's rows, the noise, and the offsets of
    the L highest peaks. The paper takes those peaks with their offsets as the positions. With few
    snapshots a neighbour keeps a share of a source, so here the two are averaged by amplitude.
    Least squares gives the amplitudes.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: The atoms, with one coordinate.
        sparsity: L.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        oversampling: The grid points in a cell.
        grid: Positions to use in place of the kernel's grid.
        tolerance: Stop once the variances change by less than this share of their norm.
        max_iterations: Or after this many updates.
    """
    record = Observed(y, kernel, whole("sparsity", sparsity, 0), sensing)
    check(kernel, sensing is not None, record.snapshots)
    gridded, Y = Gridded(record, grid, oversampling), leading(record, sparsity)
    tolerance = float(checks.non_negative("tolerance", tolerance, (0,)))
    if not Y.any():
        return record.components(np.empty((1, 0)))
    (N, T), limits = Y.shape, gridded.gaps / 2
    # The priors are for sources and samples of about unit size.
    A, B, Y = gridded.H * N**0.5, gridded.dH * N**0.5, Y / np.sqrt(np.mean(np.abs(Y) ** 2))
    variances, noise, offsets = np.abs(A.conj().T @ Y).mean(1) / N, 0.01, np.zeros(len(limits))
    for _ in range(whole("max_iterations", max_iterations, 1)):
        atoms = A + B * offsets
        gains = np.linalg.solve(
            (atoms * variances) @ atoms.conj().T + noise * np.eye(N), atoms * variances
        )
        means, seen = gains.conj().T @ Y, np.vecdot(gains.T, atoms.T).real
        powers = np.mean(np.abs(means) ** 2, axis=1) + variances * (1 - seen).clip(0)
        misfit = np.linalg.norm(Y - atoms @ means) ** 2 + T * noise * seen.sum()
        noise = (misfit + _NOISE_PRIOR) / (T * N + _NOISE_PRIOR - 1)

        top = gridded.highest(powers, sparsity)
        covariance = -(gains.conj().T @ atoms[:, top]) * variances[top]
        covariance[top, np.arange(len(top))] += variances[top]
        moments = means @ means[top].conj().T / T + covariance
        curvature = (moments[top].conj() * (B[:, top].conj().T @ B[:, top])).real
        pulls = np.vecdot(B[:, top].T, (Y @ means[top].conj().T / T - A @ moments).T).real
        own, offsets = offsets[top], np.zeros(len(limits))
        for k, index in enumerate(top):
            own[k] += (pulls[k] - curvature[k] @ own) / (curvature[k, k] + 1e-300)
            offsets[index] = own[k] = np.clip(own[k], -limits[index], limits[index])

        previous, variances = variances, 2 * powers / (np.sqrt(1 + 4 * _RHO * powers) + 1)
        if np.linalg.norm(variances - previous) < tolerance * np.linalg.norm(previous):
            break
    sizes = np.linalg.norm(means, axis=1)
    return record.components(gridded.centres(top, sizes, sizes * offsets))
