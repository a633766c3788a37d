"""A hammer test and a chromatogram, against the tool that each field would use.

Run `python -m benchmarks.short_records FOLDER`. The folder holds `beam.npz`, with `seconds` and
`response`, and `lactose.npz`, with `minutes` and runs of `signal`.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import curve_fit
from scipy.stats import exponnorm
from threadpoolctl import threadpool_limits

import basis_mismatch as bm
from benchmarks.race import Contender, Referee

MODES, WINDOW = 8, 256
PLAIN = {"noise": "white", "mismatch": "none"}


def _pencil(_: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """The matrix pencil (Hua and Sarkar, 1990), told the number of modes."""
    windows = sliding_window_view(y, WINDOW)
    vectors = np.linalg.eigh(windows.T @ windows)[1][:, -2 * MODES :]
    poles = np.linalg.eigvals(np.linalg.lstsq(vectors[:-1], vectors[1:])[0])
    columns = np.vander(poles, len(y), increasing=True).T
    return [(columns @ np.linalg.lstsq(columns, y)[0]).real]


def _tailing_peak(t: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """One exponentially modified Gaussian on a straight baseline."""

    def peak(t: np.ndarray, area: float, tail: float, *rest: float) -> np.ndarray:
        return area * exponnorm.pdf(t, tail, *rest[:2]) + np.polyval(rest[2:], t)

    area = np.trapezoid(y - y.min(), t)
    start = area, 1, t[y.argmax()], area / np.ptp(y) / 3, 0, y.min()
    return [peak(t, *curve_fit(peak, t, y, start)[0])]


def _ours(kernel: Callable, t: np.ndarray, y: np.ndarray, **options: object) -> list[np.ndarray]:
    return [bm.recover(y, kernel(t), **options).fitted]


def main(folder: Path) -> None:
    beam, lactose = (np.load(folder / f"{name}.npz") for name in ("beam", "lactose"))
    hammer = beam["seconds"], beam["response"]
    chromatogram = lactose["minutes"], lactose["signal"][1]
    damped, referee = partial(bm.kernels.Sinusoid, free_damping=True), Referee(2.0, "")
    for task, record, name, peer, kernel, count in (
        ("Hammer test", hammer, "matrix pencil", _pencil, damped, MODES),
        ("Chromatogram", chromatogram, "SciPy's `curve_fit`", _tailing_peak, bm.kernels.Peak, 1),
    ):
        t, y = np.array(record, float)
        contenders = [
            Contender(name, 1, partial(peer, t, y)),
            Contender("plain fit", 1, partial(_ours, kernel, t, y, sparsity=count, **PLAIN)),
            Contender("defaults", 1, partial(_ours, kernel, t, y)),
        ]
        referee.race(task, "Time, and the energy left", contenders, y[:, None])
    print(referee.table())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
