"""The CPU time of each solver's first call, in turn, with an empty cache of machine code."""

import os
import tempfile
import time

import basis_mismatch as bm
from benchmarks.problems import draw


def first_calls(field: type) -> dict[str, float]:
    """Seconds for each solver. Code that they share counts for the first."""
    p, dH = (draw((40, 70, 4), 50, seed, field) for seed in (0, 1))
    calls = {
        "OMP": lambda: (bm.omp(p.H, p.Y, 4), bm.omp(p.H, p.Y[:, 0], 4)),
        "CoSaMP": lambda: bm.cosamp(p.H, p.Y, 4),
        "BiCE, least squares and LMMSE": lambda: bm.bice(p.H, dH.H, p.Y, p.support),
        "LASSO and BP": lambda: bm.lasso(p.H, p.Y, p.penalty),
    }
    seconds = {}
    for name, call in calls.items():
        start = time.process_time()
        call()
        seconds[name] = time.process_time() - start
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        # Numba reads this as it loads, which is when a solver is first used.
        os.environ["NUMBA_CACHE_DIR"] = cache
        real, complex_ = first_calls(float), first_calls(complex)
    print("| | Real | Complex |\n|---|---|---|")
    for name in real:
        print(f"| {name} | {real[name]:.1f} s | {complex_[name]:.1f} s |")
