"""How the workflow scales with its trials and its jobs: `python -m benchmarks.workflow`."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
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
    """The seconds of a run from nothing, and the megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "study.yaml")
        config.write_text(yaml.safe_dump({"studies": {"s": STUDY | {"trials": trials}}}))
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
            raise RuntimeError(f"Snakemake failed with {trials:,} trials")
        return time.perf_counter() - start, largest / 1e6


if __name__ == "__main__":
    measure(1, "--cores", "2")  # compiles
    for trials in (2_000, 20_000):
        print("{:,} trials: {:.0f} s, {:.0f} MB".format(trials, *measure(trials, "--cores", "2")))
    print(f"Planning 10,000 jobs: {measure(4_000_000, '--dry-run')[0]:.0f} s")
