"""Scores that guessing cannot win, and that mean the same in both kinds of study."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from studies.helpers import ROOT, rows, run, scene, small, write

import basis_mismatch as bm
from basis_mismatch.studies.scoring.matching import Gaps
from basis_mismatch.studies.trials.batch import TrueComponents

places = st.lists(st.floats(0, 4), max_size=4)


@settings(max_examples=150)
@given(places, places)
def test_ospa_is_the_least_over_all_assignments(truth, found):
    fewer, more = sorted([truth, found], key=len)
    costs = (
        sum(min(abs(a - b), 1) ** 2 for a, b in zip(fewer, chosen, strict=True))
        for chosen in permutations(more, len(fewer))
    )
    expected = np.sqrt((min(costs) + len(more) - len(fewer)) / max(len(more), 1))
    true, estimates = (np.reshape(each, (1, len(each), 1)) for each in (truth, found))
    chosen = np.ones((1, len(found)), bool)
    gaps = Gaps(TrueComponents(true, true, 1 + 0 * true), estimates, chosen, np.zeros(1))
    assert gaps.ospa() == pytest.approx([expected], abs=1e-7)


GUESSES = """
def spread(kernel, count):
    axes = [np.linspace(*ends, 2 * count + 1)[1::2] for ends in kernel.ranges]
    return np.transpose(axes)

def prior(y, kernel): return bm.Components(spread(kernel, 2), [1, 1])
def many(y, kernel): return bm.Components(spread(kernel, 2000), np.ones(2000))
def shuffled(y, kernel): return bm.Components(spread(kernel, 500), np.random.random(500))
def dense(H, y): return np.ones(H.shape[1])
def ripple(H, y): return 2.0 + (-1) ** np.arange(H.shape[1])
def nothing(y): return bm.Components([])
"""
NAMES = [f"mine.py:{name}" for name in ("prior", "many", "shuffled", "dense", "ripple", "nothing")]


@pytest.mark.parametrize("tell_count", [True, False])
@pytest.mark.parametrize("kernel", ["tone", "line-array", "sinc", "decay"])
def test_no_guess_beats_that_of_the_prior(kernel, tell_count):
    """Of two uniform sources, the best guess is near the quartiles. A decay's cells are uneven."""
    write(GUESSES)
    changes = {"kernel": {"name": kernel, "samples": 16}, "sources": {"count": 2}, "trials": 30}
    run(scene(**changes, estimators=NAMES, tell_count=tell_count))
    for name in NAMES[1:]:
        for measure, sign in ("rmse", 1), ("ospa", 1), ("resolution_rate", -1):
            (found,) = bm.paired_difference("results/s", name, NAMES[0], measure).itertuples()
            assert sign * found.difference > -3.5 * found.stderr - 1e-12, (name, measure)


def test_guessing_does_not_pay_in_a_grid_study():
    write(GUESSES)
    summary, _ = run(small(estimators=NAMES[:4], sparsity=2, sweep={"snr_db": 20}))
    assert (summary["position_error"][1:] > summary["position_error"][0]).all()
    assert (summary["ospa"] > 0.9).all()


@pytest.mark.parametrize("kernel", ["sinc", None])
def test_a_users_measure_of_a_grid_study_gets_the_whole_estimate(kernel):
    write(
        "def error(estimate, positions, amplitudes):\n"
        "    x = np.zeros(48)\n"
        "    x[np.rint(estimate.positions).astype(int)] = estimate.amplitudes\n"
        "    x[np.rint(positions).astype(int)] -= amplitudes\n"
        "    return x @ x"
    )
    names = ["omp", "bp", "lasso", {"name": "cosamp", "trials": 5}]
    changes = {"kernel": kernel, "mismatch": None, "figure": {"show": ["mean", "median-error"]}}
    summary, trials = run(small(estimators=names, measures=["mine.py:error"], **changes), True)
    assert_allclose(trials["error"], trials["value"], rtol=1e-7)
    assert_allclose(summary[["error_stderr", "error_median"]], summary[["stderr", "median"]], 1e-6)


def test_each_source_has_its_error_and_its_bias():
    write("def f(y): return bm.Components([-0.49, 0.1 + np.random.choice([0.01, -0.03])])")
    shown = {"show": ["rmse-source0", "bias-source1", "median-rmse", "ospa"]}
    summary, trials = run(
        scene(estimators=["mine.py:f"], bounds=["joint-crb"], trials=20, figure=shown), True
    )
    own, bound = summary.itertuples()
    errors = rows(trials, "mine.py:f")["bias_source0"]
    assert set(errors.round(9)) == {0.01, -0.03}
    assert (own.bias_source0, own.bias_source0_stderr) == pytest.approx(
        (errors.mean(), errors.sem())
    )
    assert own.rmse_source0 == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert (own.bias_source1, own.rmse_source1) == pytest.approx((0.02, 0.02))
    assert own.rmse_median == rows(trials, "mine.py:f")["rmse"].median()
    assert bound.rmse == pytest.approx(np.hypot(bound.rmse_source0, bound.rmse_source1) / 2**0.5)


def test_a_paired_difference_is_surer_than_the_two_means():
    few = {"name": "root-music", "trials": 40}
    summary, trials = run(scene(estimators=["esprit", few], trials=60))
    first, second = (rows(trials, name)[:40] for name in ("esprit", "root-music"))
    (found,) = bm.paired_difference("results/s", "esprit", "root-music", "nmse").itertuples()
    gaps = first["nmse"] - second["nmse"]
    assert found[1:] == pytest.approx((gaps.mean(), gaps.sem(), 40))
    assert found.stderr < np.hypot(*summary["nmse_stderr"]) / 1.5

    (found,) = bm.paired_difference("results/s", "esprit", "root-music").itertuples()
    squares = np.array([first["rmse"], second["rmse"]]) ** 2
    resampled = squares[:, np.random.default_rng(0).integers(40, size=(2000, 40))].mean(2) ** 0.5
    assert found.difference == pytest.approx(np.subtract(*squares.mean(1) ** 0.5))
    assert found.stderr == pytest.approx(np.subtract(*resampled).std(), rel=0.15)


def test_released_tables_give_paired_differences():
    folder = ROOT / "tests/released/format-1"
    table = bm.paired_difference(folder, "omp", "ecrb")
    assert table["snr_db"].is_monotonic_increasing and (table["stderr"] > 0).all()
    with pytest.raises(ValueError, match="has no series 'absent'"):
        bm.paired_difference(folder, "omp", "absent")


def test_bounds_and_measures_get_swept_options():
    write("def bound(scale): return scale**2\ndef twice(scale=0): return 2 * scale")
    config = scene(
        bounds=["mine.py:bound"], measures=["mine.py:twice"], sweep={"options.scale": [1, 3]}
    )
    summary, _ = run(config)
    assert list(rows(summary, "mine.py:bound")["rmse"]) == [1, 3]
    assert list(rows(summary, "esprit")["twice"]) == [2, 6]
