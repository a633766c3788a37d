"""Root-MUSIC."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import Observed
from basis_mismatch.solvers.off_grid.subspace import check_shifts, components_of, signal_subspace


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if root-MUSIC does not apply."""
    check_shifts("root-MUSIC", kernel, sensing, snapshots)


def root_music(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    *,
    window: int | None = None,
    forward_backward: bool = False,
) -> Components:
    """Root-MUSIC (Barabell, 1983; Rao and Hari, 1989).

    With a(z) = (1, z, z², …) and the projection Π on the noise subspace of the sample covariance,
    the roots of a(1/z)ᵀ·Π·a(z) come in pairs z and 1/z*. The L pairs nearest to the unit circle
    give the positions, and least squares the amplitudes.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: A `LineArray`, `Tone`, `Sinusoid` or `Delay` on evenly spaced samples, in any order.
        sparsity: The number of components L. By default MDL chooses it (Wax and Kailath, 1985).
        window: Average the covariance over all runs of this many samples: spatial smoothing (Shan,
            Wax and Kailath, 1985). By default there is none, unless the snapshots are too few.
        forward_backward: Average the covariance with that of the reversed, conjugated samples.
    """
    record = Observed(y, kernel, sparsity)
    check(kernel, False, record.snapshots)
    signal = signal_subspace(record, window, forward_backward)
    return components_of(record, nearest_roots(signal, kernel.real_part))


def nearest_roots(signal: NDArray, is_real: bool) -> NDArray:
    """A root for each component, from the orthonormal columns of its signal subspace."""
    m, order = signal.shape
    noise = np.eye(m) - signal @ signal.conj().T
    roots = np.roots([noise.trace(lag) for lag in range(m - 1, -m, -1)]).astype(complex)
    outside = np.abs(roots) > 1
    roots[outside] = 1 / roots[outside].conj()
    if is_real:
        roots = roots[roots.imag > 0]
    roots = roots[np.argsort(-np.abs(roots))]
    # Without noise a pair is a double root, which rounding splits in any direction. Its mean holds.
    chosen: list[complex] = []
    while len(chosen) < order // (1 + is_real) and len(roots) > 1:
        twin = 1 + np.abs(roots[1:] - roots[0]).argmin()
        chosen.append((roots[0] + roots[twin]) / 2)
        roots = np.delete(roots, [0, twin])
    return np.array(chosen)
