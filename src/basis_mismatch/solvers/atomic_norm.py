"""Atomic norm soft thresholding, and exact recovery."""

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import lapack

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.components import Components
from basis_mismatch.solvers.convex.barrier import follow_path
from basis_mismatch.solvers.off_grid.record import Observed, probability
from basis_mismatch.solvers.off_grid.subspace import check_waves, components_of, lattice_indices

_LONGEST = 1024
# A component has at least this share of the largest one's size, beside the solver's error.
_FAINTEST = 1e-4
_RETRIES = 1, 0.7, 0.5, 0.25, 0.1


def check(kernel: Kernel, sensing: bool, snapshots: int) -> None:
    """Raise a ValueError that names the cause if the atomic norm does not apply."""
    check_waves("the atomic norm", kernel, snapshots)
    if (size := lattice_indices("the atomic norm", kernel).max() + 1) > _LONGEST:
        raise ValueError(f"the atomic norm takes a lattice of up to {_LONGEST} samples, not {size}")


def atomic_norm(
    y: ArrayLike,
    kernel: Kernel,
    sparsity: int | None = None,
    noise_variance: float = 0.0,
    sensing: ArrayLike | None = None,
    *,
    penalty: float | None = None,
    tolerance: float = 1e-7,
) -> Components:
    """Gridless sparse recovery (Bhaskar, Tang and Recht, 2013; Tang et al., 2013).

    It minimises ½‖Y − X‖² + τ‖X‖ over the samples that are there, where ‖X‖ is the least sum of
    amplitudes' norms with which exponentials make X. With τ = 0 it keeps X = Y on those samples.
    The positions are those of that sum, and least squares gives the amplitudes.

    Args:
        y: One record, (N,) or (N, T) for T snapshots.
        kernel: A `LineArray`, `Tone`, `Sinusoid` or `Delay` whose samples lie on a lattice.
        sparsity: Keep only so many of the largest components. If there are fewer, the τ that
            follows from the noise is lowered.
        noise_variance: σ², from which τ follows as in the first paper, or for snapshots as in Li
            and Chi (2016). Zero asks for exact recovery.
        sensing: A matrix (N, M) that keeps some samples, each row one.
        penalty: τ, in place of that.
        tolerance: Of the objective, relative to its size.
    """
    record = Observed(y, kernel, sparsity, sensing)
    check(kernel, sensing is not None, record.snapshots)
    rows, data = lattice_indices("the atomic norm", kernel), record.root
    size = rows.max() + 1
    if (matrix := record.model.sensing) is not None:
        if (np.count_nonzero(matrix, axis=1) != 1).any():
            raise ValueError("the atomic norm takes a sensing matrix only if that keeps samples")
        rows, data = rows[np.nonzero(matrix)[1]], data / matrix.sum(1, keepdims=True)
    if record.sparsity is not None and record.sparsity * record.parts >= size:
        raise ValueError(f"sparsity is {sparsity}, but {size} samples give fewer components")
    deviation = np.sqrt(checks.non_negative("noise_variance", noise_variance, (0,)))
    # The papers' τ is a bound, which can take weak components that are known to be there.
    shares = _RETRIES if penalty is None and deviation else (1,)
    if penalty is None:
        gain = 1 if matrix is None else np.abs(matrix.sum(1)).min()
        penalty = float(deviation / gain * _noise_norm(size, len(rows), record.snapshots))
    tau = float(checks.non_negative("penalty", penalty, (0,))) / record.scale
    if record.sparsity == 0 or not data.any():
        return components_of(record, np.empty(0))
    tolerance = probability("tolerance", tolerance)
    for share in shares:
        values, axes = np.linalg.eigh(toeplitz_optimum(data, rows, size, share * tau, tolerance))
        least = max(_FAINTEST * values[-1], 1e3 * tolerance * np.linalg.norm(data))
        if np.count_nonzero(values > least) >= (record.sparsity or 0) * record.parts:
            break
    signal = axes[:, 1:][:, values[1:] > least]
    roots = np.linalg.eigvals(np.linalg.lstsq(signal[:-1], signal[1:])[0])
    inverse = np.linalg.pinv(np.exp(1j * np.outer(np.arange(size), np.angle(roots))))
    order = np.argsort(-(np.abs(inverse @ axes) ** 2) @ values)
    roots = roots[order][(roots[order].imag > 0) | (not kernel.real_part)]
    return components_of(record, roots[: record.sparsity])


