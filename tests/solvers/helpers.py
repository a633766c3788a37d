"""Random problems, and the measure of optimality, for the solver tests."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    H: np.ndarray
    X: np.ndarray
    Y: np.ndarray
    support: np.ndarray
    sigma: float


def normal(random, shape, field=float):
    """Gaussian entries of unit variance."""
    if field is complex:
        return (random.normal(size=shape) + 1j * random.normal(size=shape)) / np.sqrt(2)
    return random.normal(size=shape)


def draw(N=40, K=70, L=4, B=6, sigma=1e-3, field=float, seed=0, H=None):
    """Amplitudes of size 1 to 2 on random supports. One seed gives one noise shape at any sigma."""
    random = np.random.default_rng(seed)
    H = normal(random, (N, K), field) / np.sqrt(N) if H is None else H
    N, K = H.shape
    support = np.sort([random.choice(K, L, replace=False) for _ in range(B)]).T
    X = np.zeros((K, B), field)
    X[support, np.arange(B)] = np.sign(normal(random, (L, B), field)) * random.uniform(1, 2, (L, B))
    return Case(H, X, H @ X + sigma * normal(random, (N, B), field), support, sigma)


def with_condition(condition, N, L, seed=0):
    """L nearly parallel atoms of length N."""
    random = np.random.default_rng(seed)
    U, V = (np.linalg.qr(random.normal(size=(n, L)))[0] for n in (N, L))
    return U * np.geomspace(1, 1 / condition, L) @ V.T


def pulses(N, K, width):
    """A coherent dictionary: Gaussian pulses on a grid finer than the samples."""
    return np.exp(-0.5 * ((np.arange(N)[:, None] - np.linspace(0, N - 1, K)) / width) ** 2)


def tones(N, K):
    """A coherent complex dictionary, K/N times oversampled."""
    return np.exp(2j * np.pi * np.outer(np.arange(N), np.arange(K)) / K) / np.sqrt(N)


def assert_lasso_optimal(H, y, x, penalty=None, tolerance=1e-8):
    """Hᴴr is penalty·x/|x| on the support and no larger off it; by default, for some penalty."""
    c = H.conj().T @ (y - H @ x)
    used = x != 0
    norms = np.linalg.norm(H, axis=0)
    if penalty is None:
        # The weakest atom's correlation has the least rounding error.
        penalty = abs(c[used][np.argmin(norms[used])])
    slack = tolerance * penalty + 1e-13 * norms * (np.linalg.norm(y) + norms @ abs(x))
    np.testing.assert_array_less(abs(c), penalty + slack + 1e-300)
    np.testing.assert_array_less(abs(c - penalty * np.sign(x))[used], slack[used])
