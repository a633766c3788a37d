"""MUSIC on the difference coarray."""

import numpy as np
from numpy.typing import ArrayLike

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import Observed, whole
from basis_mismatch.solvers.off_grid.subspace import check_waves, components_of, lattice_indices
from basis_mismatch.solvers.root_music import nearest_roots

_NAME = "coarray MUSIC"
_MOST_SENSORS = 2048


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if coarray MUSIC does not apply."""
    check_waves(_NAME, kernel, snapshots)
    if sensing:
        raise ValueError(f"{_NAME} needs the kernel's own samples, and takes no sensing matrix")
    if len(lattice_indices(_NAME, kernel)) > _MOST_SENSORS:
        raise ValueError(f"{_NAME} takes up to {_MOST_SENSORS:,} samples")


def coarray_music(y: ArrayLike, kernel: Kernel, sparsity: int) -> Components:
    """Root-MUSIC on the spatially smoothed coarray (Pal and Vaidyanathan, 2010).

    For uncorrelated sources, the covariance of two sensors depends on their distance alone. So the
    distances that occur without a hole act as a longer, even array, and the sources may outnumber
    the sensors. Their amplitudes are then those of least norm.

    Args:
        y: One record, (N, T) for T snapshots.
        kernel: A `LineArray`, `Tone`, `Sinusoid` or `Delay` whose samples lie on a lattice.
        sparsity: The number of components L, up to the longest distance before the first hole.
    """
    record = Observed(y, kernel, whole("sparsity", sparsity, 0))
    check(kernel, False, record.snapshots)
    indices, covariance = lattice_indices(_NAME, kernel), record.root @ record.root.conj().T
    lags = np.subtract.outer(indices, indices)
    size = int(np.argmin(np.r_[np.bincount(lags[lags >= 0]), 0] > 0))
    if (order := sparsity * record.parts) >= size:
        most = (size - 1) // record.parts
        raise ValueError(f"sparsity is {sparsity}, but the coarray of these samples allows {most}")
    means = np.array([covariance[lags == lag].mean() for lag in range(size)])
    virtual = np.r_[means[:0:-1].conj(), means][
        np.subtract.outer(*[np.arange(size)] * 2) + size - 1
    ]
    # The smoothed covariance is the square of this Toeplitz matrix.
    values, axes = np.linalg.eigh(virtual)
    signal = axes[:, np.argsort(-np.abs(values))[: order * bool(means.any())]]
    return components_of(record, nearest_roots(signal, kernel.real_part))
