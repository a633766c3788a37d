"""BiCE's bias and error under grid mismatch, and the bound for estimators with that bias.

Equation numbers are those of Bernhardt, Boyer, Marcos and Larzabal, "Compressed Sensing with
Basis Mismatch", IEEE Trans. Signal Processing, 2016, section IV.

`H`, `dH` and `d2H` are the dictionary and its first two derivatives with respect to position. A
is the map from y to BiCE's amplitudes, F = ‖A‖² and F̄ = ‖A·H″_S‖². The formulas are the leading
terms in σe, for the true support. To that order it does not matter whether the data or the
estimator has the perturbed grid, or at which of the two grids the matrices are taken.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import orth

from basis_mismatch import checks
from basis_mismatch.bounds import arguments
from basis_mismatch.bounds.arguments import Values
from basis_mismatch.bounds.moments import generalized_gaussian_moment
from basis_mismatch.bounds.oracle import column_norms, left_inverse
from basis_mismatch.remembering import remembering_the_last


def _matrices(H: ArrayLike, dH: ArrayLike, d2H: ArrayLike) -> tuple[NDArray, NDArray, NDArray]:
    atoms = arguments.matrix("H", H)
    return atoms, arguments.matrix("dH", dH, atoms), arguments.matrix("d2H", d2H, atoms)


def _oblique_inverse(atoms: NDArray, slopes: NDArray) -> NDArray | None:
    """A = (P⊥H)⁺, where P⊥ removes the span of the slopes; None if P⊥H loses rank."""
    span = orth(slopes / column_norms(slopes))
    return left_inverse(atoms - span @ (span.conj().T @ atoms), column_norms(atoms))


@remembering_the_last  # Each bound of this module needs them.
def _gains(atoms: NDArray, slopes: NDArray, curvatures: NDArray) -> ArrayLike:
    if (A := _oblique_inverse(atoms, slopes)) is None:
        return np.inf, np.inf
    return np.linalg.norm(A) ** 2, np.linalg.norm(A @ curvatures) ** 2


def bice_gains(
    H: ArrayLike, dH: ArrayLike, d2H: ArrayLike, support: ArrayLike
) -> tuple[Values, Values]:
    """F and F̄ (eqs 32–33): BiCE's gain on the noise, and on the curvature that it cannot remove.

    Both are infinite when some combination of the atoms lies in the span of their derivatives,
    as it must when 2L > N.
    """
    atoms, slopes, curvatures = _matrices(H, dH, d2H)

    def gains(S: NDArray[np.intp]) -> ArrayLike:
        return _gains(atoms[:, S], slopes[:, S], curvatures[:, S])

    F, F_bar = arguments.over_supports(gains, support, atoms.shape[1])
    return F, F_bar


def _combine(gains: tuple[Values, Values], noise_variance: ArrayLike, weight: Values) -> Values:
    """σ²·F + weight·F̄."""
    noise, weight = np.broadcast_arrays(
        checks.non_negative("noise_variance", noise_variance), weight
    )
    finite = np.isfinite(gains[0])
    F, F_bar = np.where(finite, gains, 0.0)
    total = np.multiply.outer(noise, F) + np.multiply.outer(weight, F_bar)
    return np.where(finite, total, np.inf)[()]


def _remainders(
    amplitude_variance: float, mismatch_variance: ArrayLike, shape: float
) -> tuple[Values, Values]:
    """v·m₄ and v·σe⁴: the mean square of e²θ, and the part of it that is bias."""
    v = arguments.variance("amplitude_variance", amplitude_variance, positive=True)
    mismatch = checks.non_negative("mismatch_variance", mismatch_variance)
    return v * generalized_gaussian_moment(4, mismatch, shape), v * mismatch**2


def _printed_factor(support: ArrayLike) -> NDArray:
    """4L. The paper's curvature terms have σθ² = Lv for v, and lack the square of Taylor's ½."""
    return 4 * np.count_nonzero(np.asarray(support) >= 0, axis=0)


def bice_bias(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    amplitudes: ArrayLike,
    mismatch_variance: float,
) -> NDArray:
    """BiCE's bias given the amplitudes, (σe²/2)·A·H″_S·θ (eq. 30, corrected).

    `support` is one support, (L,). `amplitudes` and the result are (L,) or (L, B), in its order.
    """
    atoms, slopes, curvatures = _matrices(H, dH, d2H)
    S = checks.whole("support", support, (1,))
    if len(checks.support(support, 1, atoms.shape[1])) < S.size:
        raise ValueError("support must be one support, without padding")
    theta = checks.finite("amplitudes", amplitudes, (1, 2))
    if len(theta) != S.size:
        raise ValueError(f"amplitudes has shape {theta.shape}, but support has {S.size} atoms")
    mismatch = arguments.variance("mismatch_variance", mismatch_variance)
    A = _oblique_inverse(atoms[:, S], slopes[:, S])
    if A is None:
        raise ValueError("BiCE is undefined on this support: its atoms and slopes are dependent")
    return mismatch / 2 * (A @ curvatures[:, S] @ theta)


def bice_bias_as_printed(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    amplitudes: ArrayLike,
    mismatch_variance: float,
) -> NDArray:
    """Eq. 30 as printed, σe²·A·H″_S·θ: twice the bias."""
    return 2 * bice_bias(H, dH, d2H, support, amplitudes, mismatch_variance)


def bice_error(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
    shape: float = 2.0,
) -> Values:
    """BiCE's mean squared error, σ²F + v·m₄·F̄/4 (eqs 31 and 34, corrected).

    The grid errors are generalized Gaussian with this `shape`, and m₄ is their fourth moment.
    The noise and mismatch variances broadcast against each other.
    """
    total, _ = _remainders(amplitude_variance, mismatch_variance, shape)
    return _combine(bice_gains(H, dH, d2H, support), noise_variance, total / 4)


def bice_error_as_printed(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
    shape: float = 2.0,
) -> Values:
    """Eq. 31 as printed, σ²F + σθ²·m₄·F̄."""
    total, _ = _remainders(amplitude_variance, mismatch_variance, shape)
    F, F_bar = bice_gains(H, dH, d2H, support)
    return _combine((F, _printed_factor(support) * F_bar), noise_variance, total / 4)


def bice_error_appendix_as_printed(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
    shape: float = 2.0,
) -> Values:
    """Eq. 45 as printed, (σ² + σθ²·m₄)·F, which the captions of Figs 6 and 7 cite."""
    total, _ = _remainders(amplitude_variance, mismatch_variance, shape)
    F, _ = bice_gains(H, dH, d2H, support)
    return _combine((F, _printed_factor(support) * F), noise_variance, total / 4)


def iecrb(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
) -> Values:
    """The interfering ECRB, σ²F + v·σe⁴·F̄/4 (Lemma 4.3, eq. 36, corrected).

    It binds only estimators that discard the span of H′_S and have BiCE's bias. It is no limit
    for the problem: `recover` goes below it, down to `joint_crb`.
    """
    _, bias = _remainders(amplitude_variance, mismatch_variance, 2.0)
    return _combine(bice_gains(H, dH, d2H, support), noise_variance, bias / 4)


def iecrb_as_printed(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
) -> Values:
    """Eq. 36 as printed, σ²F + σθ²·σe⁴·F̄. BiCE falls below it."""
    _, bias = _remainders(amplitude_variance, mismatch_variance, 2.0)
    F, F_bar = bice_gains(H, dH, d2H, support)
    return _combine((F, _printed_factor(support) * F_bar), noise_variance, bias / 4)


def efficiency_gap(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
    shape: float = 2.0,
) -> Values:
    """BiCE's error less the I-ECRB, v·σe⁴·(kₛ − 1)·F̄/4 (eqs 38–39, corrected)."""
    total, bias = _remainders(amplitude_variance, mismatch_variance, shape)
    return _combine(bice_gains(H, dH, d2H, support), 0.0, (total - bias) / 4)


def efficiency_gap_as_printed(
    H: ArrayLike,
    dH: ArrayLike,
    d2H: ArrayLike,
    support: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: ArrayLike,
    shape: float = 2.0,
) -> Values:
    """Eq. 39 as printed, σθ²·σe⁴·(kₛ − 1)·F̄."""
    gap = efficiency_gap(H, dH, d2H, support, amplitude_variance, mismatch_variance, shape)
    return gap * _printed_factor(support)
