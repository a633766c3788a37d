"""Atomic norm soft thresholding against CVXPY with SCS. The errors are from the exact optimum."""

from functools import partial

import cvxpy as cp
import numpy as np

import basis_mismatch as bm
from basis_mismatch.solvers.atomic_norm import toeplitz_optimum
from benchmarks.race import Contender, Referee
from benchmarks.subspace import SNR_DB, scene

TITLE = "The atomic norm"
RECORDS = 3


def run(referee: Referee) -> None:
    for samples in 32, 64:
        Y = scene(bm.kernels.Tone, samples, 3, 1, RECORDS)[2][:, 0]
        tau = np.sqrt(10 ** (-SNR_DB / 10) * 2 * samples * np.log(samples))
        methods = {
            "`atomic_norm`": partial(_ours, tolerance=1e-7),
            "CVXPY with SCS, to 10⁻⁴": partial(_cvxpy, tolerance=1e-4),
            "CVXPY with SCS, to 10⁻⁶": partial(_cvxpy, tolerance=1e-6),
        }
        contenders = [
            Contender(name, RECORDS, lambda f=method, Y=Y, tau=tau: [f(y, tau) for y in Y.T])
            for name, method in methods.items()
        ]
        optimum = np.column_stack([_cvxpy(y, tau, 1e-9) for y in Y.T])
        referee.race("Denoising", f"3 tones in {samples} samples", contenders, optimum)


def _ours(y: np.ndarray, tau: float, tolerance: float) -> np.ndarray:
    toeplitz = toeplitz_optimum(y[:, None], np.arange(len(y)), len(y), tau, tolerance)
    return toeplitz @ np.linalg.solve(toeplitz + tau * np.eye(len(y)), y)


def _cvxpy(y: np.ndarray, tau: float, tolerance: float) -> np.ndarray:
    N = len(y)
    block = cp.Variable((N + 1, N + 1), hermitian=True)
    goal = cp.sum_squares(y - block[:N, N]) + tau * cp.real(block[0, 0] + block[N, N])
    rules = [block >> 0, block[1:N, 1:N] == block[: N - 1, : N - 1]]
    cp.Problem(cp.Minimize(goal), rules).solve("SCS", eps=tolerance)
    return block.value[:N, N]
