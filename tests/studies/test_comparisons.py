"""Curves, distributions, single trials, figures of several studies, and the ranking."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from studies.helpers import rows, run, scene, small, write

from basis_mismatch.studies.figures.study import draw, read_table
from basis_mismatch.workflow.planning import make_plan

SWEPT = {"snr_db": None, "sweep": {"snr_db": [10, 30]}}


def drawn(config):
    """The panels of the top-level figure `f`, each as its lines' points, and its legend."""
    run(config)
    settings = make_plan(config).results["comparison", "f"].settings
    folders = [Path("results", name) for name in settings["names"]]
    figure = draw(read_table(folders, settings), settings, folders)
    panels = [[line for line in axes.lines if len(line.get_xdata())] for axes in figure.axes]
    return panels, [text.get_text() for text in figure.legends[0].texts]


def with_figure(config, **figure):
    return config | {"figures": {"f": {"studies": list(config["studies"])} | figure}}


def table(name, study="s"):
    return pd.read_parquet(f"results/{study}/{name}.parquet")


def test_each_study_gets_a_curve_with_its_own_values():
    config = scene(**SWEPT)
    config["studies"]["t"] = config["studies"]["s"] | {"snapshots": 9}
    (errors, times), legend = drawn(with_figure(config, show=["rmse", "run-time"]))
    assert legend == ["ESPRIT, s", "ESPRIT, t"]
    assert errors[0].get_color() != errors[1].get_color()
    for study, error, time in zip("st", errors, times, strict=True):
        assert_allclose(error.get_ydata(), table("summary", study)["rmse"])
        assert_allclose(time.get_ydata(), table("timings", study)["seconds"])


def test_a_swept_key_makes_curves_in_the_users_style():
    config = scene(snr_db=None, sweep={"snr_db": [10, 30], "sources.positions.0": [0.1, 0.2]})
    style = {"esprit": {"colour": "crimson", "marker": "x"}}
    (lines,), legend = drawn(with_figure(config, curves="sources.positions.0", styles=style))
    assert legend == [f"ESPRIT, Position of source 0 = {value}" for value in (0.1, 0.2)]
    assert {(line.get_color(), line.get_marker()) for line in lines} == {("crimson", "x")}
    assert_allclose(lines[1].get_ydata(), table("summary")["rmse"][1::2])


@pytest.mark.parametrize(("config", "column"), [(scene(**SWEPT), "rmse"), (small(), "value")])
def test_a_distribution_has_a_step_at_each_error(config, column):
    panels, _ = drawn(with_figure(config, kind="distribution"))
    for (line,), (_, errors) in zip(panels, table("trials").groupby("snr_db"), strict=True):
        assert_allclose(line.get_xdata()[1:], np.sort(errors[column]))
        assert_allclose(line.get_ydata(), np.arange(len(errors) + 1) / len(errors))


def test_a_trial_without_noise_has_its_estimate_on_the_peak_of_its_spectrum():
    config = scene(sources={"positions": [0.2], "powers_db": 20}, snr_db=None, noise_variance=0)
    ((spectrum, estimate),), _ = drawn(with_figure(config, kind="trial", trial=2))
    assert_allclose(estimate.get_xydata(), [[0.2, 10]])
    assert_allclose(spectrum.get_xydata()[spectrum.get_ydata().argmax()], [0.2, 10])


def test_a_change_to_a_figure_reruns_only_that():
    before, after = (make_plan(with_figure(scene(), title=title)).jobs for title in "ab")
    assert [after[known].rule for known in after.keys() - before.keys()] == ["comparison"]


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"studies": ["t"]}, "unknown study 't'"),
        ({"curves": "snr"}, "unknown swept key"),
        ({"styles": {"esprit": {"colour": "blurple"}}}, "is not a colour"),
        ({"styles": {"omp": {}}}, "unknown series 'omp'"),
        ({"kind": "trial", "trial": 4}, "must be below 4"),
        ({"kind": "distribution", "show": "run-time"}, "has no distribution"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused(figure, message):
    with pytest.raises(ValueError, match=message):
        make_plan(with_figure(scene(**SWEPT), **figure))


@pytest.mark.parametrize("config", [scene, small])
def test_a_study_without_noise_runs_but_has_no_bound(config):
    keys = {"snr_db": None, "sweep": {"noise_variance": [0, 0.01]}}
    summary, _ = run(config(**keys, estimators=["refined-pursuit", "omp", "bp"]), figures=True)
    column = "rmse" if config is scene else "value"
    with pytest.raises(ValueError, match="joint-crb needs noise"):
        make_plan(config(**keys, bounds=["joint-crb"]))
    assert rows(summary, "refined-pursuit")[column][0] < 1e-9 < rows(summary, "omp")[column][0]


def test_the_ranking_puts_a_shifted_copy_last_and_lets_a_twin_tie():
    write(
        "def f(y, kernel, shift): return bm.Components(bm.esprit(y, kernel, 2).positions + shift)"
    )
    own = [
        {"name": "mine.py:f", "label": label, "options": {"shift": shift}}
        for label, shift in [("<b>off", -0.005), ("twin", 0)]
    ]
    run(scene(estimators=[*own, "esprit"], trials=20) | {"ranking": True})
    cells = [line.split(" | ") for line in Path("results/ranking.md").read_text().splitlines()]
    ranks = [(row[0], row[1][:5]) for row in cells if len(row) > 1 and row[1].startswith("**")]
    assert ranks == [("| twin", "**1**"), ("| ESPRIT", "**1**"), (r"| \<b\>off", "**3**")]
    assert "&lt;b&gt;off is beaten by twin; ESPRIT." in Path("results/ranking.html").read_text()
