"""Running a study's jobs in this process, without Snakemake."""

from pathlib import Path

import pandas as pd

from basis_mismatch.workflow.execute import execute
from basis_mismatch.workflow.planning import make_plan

ROOT = Path(__file__).parents[2]
WORK = Path("results/.work")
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


SCENE = {
    "kernel": {"name": "tone", "samples": 20},
    "sources": {"positions": [0.1, 0.49]},
    "snr_db": 30,
    "estimators": ["esprit"],
    "trials": 4,
}


IN_OCTAVE = """% The atoms that match best.
function [positions, unused, amplitudes] = strongest(y, H, ...
                                                      grid, sparsity)
  [unused, order] = sort(sum(abs(H' * y) .^ 2, 2), 'descend');
  positions = grid(order(1:sparsity))';
  amplitudes = H(:, order(1:sparsity)) \\ y;
end
"""


def scene(**changes):
    return {"studies": {"s": {k: v for k, v in (SCENE | changes).items() if v is not None}}}


def write(text):
    Path("mine.py").write_text(f"import numpy as np\nimport basis_mismatch as bm\n{text}\n")


def run(config, figures=False):
    """Run in the working folder, and return the first study's summary and trials."""
    plan = make_plan(config)
    WORK.mkdir(parents=True, exist_ok=True)
    for known, text in plan.points.items():
        (WORK / known).write_text(text)
    for job in plan.jobs.values():
        if (figures or job.rule != "figures") and not (WORK / job.hash).exists():
            execute(job, **paths(job))
    folder = Path("results", next(iter(config["studies"])))
    return pd.read_parquet(folder / "summary.parquet"), pd.read_parquet(folder / "trials.parquet")


def paths(job):
    """A job's inputs and outputs, as its rule would hand them over."""
    folder = Path("results", job.name)
    if job.rule == "aggregate":
        return {"points": WORK / job.settings["points"], "blocks": _list(job), "folder": folder}
    if job.rule == "figures":
        pictures = {kind: folder / f"figure.{kind}" for kind in ("png", "pdf")}
        return {"summary": folder / "summary.parquet", "tex": folder / "summary.tex", **pictures}
    if job.rule in ("comparison", "ranking"):
        names = job.settings["names"]
        (WORK / "inputs").write_text("\n".join(f"results/{n}/summary.parquet" for n in names))
        kinds = ("md", "html") if job.rule == "ranking" else ("png", "pdf")
        return {"summaries": WORK / "inputs", **{k: Path(f"results/{job.name}.{k}") for k in kinds}}
    if job.rule == "measure":
        return {"folder": Path("results/records", job.name)}
    if job.rule == "claims":
        return {kind: Path(f"results/claims.{kind}") for kind in ("parquet", "md", "html")}
    points = {"points": WORK / job.settings["points"]} if "points" in job.settings else {}
    earlier = {rule: WORK / known[0] for rule, known in job.after.items()}
    if "train" in earlier:
        earlier["train"] = _list(job, "train")
    if job.rule == "score":
        earlier = {rule: path for rule, path in earlier.items() if rule not in ("solve", "correct")}
        earlier["estimates"] = _list(job, "solve", "correct")
    return {**points, **earlier, "out": WORK / job.hash}


def _list(job, *rules):
    jobs = [known for rule in rules or job.after for known in job.after.get(rule, [])]
    (WORK / "inputs").write_text("\n".join(str(WORK / known) for known in jobs))
    return WORK / "inputs"


def rows(table, series):
    return table[table["series"] == series].reset_index(drop=True)
