"""`recover` against the usual remedy for grid mismatch: OMP, then one nonlinear polish."""

import numpy as np
from scipy.optimize import least_squares
from sklearn.linear_model import orthogonal_mp

import basis_mismatch as bm
from benchmarks.problems import SIZES, signals
from benchmarks.race import OURS, Contender, Referee

TITLE = "Refined pursuit"
GRID_STD = 1e-3
VECTORS = 200


def run(referee: Referee) -> None:
    for snr_db in 40, 100:
        _run_level(referee, snr_db)


def _run_level(referee: Referee, snr_db: float) -> None:
    N, K, L = SIZES[0]
    random = np.random.default_rng(0)
    times = np.arange(K, dtype=float)
    kernel, sensing = bm.kernels.Sinc(times), random.normal(size=(N, K)) / np.sqrt(N)
    grid = times + GRID_STD * random.normal(size=K)
    X, supports = signals(random, K, L, VECTORS)
    variance = 10 ** (-snr_db / 10) / N
    Y = sensing @ X + np.sqrt(variance) * random.normal(size=(N, VECTORS))

    def on_grid(fit: object) -> np.ndarray:
        dense = np.zeros_like(X)
        used = fit.support >= 0
        np.add.at(dense, (fit.support[used], np.nonzero(used)[1]), fit.amplitudes[used])
        return dense

    def polished() -> list[np.ndarray]:
        H = sensing @ kernel.atoms(grid)
        norms = np.linalg.norm(H, axis=0)
        starts = orthogonal_mp(H / norms, Y, n_nonzero_coefs=L, precompute=True).T / norms
        weight = np.sqrt(variance) / GRID_STD
        return [
            _polish(x, y, times, sensing, grid, weight) for x, y in zip(starts, Y.T, strict=True)
        ]

    task, column = "`recover`", f"{SIZES[0]}, {snr_db} dB"
    contenders = [
        Contender(
            OURS, VECTORS, lambda: bm.recover(Y, kernel, grid, sensing, L, GRID_STD), on_grid
        ),
        Contender("scikit-learn's OMP, then SciPy", VECTORS, polished),
    ]
    referee.race(task, column, contenders, X)
    if referee.wants(task, column):
        bounds = [
            bm.bounds.joint_crb(kernel, times[S], x[S], variance, sensing, GRID_STD)
            for x, S in zip(X.T, supports.T, strict=True)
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
