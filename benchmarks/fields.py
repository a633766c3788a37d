"""Complex problems against real ones of the same size, many vectors on one dictionary."""

from collections.abc import Callable
from typing import Any

import numpy as np

import basis_mismatch as bm
from benchmarks.problems import SIZES, draw
from benchmarks.race import Contender, Referee

TITLE = "Complex against real"


def run(referee: Referee) -> None:
    for size in SIZES[:3]:
        real, complex_ = (_contenders(size, field) for field in (float, complex))
        for task, first in real.items():
            # Each field has its own truth, so the contenders hand in their errors.
            no_error = np.zeros((size[1], first.vectors))
            referee.race(task, str(size), [first, complex_[task]], no_error)


def _contenders(size: tuple[int, int, int], field: type) -> dict[str, Contender]:
    vectors = 10_000 // max(size[2], 10)
    p = draw(size, vectors, field=field)
    dH = draw(size, 1, seed=1, field=field).H

    def ours(solve: Callable[..., bm.Fit], *arguments: Any) -> Contender:
        name = "real" if field is float else "complex"
        return Contender(name, vectors, lambda: solve(*arguments), lambda f: f.coefficients - p.X)

    return {
        "OMP": ours(bm.omp, p.H, p.Y, p.sparsity),
        "BP": ours(bm.basis_pursuit, p.H, p.Y, p.residual_norm),
        "LASSO": ours(bm.lasso, p.H, p.Y, p.penalty),
        "CoSaMP": ours(bm.cosamp, p.H, p.Y, p.sparsity),
        "BiCE": ours(bm.bice, p.H, dH, p.Y, p.support),
    }
