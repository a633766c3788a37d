"""Sparse Bayesian learning for snapshots that share their positions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.newton import Refinement, energy
from basis_mismatch.solvers.off_grid.peaks import Peaks
from basis_mismatch.solvers.off_grid.record import Observed, check_setting, probability, whole

_MOST_ENTRIES = 2**25
# The least noise variance, as a share of the data's power, with which Σ can still be inverted.
_LEAST_NOISE = 1e-10
_CYCLES = 5


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if sparse Bayesian learning does not apply."""
    check_setting(kernel, snapshots)
    if not sensing:
        _check_size(len(kernel.samples), len(kernel.grid()))


def sparse_bayesian(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    sensing: ArrayLike | None = None,
    oversampling: int = 8,
    *,
    grid: ArrayLike | None = None,
    false_alarm: float = 0.01,
    tolerance: float = 1e-3,
    max_iterations: int = 500,
) -> Components:
    """Multi-snapshot sparse Bayesian learning (Wipf and Rao, 2007; Gerstoft et al., 2016).

    Each atom hₖ of the kernel's grid has a Gaussian amplitude of variance γₖ, so the snapshots have
    the covariance Σ = H·diag(γ)·Hᴴ + σ²I. For their sample covariance S, the likelihood is raised
    by the rules of Gerstoft, Mecklenbräuker, Xenaki and Nannuru,

        γₖ ← γₖ·√(hₖᴴ·Σ⁻¹·S·Σ⁻¹·hₖ / hₖᴴ·Σ⁻¹·hₖ),    σ² ← Tr((I − P)·S)/(N − L),

    where P projects on the atoms at the L highest peaks of γ. Those peaks are the positions, and
    least squares gives their amplitudes.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: The atoms. A free shape is held at the kernel's own value.
        sparsity: L. The papers take it as given. By default it is the number of peaks that lower
            the residual by more than noise would, by an F test.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        oversampling: The grid points in a cell.
        grid: Positions to use in place of the kernel's grid.
        false_alarm: At most about this share of records of pure noise pass that test.
        tolerance: Stop once γ changes by less than this share of its sum.
        max_iterations: Or after this many updates.
    """
    record = Observed(y, kernel, sparsity, sensing)
    check_setting(kernel, record.snapshots)
    points = kernel.points("grid", kernel.grid(oversampling) if grid is None else grid)
    N, K, parts, given = record.size, points.shape[1], record.parts, record.sparsity
    _check_size(max(N, len(kernel.samples)), K)
    if given is not None and given > K:
        raise ValueError(f"sparsity is {given}, but the grid has only {K} points")
    tolerance = float(checks.non_negative("tolerance", tolerance, (0,)))
    max_iterations = whole("max_iterations", max_iterations, 1)
    most = min(N // 2 if given is None else given, (N - 1) // parts, K)
    # The share of the residual that a further atom leaves of pure noise has a beta distribution.
    half = record.snapshots * record.model.width / 2
    free = N - parts * np.arange(most + 1)
    chance = probability("false_alarm", false_alarm) / K
    critical = betaincinv(half * free[1:], half * parts, chance)
    if given == 0 or not record.root.any():
        return record.components(points[:, :0])

    H, root = record.columns(points)[0], record.root / np.linalg.norm(record.root)
    on_grid, atoms = Peaks(points, np.isfinite(record.periods)), H[:, ::parts]
    norms = np.linalg.norm(H.reshape(N, K, parts), axis=(0, 2))
    H = H / np.where(norms > 0, norms, 1).repeat(parts)
    # It starts from the beamformer's spectrum, with a tenth of the power as noise.
    powers = (np.abs(H.conj().T @ root) ** 2).reshape(K, -1).sum(1)
    powers, noise = powers / (powers.sum() or 1), 0.1 / N
    for _ in range(max_iterations):
        previous, powers = powers, updated_powers(H, root, powers, noise)
        peaks, order = on_grid.highest(powers, atoms, given or most), np.argsort(-powers)
        peaks = np.r_[peaks, order[~np.isin(order, peaks)]]
        basis = np.linalg.qr(H.reshape(N, K, parts)[:, peaks[:most]].reshape(N, -1))[0]
        taken = (np.abs(basis.conj().T @ root) ** 2).sum(1).reshape(-1, parts).sum(1)
        left = (1 - np.r_[0, taken.cumsum()]).clip(_LEAST_NOISE)
        scores = np.log(left) - np.r_[0, np.log(critical).cumsum()]
        count = int(scores.argmin()) if given is None else most
        noise = left[count] / free[count]
        if np.abs(powers - previous).sum() <= tolerance * previous.sum():
            break
    if given is None and not kernel.shape_name:
        # What a source between grid points leaves would pass the test, so it is fitted there.
        fit, left = Refinement(record), np.ones(count + 1)
        for k in range(count):
            fit.add(points[:, [peaks[k]]], _CYCLES)
            left[k + 1] = max(energy(fit.residual) / energy(record.root), _LEAST_NOISE)
        count = int((np.log(left) - np.r_[0, np.log(critical[:count]).cumsum()]).argmin())
    return record.components(points[:, peaks[: given or count]])


def updated_powers(H: NDArray, root: NDArray, powers: NDArray, noise: float) -> NDArray:
    """One update of γ, for S = root·rootᴴ. Neighbouring columns of H may share an entry of γ."""
    K, adjoint = len(powers), H.conj().T
    covariance = (H * powers.repeat(H.shape[1] // K)) @ adjoint + noise * np.eye(len(H))
    filters = adjoint @ np.linalg.inv(covariance)
    observed = (np.abs(filters @ root) ** 2).reshape(K, -1).sum(1)
    expected = (filters * H.T).real.reshape(K, -1).sum(1)
    return powers * np.sqrt(observed / np.where(expected > 0, expected, np.inf))


def _check_size(samples: int, points: int) -> None:
    if samples * max(samples, points) > _MOST_ENTRIES:
        raise ValueError(
            f"sparse Bayesian learning on {samples:,} samples and {points:,} grid points needs a "
            f"matrix above its limit of {_MOST_ENTRIES:,} entries"
        )
