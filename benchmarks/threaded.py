"""A large batch on one thread and on two, by the wall clock. It needs two idle cores."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from unittest import mock

import numpy as np
from scipy.signal import lfilter

import basis_mismatch as bm
from benchmarks.problems import SIZES, draw
from benchmarks.race import Contender, Referee
from benchmarks.refined import OffGrid

TITLE = "Two threads"
HARD = 300


def run(referee: Referee) -> None:
    for size, vectors in (SIZES[0], 20_000), (SIZES[1], 2_000):
        p, dH = draw(size, vectors), draw(size, 1, seed=1).H
        for task, *call in (
            ("OMP", bm.omp, p.H, p.Y, p.sparsity),
            ("BP", bm.basis_pursuit, p.H, p.Y, p.residual_norm),
            ("LASSO", bm.lasso, p.H, p.Y, p.penalty),
            ("CoSaMP", bm.cosamp, p.H, p.Y, p.sparsity),
            ("BiCE", bm.bice, p.H, dH, p.Y, p.support),
        ):
            contenders = [_on_threads(threads, vectors, *call) for threads in (2, 1)]
            referee.race(task, f"{size}, {vectors:,} vectors", contenders, p.X, time.perf_counter)
    p, vectors = OffGrid(40, 20_000), 20_000
    contenders = [
        replace(_on_threads(threads, vectors, p.recover), dense=p.on_grid) for threads in (2, 1)
    ]
    referee.race(
        "`recover`", f"{SIZES[0]}, {vectors:,} vectors", contenders, p.X, time.perf_counter
    )
    Y, signals = _hard(HARD)
    solve = bm.recover, Y, bm.kernels.Sinusoid(np.arange(len(Y)))
    contenders = [
        replace(_on_threads(threads, HARD, *solve), dense=lambda fit: fit.fitted)
        for threads in (2, 1)
    ]
    referee.race("`recover`", f"{HARD} hard records", contenders, signals, time.perf_counter)


def _hard(records: int) -> tuple[np.ndarray, np.ndarray]:
    """A line in red noise, which needs the whole search, and the line alone."""
    random = np.random.default_rng(0)
    signals = np.cos(np.outer(np.arange(300), random.uniform(0.3, 2.8, records)))
    return signals + lfilter([0.05], [1, -0.8], random.normal(size=signals.shape), 0), signals


def _on_threads(count: int, vectors: int, solve: Callable[..., Any], *arguments: Any) -> Contender:
    def limited() -> bm.Fit:
        with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(count)):
            return solve(*arguments)

    name = "two threads" if count == 2 else "one thread"
    return Contender(name, vectors, limited, lambda fit: fit.coefficients)
