"""Many vectors on one dictionary."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import basis_mismatch as bm
from benchmarks import peers
from benchmarks.problems import SIZES, draw
from benchmarks.race import OURS, Contender, Referee

TITLE = "One dictionary, many vectors"


def run(referee: Referee) -> None:
    for size in SIZES:
        _run_size(referee, size)


def _run_size(referee: Referee, size: tuple[int, int, int]) -> None:
    # Peers that solve one vector at a time gain nothing from more of them.
    B, few = (100, 3) if size == SIZES[-1] else (1000, 20)
    p, L = draw(size, B), size[2]
    dH, ols = draw(size, 1, seed=1), partial(bm.omp, selection="least_squares")

    def ours(solve: Callable[..., bm.Fit], *arguments: Any) -> Contender:
        return Contender(OURS, B, lambda: solve(*arguments), lambda fit: fit.coefficients)

    def spams(solve: Callable[..., Any]) -> Contender:
        return Contender("SPAMS", B, lambda: solve(p), lambda result: result.toarray())

    def loop(name: str, solve: Callable[..., np.ndarray], *arguments: Any) -> Contender:
        return Contender(name, few, lambda: [solve(p, *arguments, b) for b in range(few)])

    races = {
        "OMP": [
            ours(bm.omp, p.H, p.Y, L),
            replace(ours(ols, p.H, p.Y, L), name=f"{OURS}, OLS"),
            spams(peers.spams_omp),
            Contender("scikit-learn", B // 5, lambda: peers.sklearn_omp(p, B // 5), np.asarray),
        ],
        "BP": [
            ours(bm.basis_pursuit, p.H, p.Y, p.residual_norm),
            spams(peers.spams_bp),
            loop("spgl1", peers.spgl1_bp),
        ],
        "LASSO": [
            ours(bm.lasso, p.H, p.Y, p.penalty),
            spams(peers.spams_lasso),
            loop("scikit-learn", peers.sklearn_lasso),
            loop("skglm", peers.skglm_lasso),
        ],
        "CoSaMP": [ours(bm.cosamp, p.H, p.Y, L), loop("NumPy loop", peers.numpy_cosamp)],
        "BiCE": [
            ours(bm.bice, p.H, dH.H, p.Y, p.support),
            loop("NumPy loop", peers.numpy_bice, dH.H_fortran),
        ],
    }
    for task, contenders in races.items():
        referee.race(task, str(size), contenders, p.X)
