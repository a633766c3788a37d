"""The test problems: Gaussian dictionaries, and signals of unit expected energy at 40 dB."""

from dataclasses import dataclass

import numpy as np

SIZES = (200, 300, 10), (200, 300, 50), (50, 200, 10), (1000, 4000, 100)


@dataclass
class Batch:
    H: np.ndarray
    X: np.ndarray
    Y: np.ndarray
    support: np.ndarray
    residual_norm: float
    penalty: float

    def __post_init__(self) -> None:
        # Every library gets the memory order that it prefers, outside the timing.
        self.H_fortran, self.Y_fortran = np.asfortranarray(self.H), np.asfortranarray(self.Y)
        self.sparsity = len(self.support)


def _normal(random: np.random.Generator, shape: tuple[int, int], field: type) -> np.ndarray:
    if field is complex:
        return (random.normal(size=shape) + 1j * random.normal(size=shape)) / np.sqrt(2)
    return random.normal(size=shape)


def signals(
    random: np.random.Generator, K: int, L: int, B: int, field: type = float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (K, B) and their sorted supports (L, B)."""
    support = np.sort([random.choice(K, L, replace=False) for _ in range(B)]).T
    X = np.zeros((K, B), field)
    X[support, np.arange(B)] = _normal(random, (L, B), field) / np.sqrt(L)
    return X, support


def draw(size: tuple[int, int, int], vectors: int, seed: int = 0, field: type = float) -> Batch:
    """A dictionary with unit columns, as SPAMS needs, and a batch of data from it."""
    N, K, L = size
    random = np.random.default_rng(seed)
    H = _normal(random, (N, K), field)
    H /= np.linalg.norm(H, axis=0)
    X, support = signals(random, K, L, vectors, field)
    sigma = 1e-2 / np.sqrt(N)
    Y = H @ X + sigma * _normal(random, (N, vectors), field)
    return Batch(H, X, Y, support, sigma * np.sqrt(N), sigma * np.sqrt(2 * np.log(K)))
