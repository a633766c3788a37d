"""The modes of a hammer test, against the matrix pencil (Hua and Sarkar, 1990).

Run `python -m benchmarks.ring_down FILE`, for an NPZ file with `seconds` and `response`.
"""

import sys

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

import basis_mismatch as bm
from benchmarks.race import OURS, Contender, Referee

MODES, WINDOW = 8, 256


def _pencil(y: np.ndarray) -> list[np.ndarray]:
    windows = sliding_window_view(y, WINDOW)
    vectors = np.linalg.eigh(windows.T @ windows)[1][:, -2 * MODES :]
    poles = np.linalg.eigvals(np.linalg.lstsq(vectors[:-1], vectors[1:])[0])
    columns = np.vander(poles, len(y), increasing=True).T
    return [(columns @ np.linalg.lstsq(columns, y)[0]).real]


def main(file: str) -> None:
    record, referee = np.load(file), Referee(2.0, "")
    t, y = record["seconds"], record["response"].astype(float)

    def ours(name: str, **options: str) -> Contender:
        kernel = bm.kernels.Sinusoid(t, free_damping=True)
        return Contender(
            name, 1, lambda: [bm.recover(y, kernel, max_components=MODES, **options).fitted]
        )

    peer = Contender("matrix pencil in NumPy", 1, lambda: _pencil(y))
    for task, options in ("Defaults", {}), ("Plain fit", {"noise": "white", "mismatch": "none"}):
        referee.race(task, f"{len(t):,} samples", [ours(OURS, **options), peer], y[:, None])
    print(referee.table())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
