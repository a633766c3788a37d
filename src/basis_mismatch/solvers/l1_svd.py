"""ℓ₁-SVD."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammainccinv

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.convex.barrier import follow_path
from basis_mismatch.solvers.off_grid.gridded import Gridded, check_linear, leading
from basis_mismatch.solvers.off_grid.record import Observed, whole

# Each refinement adds so many steps of a third of the last size, on both sides of each source.
_REACH = 6
# Rows below this share of the largest are the solver's error.
_FAINTEST = 1e-4
_MOST_UNKNOWNS = 4096


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if ℓ₁-SVD does not apply."""
    check_linear("ℓ₁-SVD", kernel, snapshots)


def l1_svd(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int,
    noise_variance: float = 0.0,
    sensing: ArrayLike | None = None,
    oversampling: int = 4,
    *,
    grid: ArrayLike | None = None,
    refinements: int = 3,
) -> Components:
    """ℓ₁-SVD with grid refinement (Malioutov, Çetin and Willsky, 2005).

    The snapshots are reduced to their L leading singular vectors Y. It then minimises the sum of
    the norms of the rows of S, subject to ‖Y − H·S‖ ≤ β, where noise passes β in 1% of records. The
    L highest peaks of those norms are the positions, and least squares gives the amplitudes.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: The atoms, with one coordinate.
        sparsity: L.
        noise_variance: σ² = E|noise|² of a measurement.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        oversampling: The points in a cell of the first grid.
        grid: Positions to use in place of that.
        refinements: How often it is solved again, with a grid three times as fine near the peaks.
    """
    record = Observed(y, kernel, whole("sparsity", sparsity, 0), sensing)
    check(kernel, sensing is not None, record.snapshots)
    gridded = first = Gridded(record, grid, oversampling)
    deviation = np.sqrt(checks.non_negative("noise_variance", noise_variance, (0,)))
    data, width = leading(record, sparsity), record.model.width
    if not data.any():
        return record.components(np.empty((1, 0)))
    if width * data.size > _MOST_UNKNOWNS:
        raise ValueError(
            f"ℓ₁-SVD takes up to {_MOST_UNKNOWNS:,} real values in its singular vectors"
        )
    radius = (
        deviation / record.scale * np.sqrt(gammainccinv(width * data.size / 2, 0.01) * 2 / width)
    )
    for level in range(1, whole("refinements", refinements, 0) + 2):
        sizes = np.linalg.norm(row_sparse(gridded.H, data, radius), axis=1)
        found = gridded.points[gridded.highest(sizes * (sizes > _FAINTEST * sizes.max()), sparsity)]
        steps = np.interp(found, first.points, first.gaps) / 3**level
        near = found[:, None] + steps[:, None] * np.arange(-_REACH, _REACH + 1)
        far = np.abs(first.points - found[:, None]) > (_REACH + 0.5) * steps[:, None]
        points = np.r_[first.points[far.all(0)], record.inside(near.reshape(1, -1))[0]]
        gridded = Gridded(record, points, 1)
    return record.components(found[None])


def row_sparse(H: NDArray, Y: NDArray, radius: float, tolerance: float = 1e-6) -> NDArray:
    """The S with the least sum of its rows' norms, subject to ‖Y − H·S‖ ≤ radius.

    It solves the dual, max Re⟨Y, Z⟩ − radius·‖Z‖ subject to ‖hₖᴴ·Z‖ ≤ 1, whose size does not grow
    with the grid.
    """
    if (scale := np.linalg.norm(Y)) <= radius:
        return np.zeros((H.shape[1], Y.shape[1]))
    dtype = np.result_type(H, Y)
    H, Y, radius = (
        H.astype(dtype),
        np.ascontiguousarray(Y / scale, dtype),
        max(radius / scale, 1e-9),
    )
    target, adjoint, columns = Y.view(float).ravel(), H.conj().T, np.eye(Y.shape[1])

    def products(z: NDArray) -> tuple[NDArray, NDArray]:
        rows = adjoint @ z.view(dtype).reshape(Y.shape)
        return rows, 1 - np.vecdot(rows, rows).real

    def value(z: NDArray, t: float) -> float:
        if (slack := products(z)[1]).min() <= 0:
            return np.inf
        return t * (radius * np.linalg.norm(z) - target @ z) - np.log(slack).sum()

    def newton(z: NDArray, t: float) -> tuple[NDArray, float]:
        (rows, slack), norm = products(z), np.linalg.norm(z)
        pulls = H.T[:, :, None] * (2 * rows / slack[:, None])[:, None]
        pulls = np.ascontiguousarray(pulls).view(float).reshape(len(slack), -1)
        gram = np.kron((H * (2 / slack)) @ adjoint, columns)
        if np.iscomplexobj(gram):
            gram = np.kron(gram.real, np.eye(2)) + np.kron(gram.imag, [[0, -1], [1, 0]])
        bend = t * radius / norm * (np.eye(len(z)) - np.outer(z, z) / norm**2)
        descent = t * (target - radius * z / norm) - pulls.sum(0)
        step = np.linalg.solve(gram + pulls.T @ pulls + bend, descent)
        return step, descent @ step

    start = target / (2 * np.linalg.norm(adjoint @ Y, axis=1).max())
    count = H.shape[1] / (1 - radius)
    z, t = follow_path(start, value, newton, count, count / tolerance)
    rows, slack = products(z)
    return 2 * scale * rows / (t * slack[:, None])
