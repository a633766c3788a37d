"""Moments of inverse Wishart matrices and of the generalized Gaussian law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from basis_mismatch import checks
from basis_mismatch.bounds import arguments
from basis_mismatch.bounds.arguments import Field, Values


def inverse_wishart_trace(
    measurements: int, sparsity: ArrayLike, power: int = 1, field: Field = "real"
) -> Values:
    """E Tr(ZᴴZ)^−power for an N × ℓ Gaussian Z of unit variance; infinite where it diverges.

    With d = N − ℓ:

        power   real                          complex
        1       ℓ/(d − 1)                     ℓ/d
        2       ℓ(N − 1)/(d(d − 1)(d − 3))    ℓN/(d(d² − 1))
    """
    N = arguments.count("measurements", measurements)
    size = checks.non_negative("sparsity", checks.whole("sparsity", sparsity))
    if power not in (1, 2):
        raise ValueError(f"power must be 1 or 2, not {power!r}")
    d = N - size
    if arguments.real_parts(field) == 1:
        top, bottom, least = (1, d - 1, 2) if power == 1 else (N - 1, d * (d - 1) * (d - 3), 4)
    else:
        top, bottom, least = (1, d, 1) if power == 1 else (N, d * (d * d - 1), 2)
    diverged = np.where(size == 0, 0.0, np.inf)
    return np.divide(top * size, bottom, out=diverged, where=d >= least)[()]


def inverse_gram_trace(measurements: int, sparsity: ArrayLike, field: Field = "real") -> Values:
    """E Tr(HᴴH)⁻¹ for Gaussian entries of variance 1/N: NL/(N − L − 1), or NL/(N − L) if complex.

    This is the ECRB at unit noise, averaged over dictionaries (Bernhardt et al. 2016, Fig. 2).
    """
    return inverse_wishart_trace(measurements, sparsity, 1, field) * measurements


def inverse_gram_trace_as_printed(measurements: int, sparsity: ArrayLike) -> Values:
    """NL/(N − L), the approximation in the proof of Result 3.2; it is exact for complex entries."""
    return inverse_gram_trace(measurements, sparsity, "complex")


def generalized_gaussian_moment(order: int, variance: ArrayLike, shape: float = 2.0) -> Values:
    """E[eᵏ] = σᵏ·(Γ(1/s)/Γ(3/s))^(k/2)·Γ((k + 1)/s)/Γ(1/s) for even k, and 0 for odd k.

    Shape s is 1 for the Laplace law, 2 for the Gaussian, and infinite for the uniform. At k = 4
    and unit variance this is the kurtosis kₛ: 6, 3 and 1.8.
    """
    k = arguments.count("order", order, least=0)
    power = checks.non_negative("variance", variance) ** (k / 2)
    if not shape > 0:
        raise ValueError(f"shape must be positive, but is {shape}")
    # Γ(n/s) = Γ(1 + n/s)·s/n, and the factors s cancel, so the uniform limit needs no case.
    one, three, top = (gammaln(1 + n / shape) - np.log(n) for n in (1, 3, k + 1))
    return power * (0.0 if k % 2 else np.exp(k / 2 * (one - three) + top - one))


def generalized_gaussian_moment_as_printed(
    order: int, variance: ArrayLike, shape: float = 2.0
) -> Values:
    """The moment as section IV-C prints it, with Γ(3/s) in place of Γ(3/s)ᵏ under the root."""
    moment = generalized_gaussian_moment(order, variance, shape)
    return moment * np.exp((order - 1) / 2 * gammaln(3 / shape))
