"""The claims of section III of Bernhardt et al. (2016): bounds under unstructured mismatch."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from basis_mismatch.bounds.moments import inverse_gram_trace, inverse_gram_trace_as_printed
from basis_mismatch.bounds.unstructured import (
    bcrb,
    bcrb_as_printed,
    information_limits,
    saturation_level,
    saturation_snr_db,
)
from basis_mismatch.claims.claim import Claim, decibels, mean, ratio

# A small problem with strong mismatch (ρ = 1/2), at which the printed forms show their slips.
N, L, MISMATCH, NOISE = 20, 5, 0.05, 0.02
RHO = 1 / (1 + N * MISMATCH)
SETTING = f"N={N}, L={L}, σe²={MISMATCH}, σ²={NOISE}"


def _score(
    H: np.ndarray, y: np.ndarray, theta: np.ndarray, leak: float, noise: float
) -> np.ndarray:
    """∂/∂θ of log N(y; Hθ, leak·‖θ‖² + noise), for vectors in rows."""
    residual = y - (H @ theta[..., None])[..., 0]
    variance = leak * np.sum(theta**2, axis=-1, keepdims=True) + noise
    excess = np.sum(residual**2, axis=-1, keepdims=True) / variance - y.shape[-1]
    return ((residual[..., None, :] @ H)[..., 0, :] + leak * excess * theta) / variance


def _conditional_law(rng: Generator) -> Iterator[Claim]:
    """Eqs 10–13, from joint draws of H, E and the noise for one θ of unit norm."""
    trials, theta = 20_000, np.full(L, L**-0.5)
    H = rng.normal(0, N**-0.5, (trials, N, L))
    corrupted = H + rng.normal(0, MISMATCH**0.5, H.shape)
    noise = rng.normal(0, NOISE**0.5, (trials, N))
    y, predicted = H @ theta + noise, corrupted @ theta

    slope = ratio(np.vecdot(y, predicted), np.vecdot(predicted, predicted))
    yield Claim("Eq. 10", "Factor on H̃θ in the mean of y given H̃", SETTING, 1, RHO, slope)
    printed, corrected = MISMATCH + NOISE, RHO * MISMATCH + NOISE
    spread = mean(np.mean((y - slope.value * predicted) ** 2, axis=1))
    yield Claim("Eq. 10", "Variance of y given H̃", SETTING, printed, corrected, spread)
    yield Claim(
        "Eq. 10",
        "Factor on Hθ in the mean of y given H, in the off-grid model",
        SETTING,
        1,
        1,
        ratio(np.vecdot(predicted + noise, H @ theta), np.vecdot(H @ theta, H @ theta)),
    )
    power = L * (1 + N * MISMATCH)
    score = _score(RHO * corrupted, y, theta, RHO * MISMATCH, NOISE)
    yield Claim(
        "Eq. 12",
        "Trace of the Fisher information, as the score's covariance",
        SETTING,
        power / printed + 2 * N * (MISMATCH / printed) ** 2,
        RHO**2 * power / corrected + 2 * N * (RHO * MISMATCH / corrected) ** 2,
        mean(np.vecdot(score, score)),
    )
    added = mean(np.sum(corrupted**2 - H**2, axis=(1, 2)) / L)
    yield Claim("Eq. 13", "Diagonal of E[H̃ᵀH̃] − HᵀH", SETTING, MISMATCH, N * MISMATCH, added)


def _van_trees(rng: Generator) -> Iterator[Claim]:
    """Eq. 15, from the covariance of the joint score for each of many dictionaries."""
    draws, v, support = 5_000, 1 / L, np.arange(L)
    rows = []
    for _ in range(200):
        H = rng.normal(0, N**-0.5, (N, L))
        corrupted = H + rng.normal(0, MISMATCH**0.5, H.shape)
        theta = rng.normal(0, v**0.5, (draws, L))
        variance = RHO * MISMATCH * np.sum(theta**2, axis=1, keepdims=True) + NOISE
        y = RHO * theta @ corrupted.T + np.sqrt(variance) * rng.standard_normal((draws, N))
        score = _score(RHO * corrupted, y, theta, RHO * MISMATCH, NOISE) - theta / v
        rows.append(
            (
                bcrb_as_printed(H, support, NOISE, v, MISMATCH),
                bcrb(corrupted, support, NOISE, v, MISMATCH, entry_variance=1 / N),
                np.trace(np.linalg.inv(score.T @ score / draws)),
            )
        )
    printed, corrected, simulated = np.transpose(rows)
    yield Claim(
        "Eq. 15",
        "BCRB under mismatch, as the trace of the inverse score covariance",
        SETTING,
        printed.mean(),
        corrected.mean(),
        mean(simulated),
    )


def _limits(rng: Generator) -> Iterator[Claim]:
    N, L, mismatch, noise = 200, 10, 1e-4, 1e-12
    setting = f"N={N}, L={L}, σe²={mismatch}, σ²={noise}"
    theta = rng.normal(0, L**-0.5, (200_000, L))
    variance = mismatch * np.sum(theta**2, axis=1) + noise
    P, Sigma = information_limits(N, L, mismatch)
    yield Claim("Lemma 3.1, eq. 18", "Limit of P", setting, P, P, mean(1 / variance))
    diagonal = mean(2 * N * (mismatch * theta[:, 0] / variance) ** 2)
    yield Claim("Lemma 3.1, eq. 19", "Limit of Σ's diagonal", setting, Sigma, Sigma, diagonal)


def _saturation(rng: Generator, L: int, dictionaries: int) -> Iterator[Claim]:
    """Result 3.2 and Fig. 2, from LMMSE on the true support without noise."""
    N, mismatch = 200, 1e-4
    rho, setting = 1 / (1 + N * mismatch), f"N={N}, L={L}, σe²={mismatch}, σ²=0"
    rows = []
    for _ in range(dictionaries):
        H = rng.normal(0, N**-0.5, (N, L))
        corrupted = H + rng.normal(0, mismatch**0.5, H.shape)
        theta, A = rng.normal(0, L**-0.5, (L, 20)), rho * corrupted
        lmmse = np.linalg.solve(A.T @ A + L * rho * mismatch * np.eye(L), A.T @ H @ theta)
        rows.append(
            (
                np.sum((lmmse - theta) ** 2, axis=0).mean(),
                bcrb(corrupted, np.arange(L), 0.0, 1 / L, mismatch, entry_variance=1 / N),
                np.trace(np.linalg.inv(H.T @ H)),
                np.trace(np.linalg.inv(A.T @ A)),
                bcrb_as_printed(H, np.arange(L), 0.0, 1 / L, mismatch),
            )
        )
    error, bound, gain, noise_gain, printed = np.transpose(rows)
    level = saturation_level(N, L, mismatch)
    quantity = "Error floor of LMMSE on the true support, against the bound"
    for reference, value in ("Eq. 15", printed.mean()), ("Result 3.2, eq. 20", level):
        yield Claim(reference, quantity, setting, value, bound.mean(), mean(error), "at least")
    yield Claim(
        "Result 3.2, Fig. 2",
        "E Tr(HᵀH)⁻¹",
        f"N={N}, L={L}",
        inverse_gram_trace_as_printed(N, L),
        inverse_gram_trace(N, L),
        mean(gain),
        tolerance=0.01,
    )
    if 4 * L <= N:
        floor = level, level, mean(error)
        quantity = "Error floor of LMMSE on the true support, against its approximation"
        yield Claim("Result 3.2, eq. 20", quantity, setting, *floor, tolerance=0.05)
        yield Claim(
            "Section V-A, Fig. 4",
            "SNR in dB at which mismatch and noise add equal errors",
            f"N={N}, L={L}, σe²={mismatch}",
            10,
            saturation_snr_db(N, mismatch),
            decibels(ratio(noise_gain / N, error)),
            tolerance=0.05,
        )


def claims(rng: Generator) -> Iterator[Claim]:
    """Eqs 10 to 20."""
    yield from _conditional_law(rng)
    yield from _van_trees(rng)
    yield from _limits(rng)
    yield from _saturation(rng, L=50, dictionaries=200)
    yield from _saturation(rng, L=180, dictionaries=400)
