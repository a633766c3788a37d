"""ESPRIT."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import Observed
from basis_mismatch.solvers.off_grid.subspace import (
    check_shifts,
    components_of,
    signal_subspace,
    whole_subspace,
)


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if ESPRIT does not apply."""
    check_shifts("ESPRIT", kernel, sensing, snapshots)


def esprit(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    *,
    window: int | None = None,
    forward_backward: bool = False,
    total_least_squares: bool = True,
) -> Components:
    """ESPRIT (Roy and Kailath, 1989), on two subarrays that are one sample apart.

    Let E₁ and E₂ be the signal subspace of the sample covariance without its last and its first
    row. The eigenvalues of the Ψ that solves E₁·Ψ ≈ E₂ give the positions, and least squares the
    amplitudes. With one snapshot, or fewer than L, the subspace is that of a Hankel matrix.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: A `LineArray`, `Tone`, `Sinusoid` or `Delay` on evenly spaced samples, in any order.
        sparsity: The number of components L. By default MDL chooses it (Wax and Kailath, 1985).
        window: As for `root_music`, but the default has no limit. It is the Hankel matrix's height.
        forward_backward: As for `root_music`.
        total_least_squares: Solve for Ψ as the paper does, or else by ordinary least squares.
    """
    record = Observed(y, kernel, sparsity)
    check(kernel, False, record.snapshots)
    if window is None:
        signal = whole_subspace(record, forward_backward)
    else:
        signal = signal_subspace(record, window, forward_backward)
    order, first, second = signal.shape[1], signal[:-1], signal[1:]
    if total_least_squares:
        both = np.hstack([first, second])
        least = np.linalg.eigh(both.conj().T @ both)[1][:, :order]
        rotation = -least[:order] @ np.linalg.pinv(least[order:])
    else:
        rotation = np.linalg.lstsq(first, second)[0]
    roots = np.linalg.eigvals(rotation)
    if kernel.real_part:
        roots = np.exp(1j * np.sort(np.abs(np.angle(roots)))[::2])
    return components_of(record, roots)
