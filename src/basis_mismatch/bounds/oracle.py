"""The Cramér-Rao bound on a known support, and the floor that calibration leaves above it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import get_lapack_funcs

from basis_mismatch import checks
from basis_mismatch.bounds import arguments
from basis_mismatch.bounds.arguments import Values

EPSILON = np.finfo(np.float64).eps
# Up to this inflation of any variance, a Gram matrix loses only a few digits.
_WELL_CONDITIONED = 100


def column_norms(atoms: NDArray) -> Values:
    """The norms of the columns, with 1 for a zero column, so that they can divide."""
    norms = np.linalg.norm(atoms, axis=0)
    return np.where(norms > 0, norms, 1.0)


def left_inverse(atoms: NDArray, norms: Values) -> NDArray | None:
    """The pseudo-inverse, or None if the columns are dependent once divided by `norms`."""
    U, s, Vh = np.linalg.svd(atoms / norms, full_matrices=False)
    if np.count_nonzero(s > max(atoms.shape) * EPSILON) < atoms.shape[1]:
        return None
    return (Vh.conj().T / s / norms[:, None]) @ U.conj().T


def inverse_trace(atoms: NDArray) -> float:
    """Tr(AᴴA)⁻¹, which is infinite for dependent columns."""
    norms = column_norms(atoms)
    if atoms.size:  # The Gram matrix is several times quicker, and will do far from dependence.
        unit = atoms / norms
        solve = get_lapack_funcs("posv", [unit])
        _, gram_inverse, failed = solve(unit.conj().T @ unit, np.eye(len(norms)))
        if not failed and (inflations := gram_inverse.diagonal().real).max() < _WELL_CONDITIONED:
            return float((inflations / norms / norms).sum())
    inverse = left_inverse(atoms, norms)
    return np.inf if inverse is None else float(np.linalg.norm(inverse) ** 2)


def ecrb(H: ArrayLike, support: ArrayLike, noise_variance: ArrayLike) -> Values:
    """The expected Cramér-Rao bound, σ²·Tr(H_SᴴH_S)⁻¹ (Bernhardt et al. 2016, eq. 37).

    The amplitudes are unknown; the true dictionary `H` and the support are known. It binds
    unbiased estimators, and least squares on the support reaches it. It is infinite when the
    atoms of the support are dependent.

    `support` is (S,), or (S, B) padded with −1. The result has the shape of `noise_variance`,
    with a last axis of length B for a batch. So it is for every bound that takes a support.
    """
    dictionary = arguments.matrix("H", H)
    noise = checks.non_negative("noise_variance", noise_variance)
    return arguments.over_supports(
        lambda S: arguments.scaled(noise, inverse_trace(dictionary[:, S])),
        support,
        dictionary.shape[1],
    )


def calibration_floor(
    H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    mismatch_variance: float,
    amplitude_variance: float,
) -> Values:
    """The error left by calibration on very many vectors: ECRB + v·σe²·Σ_S 1/‖hₖ‖².

    The vectors reveal the direction uₖ of each true column hₖ, but not its length (or phase),
    which trades against its amplitudes. The one reading of that, uₖᴴh̃ₖ, has variance σe², so every
    amplitude of atom k is off by a common factor of variance σe²/‖hₖ‖². With unit columns the
    floor is σθ²σe², which is below the saturation level of eq. 20 by a factor NL/(N − L).

    It holds to first order in σe²/‖hₖ‖², for estimators that assume neither the norms of the
    columns nor the variance of the amplitudes. `H` is the true dictionary.
    """
    dictionary = arguments.matrix("H", H)
    mismatch = arguments.variance("mismatch_variance", mismatch_variance)
    v = arguments.variance("amplitude_variance", amplitude_variance, positive=True)
    scale_errors = v * mismatch / column_norms(dictionary) ** 2
    return ecrb(dictionary, support, noise_variance) + arguments.over_supports(
        lambda S: scale_errors[S].sum(), support, dictionary.shape[1]
    )
