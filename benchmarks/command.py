"""`basis-mismatch recover` as a user runs it: a new process for each file."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.race import Referee, peak_megabytes

TITLE = "The command"
# Each run's name, samples and tones, and whether it writes a report. The first one compiles.
RUNS = [
    ("first run", 300, 3, False),
    ("later run", 300, 3, False),
    ("with a report", 10_000, 20, True),
    ("with a report", 100_000, 20, True),
    ("with a report", 1_000_000, 3, True),
]
_AT_EXIT = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); "


def run(referee: Referee) -> None:
    with TemporaryDirectory() as folder:
        peer = min(_timed("import numba, pandas, scipy.optimize", [], folder)[0] for _ in range(3))
        referee.note("Python", "importing numba, pandas and SciPy", "Time", f"{peer:.2f} s")
        for name, samples, tones, report in RUNS:
            _write(Path(folder, "log.csv"), samples, tones)
            options = ["recover", "log.csv", "--kernel", "sinusoid", *["--out", "out"] * report]
            command = "from basis_mismatch.cli.app import *; main()", options, folder
            laps = [_timed(*command) for _ in range(5 if name == "later run" else 1)]
            seconds, peak = np.median(laps, axis=0)
            row = f"{tones} tones in {samples:,} samples, {name}"
            referee.note("`recover`", row, "Time", f"**{seconds / peer:.2f}×** {seconds:.2f} s")
            referee.note("`recover`", row, "Peak memory", f"{peak:.0f} MB")


def _write(path: Path, samples: int, tones: int) -> None:
    """Unit tones in unit white noise, at scattered times."""
    random = np.random.default_rng(0)
    t, y = np.sort(random.uniform(0, samples, samples)), random.normal(size=samples)
    for frequency, phase in random.uniform(0.01, [0.45, 2 * np.pi], (tones, 2)):
        y += np.cos(2 * np.pi * frequency * t + phase)
    np.savetxt(path, np.c_[t, y], "%.6f", ",", header="time,value", comments="")


def _timed(code: str, arguments: list[str], folder: str) -> tuple[float, float]:
    """The seconds by the wall clock, and the peak memory in megabytes."""
    start, cache = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": folder}
    command = [sys.executable, "-c", _AT_EXIT + code, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, cwd=folder, env=cache, check=True)
    return time.perf_counter() - start, peak_megabytes(done.stdout.decode())
