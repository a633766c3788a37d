"""How the workflow scales with its trials and its jobs: `python -m benchmarks.workflow`."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import yaml

import basis_mismatch as bm

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"
STUDY = {
    "measurements": 200,
    "atoms": 300,
    "sparsity": 10,
    "kernel": "sinc",
    "mismatch": {"model": "grid", "variance": 1e-6},
    "sweep": {"snr_db": [0, 20, 40, 60, 80]},
    "estimators": ["omp", "bice-omp"],
    "bounds": ["ecrb"],
}
SCENE = {
    "kernel": {"name": "tone", "samples": 64},
    "sources": {"positions": [-0.31, 0.07, 0.22]},
    "snr_db": 20,
    "estimators": ["refined-pursuit"],
    "trials": 2_000,
}


def measure(folder: str, content: dict, *options: str) -> tuple[float, float]:
    """The seconds of a run from nothing, and the megabytes of its largest process."""
    config = Path(folder, "study.yaml")
    config.write_text(yaml.safe_dump(content))
    command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "--configfile", config]
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    run = psutil.Popen([*command, *options], cwd=folder, stdout=quiet, stderr=quiet)
    largest = 0
    while run.poll() is None:
        with suppress(psutil.Error):
            family = [run, *run.children(recursive=True)]
            largest = max(largest, *(each.memory_info().rss for each in family))
        time.sleep(0.1)
    if run.returncode:
        raise RuntimeError(f"Snakemake failed in {folder}")
    return time.perf_counter() - start, largest / 1e6


def grid_study(trials: int, *options: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        return measure(folder, {"studies": {"s": STUDY | {"trials": trials}}}, *options)


def small_records(count: int) -> tuple[float, float]:
    """Each is a tone in 300 noisy samples, and gets its report."""
    random, t = np.random.default_rng(0), np.arange(300)
    with tempfile.TemporaryDirectory() as folder:
        for k in range(count):
            y = np.cos(random.uniform(0.3, 2.8) * t) + random.normal(0, 0.1, len(t))
            pd.DataFrame({"t": t, "y": y}).to_csv(Path(folder, f"{k}.csv"), index=False)
        each = {"kernel": "sinusoid", "x": "t", "y": "y"}
        records = {f"r{k}": each | {"file": f"{k}.csv"} for k in range(count)}
        return measure(folder, {"records": records}, "--cores", "2")


def scene_over_batch() -> float:
    """The time of `recover` in a scene over that in one call on as many like records."""
    with tempfile.TemporaryDirectory() as folder:
        measure(folder, {"studies": {"s": SCENE}}, "--cores", "1")
        seconds = pd.read_parquet(Path(folder, "results/s/timings.parquet"))["seconds"].mean()
    kernel, random = bm.kernels.Tone(np.arange(64)), np.random.default_rng(0)
    atoms, trials = kernel.atoms(SCENE["sources"]["positions"]), SCENE["trials"]
    Y = atoms @ np.exp(2j * np.pi * random.random((3, trials)))
    Y += random.normal(0, 0.1 / 2**0.5, (*Y.shape, 2)) @ [1, 1j]
    bm.recover(Y[:, :100], kernel)
    start = time.process_time()
    bm.recover(Y, kernel)
    return seconds * trials / (time.process_time() - start)


if __name__ == "__main__":
    grid_study(1, "--cores", "2")  # compiles
    for trials in (2_000, 20_000):
        seconds, megabytes = grid_study(trials, "--cores", "2")
        print(f"{trials:,} trials: {seconds:.0f} s, {megabytes:.0f} MB")
    print(f"Planning 10,000 jobs: {grid_study(4_000_000, '--dry-run')[0]:.0f} s")
    print("100 small records: {:.0f} s, {:.0f} MB".format(*small_records(100)))
    print(f"`recover` in a scene takes {scene_over_batch():.2f} times its time in a batch")
