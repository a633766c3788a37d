"""Newtonised orthogonal matching pursuit."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammainccinv

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.off_grid.newton import Refinement, energy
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

    fit = Refinement(record)
    for _ in range(most if record.sparsity is None else record.sparsity):
        if energy(fit.residual) <= ROUNDING * energy(record.root):
            break
        if record.sparsity is None and cells(fit.residual).max() < threshold:
            break
        fit.add(scan.points[:, [scan(fit.residual).argmax()]], cycles)
    return record.components(fit.points)
