"""The default workflow, against values from an independent NumPy simulation of the same settings.

A reference has three digits, and its own sampling error where one is given. Ours may differ from it
by four standard errors more.
"""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from checkout import BYTECODE, ROOT

pytestmark = pytest.mark.slow
ROUNDING = 0.005
# Without `--full`, the trials of the slowest studies whose checks follow their standard errors.
SMALL = {"line-spectrum": 20, "sensor-errors": 20, "directions": 40, "channel": 25, "coupling": 8}
SMALL_STUDIES = {name: {"trials": trials} for name, trials in SMALL.items()}
SMALL_STUDIES["bice-efficiency-gap"] = {"realisations": 125}


@pytest.fixture(scope="module")
def results(tmp_path_factory, pytestconfig):
    folder = tmp_path_factory.mktemp("default")
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "2"]
    if not pytestconfig.getoption("full"):
        command += ["--config", f"studies={SMALL_STUDIES}"]
    subprocess.run(command, cwd=folder, env=os.environ | BYTECODE, check=True)
    return folder / "results"


def series(results, study, name, **where):
    table = pd.read_parquet(results / study / "summary.parquet")
    table.columns = table.columns.str.removeprefix("mismatch.")
    table = table[table["series"] == name]
    for key, values in where.items():
        table = table[table[key].isin(np.atleast_1d(values))]
    return table


FIG_2 = ("inverse-gram-trace", {"sparsity": [20, 50, 100, 180]})
FIG_4_EXACT = ("unstructured-floor", {"snr_db": [0, 10, 20, 40], "variance": 0})
FIG_4 = ("unstructured-floor", {"snr_db": [0, 10, 20, 40], "variance": 1e-4})
FIG_5 = ("saturation-level", {"sparsity": [20, 50, 100], "variance": [1e-6, 1e-2]})
FIG_6 = ("bice-against-snr", {"snr_db": [0, 20, 40, 60]})
FIG_7 = ("bice-against-mismatch", {"variance": [1e-5, 1e-3, 1e-2, 3e-2]})
FIG_8 = ("bice-efficiency-gap", {"variance": 1e-3})
FIG_9 = ("bice-solvers", {"snr_db": [20, 40, 60, 80]})
PAPER_2 = ("bernoulli-oracle", {"snr_db": [0, 20], "probability": 0.3125})
MEANS = [
    (FIG_2, "expected-ecrb", [22.35, 67.11, 202.0, 1895], 0),
    (FIG_2, "ecrb", [22.35, 67.11, 202.0, 1895], 0),
    (FIG_2, "oracle", [22.35, 67.11, 202.0, 1895], 0),
    (FIG_4_EXACT, "bcrb", [0.237, 0.0321, 3.34e-3, 3.36e-5], 0),
    (FIG_4_EXACT, "omp", [1.78, 0.153, 8.67e-3, 4.38e-5], 0.04),
    (FIG_4, "bcrb-as-printed", [0.240, 0.0382, 9.76e-3, 6.42e-3], 0),
    (FIG_4, "bcrb", [0.243, 0.0388, 9.83e-3, 6.42e-3], 0),
    (FIG_4, "saturation", [6.67e-3] * 4, 0),
    (FIG_4, "oracle", [0.336, 0.0401, 0.0102, 6.92e-3], 0),
    (FIG_4, "omp", [1.80, 0.197, 0.0337, 0.0199], 0.04),
    (FIG_5, "bcrb-as-printed", [2.02e-5, 6.45e-5, 1.98e-4, 0.137, 0.339, 0.541], 0),
    (FIG_5, "saturation", [2.22e-5, 6.67e-5, 2.00e-4, 0.222, 0.667, 2.0], 0),
    (FIG_6, "ecrb", [0.256, 2.56e-3, 2.56e-5, 2.56e-7], 0),
    (FIG_6, "i-ecrb", [0.345, 3.46e-3, 3.80e-5, 3.77e-6], 0),
    (FIG_6, "bice-error", [0.346, 3.47e-3, 4.48e-5, 1.06e-5], 0),
    (FIG_6, "bice-oracle", [0.346, 3.47e-3, 4.48e-5, 1.06e-5], 0),
    (FIG_6, "oracle", [0.258, 3.40e-3, 8.64e-4, 8.38e-4], 0),
    (FIG_7, "bice-error", [1.73e-4, 1.83e-4, 1.20e-3, 9.42e-3], 0),
    (FIG_7, "bice-oracle", [1.74e-4, 1.83e-4, 1.15e-3, 7.87e-3], 0.023),
    (FIG_8, "efficiency-gap", [17.1e-6, 6.85e-6, 4.07e-6, 3.03e-6], 0),
    (FIG_9, "ecrb", [5.29e-5, 5.29e-7, 5.29e-9, 5.29e-11], 0),
    (FIG_9, "omp", [9.2e-5, 6.0e-7, 3.4e-8, 2.9e-8], 0.15),
    (PAPER_2, "lmmse", [0.135, 0.3735e-2] * 2, 0),
    (PAPER_2, "lmmse-error", [0.135, 0.3735e-2] * 2, 0),
]


