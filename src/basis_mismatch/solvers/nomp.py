"""Newtonised orthogonal matching pursuit."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammainccinv

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.record import (
    ROUNDING,
    Observed,
    check_setting,
    probability,
    whole,
)
from basis_mismatch.solvers.off_grid.scan import LatticeScan


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if NOMP does not apply."""
    check_setting(kernel, snapshots)
    if kernel.shape_name:
        raise ValueError(
            f"NOMP refines only positions, but this {type(kernel).__name__} has a free "
            f"{kernel.shape_name}"
        )


def nomp(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    noise_variance: float | None = None,
    sensing: ArrayLike | None = None,
    *,
    oversampling: int = 4,
    cycles: int = 3,
    false_alarm: float = 0.01,
) -> Components:
    """Newtonised orthogonal matching pursuit (Mamandipoor, Ramasamy and Madhow, 2016).

    Each round adds the grid point of greatest G(θ) = |φ(θ)ᴴr|²/‖φ(θ)‖² for the residual r, and
    refines it by a Newton step. It then refines every component in turn, `cycles` times, and fits
    all amplitudes by least squares. Snapshots add their G.

    Without `sparsity` it stops once G < τ at one point in each of the K cells. Noise alone passes
    τ with the probability P = `false_alarm`: for one complex snapshot,

        τ = −σ²·ln(1 − (1 − P)^(1/K)).

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: The atoms. They must have no free shape.
        sparsity: The number of components. There are fewer only if those fit y exactly.
        noise_variance: σ² = E|noise|² of a measurement. It is used only without `sparsity`.
        sensing: A matrix (N, M) applied to the kernel's M samples.
        oversampling: The grid points in a cell.
        cycles: The rounds of refinement after each new component. Close components need more.
        false_alarm: P.
    """
    record = Observed(y, kernel, sparsity, sensing)
    check(kernel, sensing is not None, record.snapshots)
    scan, cycles = (
        LatticeScan(record, whole("oversampling", oversampling, 1)),
        whole("cycles", cycles, 0),
    )
    most, false_alarm = record.size // record.parts, probability("false_alarm", false_alarm)
    if record.sparsity is None:
        if noise_variance is None:
            raise ValueError("NOMP needs sparsity or noise_variance to know when to stop")
        deviation = np.sqrt(checks.non_negative("noise_variance", noise_variance, (0,)))
        cells, model = LatticeScan(record, 1), record.model
        chance = -np.expm1(np.log1p(-false_alarm) / cells.points.shape[1])
        quantile = gammainccinv(record.snapshots * model.parts / 2, chance) * 2 / model.width
        threshold = quantile * (deviation / record.scale) ** 2
    elif record.sparsity > most:
        raise ValueError(f"sparsity is {sparsity}, but {record.size} measurements allow {most}")

    points, residual = np.empty((kernel.dimensions, 0)), record.root
    shares: list[NDArray] = []
    for _ in range(most if record.sparsity is None else record.sparsity):
        if _energy(residual) <= ROUNDING * _energy(record.root):
            break
        if record.sparsity is None and cells(residual).max() < threshold:
            break
        points = np.hstack([points, scan.points[:, [scan(residual).argmax()]]])
        shares.append(np.zeros_like(residual))
        for k in [-1, *list(range(len(shares))) * cycles]:
            own = residual + shares[k]
            points[:, [k]], shares[k] = _refined(record, points[:, [k]], own)
            residual = own - shares[k]
        H = record.columns(points)[0]
        amplitudes = np.linalg.lstsq(H, record.root)[0]
        groups = np.arange(H.shape[1]).reshape(-1, record.parts)
        shares, residual = [H[:, g] @ amplitudes[g] for g in groups], record.root - H @ amplitudes
    return record.components(points)


def _refined(record: Observed, point: NDArray, data: NDArray) -> tuple[NDArray, NDArray]:
    """A (D, 1) point after a Newton step on G, and its atom's fit to the data.

    As in the paper, a step is taken only where G is concave, and only if it raises G. With several
    coordinates the atom's second derivative is left out, which makes it a Gauss-Newton step.
    """
    D = len(point)
    columns = record.columns(point, 2 if D == 1 else 1)
    atom, slopes = columns[0], columns[1 : D + 1]
    inverse = np.linalg.pinv(atom.conj().T @ atom, hermitian=True)
    amplitudes = inverse @ (atom.conj().T @ data)
    fit, moves = atom @ amplitudes, slopes @ amplitudes
    misfit = data - fit
    # The amplitudes follow the position, so the step does not depend on the atoms' origin of phase.
    coupling = atom.conj().T @ moves - slopes.conj().mT @ misfit
    curvature = _products(moves, moves) - _products(coupling, inverse @ coupling)
    if D == 1:
        curvature -= np.vdot(misfit, columns[2] @ amplitudes).real
    cells = np.reshape(record.kernel.resolution, (-1, 1))
    values, axes = np.linalg.eigh(cells * curvature * cells.T)
    if values[0] <= 0:
        return point, fit
    step = (axes / values) @ axes.T @ (cells * _products(moves, misfit[None]))
    moved = record.inside(point + cells * step)
    atom = record.columns(moved)[0]
    better = atom @ np.linalg.lstsq(atom, data)[0]
    return (moved, better) if _energy(data - better) < _energy(misfit) else (point, fit)


def _products(first: NDArray, second: NDArray) -> NDArray:
    """The real inner product of each matrix of one stack with each of another."""
    return (first.reshape(len(first), -1).conj() @ second.reshape(len(second), -1).T).real


def _energy(values: NDArray) -> float:
    return float(np.vdot(values, values).real)
