"""A subsampled DCT with a million atoms, whose matrix would take 137 GB."""

import multiprocessing

import numpy as np
import pylops
import spgl1
from pylops.optimization.sparsity import omp as pylops_omp

import basis_mismatch as bm
from benchmarks.problems import signals
from benchmarks.race import OURS, Contender, Referee, peak_megabytes

TITLE = "Without a matrix"
SIZE, WARM_UP = (2**14, 2**20, 100), (2**7, 2**9, 3)


def _races(size: tuple[int, int, int]) -> tuple[dict[str, list[Contender]], np.ndarray]:
    N, K, L = size
    random = np.random.default_rng(0)
    rows = pylops.Restriction(K, np.sort(random.choice(K, N, replace=False)))
    H = float(np.sqrt(K / N)) * rows @ pylops.signalprocessing.DCT(K).H
    X, _ = signals(random, K, L, 1)
    y = H @ X[:, 0] + 1e-2 / np.sqrt(N) * random.normal(size=N)
    return {
        "OMP": [
            Contender(OURS, 1, lambda: [bm.omp(H, y, L).coefficients]),
            Contender("PyLops", 1, lambda: pylops_omp(H, y, niter_outer=L)[:1]),
        ],
        "BP": [
            Contender(OURS, 1, lambda: [bm.basis_pursuit(H, y, 1e-2).coefficients]),
            Contender("spgl1", 1, lambda: spgl1.spg_bpdn(H, y, 1e-2)[:1]),
        ],
    }, X


def _peak(task: str) -> float:
    _races(SIZE)[0][task][0].solve()
    return peak_megabytes()


def run(referee: Referee) -> None:
    (small, _), (races, X) = _races(WARM_UP), _races(SIZE)
    for task, contenders in races.items():
        if referee.wants(task, str(SIZE)):
            for contender in small[task]:
                contender.solve()
            referee.race(task, str(SIZE), contenders, X, once=True)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peak = pool.apply(_peak, [task])
            referee.note(task, OURS, "Peak memory of the process", f"{peak:.0f} MB")
