"""Each estimator on four tones at 20 dB, in the library and as one trial of a study."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml

import basis_mismatch as bm
from benchmarks.race import duration
from benchmarks.survey import growth

COLUMNS = "Estimator", *growth.COLUMNS, "In a study, small", "large"
POSITIONS, NOISE, TRIALS = [-0.3712, -0.0931, 0.1377, 0.4023], 0.01, 4


def _on_grid(solver: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return lambda y, kernel: solver(kernel.atoms(kernel.grid()), y, **options)


def _lasso(y: np.ndarray, kernel: bm.kernels.Kernel) -> Any:
    return _on_grid(bm.lasso, penalty=np.sqrt(2 * NOISE * len(y) * np.log(len(y))))(y, kernel)


def _basis_pursuit(y: np.ndarray, kernel: bm.kernels.Kernel) -> Any:
    return _on_grid(bm.basis_pursuit, residual_norm=np.sqrt(NOISE * len(y)))(y, kernel)


_TOLD = {"sparsity": 4, "noise_variance": NOISE}
CASES: dict[str, tuple[int, Callable[..., Any]]] = {
    "refined-pursuit": (200, partial(bm.recover, sparsity=4)),
    "nomp": (200, partial(bm.nomp, sparsity=4)),
    "esprit": (50, partial(bm.esprit, sparsity=4)),
    "root-music": (30, partial(bm.root_music, sparsity=4)),
    "coarray-music": (20, partial(bm.coarray_music, sparsity=4)),
    "sparse-bayesian": (20, partial(bm.sparse_bayesian, sparsity=4)),
    "ogsbi": (20, partial(bm.ogsbi, sparsity=4)),
    "l1-svd": (20, partial(bm.l1_svd, **_TOLD)),
    "continuous-bp": (20, partial(bm.continuous_bp, **_TOLD)),
    "sparse-tls": (20, partial(bm.sparse_tls, **_TOLD)),
    "atomic-norm": (20, partial(bm.atomic_norm, **_TOLD)),
    "omp": (200, _on_grid(bm.omp, sparsity=4)),
    "cosamp": (200, _on_grid(bm.cosamp, sparsity=4)),
    "lasso": (50, _lasso),
    "bp": (50, _basis_pursuit),
}


def _library(estimator: Callable[..., Any], size: int) -> growth.Work:
    signal = bm.kernels.Tone(np.arange(size)).atoms(POSITIONS).sum(1)
    y = signal + growth.noise(np.random.default_rng(size), signal, np.sqrt(NOISE / 2))
    return lambda: estimator(y, bm.kernels.Tone(np.arange(size)))


def _study(name: str, size: int) -> list[str]:
    """A first, still smaller point takes the time that loading the code needs."""
    study = {
        "kernel": {"name": "tone", "samples": size},
        "sources": {"positions": POSITIONS},
        "snr_db": 20,
        "sweep": {"kernel.samples": [size - 1, size, 10 * size]},
        "estimators": [name],
        "trials": TRIALS,
    }
    with TemporaryDirectory() as folder:
        Path(folder, "study.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}))
        snakefile = Path(__file__).parents[2] / "Snakefile"
        command = [sys.executable, "-m", "snakemake", "results/s/timings.parquet", "-c1"]
        command += ["-s", str(snakefile), "--configfile", "study.yaml"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        timings = pd.read_parquet(Path(folder, "results/s/timings.parquet"))
    return [*map(duration, timings.groupby("kernel.samples")["seconds"].median())][1:]


def rows(only: str) -> Iterator[list[str]]:
    for name, (size, estimator) in growth.chosen(CASES, only):
        yield [name, *growth.growth(partial(_library, estimator), size)[0], *_study(name, size)]
