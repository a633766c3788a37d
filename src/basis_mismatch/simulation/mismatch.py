"""The errors in a dictionary (Bernhardt et al. 2016, section II-B)."""

import math

import numpy as np

from basis_mismatch.simulation.streams import gaussian


def unstructured_errors(
    rng: np.random.Generator, shape: tuple[int, ...], variance: float, field: str = "real"
) -> np.ndarray:
    """E of eq. 5, H̃ = H + E: independent Gaussian entries."""
    return _deviation(variance) * gaussian(rng, shape, field)


def grid_errors(
    rng: np.random.Generator, count: int, variance: float, shape: float = 2.0
) -> np.ndarray:
    """e in τ̃ = τ + e: generalized Gaussian, with density ∝ exp(−|e/α|^s).

    The shape s is 1 for Laplace, 2 for Gaussian and infinity for uniform errors, and
    α = σe·√(Γ(1/s)/Γ(3/s)). The draw is α·U·G^(1/s), with U uniform on (−1, 1) and G from
    Gamma(1 + 1/s), which unlike the usual Gamma(1/s) does not underflow at large s.
    """
    if not shape > 0:
        raise ValueError(f"shape must be positive, not {shape}")
    uniform = rng.uniform(-1, 1, count)
    power = 1 / shape
    scale = math.sqrt(3 * math.exp(math.lgamma(1 + power) - math.lgamma(1 + 3 * power)))
    return _deviation(variance) * scale * uniform * rng.gamma(1 + power, size=count) ** power


def _deviation(variance: float) -> float:
    if not 0 <= variance < math.inf:
        raise ValueError(f"variance must be finite and not negative, not {variance}")
    return math.sqrt(variance)
