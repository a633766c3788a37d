"""Oracle errors for Bernoulli supports, averaged over Gaussian dictionaries.

Equation numbers are those of Boyer, Larzabal and Fleury, "Oracle performance estimation of
Bernoulli-distributed sparse vectors", IEEE SSP, 2016. So are the conventions: the entries of H
have variance 1/N, errors are divided by N, and SNR = v/σ².

Each of `candidates` atoms is active with probability P = `sparsity`/`candidates`, so `sparsity`
is the mean size of the support. By default there are as many candidates as keep a formula
finite. To compare two formulas, or a formula and a simulation, give them the same number.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlog1py, xlogy

from basis_mismatch import checks
from basis_mismatch.bounds import arguments
from basis_mismatch.bounds.arguments import Field, Values
from basis_mismatch.bounds.moments import inverse_wishart_trace
from basis_mismatch.bounds.wishart import unresolved

# Sizes this much less likely than the likeliest cannot show in a sum.
NEGLIGIBLE = 1e-24


def most_candidates(measurements: int, power: int = 1, field: Field = "real") -> int:
    """The largest support for which E Tr(ZᴴZ)^−power is finite.

    That is N − 2·power for real entries and N − power for complex ones.
    """
    return arguments.count("measurements", measurements) - 2 * power // arguments.real_parts(field)


def _probability(sparsity: float, candidates: int) -> float:
    mean = arguments.variance("sparsity", sparsity, positive=True)
    if mean > candidates:
        raise ValueError(
            f"sparsity ({sparsity}) is the mean size of a support drawn from {candidates} "
            "candidates, and cannot exceed that"
        )
    return mean / candidates


def _sizes(
    measurements: int, sparsity: float, field: Field, candidates: int | None, power: int
) -> tuple[Values, Values]:
    """The likely sizes of the support, and their binomial probabilities.

    The largest size is kept however unlikely it is, since a moment may be infinite there.
    """
    most = most_candidates(measurements, power, field)
    n = max(most, 0) if candidates is None else arguments.count("candidates", candidates)
    P = _probability(sparsity, n)
    size = np.arange(n + 1.0)
    log_weights = xlogy(size, P) + xlog1py(n - size, -P) - gammaln(size + 1) - gammaln(n - size + 1)
    weights = np.exp(log_weights - log_weights.max())
    weights[-1] = max(weights[-1], NEGLIGIBLE)
    likely = weights >= NEGLIGIBLE
    return size[likely], weights[likely] / weights.sum()


def conditional_ecrb(
    measurements: int, sparsity: int, noise_variance: ArrayLike, field: Field = "real"
) -> Values:
    """The ECRB given ℓ atoms: σ²ℓ/(N − ℓ − 1), or σ²ℓ/(N − ℓ) if complex (Lemma 3.2)."""
    size = arguments.count("sparsity", sparsity, least=0)
    return arguments.scaled(
        checks.non_negative("noise_variance", noise_variance),
        float(inverse_wishart_trace(measurements, size, 1, field)),
    )


def conditional_ecrb_as_printed(
    measurements: int, sparsity: int, noise_variance: ArrayLike
) -> Values:
    """Lemma 3.2 as printed, σ²ℓ/(N − ℓ): the complex value, given for a real model."""
    return conditional_ecrb(measurements, sparsity, noise_variance, "complex")


def global_ecrb(
    measurements: int,
    sparsity: float,
    noise_variance: ArrayLike,
    field: Field = "real",
    candidates: int | None = None,
) -> Values:
    """The conditional ECRB averaged over the size of the support (Result 3.1, corrected).

    With the default n = N − 2 candidates (complex: N − 1) it is σ²·P(1 − Pⁿ)/(1 − P), and with
    more it is infinite. It binds unbiased estimators only: LMMSE lies below it.
    """
    size, weights = _sizes(measurements, sparsity, field, candidates, power=1)
    return arguments.scaled(
        checks.non_negative("noise_variance", noise_variance),
        float(weights @ inverse_wishart_trace(measurements, size, 1, field)),
    )


def global_ecrb_as_printed(measurements: int, sparsity: float, noise_variance: ArrayLike) -> Values:
    """Eq. 4 as printed, σ²·P(1 − P^(N−1))/(1 − P) with P = L/(N − 1): the complex value."""
    return global_ecrb(measurements, sparsity, noise_variance, "complex")


def lmmse_moments(
    measurements: int, sparsity: float, field: Field = "real", candidates: int | None = None
) -> tuple[float, float]:
    """η₁ = E Tr(ZᴴZ)⁻¹ and η₂ = E Tr(ZᴴZ)⁻² over the size of the support (eq. 6, corrected).

    By default there are N − 4 candidates (complex: N − 2).
    """
    size, weights = _sizes(measurements, sparsity, field, candidates, power=2)
    first, second = (weights @ inverse_wishart_trace(measurements, size, p, field) for p in (1, 2))
    return float(first), float(second)


def lmmse_moments_as_printed(measurements: int, sparsity: float) -> tuple[float, float]:
    """Eq. 6 as printed. Its closed forms are the complex moments, with P′ = L/(N − 2)."""
    return lmmse_moments(measurements, sparsity, "complex")


def _noise_and_snr(noise_variance: ArrayLike, amplitude_variance: float) -> tuple[Values, Values]:
    """σ² and 1/SNR."""
    noise = checks.non_negative("noise_variance", noise_variance)
    v = arguments.variance("amplitude_variance", amplitude_variance, positive=True)
    return noise, noise / v


def lmmse_error(
    measurements: int,
    sparsity: float,
    noise_variance: ArrayLike,
    amplitude_variance: float = 1.0,
    field: Field = "real",
    candidates: int | None = None,
) -> Values:
    """The oracle LMMSE's error at any SNR, σ²·E Tr(ZᴴZ + (N/SNR)·I)⁻¹, for any amplitude law.

    It is exact up to N = 256, by quadrature over the eigenvalue density, and within 0.2/(N − ℓ)
    beyond. By default there are N − 4 candidates (complex: N − 2), as in `lmmse_moments`.
    """
    _, inverse_snr = _noise_and_snr(noise_variance, amplitude_variance)
    size, weights = _sizes(measurements, sparsity, field, candidates, power=2)
    ridge = np.asarray(measurements * inverse_snr)
    traces = unresolved(measurements, size, ridge, arguments.real_parts(field))
    return amplitude_variance / measurements * (traces @ weights)


def lmmse_error_expansion(
    measurements: int,
    sparsity: float,
    noise_variance: ArrayLike,
    amplitude_variance: float = 1.0,
    field: Field = "real",
    candidates: int | None = None,
) -> Values:
    """σ²(η₁ − Nη₂/SNR) (Result 4.1, eq. 5, with the moments of this field).

    It holds only where (1 − P)²·SNR ≫ 1, and turns negative at low SNR; see `lmmse_error`.
    """
    noise, inverse_snr = _noise_and_snr(noise_variance, amplitude_variance)
    first, second = lmmse_moments(measurements, sparsity, field, candidates)
    if np.isinf(second):
        raise ValueError(
            f"the expansion needs at most {most_candidates(measurements, 2, field)} candidates "
            f"for {measurements} {field} measurements, not {candidates}; lmmse_error takes more"
        )
    return noise * (first - measurements * second * inverse_snr)


def lmmse_error_as_printed(
    measurements: int, sparsity: float, noise_variance: ArrayLike, amplitude_variance: float = 1.0
) -> Values:
    """Eq. 5 as printed: the expansion with the complex moments. It is negative at low SNR."""
    return lmmse_error_expansion(
        measurements, sparsity, noise_variance, amplitude_variance, "complex"
    )


def lmmse_ratio(
    measurements: int,
    sparsity: float,
    noise_variance: ArrayLike,
    amplitude_variance: float = 1.0,
    field: Field = "real",
    candidates: int | None = None,
) -> Values:
    """`lmmse_error` over `global_ecrb` for the same supports (Result 4.2). It is below 1."""
    error = lmmse_error(
        measurements, sparsity, noise_variance, amplitude_variance, field, candidates
    )
    noise = checks.non_negative("noise_variance", noise_variance)
    gain = lmmse_moments(measurements, sparsity, field, candidates)[0]
    limit = np.full(noise.shape, float(np.isfinite(gain)))
    return np.divide(error / gain, noise, out=limit, where=noise > 0)[()]


def lmmse_ratio_as_printed(
    measurements: int, sparsity: float, noise_variance: ArrayLike, amplitude_variance: float = 1.0
) -> Values:
    """Result 4.2 as printed, 1 − 1/((1 − P)²·SNR) with P = L/(N − 1): large N and high SNR."""
    _, inverse_snr = _noise_and_snr(noise_variance, amplitude_variance)
    P = _probability(sparsity, most_candidates(measurements, 1, "complex"))
    if P == 1:
        raise ValueError(f"Result 4.2 needs sparsity ({sparsity}) below measurements − 1")
    return 1 - inverse_snr / (1 - P) ** 2
