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


def signals(random: np.random.Generator, K: int, L: int, B: int) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (K, B) and their sorted supports (L, B)."""
    support = np.sort([random.choice(K, L, replace=False) for _ in range(B)]).T
    X = np.zeros((K, B))
    X[support, np.arange(B)] = random.normal(size=(L, B)) / np.sqrt(L)
    return X, support


def draw(size: tuple[int, int, int], vectors: int, seed: int = 0) -> Batch:
    """A dictionary with unit columns, as SPAMS needs, and a batch of data from it."""
    N, K, L = size
    random = np.random.default_rng(seed)
    H = random.normal(size=(N, K))
    H /= np.linalg.norm(H, axis=0)
    X, support = signals(random, K, L, vectors)
    sigma = 1e-2 / np.sqrt(N)
    Y = H @ X + sigma * random.normal(size=(N, vectors))
    return Batch(H, X, Y, support, sigma * np.sqrt(N), sigma * np.sqrt(2 * np.log(K)))
