"""One vector on each dictionary, so that nothing is shared between solves."""

from collections.abc import Callable
from typing import Any

import numpy as np

import basis_mismatch as bm
from benchmarks import peers
from benchmarks.problems import SIZES, Batch, draw
from benchmarks.race import OURS, Contender, Referee

TITLE = "A new dictionary for each solve"


def run(referee: Referee) -> None:
    for size in SIZES:
        _run_size(referee, size)


def _run_size(referee: Referee, size: tuple[int, int, int]) -> None:
    problems = [draw(size, 1, seed) for seed in range(2 if size == SIZES[-1] else 20)]

    def each(name: str, solve: Callable[[Batch], Any]) -> Contender:
        return Contender(name, len(problems), lambda: [solve(p) for p in problems], _stack)

    races = {
        "OMP": [
            each(OURS, lambda p: bm.omp(p.H, p.Y[:, 0], p.sparsity)),
            each("SPAMS", peers.spams_omp),
            each("scikit-learn", lambda p: peers.sklearn_omp(p, 1)),
        ],
        "BP": [
            each(OURS, lambda p: bm.basis_pursuit(p.H, p.Y[:, 0], p.residual_norm)),
            each("SPAMS", peers.spams_bp),
            each("spgl1", lambda p: peers.spgl1_bp(p, 0)),
        ],
        "LASSO": [
            each(OURS, lambda p: bm.lasso(p.H, p.Y[:, 0], p.penalty)),
            each("SPAMS", peers.spams_lasso),
            each("scikit-learn", lambda p: peers.sklearn_lasso(p, 0)),
            each("skglm", lambda p: peers.skglm_lasso(p, 0)),
        ],
    }
    for task, contenders in races.items():
        referee.race(task, str(size), contenders, np.hstack([p.X for p in problems]))


def _stack(results: list[Any]) -> np.ndarray:
    if isinstance(results[0], bm.Fit):
        return np.column_stack([fit.coefficients for fit in results])
    return np.column_stack([x if isinstance(x, np.ndarray) else x.toarray() for x in results])
