"""`recover` with each kernel, on three components in white noise, and the command's work."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

import basis_mismatch as bm
from basis_mismatch import kernels as K
from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.settings import Record
from benchmarks.race import duration
from benchmarks.survey import growth

COLUMNS = "Kernel", *growth.COLUMNS, "Command with report, small", "large"
_SHARES = np.array([0.213, 0.467, 0.771])


class Case(NamedTuple):
    """`make` gives the kernel on so many samples. `name` and `options` are the command's."""

    size: int
    make: Callable[[int], K.Kernel]
    name: str = ""
    options: dict[str, Any] = {}  # noqa: RUF012
    snapshots: int = 1
    positions: Any = None


def _scattered(size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(1).uniform(0, size, size))


def _disc(size: int) -> np.ndarray:
    turns = np.arange(size) + 0.5
    return 0.25 * np.sqrt(turns)[:, None] * np.c_[np.cos(2.4 * turns), np.sin(2.4 * turns)]


def _measured(size: int) -> K.Kernel:
    angles = np.linspace(-60, 60, 8 * size)
    return K.Tabulated(angles, K.LineArray(np.arange(size) / 2).atoms(angles))


_PULSE = np.sinc(np.linspace(-4, 4, 41)) * np.hanning(41)
CASES = {
    "Tone": Case(1500, lambda n: K.Tone(np.arange(n)), "tone"),
    "Sinusoid": Case(1500, lambda n: K.Sinusoid(np.arange(n)), "sinusoid"),
    "Sinusoid, scattered": Case(1500, lambda n: K.Sinusoid(_scattered(n)), "sinusoid"),
    "Sinusoid, damped": Case(
        1500,
        lambda n: K.Sinusoid(np.arange(n), 4 / n, free_damping=True),
        "sinusoid",
        {"free_damping": True},
    ),
    "Harmonics": Case(1500, lambda n: K.Harmonics(np.arange(n)), "harmonics"),
    "Delay": Case(400, lambda n: K.Delay(1 + np.arange(n) / n), "delay"),
    "Sinc": Case(400, lambda n: K.Sinc(np.arange(n)), "sinc"),
    "Gaussian": Case(400, lambda n: K.Gaussian(np.arange(n), n / 60, True), "gaussian"),
    "Peak": Case(400, lambda n: K.Peak(np.arange(n)), "peak"),
    "Decay": Case(400, lambda n: K.Decay(np.arange(n) / n), "decay", positions=[3.0, 15, 80]),
    "Template": Case(400, lambda n: K.Template(np.arange(n), _PULSE)),
    "LineArray": Case(25, lambda n: K.LineArray(np.arange(n) / 2), "line-array", snapshots=40),
    "Array": Case(
        25, lambda n: K.Array(_disc(n)), "array", {}, 40, [[-70, 20], [10, 50], [120, 35]]
    ),
    "NearField": Case(25, lambda n: K.NearField(_disc(n), 1, [(6, 12), (-5, 5)]), snapshots=40),
    "Tabulated": Case(25, _measured, snapshots=40),
    "Product": Case(24, lambda n: K.Product(K.Tone(np.arange(n)), K.Tone(np.arange(64)))),
}


def _data(case: Case, size: int) -> np.ndarray:
    kernel, random = case.make(size), np.random.default_rng(size)
    spread = kernel.positions(kernel.ranges[:, :1] + np.ptp(kernel.ranges, 1)[:, None] * _SHARES)
    positions = spread if case.positions is None else case.positions
    source = K.Gaussian(kernel.samples, size / 60) if isinstance(kernel, K.Peak) else kernel
    amplitudes = random.uniform(1, 2, (3, case.snapshots))
    if case.snapshots > 1:
        amplitudes = growth.noise(random, amplitudes + 0j, 1)
    signal = source.atoms(positions) @ amplitudes
    signal = signal.real if kernel.real_part else signal
    y = signal + growth.noise(random, signal, 0.02 * np.abs(signal).max())
    return y if case.snapshots > 1 else y[:, 0]


def _library(case: Case, size: int) -> growth.Work:
    y = _data(case, size)
    return lambda: bm.recover(y, case.make(size), snapshots=case.snapshots > 1)


def _command(case: Case, size: int) -> str:
    """All that follows the start of Python and the imports."""
    with TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "record.npz"), x=case.make(size).samples, y=_data(case, size))
        record = Record(file=file, kernel=case.name, x="x", y="y", **case.options)
        (work := partial(run_record, record, Path(folder, "out")))()
        return duration(growth.seconds(work))


def rows(only: str) -> Iterator[list[str]]:
    for name, case in growth.chosen(CASES, only):
        cells = growth.growth(partial(_library, case), case.size)[0]
        sizes = case.size, 10 * case.size
        yield [name, *cells, *(_command(case, size) if case.name else "" for size in sizes)]
