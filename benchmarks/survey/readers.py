"""Each format from its file to checked samples, beside its library's own reader."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import scipy.io

from basis_mismatch.measurements.measurement import load_measurement
from basis_mismatch.measurements.settings import Record
from benchmarks.survey import growth

COLUMNS = "Format", *growth.COLUMNS, "Over the plain reader"


def _sigmf(path: Path, table: pd.DataFrame) -> None:
    table["y"].to_numpy("<f4").tofile(path)
    meta = {"global": {"core:datatype": "rf32_le", "core:sample_rate": 1e3}, "captures": []}
    path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))


def _touchstone(path: Path, table: pd.DataFrame) -> None:
    np.savetxt(path, np.c_[table + 1, table["y"]], header="Hz S RI R 50")


# How each is written and plainly read, and its smaller number of rows.
CASES: dict[str, tuple[Callable[..., Any], Callable[..., Any], int]] = {
    "csv": (lambda path, table: table.to_csv(path, index=False), pd.read_csv, 50_000),
    "xlsx": (lambda path, table: table.to_excel(path, index=False), pd.read_excel, 3_000),
    "parquet": (lambda path, table: table.to_parquet(path), pd.read_parquet, 50_000),
    "npy": (lambda path, table: np.save(path, table), np.load, 50_000),
    "npz": (lambda path, table: np.savez(path, **table), lambda path: dict(np.load(path)), 50_000),
    "mat": (
        lambda path, table: scipy.io.savemat(path, {k: table[k].to_numpy() for k in table}),
        scipy.io.loadmat,
        50_000,
    ),
    "wav": (
        lambda path, table: scipy.io.wavfile.write(path, 8000, table["y"].to_numpy("f4")),
        scipy.io.wavfile.read,
        50_000,
    ),
    "sigmf-data": (_sigmf, np.fromfile, 50_000),
    "s1p": (_touchstone, np.loadtxt, 5_000),
}


def _reading(folder: str, suffix: str, size: int) -> growth.Work:
    path, y = Path(folder, f"{size}.{suffix}"), np.random.default_rng(0).normal(size=size)
    CASES[suffix][0](path, pd.DataFrame({"x": np.arange(size) / 1e3, "y": y}))
    named = {"x": "x", "y": "y"} if suffix in ("npz", "mat") else {}
    kernel = "delay" if suffix == "s1p" else "sinusoid"
    return partial(load_measurement, Record(file=path, kernel=kernel, **named))


def rows(only: str) -> Iterator[list[str]]:
    for suffix, (_, read, size) in growth.chosen(CASES, only):
        with TemporaryDirectory() as folder:
            cells, times = growth.growth(partial(_reading, folder, suffix), size)
            plain = growth.seconds(partial(read, Path(folder, f"{10 * size}.{suffix}")))
        yield [suffix, *cells, f"{times[1] / plain:.1f}×"]
