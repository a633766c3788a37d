"""Running a study's jobs in this process, without Snakemake."""

from pathlib import Path

import pandas as pd

from basis_mismatch.workflow import execute as job
from basis_mismatch.workflow.planning import make_plan

ROOT = Path(__file__).parents[2]
SMALL = {
    "measurements": 30,
    "atoms": 48,
    "sparsity": 3,
    "kernel": "sinc",
    "mismatch": {"model": "grid", "variance": "1e-4"},
    "sweep": {"snr_db": [20, 80]},
    "estimators": ["omp"],
    "trials": 24,
    "realisations": 6,
    "seed": 3,
}


def small(**changes):
    """A config with one small study, `s`. None takes a key away."""
    return {"studies": {"s": {k: v for k, v in (SMALL | changes).items() if v is not None}}}


def run(config, figures=False):
    """Run in the working folder, and return the first study's summary and trials."""
    plan = make_plan(config)
    for name, text in plan.texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for one in plan.jobs.values():
        if (figures or one.rule != "figures") and (one.final or not Path(one.result).exists()):
            job.run(one.rule, one.spec)
    folder = Path("results", next(iter(config["studies"])))
    return pd.read_parquet(folder / "summary.parquet"), pd.read_parquet(folder / "trials.parquet")


def rows(table, series):
    return table[table["series"] == series].reset_index(drop=True)
