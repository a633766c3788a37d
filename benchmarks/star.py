"""A pulsating star's twelve strongest lines, against prewhitening with two periodograms.

Run `python -m benchmarks.star FILE`, for an NPZ file with `days` and `magnitude`.
"""

import sys
from collections.abc import Callable

import nifty_ls
import numpy as np
from astropy.timeseries import LombScargle
from threadpoolctl import threadpool_limits

import basis_mismatch as bm
from benchmarks.race import OURS, Contender, Referee

# The highest frequency is in cycles a day.
LINES, HIGHEST, POINTS_A_CELL = 12, 48, 5
Periodogram = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _astropy(t: np.ndarray, y: np.ndarray, f: np.ndarray) -> np.ndarray:
    return LombScargle(t, y).power(f, method="fast", assume_regular_frequency=True)


def _nifty(t: np.ndarray, y: np.ndarray, f: np.ndarray) -> np.ndarray:
    return nifty_ls.lombscargle(t, y, fmin=f[0], fmax=f[-1], Nf=len(f), nthreads=1).power


def _prewhitened(t: np.ndarray, y: np.ndarray, periodogram: Periodogram) -> list[np.ndarray]:
    step, residual = 1 / np.ptp(t) / POINTS_A_CELL, y - y.mean()
    frequencies = np.arange(step, HIGHEST, step)
    for _ in range(LINES):
        power = periodogram(t, residual, frequencies)
        before, top, after = power[(peak := power.argmax()) - 1 : peak + 2]
        frequency = frequencies[peak] + step * (before - after) / (2 * (before - 2 * top + after))
        phases = 2 * np.pi * frequency * t
        columns = np.c_[np.cos(phases), np.sin(phases), np.ones(len(t))]
        residual = residual - columns @ np.linalg.lstsq(columns, residual)[0]
    return [y - residual]


def main(file: str) -> None:
    record, referee = np.load(file), Referee(2.0, "")
    t, y = record["days"], record["magnitude"].astype(float)
    plain = {"noise": "white", "mismatch": "none", "search": (1 / np.ptp(t), HIGHEST)}
    races = ("Defaults", {}, "astropy", _astropy), ("Plain fit", plain, "nifty-ls", _nifty)
    for task, options, name, periodogram in races:

        def ours(options: dict = options) -> list[np.ndarray]:
            return [bm.recover(y, bm.kernels.Sinusoid(t), max_components=LINES, **options).fitted]

        peer = Contender(name, 1, lambda each=periodogram: _prewhitened(t, y, each))
        referee.race(task, f"{len(t):,} samples", [Contender(OURS, 1, ours), peer], y[:, None])
    print(referee.table())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