def _noise_norm(size: int, kept: int, snapshots: int) -> float:
    """A bound on the expected dual atomic norm of unit noise."""
    log = np.log(size)
    if snapshots == 1:
        return (1 + 1 / log) * np.sqrt(kept * (log + np.log(4 * np.pi * log)))
    tail = np.log(8 * np.pi * size * log * snapshots)
    terms = snapshots + tail + np.sqrt(2 * snapshots * tail) + np.sqrt(np.pi * snapshots / 2) + 1
    return np.sqrt(kept * (1 + 1 / log) * terms)


def toeplitz_optimum(Y: NDArray, rows: NDArray, size: int, tau: float, tolerance: float) -> NDArray:
    """The Toeplitz T ⪰ 0 with the least T₀₀ + Tr Yᴴ·(T[rows, rows] + τI)⁻¹·Y.

    That is the semidefinite program without X, which is T[:, rows]·(T[rows, rows] + τI)⁻¹·Y. Its
    unknowns are T's diagonals, in which each Hessian is a correlation of two matrices, and so costs
    a few FFTs (Hansen and Jensen, 2019).
    """
    lags = np.arange(1 - size, size)
    places, kept = (
        np.subtract.outer(np.arange(size), np.arange(size)) + size - 1,
        np.ix_(rows, rows),
    )
    ridge = tau * np.eye(len(rows))
    length = scipy.fft.next_fast_len(len(lags))
    pairs = np.add.outer(lags % length * length, lags % length)

    def value(u: NDArray, t: float) -> float:
        factor, failed = lapack.zpotrf(u[places])
        _, solved, singular = lapack.zposv(u[places[kept]] + ridge, Y)
        if failed or singular:
            return np.inf
        objective = u[size - 1].real + np.vdot(Y, solved).real
        return t * objective - 2 * np.log(factor.diagonal().real).sum()

    def newton(u: NDArray, t: float) -> tuple[NDArray, float]:
        inverse, spread = np.linalg.inv(u[places]), np.linalg.inv(u[places[kept]] + ridge)
        dual, padded = np.zeros((size, Y.shape[1]), complex), np.zeros_like(inverse)
        dual[rows], padded[kept] = spread @ Y, spread
        spectra = scipy.fft.fft([inverse, dual @ dual.conj().T, padded], length, axis=1)
        spectra = scipy.fft.fft(spectra, length)
        power = np.abs(spectra[0]) ** 2 + 2 * t * (spectra[1] * spectra[2].conj()).real
        hessian = scipy.fft.ifft2(power).take(pairs)
        pull = (inverse + t * dual @ dual.conj().T).ravel()
        descent = np.bincount(places.ravel(), pull.real) + 1j * np.bincount(
            places.ravel(), pull.imag
        )
        descent[size - 1] -= t
        # Opposite diagonals are conjugates, so the sum of real and imaginary parts holds them both.
        sums = np.linalg.solve(hessian.real + hessian.imag[:, ::-1], descent.real + descent.imag)
        step = (sums + sums[::-1] + 1j * (sums - sums[::-1])) / 2
        return step, np.vdot(descent, step).real

    scale = np.linalg.norm(Y) / np.sqrt(len(rows))
    start = (lags == 0) * scale * np.sqrt(len(rows)) + 0j
    first = size / (2 * start.real.max())
    return follow_path(start, value, newton, first, size / (2 * scale * tolerance))[0][places]
