"""Bayesian bounds without mismatch and under unstructured mismatch.

Equation numbers are those of Bernhardt, Boyer, Marcos and Larzabal, "Compressed Sensing with
Basis Mismatch", IEEE Trans. Signal Processing, 2016, section III.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.bounds import arguments
from basis_mismatch.bounds.arguments import Field, Values
from basis_mismatch.bounds.oracle import column_norms
from basis_mismatch.shrinkage import shrinkage

# The trapezoidal rule in log t converges as exp(−π²/STEP), and the tails fall as exp(−TAIL).
STEP = 0.25
TAIL = 40.0


def _precisions(leaks: Values, noise: Values, parts: int) -> tuple[Values, Values]:
    """E[1/s] and each E[|zₖ|²/s²] for s = Σ leaksₖ·|zₖ|² + σ², with standard Gaussian z.

    Both are integrals of the Laplace transform E[exp(−ts)] = exp(−tσ²)·Π(1 + t·leaksₖ/κ)^−κ,
    κ = β/2: the first as it is, and the second against t/(1 + t·leaksₖ/κ). The leaks are positive.
    """
    kappa, unit = parts / 2, leaks.max()
    levels, which, repeats = np.unique(leaks / unit, return_inverse=True, return_counts=True)
    floor = noise[..., None] / unit
    diverges = (floor == 0) & (kappa * leaks.size <= 1)

    # Without noise the integrand falls only as a power of t, at the slowest as 1/√t.
    first = -TAIL - np.log(leaks.size + floor.max(initial=0))
    last = np.log(TAIL) - np.log(floor.min(initial=1, where=floor > 0))
    if not floor.all():
        last = max(last, 2 * TAIL - np.log(levels[0]))
    log_t = first + STEP * np.arange((last - first) // STEP + 2)
    log_factors = np.logaddexp(0, log_t[:, None] + np.log(levels / kappa))
    with np.errstate(over="ignore", divide="ignore"):
        decay = np.exp(log_t + np.log(floor))
    weights = STEP * np.exp(log_t - kappa * log_factors @ repeats - decay)

    first_moment = weights.sum(axis=-1, keepdims=True) / unit
    second_moments = (weights @ np.exp(log_t[:, None] - log_factors))[..., which] / unit / unit
    return (
        np.where(diverges, np.inf, first_moment)[..., 0],
        np.where(diverges, np.inf, second_moments),
    )


def _information(
    N: int, mismatch: Values, noise: Values, v: float, parts: int
) -> tuple[Values, Values]:
    """P and the diagonal of Σ (eqs 16–17), for a mismatch variance per atom."""
    if not mismatch.any():
        with np.errstate(divide="ignore"):
            return np.asarray(1 / noise), np.zeros((*noise.shape, mismatch.size))
    P, moments = _precisions(mismatch * v, noise, parts)
    return P, (2 / parts) * N * v * mismatch * (mismatch * moments)


def _trace(atoms: NDArray, P: Values, diagonal: Values, loading: float = 0.0) -> Values:
    """Tr[((AᴴA + loading·I)·P + diag(d))⁻¹] for each P and its d, without forming AᴴA."""
    L = atoms.shape[1]
    if L == 0:
        return np.zeros(P.shape)
    norms = column_norms(atoms)
    order = np.argsort(-norms)  # the SVD keeps small singular values of a graded matrix
    noiseless = np.isinf(P)
    P = np.where(noiseless, 0.0, P)

    if np.all(diagonal == diagonal[..., :1]):
        eigenvalues = np.zeros(L)
        eigenvalues[: len(atoms)] = np.linalg.svd(atoms[:, order], compute_uv=False) ** 2
        trace = np.sum(1 / ((eigenvalues + loading) * P[..., None] + diagonal), axis=-1)
    else:
        R = np.linalg.qr(atoms, mode="r")
        ridge = np.sqrt(np.where(noiseless[..., None], 1.0, diagonal + loading * P[..., None]))
        root = np.concatenate([np.sqrt(P)[..., None, None] * R, ridge[..., None] * np.eye(L)], -2)
        trace = np.linalg.norm(np.linalg.inv(np.linalg.qr(root, mode="r")), axis=(-2, -1)) ** 2

    if noiseless.any():  # only the prior is left, on the directions that the atoms miss
        nullity = L - np.linalg.matrix_rank(atoms / norms)
        trace = np.where(noiseless, nullity / diagonal[..., 0], trace)
    return trace


def _van_trees(
    H: NDArray,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch: Values,
    loading: float = 0.0,
) -> Values:
    """The bound for y ~ N(Hθ, Σ mismatchₖ|θₖ|² + σ²), with `loading` added to the Gram matrix."""
    noise = checks.non_negative("noise_variance", noise_variance)
    v = arguments.variance("amplitude_variance", amplitude_variance, positive=True)
    N, K = H.shape

    def bound(S: NDArray[np.intp]) -> Values:
        P, Sigma = _information(N, mismatch[S], noise, v, 2 if np.iscomplexobj(H) else 1)
        return _trace(H[:, S], P, Sigma + 1 / v, loading)

    return arguments.over_supports(bound, support, K)


def bcrb(
    H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: float = 0.0,
    *,
    entry_variance: float | None = None,
    off_grid: bool = False,
) -> Values:
    """The Bayesian Cramér-Rao bound, Tr[(ρ²H̃_SᴴH̃_S·P(ρσe²) + Σ(ρσe²) + I/v)⁻¹] (eq. 15, corrected).

    It binds every estimator, biased or not, even one that is told the support, when the
    amplitudes are Gaussian with variance v. Without mismatch it is Tr[(H_SᴴH_S/σ² + I/v)⁻¹], and
    LMMSE on the support reaches it. A complex `H` stands for circular complex data.

    `H` is the dictionary that the estimator holds. Under mismatch that is H̃ = H + E, where the
    true entries are Gaussian with variance h, so that y given H̃ has mean ρH̃θ with
    ρ = h/(h + σe²). `entry_variance` is h, which is 1/N in the paper; by default it is read from
    `H`, column by column if their norms differ. With `off_grid`, the data come from `H` + E
    instead, and then ρ = 1 for any `H`.
    """
    dictionary = arguments.matrix("H", H)
    mismatch = arguments.variance("mismatch_variance", mismatch_variance)
    if off_grid:
        rho = np.ones(dictionary.shape[1])
    elif entry_variance is None:
        rho = shrinkage(dictionary, mismatch)
    else:
        h = arguments.variance("entry_variance", entry_variance, positive=True)
        rho = np.full(dictionary.shape[1], h / (h + mismatch))
    return _van_trees(dictionary * rho, support, noise_variance, amplitude_variance, rho * mismatch)


def bcrb_as_printed(
    H: ArrayLike,
    support: ArrayLike,
    noise_variance: ArrayLike,
    amplitude_variance: float,
    mismatch_variance: float = 0.0,
) -> Values:
    """Eq. 15 as printed, Tr[((H_SᵀH_S + σe²I)·P(σe²) + Σ(σe²) + I/v)⁻¹], for the true `H`.

    It is close to `bcrb` while Nσe² is small, and otherwise lies below it on average.
    """
    dictionary = arguments.matrix("H", H)
    mismatch = arguments.variance("mismatch_variance", mismatch_variance)
    per_atom = np.full(dictionary.shape[1], mismatch)
    return _van_trees(dictionary, support, noise_variance, amplitude_variance, per_atom, mismatch)


def information_terms(
    measurements: int,
    sparsity: int,
    noise_variance: ArrayLike,
    mismatch_variance: float,
    signal_energy: float = 1.0,
    field: Field = "real",
) -> tuple[Values, Values]:
    """P = E[1/s] and Σ = E[2σe⁴N‖θ‖²/(Ls²)], for s = σe²‖θ‖² + σ² (eqs 16–17), by quadrature.

    The matrix of eq. 17 is Σ·I. For complex data it has no factor 2.
    """
    N = arguments.count("measurements", measurements)
    L = arguments.count("sparsity", sparsity)
    P, Sigma = _information(
        N,
        np.full(L, arguments.variance("mismatch_variance", mismatch_variance)),
        checks.non_negative("noise_variance", noise_variance),
        arguments.variance("signal_energy", signal_energy, positive=True) / L,
        arguments.real_parts(field),
    )
    return P[()], Sigma[..., 0][()]


def information_limits(
    measurements: int,
    sparsity: int,
    mismatch_variance: float,
    signal_energy: float = 1.0,
    field: Field = "real",
) -> tuple[float, float]:
    """Lemma 3.1: as σ² → 0, P → L/((L − 2)σe²σθ²) and Σ → 2N/((L − 2)σθ²) (eqs 18–19).

    For complex data each 2 is a 1. Both are infinite for L ≤ 2 (complex: L = 1).
    """
    N = arguments.count("measurements", measurements)
    L = arguments.count("sparsity", sparsity)
    mismatch = arguments.variance("mismatch_variance", mismatch_variance, positive=True)
    energy = arguments.variance("signal_energy", signal_energy, positive=True)
    two = 2 / arguments.real_parts(field)
    if two >= L:
        return np.inf, np.inf
    return L / ((L - two) * mismatch * energy), two * N / ((L - two) * energy)


def saturation_level(
    measurements: int, sparsity: int, mismatch_variance: ArrayLike, signal_energy: float = 1.0
) -> Values:
    """The error at which estimators level off, σθ²σe²·NL/(N − L) (Result 3.2, eq. 20).

    An approximation for entries of variance 1/N, large N and L, and small Nσe². It is not a
    bound: as L nears N, LMMSE falls well below it. `bcrb` at zero noise is the bound.
    """
    N = arguments.count("measurements", measurements)
    L = arguments.count("sparsity", sparsity)
    if L >= N:
        raise ValueError(
            f"the saturation level needs sparsity ({L}) below measurements ({N}); "
            "bcrb holds for any sparsity"
        )
    energy = arguments.variance("signal_energy", signal_energy, positive=True)
    return energy * checks.non_negative("mismatch_variance", mismatch_variance) * N * L / (N - L)


def saturation_snr_db(measurements: int, mismatch_variance: ArrayLike) -> Values:
    """The SNR at which saturation begins, 1/(Nσe²) in dB: there σ² = σθ²σe²."""
    N = arguments.count("measurements", measurements)
    with np.errstate(divide="ignore"):
        return -10 * np.log10(N * checks.non_negative("mismatch_variance", mismatch_variance))
