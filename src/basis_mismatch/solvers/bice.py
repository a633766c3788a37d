"""The bias-correction estimator, BiCE."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.solvers.fit import Fit
from basis_mismatch.solvers.linear.dictionary import as_dictionary
from basis_mismatch.solvers.linear.given_support import GivenSupport
from basis_mismatch.solvers.linear.problem import LinearProblem
from basis_mismatch.solvers.linear.products import Array
from basis_mismatch.solvers.linear.qr import DEPENDENT, unit_columns
from basis_mismatch.solvers.linear.scaling import separately, times_ratio


@dataclass(frozen=True, eq=False)
class BiceFit(Fit):
    """A fit by BiCE. The further fields are NaN for a vector that is not solved.

    Attributes:
        noise_gain: F = ‖A‖², where A takes y to the amplitudes. White noise of variance σ² adds
            σ²F to the squared error. One for each vector.
        noise_inflation: F over the same gain of plain least squares on the support: the price
            of the correction. It is at least 1, and large where atoms are adjacent.
        offsets: How far each component lies from its atom, to first order and in the unit by
            which dH is a derivative. Shaped like `support`, with a last axis of D if dH holds
            D derivatives; 0 where the amplitude is 0.
    """

    noise_gain: Any
    noise_inflation: Any
    offsets: NDArray[np.float64]


def bice(
    H: Any, dH: Any, y: ArrayLike, support: ArrayLike | Fit, *, on_failure: str = "raise"
) -> BiceFit:
    """Amplitudes on a support, freed of the first-order effect of errors in the atoms' positions.

    Bernhardt, Boyer, Marcos and Larzabal (2016), eqs 24–29, project y onto the atoms H_S along
    their derivatives H′_S. That equals the first half of one least-squares fit,

        (θ, β) = argmin ‖y − H_S·θ − H′_S·β‖₂,

    which needs no N × N projector, and whose second half gives the offsets Re(β/θ). Where a
    position has D coordinates, H′_S holds the derivatives in each of them.

    Args:
        H: The dictionary, (N, K): an array, a sparse matrix or a linear operator.
        dH: The derivative of each atom by its own position, (N, K). With D coordinates it is
            (D, N, K), or a list of D such matrices or operators.
        y: The data, (N,), or (N, B) for B independent problems.
        support: Atom indices, (S,) for all vectors or (S, B) padded with −1; or a fit.
        on_failure: What a system [H_S, H′_S] without full rank does: "raise" a ValueError, or
            "flag" that vector as unsolved, with NaN coefficients and the cause in `stop_reason`.
    """
    checks.choice("on_failure", on_failure, ("raise", "flag"))
    problem = LinearProblem(H, y, separately)
    several = _is_stack(dH)
    given = {f"dH[{d}]": each for d, each in enumerate(dH)} if several else {"dH": dH}
    parts = [problem.H]
    for name, each in given.items():
        parts.append(as_dictionary(name, each, separately))
        if (shape := parts[-1].shape) != problem.H.shape:
            raise ValueError(f"{name} has shape {shape}, but H has shape {problem.H.shape}")
    indices = checks.support(support, problem.B, problem.K)
    system = GivenSupport(problem, parts, indices, np.zeros(problem.B))
    for b in np.flatnonzero(len(parts) * system.sizes > problem.N):
        system.failures[b] = (
            f"rank deficient: a support of {system.sizes[b]} atoms and their derivatives needs "
            f"{len(parts) * system.sizes[b]} measurements, but H has only {problem.N}"
        )
    system.refuse(on_failure)
    system.solve(lambda *group: _solve_by_qr(system, *group))
    system.refuse(on_failure)

    gains = problem.H.gains(indices)
    amplitudes, slopes = system.values[0], system.values[1:]
    ratios = np.divide(slopes, amplitudes, out=np.zeros_like(slopes), where=amplitudes != 0)
    gain, variances = 1.0, system.variances
    if problem.H.gain is not None:
        # Gains count relative to the largest in each support, so that the inflation stays finite.
        in_use = np.where(indices >= 0, gains, 0)
        gain = in_use.max(axis=0, initial=np.finfo(float).tiny)
        variances = variances * (in_use / gain) ** 2
    corrected, plain = variances.sum(axis=1)
    inflation = np.divide(corrected, plain, out=np.ones(problem.B), where=plain > 0)
    unsolved = np.where(system.failures == "", 0, np.nan)
    with np.errstate(over="ignore"):
        noise_gain = corrected * gain * gain
    pairs = zip(ratios.real, parts[1:], strict=True)
    offsets = np.array([times_ratio(ratio, part.gains(indices), gains) for ratio, part in pairs])
    fit: BiceFit = system.fit(
        BiceFit,
        noise_gain=noise_gain + unsolved,
        noise_inflation=inflation + unsolved,
        offsets=(offsets if several else offsets[0]) + unsolved,
    )
    return replace(fit, offsets=np.moveaxis(fit.offsets, 0, -1)) if several else fit


def _is_stack(dH: Any) -> bool:
    """Whether dH holds one or more matrices or operators, and not the rows of one."""
    if not isinstance(dH, list | tuple | np.ndarray) or getattr(dH, "ndim", 3) != 3 or not len(dH):
        return False
    first = dH[0]
    if isinstance(first, list | tuple):
        return bool(first) and not np.isscalar(first[0])
    return len(getattr(first, "shape", ())) == 2


def _solve_by_qr(system: GivenSupport, atoms: Array, A: Array, vectors: Array) -> None:
    size = len(atoms)
    unit, weights = unit_columns(A)
    Y = system.problem.Y[:, vectors]
    if Y.dtype.kind == "c":
        unit = unit.astype(complex)
    YQ, R = scipy.linalg.qr_multiply(unit, Y.conj().T, overwrite_a=True)
    dependent = abs(R.diagonal()) <= DEPENDENT
    if not dependent.any():
        inverse = scipy.linalg.solve_triangular(R, np.eye(A.shape[1]), check_finite=False)
        dependent = ~(abs(inverse).max(axis=0) * DEPENDENT < 1)
    if dependent.any():
        first = np.argmax(dependent)
        column = ("" if first < size else "the derivative of ") + f"atom {atoms[first % size]}"
        if first >= size and len(system.parts) > 2:
            column += f" in dH[{first // size - 1}]"
        fault = (
            "depends on the support's other atoms and derivatives" if weights[first] else "is zero"
        )
        system.failures[vectors] = f"rank deficient: {column} {fault}"
        return
    inverse *= weights[:, None]
    x = inverse @ YQ.conj().T
    system.values[:, :size, vectors] = x.reshape(len(system.parts), size, -1)
    energies = abs(inverse[:size]) ** 2
    variances = np.array([energies.sum(axis=1), energies[:, :size].sum(axis=1)])
    system.variances[:, :size, vectors] = variances[..., None]
