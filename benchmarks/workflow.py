"""How the workflow scales with its trials and its jobs: `python -m benchmarks.workflow`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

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


def measure(trials: int, *options: str) -> tuple[float, float]:
    """The seconds of a run from nothing, and the megabytes of its largest process on Linux."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "study.yaml")
        config.write_text(yaml.safe_dump({"studies": {"s": STUDY | {"trials": trials}}}))
        command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "--configfile", config]
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        run = subprocess.Popen([*command, *options], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(run.pid, 0)
        if status:
            raise RuntimeError(f"Snakemake failed with {trials:,} trials")
        return time.perf_counter() - start, usage.ru_maxrss / 1e3


if __name__ == "__main__":
    measure(1, "--cores", "2")  # compiles
    for trials in (2_000, 20_000):
        print("{:,} trials: {:.0f} s, {:.0f} MB".format(trials, *measure(trials, "--cores", "2")))
    print(f"Planning 10,000 jobs: {measure(4_000_000, '--dry-run')[0]:.0f} s")
