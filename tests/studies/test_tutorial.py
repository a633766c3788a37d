"""The examples of docs/studies.md, run small, show what the page says of them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from docs.blocks import blocks
from studies.helpers import ROOT, rows, run

from basis_mismatch.tables import read_metadata

BLOCKS = blocks(ROOT / "docs/studies.md")
TEXTS = [block.code for block in BLOCKS if block.language == "yaml"]
STUDIES = {name: s for text in TEXTS for name, s in yaml.safe_load(text)["studies"].items()}


def example(name, trials, figures=False, **changes):
    study = STUDIES[name] | {"trials": trials} | changes
    return run({"studies": {name: study}}, figures)[0]


def save(name):
    Path(name).write_text(next(b.code for b in BLOCKS if b.code.startswith(f"# {name}")))


def assert_on(summary, name, bound, column="rmse"):
    ours, theory = rows(summary, name), rows(summary, bound)
    assert (abs(ours[column] - theory[column]) < 3.5 * ours[f"{column}_stderr"]).all()


def test_each_has_at_most_25_lines():
    assert [len(text.splitlines()) <= 25 for text in TEXTS] == [True] * 9


@pytest.mark.slow
def test_directions_against_the_snr():
    summary = example("against-snr", 24, sweep={"snr_db": [10, 30]})
    for name in ("refined-pursuit", "root-music"):
        assert_on(summary, name, "stochastic-crb")
    assert rows(summary, "sparse-bayesian-8x")["bound_ratio"][1] > 100
    assert read_metadata("results/against-snr/summary.parquet")["position_units"] == {"rmse": "°"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["against-snapshots", "against-gap"])
def test_more_snapshots_and_a_wider_gap_help(name):
    summary = example(name, 2, figures=True)
    assert rows(summary, "stochastic-crb")["rmse"].is_monotonic_decreasing
    assert rows(summary, "esprit")["rmse"].iloc[-1] < rows(summary, "esprit")["rmse"].iloc[0] / 2


@pytest.mark.slow
def test_sensor_errors():
    summary = example("sensor-errors", 30, sweep={"snr_db": [30]})
    assert_on(summary, "uncalibrated", "mismatched-error")
    assert_on(summary, "refined-pursuit", "joint-crb")
    assert (
        rows(summary, "refined-pursuit")["nmse"][0] < rows(summary, "uncalibrated")["nmse"][0] / 2
    )


def test_a_finer_grid_gives_a_better_channel():
    summary = example("channel", 20, figures=True, sweep={"measurements": [64]})
    assert list(summary["series"][:4]) == ["omp", "omp-2x", "omp-4x", "bice-omp-4x"]
    assert (np.diff(np.log(summary["nmse"][:5])) < -np.log(2)).all()
    for column in ("nmse", "rmse_delay", "rmse_angle"):
        assert_on(summary, "refined-pursuit", "joint-crb", column)


@pytest.mark.slow
def test_detection_with_the_count_unknown():
    sweep = {"sources.count": [0, 3], "snr_db": [-15, 5]}
    summary = example("detection", 20, figures=True, sweep=sweep)
    for name in ("refined-pursuit", "nomp"):
        own = rows(summary, name)
        assert own["detection_rate"][:2].isna().all()
        assert own["detection_rate"][2] < 0.3
        assert own["detection_rate"][3] == 1
        assert (own["false_alarms"] <= 0.15).all()


@pytest.mark.slow
def test_a_phase_transition():
    summary = example("phase-transition", 4, figures=True)
    assert (summary["skipped"] == (summary["sparsity"] > summary["measurements"])).all()
    rates = rows(summary, "omp").set_index(["measurements", "sparsity"])["support_rate"]
    assert (rates[64, 2], rates[16, 16]) == (1, 0)


def test_an_own_estimator_against_its_option():
    save("zoom.py")
    summary = example("zoom", 30, sweep={"options.steps": [0, 5]})
    own, ours = rows(summary, "zoom.py:estimate"), rows(summary, "refined-pursuit")
    assert own["rmse"][0] > 10 * own["rmse"][1]
    assert own["rmse"][1] == pytest.approx(ours["rmse"][1], rel=0.05)
    assert_on(summary, "refined-pursuit", "ziv-zakai")


@pytest.mark.slow
def test_a_mismatch_of_the_users():
    save("truth.py")
    summary = example("leaky", 5, sweep={"snr_db": [40]})
    assert_on(summary, "plain", "mismatched-error")
    assert rows(summary, "refined-pursuit")["rmse"][0] < rows(summary, "plain")["rmse"][0]


def test_a_truth_on_a_grid():
    summary = example("my-study", 4, sweep={"snr_db": [80]})
    assert rows(summary, "bice-oracle")["value"][0] < rows(summary, "oracle")["value"][0] / 10