@pytest.mark.parametrize(("figure", "name", "expected", "spread"), MEANS)
def test_means(results, figure, name, expected, spread):
    ours = series(results, figure[0], name, **figure[1])
    allowed = (spread + ROUNDING) * np.array(expected) + 4 * ours["stderr"]
    assert (abs(ours["value"] - expected) <= allowed).all(), ours[["value", "stderr"]]


@pytest.mark.parametrize(
    ("name", "expected", "spread"),
    [
        ("omp", [7.6e-5, 5.3e-7, 2.1e-8, 1.6e-8], 0.15),
        ("bice-omp", [8.6e-5, 5.9e-7, 5.7e-9, 5.8e-11], 0.10),
    ],
)
def test_medians_of_fig_9(results, name, expected, spread):
    np.testing.assert_allclose(
        series(results, FIG_9[0], name, **FIG_9[1])["median"], expected, spread
    )


def test_the_simulated_gap_of_fig_8(results):
    ours, bound = (
        series(results, FIG_8[0], name, **FIG_8[1]) for name in ("bice-oracle", "i-ecrb")
    )
    gap = ours["value"] - bound["value"].to_numpy()
    assert (abs(gap - [17.1e-6, 6.85e-6, 4.07e-6, 3.03e-6]) < 4 * ours["stderr"]).all()


def test_bice_levels_off_where_the_refined_pursuit_does_not(results):
    assert (
        series(results, "bice-solvers", "bice-oracle", snr_db=[120, 140])["value"]
        .between(3e-13, 3e-12)
        .all()
    )
    for study, where in (("no-floor", {"snr_db": range(40, 141)}), ("mismatch-sweep", {})):
        ratios = series(results, study, "refined-pursuit", **where)["bound_ratio"]
        assert len(ratios) == 6
        assert (abs(10 * np.log10(ratios)) < 0.7).all()


def test_message_passing_and_calibration_beat_omp(results):
    def gain(study, name, **where):
        omp, ours = (series(results, study, n, **where)["value"].to_numpy() for n in ("omp", name))
        return 10 * np.log10(omp / ours)

    gains = gain("unstructured-floor", "message-passing", variance=1e-4)
    assert gains[0] > 4
    assert gains.min() > 1.5
    assert gain("calibration", "calibrated-omp", vectors=1000) > 13


def test_the_scenes_meet_their_bounds(results):
    for study, name, bound, column, where in (
        ("directions", "refined-pursuit", "stochastic-crb", "rmse", {"snr_db": [10, 30]}),
        ("directions", "root-music", "stochastic-crb", "rmse", {"snr_db": [10, 30]}),
        ("sensor-errors", "refined-pursuit", "joint-crb", "rmse", {"snr_db": [10, 30]}),
        ("sensor-errors", "uncalibrated", "mismatched-error", "rmse", {"snr_db": [10, 30]}),
        ("coupling", "Plain fit", "mismatched-error", "rmse", {"snr_db": [10, 30]}),
        ("channel", "refined-pursuit", "joint-crb", "nmse", {"measurements": [64, 128]}),
    ):
        ours, theory = (series(results, study, each, **where) for each in (name, bound))
        assert len(ours) == 2
        assert (abs(ours[column] - theory[column].to_numpy()) < 4 * ours[f"{column}_stderr"]).all()


def test_the_refined_pursuit_passes_below_the_floor_of_coupling(results):
    where = {"snr_db": [20, 30, 40]}
    ours, floor = (
        series(results, "coupling", n, **where) for n in ("refined-pursuit", "mismatched-error")
    )
    assert (ours["rmse"] < floor["rmse"].to_numpy() / 5).all()


def test_one_atom_misses_what_the_dirichlet_kernel_says(results):
    omp = series(results, "dft-offset", "omp")
    offsets = omp["sources.positions.0"]
    missed = 1 - (np.sinc(offsets) / np.sinc(offsets / 64)) ** 2
    assert (abs(omp["nmse"] - missed - 1e-4 / 64) < 4 * omp["nmse_stderr"] + 1e-12).all()
    assert (series(results, "dft-offset", "refined-pursuit")["nmse"] < 1e-5).all()


def test_every_trial_is_solved_and_the_claims_are_there(results):
    tables = [pd.read_parquet(path) for path in results.glob("*/summary.parquet")]
    assert len(tables) == 18
    assert not any(table["failures"].any() for table in tables)
    assert pd.read_parquet(results / "claims.parquet")["verdict"].notna().all()
