"""Continuous basis pursuit."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.convex.barrier import follow_path
from basis_mismatch.solvers.off_grid.gridded import Gridded, check_linear
from basis_mismatch.solvers.off_grid.record import Observed

# Without noise, the penalty is this share of the data's norm. Smaller components are dropped.
_LEAST_PENALTY = 1e-3


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if continuous basis pursuit does not apply."""
    check_linear("continuous basis pursuit", kernel, snapshots)
    if snapshots > 1:
        raise ValueError("continuous basis pursuit takes a single snapshot")


def continuous_bp(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    noise_variance: float = 0.0,
    sensing: ArrayLike | None = None,
    oversampling: int = 2,
    *,
    grid: ArrayLike | None = None,
    penalty: float | None = None,
) -> Components:
    """Continuous basis pursuit with polar interpolation (Ekanadham et al., 2011).

    Around each grid point the atoms are taken to lie on a circular arc, c + u·cos δ + v·sin δ. It
    minimises ½‖y − Σ (a·c + b·u + d·v)‖² + λ·Σ a over the convex cone of each arc. Amplitudes of
    either sign, or complex ones, get two or four such cones (Fyhn, Duarte and Jensen, 2015). The
    angles of neighbouring arcs are averaged into a position. Least squares gives the amplitudes.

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
    if penalty is None:
        variance = checks.non_negative("noise_variance", noise_variance, (0,))
        penalty = np.sqrt(variance * 2 * np.log(len(gridded.points)))
    weight = float(checks.non_negative("penalty", penalty, (0,))) / record.scale
    least = _LEAST_PENALTY * float(np.linalg.norm(data))
    if not least or record.sparsity == 0:
        return record.components(np.empty((1, 0)))
    bases, angles = arcs(gridded)
    if record.model.is_complex:
        signed = np.concatenate([turn * bases for turn in (1, 1j, -1, -1j)]).view(float)
        data = data.astype(complex).view(float)
    else:
        signed = np.concatenate([bases, -bases])
    each = np.tile(angles, len(signed) // len(angles))
    a, b, d = on_cones(signed, each, data, max(weight, least)).T.reshape(3, -1, len(angles))
    offsets = (np.arctan2(d, b) / angles).clip(-1, 1) / 2 * gridded.gaps
    sizes, moments = a.sum(0), (a * offsets).sum(0)
    peaks = gridded.highest(sizes * (sizes > least), record.sparsity)
    return record.components(gridded.centres(peaks, sizes, moments))


def arcs(gridded: Gridded) -> tuple[NDArray, NDArray]:
    """For each grid point, (c, u, v) as (K, 3, N), and half the angle of its arc."""
    ends = (gridded.points + side * gridded.gaps / 2 for side in (-1, 1))
    low, high = ((gridded.record.columns(each[None])[0] / gridded.norms).T for each in ends)
    middle = gridded.H.T
    bulge, chord = middle - (low + high) / 2, (high - low) / 2
    angles = 2 * np.arctan2(*(np.linalg.norm(each, axis=1) for each in (bulge, chord)))
    angles = angles.clip(1e-3, np.pi / 2)
    u, v = bulge / (1 - np.cos(angles))[:, None], chord / np.sin(angles)[:, None]
    return np.stack([middle - u, u, v], 1), angles


def on_cones(
    bases: NDArray, angles: NDArray, y: NDArray, penalty: float, tolerance: float = 1e-7
) -> NDArray:
    """The (a, b, d) of each of (K, 3, N) real bases, with √(b² + d²) ≤ a and a·cos(angle) ≤ b."""
    A, count = bases.reshape(-1, len(y)), len(angles)
    wall, signs = np.c_[-np.cos(angles), np.ones(count), np.zeros(count)], np.array([1, -1, -1])

    def slacks(x: NDArray) -> tuple[NDArray, NDArray]:
        return x**2 @ signs, np.vecdot(wall, x)

    def value(x: NDArray, t: float) -> float:
        if min(x[:, 0].min(), np.min(both := slacks(x))) <= 0:
            return np.inf
        residual = y - x.ravel() @ A
        return t * (residual @ residual / 2 + penalty * x[:, 0].sum()) - np.log(both).sum()

    def newton(x: NDArray, t: float) -> tuple[NDArray, float]:
        cone, side = (each[:, None] for each in slacks(x))
        descent = t * (bases @ (y - x.ravel() @ A) - [penalty, 0, 0]) + 2 * signs * x / cone
        descent += wall / side
        # The inverse Hessian of the cone's barrier is known, and the wall's has rank one.
        blocks = x[:, :, None] * x[:, None] - cone[..., None] / 2 * np.diag(signs)
        along = blocks @ wall[..., None]
        blocks -= along * along.mT / (side**2 + np.vecdot(wall, along[..., 0])[:, None])[..., None]
        spread, free = (blocks @ bases).reshape(A.shape), (blocks @ descent[..., None]).ravel()
        pull = np.linalg.solve(A.T @ spread + np.eye(len(y)) / t, free @ A)
        step = (free - spread @ pull).reshape(x.shape)
        return step, np.vdot(descent, step)

    size = np.linalg.norm(y)
    start = np.c_[np.ones(count), (1 + np.cos(angles)) / 2, np.zeros(count)] * size / count
    return follow_path(start, value, newton, count / size**2, 3 * count / (tolerance * size**2))[0]
