"""Sensing matrices Ψ, scaled so that E‖Ψs‖² = ‖s‖²."""

import numpy as np

from basis_mismatch.simulation.streams import unit_variance


def sensing_matrix(
    rng: np.random.Generator,
    measurements: int,
    samples: int,
    law: str = "gaussian",
    field: str = "real",
) -> np.ndarray:
    """Draw Ψ, `measurements` × `samples`.

    `gaussian` and `sign` have independent entries of variance 1/N (Bernhardt et al. 2016,
    section II-A). `subsample` keeps N of the samples, chosen at random.
    """
    if measurements < 1 or samples < 1:
        raise ValueError(f"measurements and samples must be positive: {measurements}, {samples}")
    if law != "subsample":
        return unit_variance(rng, (measurements, samples), law, field) / np.sqrt(measurements)
    if measurements > samples:
        raise ValueError(f"measurements: cannot keep {measurements} of {samples} samples")
    kept = np.sort(rng.permutation(samples)[:measurements])
    matrix = np.zeros((measurements, samples))
    matrix[np.arange(measurements), kept] = np.sqrt(samples / measurements)
    return matrix
