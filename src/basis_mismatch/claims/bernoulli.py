"""The claims of Boyer, Larzabal and Fleury (2016): oracle errors for Bernoulli supports."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.fft import dct

from basis_mismatch.bounds import bernoulli
from basis_mismatch.bounds.arguments import Field
from basis_mismatch.claims.claim import Claim, Estimate, mean, ratio
from basis_mismatch.simulation.signals import amplitudes, bernoulli_supports
from basis_mismatch.simulation.streams import gaussian, unit_variance
from basis_mismatch.solvers.omp import omp

# A small problem, at which real and complex Wishart moments differ by 8% or more.
N, L = 20, 5
FIELDS: tuple[Field, Field] = ("real", "complex")
_TRIALS = 40_000


def _sizes(rng: Generator, candidates: int, sparsity: float, trials: int = _TRIALS) -> np.ndarray:
    return rng.binomial(candidates, sparsity / candidates, trials)


def _dictionaries(
    rng: Generator, N: int, sizes: np.ndarray, field: Field
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stacks of Gaussian H_S of one size each, with their Gram matrices."""
    for size, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        H = gaussian(rng, (count, N, size), field) / np.sqrt(N)
        yield H, H.conj().mT @ H


def _errors(
    rng: Generator, sizes: np.ndarray, field: Field, noise: float, law: str = "gaussian"
) -> np.ndarray:
    """The errors of least squares and of LMMSE, over Nσ², for amplitudes of unit variance."""
    errors = []
    for H, gram in _dictionaries(rng, N, sizes, field):
        count, _, size = H.shape
        theta = unit_variance(rng, (count, size, 1), law, field)
        matched = H.conj().mT @ (H @ theta + noise**0.5 * gaussian(rng, (count, N, 1), field))
        estimates = [np.linalg.solve(gram + c * np.eye(size), matched) for c in (0, noise)]
        errors.append(np.sum(abs(np.array(estimates) - theta) ** 2, axis=(2, 3)))
    return np.hstack(errors) / (N * noise)


def _traces(rng: Generator, N: int, sizes: np.ndarray, field: Field, noise: float) -> np.ndarray:
    """Tr(ZᴴZ)⁻¹, Tr(ZᴴZ)⁻² and Tr(ZᴴZ + Nσ²·I)⁻¹: errors already averaged over noise and θ."""
    traces = []
    for _, gram in _dictionaries(rng, N, sizes, field):
        spectrum = N * np.linalg.eigvalsh(gram)
        traces.append(np.sum([1 / spectrum, spectrum**-2, 1 / (spectrum + N * noise)], axis=2))
    return np.hstack(traces)


def _tail_index(rng: Generator, N: int, size: int) -> Estimate:
    """Hill's estimate of α in Pr(Tr(ZᵀZ)⁻¹ > t) ∝ t^−α. The mean is finite only for α > 1."""
    traces = np.sort(_traces(rng, N, np.full(100_000, size), "real", 0.0)[0])
    logs = np.log(traces[-500:] / traces[-501])
    return ratio(np.ones_like(logs), logs)


def _identifiability(rng: Generator) -> Iterator[Claim]:
    quantity = "Tail index of the ECRB over dictionaries, which must exceed 1 for a finite mean"
    index = _tail_index(rng, 5, 3)
    yield Claim("Remark 2.1", quantity, "real, N=5, ℓ=N−2", 1, 1.5, index, "at least", 0.05)
    quantity = "The same index for the largest support allowed; the paper's moments imply 2"
    index = _tail_index(rng, 5, 4)
    yield Claim("Section 3.2.1", quantity, "real, N=5, ℓ=N−1", 2, 1, index, tolerance=0.05)


