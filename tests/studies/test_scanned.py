"""Greedy solvers on a long scene of waves, without its matrix."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from studies.helpers import rows, run, scene, write

from basis_mismatch.studies.scenes import scanned
from basis_mismatch.workflow.planning import make_plan

SCATTERED = np.sort(np.random.default_rng(0).uniform(0, 60, 48)).round(3).tolist()


@pytest.mark.parametrize("solver", ["omp", "cosamp"])
@pytest.mark.parametrize(
    "changes",
    [
        {"kernel": {"name": "tone", "samples": 50}},
        {"kernel": {"name": "tone", "samples": SCATTERED}},
        {"kernel": {"name": "delay", "samples": 40}, "sensing": "subsample", "measurements": 25},
    ],
    ids=["regular", "scattered", "some delays"],
)
def test_the_estimates_are_those_from_the_matrix(solver, changes, monkeypatch):
    monkeypatch.setattr(scanned, "_FEWEST_ENTRIES", 0)
    write(f"def f(H, y, sparsity): return bm.{solver}(np.array(H, complex), y, sparsity)")
    estimators = [{"name": name, "oversampling": 2} for name in (solver, "mine.py:f")]
    _, trials = run(scene(**changes, sources={"count": 3}, estimators=estimators))
    first, second = (rows(trials, name).drop(columns="series") for name in trials.series.unique())
    pd.testing.assert_frame_equal(first, second, rtol=1e-6)


def test_ten_thousand_samples_take_little_memory():
    config = scene(kernel={"name": "tone", "samples": 10_000}, estimators=["omp", "bice-omp"])
    assert max(job.memory for job in make_plan(config).jobs.values()) < 600
    run(scene(estimators=["omp", "bice-omp"]))  # compiles
    tracemalloc.start()
    summary, _ = run(config)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # The matrix has 1,600 MB.
    assert (summary["rmse"] < 0.5e-4).all()
