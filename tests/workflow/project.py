"""A scratch folder in which the real workflow runs."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]
STUDY = {
    "measurements": 24,
    "atoms": 32,
    "sparsity": 2,
    "kernel": "sinc",
    "mismatch": {"model": "grid", "variance": "1e-4"},
    "sweep": {"snr_db": [20, 60]},
    "estimators": ["omp", "bice-omp"],
    "bounds": ["ecrb"],
    "trials": 40,
    "realisations": 4,
    "seed": 2,
}


class Project:
    """With `own_source`, the folder has a copy of the project that a test may edit."""

    def __init__(self, folder, own_source=False, **changes):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        if own_source:
            for name in ("src", "workflow", "profiles"):
                shutil.copytree(ROOT / name, folder / name)
            shutil.copy(ROOT / "Snakefile", folder)
        self.configure(**changes)

    def configure(self, **changes):
        config = {"studies": {"s": STUDY | changes}}
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    @property
    def source(self):
        return self.folder if (self.folder / "Snakefile").exists() else ROOT

    def command(self, *arguments):
        snakemake = [sys.executable, "-m", "snakemake", "-s", self.source / "Snakefile"]
        return [*snakemake, *(arguments or ("--cores", "2")), "--configfile", "study.yaml"]

    @property
    def place(self):
        return {"cwd": self.folder, "env": os.environ | {"PYTHONPATH": str(self.source / "src")}}

    def attempt(self, *arguments, prefix=()):
        """The exit code and all that was printed."""
        done = subprocess.run(
            [*prefix, *self.command(*arguments)],
            **self.place,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=1500,
        )
        return done.returncode, done.stdout

    def run(self, *arguments, prefix=()):
        """Run to the end, and count the jobs by rule."""
        code, log = self.attempt(*arguments, prefix=prefix)
        assert code == 0, log
        rules = re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", log, re.MULTILINE)
        jobs = Counter(rule for rule in rules if rule != "all")
        for rule in ("aggregate", "figures", "measure", "claims"):
            assert jobs.pop(f"publish_{rule}", 0) == jobs[rule], log
        return jobs

    def cli(self, *arguments, prefix=(), **variables):
        """`basis-mismatch` with these arguments and environment variables."""
        command = [sys.executable, "-c", "from basis_mismatch.cli.app import main; main()"]
        return subprocess.run(
            [*prefix, *command, *arguments],
            cwd=self.folder,
            env=self.place["env"] | variables,
            text=True,
            capture_output=True,
            start_new_session=True,  # A signal to its process group reaches nothing else.
            timeout=600,
        )

    def edit(self, name, old, new):
        path = self.folder / "src/basis_mismatch" / name
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), encoding="utf-8")

    def results(self):
        folder = self.folder / "results/s"
        tables = [pd.read_parquet(folder / f"{name}.parquet") for name in ("summary", "trials")]
        return tables, [(folder / name).read_bytes() for name in ("summary.csv", "figure.png")]


def assert_same(first, second):
    for a, b in zip(first[0], second[0], strict=True):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    assert first[1] == second[1]
