"""`recover` against the usual remedy for grid mismatch: OMP, then one nonlinear polish."""

from functools import partial

import numpy as np
from scipy.optimize import least_squares
from sklearn.linear_model import orthogonal_mp

import basis_mismatch as bm
from benchmarks.problems import SIZES, signals
from benchmarks.race import Contender, Referee
from benchmarks.subspace import SETTINGS

TITLE = "Refined pursuit"
GRID_STD = 1e-3
VECTORS = 200


def run(referee: Referee) -> None:
    for snr_db in 40, 100:
        _run_level(referee, snr_db)


class OffGrid:
    """Sinc pulses at whole delays, seen through a sensing matrix, and a slightly wrong grid."""

    def __init__(self, snr_db: float, vectors: int) -> None:
        (N, K, self.sparsity), random = SIZES[0], np.random.default_rng(0)
        self.times = np.arange(K, dtype=float)
        self.kernel, self.sensing = bm.kernels.Sinc(self.times), random.normal(size=(N, K)) / N**0.5
        self.grid = self.times + GRID_STD * random.normal(size=K)
        self.X, self.supports = signals(random, K, self.sparsity, vectors)
        self.variance = 10 ** (-snr_db / 10) / N
        self.Y = self.sensing @ self.X + np.sqrt(self.variance) * random.normal(size=(N, vectors))

    def recover(self, **options: str) -> bm.Recovery:
        given = self.kernel, self.grid, self.sensing, self.sparsity, GRID_STD
        return bm.recover(self.Y, *given, **options)

    def on_grid(self, fit: bm.Recovery) -> np.ndarray:
        dense, used = np.zeros_like(self.X), fit.support >= 0
        np.add.at(dense, (fit.support[used], np.nonzero(used)[1]), fit.amplitudes[used])
        return dense

    def polished(self) -> list[np.ndarray]:
        H = self.sensing @ self.kernel.atoms(self.grid)
        norms, weight = np.linalg.norm(H, axis=0), np.sqrt(self.variance) / GRID_STD
        starts = orthogonal_mp(H / norms, self.Y, n_nonzero_coefs=self.sparsity, precompute=True)
        return [
            _polish(x, y, self.times, self.sensing, self.grid, weight)
            for x, y in zip(starts.T / norms, self.Y.T, strict=True)
        ]


def _run_level(referee: Referee, snr_db: float) -> None:
    p, task, column = OffGrid(snr_db, VECTORS), "`recover`", f"{SIZES[0]}, {snr_db} dB"
    contenders = [
        *(
            Contender(name, VECTORS, partial(p.recover, **options), p.on_grid)
            for name, options in SETTINGS.items()
        ),
        Contender("scikit-learn's OMP, then SciPy", VECTORS, p.polished),
    ]
    referee.race(task, column, contenders, p.X)
    if referee.wants(task, column):
        bounds = [
            bm.bounds.joint_crb(p.kernel, p.times[S], x[S], p.variance, p.sensing, GRID_STD)
            for x, S in zip(p.X.T, p.supports.T, strict=True)
        ]
        level = 10 * np.log10(np.mean([bound.amplitude_variance.sum() for bound in bounds]))
        referee.note(task, "joint Cramér-Rao bound", column, f"−{-level:.1f} dB")


def _polish(
    x: np.ndarray,
    y: np.ndarray,
    times: np.ndarray,
    sensing: np.ndarray,
    grid: np.ndarray,
    weight: float,
) -> np.ndarray:
    """Levenberg-Marquardt on the amplitudes and delays, with an analytic Jacobian.

    The delays are held to the grid with this `weight`; left free, some of them run away.
    """
    support = np.flatnonzero(x)
    L = len(support)

    def residual(p: np.ndarray) -> np.ndarray:
        misfit = sensing @ (np.sinc(times[:, None] - p[L:]) @ p[:L]) - y
        return np.concatenate([misfit, weight * (p[L:] - grid[support])])

    def jacobian(p: np.ndarray) -> np.ndarray:
        lags = times[:, None] - p[L:]
        atoms = np.sinc(lags)
        slopes = (atoms - np.cos(np.pi * lags)) / np.where(lags == 0, 1, lags)
        return np.vstack(
            [sensing @ np.hstack([atoms, slopes * p[:L]]), weight * np.eye(L, 2 * L, L)]
        )

    result = np.zeros_like(x)
    result[support] = least_squares(
        residual, [*x[support], *grid[support]], jacobian, method="lm"
    ).x[:L]
    return result
