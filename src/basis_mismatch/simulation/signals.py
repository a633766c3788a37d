"""Sparse vectors. Each function draws a row per vector, so more vectors extend fewer."""

import numpy as np

from basis_mismatch.simulation.streams import unit_variance


def random_supports(
    rng: np.random.Generator, vectors: int, atoms: int, sparsity: int, separation: int = 1
) -> np.ndarray:
    """Sorted supports, uniform over all whose indices differ by `separation` or more."""
    gaps = (separation - 1) * np.arange(sparsity)
    free = atoms - (separation - 1) * (sparsity - 1)
    if not 0 < sparsity <= free:
        raise ValueError(f"sparsity: {sparsity} of {atoms} atoms cannot lie {separation} apart")
    keys = rng.random((vectors, free))
    return np.sort(np.argpartition(keys, sparsity - 1, axis=1)[:, :sparsity], axis=1) + gaps


def lattice_supports(
    rng: np.random.Generator,
    vectors: int,
    lattice: list[int],
    periodic: list[bool],
    sparsity: int,
    separation: int = 1,
) -> np.ndarray:
    """Sorted supports on a lattice, any two atoms `separation` or more apart in some coordinate.

    Atoms are numbered in C order. Each in turn is uniform over those that the earlier ones leave.
    """
    keys = rng.random((vectors, np.prod(lattice)))
    places = np.indices(lattice).reshape(len(lattice), -1)
    supports = np.empty((vectors, sparsity), int)
    for chosen in supports.T:
        if np.isinf(keys.min(axis=1)).any():
            raise ValueError(f"sparsity: no room for {sparsity} atoms that lie {separation} apart")
        chosen[:] = keys.argmin(axis=1)
        near = np.ones(keys.shape, bool)
        for place, size, wraps in zip(places, lattice, periodic, strict=True):
            gaps = np.abs(place - place[chosen, None])
            near &= (np.minimum(gaps, size - gaps) if wraps else gaps) < separation
        keys[near] = np.inf
    return np.sort(supports, axis=1)


def bernoulli_supports(
    rng: np.random.Generator, vectors: int, atoms: int, candidates: int, probability: float
) -> np.ndarray:
    """Sorted supports of size Bin(`candidates`, `probability`), padded with −1.

    Only `candidates` random atoms may be active, which keeps the problem identifiable (Boyer
    et al. 2016, section 3.2.1).
    """
    if not 0 < candidates <= atoms:
        raise ValueError(f"candidates must be from 1 to the {atoms} atoms, not {candidates}")
    if not 0 <= probability <= 1:
        raise ValueError(f"probability must be from 0 to 1, not {probability}")
    keys = rng.random((vectors, atoms + candidates))
    chosen = np.argsort(keys[:, :atoms], axis=1)[:, :candidates]
    supports = np.sort(np.where(keys[:, atoms:] < probability, chosen, atoms), axis=1)
    return np.where(supports < atoms, supports, -1)


def amplitudes(
    rng: np.random.Generator,
    supports: np.ndarray,
    variance: float,
    law: str = "gaussian",
    field: str = "real",
) -> np.ndarray:
    """An amplitude for each entry of `supports`, `gaussian` or `sign`; zero at the padding."""
    if not variance >= 0:
        raise ValueError(f"variance must not be negative, not {variance}")
    return np.sqrt(variance) * unit_variance(rng, supports.shape, law, field) * (supports >= 0)