def _oracle_and_blind(rng: Generator) -> Iterator[Claim]:
    K, noise, candidates = 2 * N, 0.01, bernoulli.most_candidates(N, 2)
    blind = []
    for _ in range(100):
        H = gaussian(rng, (N, K)) / np.sqrt(N)
        supports = bernoulli_supports(rng, 20, K, candidates, L / candidates)
        theta = np.zeros((20, K + 1))  # the last column takes the padding
        np.put_along_axis(theta, supports, amplitudes(rng, supports, 1.0), axis=1)
        y = H @ theta[:, :K].T + noise**0.5 * gaussian(rng, (N, 20))
        fit = omp(H, y, sparsity=np.sum(supports >= 0, axis=1))
        blind.append(np.sum((fit.coefficients.T - theta[:, :K]) ** 2, axis=1).mean() / (N * noise))
    oracle = bernoulli.lmmse_error(N, L, noise) / noise
    quantity, setting = "OMP's error over σ², against the oracle's", f"real, N={N}, K={K}, L={L}"
    yield Claim(
        "Remark 3.1", quantity, f"{setting}, 20 dB", oracle, oracle, mean(blind), "at least"
    )

    H = gaussian(rng, (5_000, N, K)) @ dct(np.eye(K), norm="ortho")
    gains = [np.linalg.trace(np.linalg.inv(A.mT @ A)) for A in (H[..., :L], H[..., :: K // L])]
    quantity = "ECRB on adjacent atoms of a DCT basis over that on spread ones"
    yield Claim("Remark 3.3", quantity, setting, 1, 1, ratio(*gains))


def _ecrb(rng: Generator) -> Iterator[Claim]:
    for field in FIELDS:
        yield Claim(
            "Lemma 3.2",
            "Conditional ECRB over σ², as the error of least squares",
            f"{field}, N={N}, ℓ={L}",
            bernoulli.conditional_ecrb_as_printed(N, L, 1.0),
            bernoulli.conditional_ecrb(N, L, 1.0, field),
            mean(_errors(rng, np.full(_TRIALS, L), field, 1.0)[0]),
        )
    for field in FIELDS:
        sizes = _sizes(rng, bernoulli.most_candidates(N, 1, field), L)
        yield Claim(
            "Result 3.1, eq. 4",
            "Global ECRB over σ², as the error of least squares",
            f"{field}, N={N}, L={L}",
            bernoulli.global_ecrb_as_printed(N, L, 1.0),
            bernoulli.global_ecrb(N, L, 1.0, field),
            mean(_errors(rng, sizes, field, 1.0)[0]),
        )
    yield Claim(
        "Result 3.1, eq. 4",
        "LMMSE's error over σ², against the bound on every estimator",
        f"real, N={N}, L={L}, 0 dB",
        bernoulli.global_ecrb_as_printed(N, L, 1.0),
        bernoulli.lmmse_error(N, L, 1.0),
        mean(_errors(rng, _sizes(rng, bernoulli.most_candidates(N, 2), L), "real", 1.0)[1]),
        "at least",
    )


def _lmmse(rng: Generator) -> Iterator[Claim]:
    for field in FIELDS:
        sizes = _sizes(rng, bernoulli.most_candidates(N, 2, field), L)
        for name, printed, corrected, traces in zip(
            ("η₁", "η₂"),
            bernoulli.lmmse_moments_as_printed(N, L),
            bernoulli.lmmse_moments(N, L, field),
            _traces(rng, N, sizes, field, 0.0)[:2],
            strict=True,
        ):
            yield Claim("Eq. 6", name, f"{field}, N={N}, L={L}", printed, corrected, mean(traces))
    cases: list[tuple[Field, str, int]] = [
        ("real", "gaussian", 20),
        ("real", "sign", 20),
        ("complex", "gaussian", 20),
        ("complex", "gaussian", 0),
    ]
    for field, law, snr_db in cases:
        noise, sizes = 10 ** (-snr_db / 10), _sizes(rng, bernoulli.most_candidates(N, 2, field), L)
        yield Claim(
            "Result 4.1, eq. 5",
            "LMMSE's error over σ²" + ("" if snr_db else ", outside the low-noise regime"),
            f"{field}, N={N}, L={L}, {snr_db} dB" + (", ±1 amplitudes" if law == "sign" else ""),
            bernoulli.lmmse_error_as_printed(N, L, noise) / noise,
            bernoulli.lmmse_error(N, L, noise, field=field) / noise,
            mean(_errors(rng, sizes, field, noise, law)[1]),
            tolerance=0.01,
        )


def _many_measurements(rng: Generator) -> Iterator[Claim]:
    for reference, N, L, snr_db in (
        ("Result 4.2", 200, 50, 20),
        ("Remark 4.1, C₁", 200, 50, 50),
        ("Remark 4.1, C₂", 5000, 5, 20),
    ):
        noise, candidates = 10 ** (-snr_db / 10), bernoulli.most_candidates(N, 2)
        ecrb, _, lmmse = _traces(rng, N, _sizes(rng, candidates, L, 500), "real", noise)
        setting = f"real, N={N}, L={L}"
        if reference == "Result 4.2":
            values = L / (N - L), bernoulli.global_ecrb(N, L, 1.0, candidates=candidates)
            yield Claim("Remark 3.4", "ECRB over σ²", setting, *values, mean(ecrb), tolerance=0.02)
        yield Claim(
            reference,
            "1 − LMMSE's error over the ECRB",
            f"{setting}, {snr_db} dB",
            1 - bernoulli.lmmse_ratio_as_printed(N, L, noise),
            1 - bernoulli.lmmse_ratio(N, L, noise),
            ratio(ecrb - lmmse, ecrb),
            tolerance=0.05,
        )


def claims(rng: Generator) -> Iterator[Claim]:
    """Every numbered result and remark."""
    for part in _identifiability, _oracle_and_blind, _ecrb, _lmmse, _many_measurements:
        yield from part(rng)
