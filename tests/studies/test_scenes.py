"""A scene's draws and measures, the user's functions in it, and what it refuses."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies.helpers import ROOT, rows, run, scene, small, write

from basis_mismatch.studies.scoring.summary import Measure, Summary
from basis_mismatch.studies.trials import progress
from basis_mismatch.tables import read_metadata
from basis_mismatch.workflow import planning
from basis_mismatch.workflow.planning import make_plan

OWN = ["mine.py:f"]


@pytest.mark.parametrize(
    ("found", "squares", "count", "detected", "false", "resolved"),
    [
        ([-0.49, 0.11], 0.01**2 + 0.02**2, 1, 1, 0, 1),  # in any order, and round the period
        ([0.1, 0.46], 0.03**2, 1, 0.5, 1, 1),  # more than half a cell off
        ([0.1, 0.1], 0.39**2, 1, 0.5, 1, 0),  # one estimate cannot serve two sources
        ([0.1], 1 / 12, 0, 0.5, 0, 0),
        ([0.3, 0.1, 0.49], 0, 0, 1, 1, 1),
        ([], 2 / 12, 0, 0, 0, 0),
    ],
)
def test_estimates_are_paired_with_sources(found, squares, count, detected, false, resolved):
    write(f"def f(y): return bm.Components({found})")
    (row,) = run(scene(estimators=OWN))[0].itertuples()
    assert row.rmse == pytest.approx(np.sqrt(squares / 2), abs=1e-12)
    assert (row.count_rate, row.detection_rate) == (count, detected)
    assert (row.false_alarms, row.resolution_rate) == (false, resolved)
    assert np.isnan(row.coverage)


def test_the_snr_is_that_of_one_sample_and_the_nmse_that_of_the_signal():
    write("def f(y): return bm.Components([0.1])")
    changes = {"sources": {"positions": 0.1, "powers_db": -10}, "trials": 300}
    sweep = {"sensing": ["subsample", "gaussian"], "measurements": [20]}
    summary, _ = run(scene(estimators=OWN, sweep=sweep, **changes))
    expected = np.array([1 / 20, 1 / 19]) / 100  # σ²/(N·power), and a mean of 1/χ²
    assert (abs(summary["nmse"] - expected) < 4 * summary["nmse_stderr"]).all()


WRAPPED = """
def f(y, kernel, sensing, sparsity, search, snapshots):
    return bm.recover(y, kernel, None, sensing, sparsity, search=search, snapshots=snapshots > 1)
def g(y, kernel, grid, sensing, sparsity, grid_std):
    return bm.recover(y, kernel, grid, sensing, sparsity, grid_std)
"""


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (scene(sweep={"snapshots": [1, 3]}), "mine.py:f"),
        (scene(tell_count=False, sweep={"snr_db": [-3, 20]}, trials=12), "mine.py:f"),
        (scene(sensing="subsample", measurements=14), "mine.py:f"),
        (small(trials=6), "mine.py:g"),
    ],
    ids=["scene", "uncounted", "own sensing", "grid"],
)
def test_recover_as_an_own_estimator_scores_as_the_built_in_one(config, name):
    write(WRAPPED)
    _, trials = run(
        {"studies": {"s": config["studies"]["s"] | {"estimators": [name, "refined-pursuit"]}}}
    )
    own, ours = (rows(trials, each).drop(columns="series") for each in (name, "refined-pursuit"))
    pd.testing.assert_frame_equal(own, ours, rtol=1e-5, atol=0)


def test_coefficients_on_a_grid_score_as_the_built_in_solver_does():
    write("def f(H, y, sparsity):\n    x = bm.omp(H, y, sparsity)\n    H[:] = 0\n    return x")
    names = ["mine.py:f", "omp", "bice-mine.py:f", "bice-omp"]
    sources, sweep = {"positions": [0.125, 0.465]}, {"options.oversampling": [1, 3]}
    summary, _ = run(scene(estimators=names, sources=sources, sweep=sweep))
    errors = summary["rmse"].to_numpy().reshape(2, 2, 2)
    np.testing.assert_array_equal(errors[:, 0], errors[:, 1])
    assert errors[1, 0, 1] < errors[0, 0, 1] / 2 < errors[0, 0, 0] / 4


def test_many_guesses_do_no_better_than_one():
    write(
        "def many(y): return bm.Components(np.linspace(-0.5, 0.5, 2000), np.ones(2000))\n"
        "def one(y): return bm.Components([-0.5], [1])"
    )
    names = ["mine.py:many", "mine.py:one"]
    many, one = run(scene(estimators=names, sources={"count": 1}, trials=40))[0].itertuples()
    assert many.rmse == one.rmse == pytest.approx(12**-0.5, abs=3 * one.rmse_stderr)
    assert run(scene(estimators=names[:1]))[0]["resolution_rate"].tolist() == [0]


def test_more_positions_than_measurements_need_amplitudes():
    write("def f(y): return bm.Components(np.linspace(-0.5, 0.4, 21))")
    with pytest.raises(ValueError, match=r"21 positions.*20 measurements need amplitudes"):
        run(scene(estimators=OWN))


def test_an_own_measure_sees_the_same_estimate_as_ours():
    write(
        "def misfit(estimate, kernel, positions, amplitudes):\n"
        "    truth = kernel.atoms(positions) @ amplitudes\n"
        "    error = kernel.atoms(estimate.positions) @ estimate.amplitudes - truth\n"
        "    return np.vdot(error, error).real / np.vdot(truth, truth).real"
    )
    names = ["omp", "bp", "lasso", "bice-lasso", "esprit"]
    summary, _ = run(scene(estimators=names, measures=["mine.py:misfit"]))
    np.testing.assert_allclose(summary["misfit"], summary["nmse"], rtol=1e-9)


def test_dense_coefficients_count_by_their_peaks():
    names = [{"name": name, "oversampling": 4} for name in ("lasso", "bp")]
    summary, _ = run(
        scene(estimators=names, sources={"positions": [0.1, 0.3], "powers_db": [0, -12]})
    )
    assert (summary["detection_rate"] == 1).all()


def test_an_own_generator_measure_and_bound():
    write(
        "def draw(rng, low): return bm.Components([rng.uniform(low, 0.3)], [2j])\n"
        "def place(positions): return positions[0]\n"
        "def gain(estimate, amplitudes): return abs(estimate.amplitudes / amplitudes)\n"
        "def Tone_CRB(noise_variance, amplitudes):\n"
        "    return 6 * noise_variance / (4 * np.pi**2 * abs(amplitudes) ** 2 * 20 * 399)"
    )
    changes = {
        "sources": {"generator": "mine.py:draw", "options": {"low": 0.2}},
        "measures": ["mine.py:place", "mine.py:gain"],
        "bounds": ["mine.py:Tone_CRB", "joint-crb"],
        "figure": {"show": "gain"},
    }
    summary, trials = run(scene(**changes), figures=True)
    assert summary["rmse"][1] == pytest.approx(summary["rmse"][2])
    assert summary["gain"][0] == pytest.approx(1, abs=0.01)
    places = rows(trials, "esprit")["place"]
    assert places.between(0.2, 0.3).all()
    assert places.nunique() == 4


def test_the_metadata_follow_the_users_code():
    hashes = []
    for folder, text in enumerate(["0.1])", "0.1])  # a comment", "0.2])"]):
        Path(f"{folder}").mkdir()
        Path(f"{folder}/mine.py").write_text(
            f"import basis_mismatch as bm\nf = lambda y: bm.Components([{text}"
        )
        run(scene(estimators=[f"{folder}/mine.py:f"]))
        hashes.append(read_metadata("results/s/summary.parquet")["code"][f"{folder}/mine.py"])
    assert hashes[0] == hashes[1] != hashes[2]


def test_blocks_and_other_points_leave_a_trial_as_it_was(monkeypatch):
    changes = {"sources": {"count": 2}, "bounds": ["joint-crb"], "trials": 7}
    few = {"name": "esprit", "label": "few", "trials": 4}
    whole, trials = run(scene(estimators=["esprit", few], **changes))
    ratios = (rows(trials, "esprit")["rmse"] / rows(trials, "joint-crb")["rmse"]) ** 2
    assert list(whole["bound_ratio"][:2]) == pytest.approx([ratios.mean(), ratios[:4].mean()])
    assert (pd.read_parquet("results/s/timings.parquet")["seconds"] > 0).tolist() == [True] * 2
    monkeypatch.setattr(planning, "SCENE_BLOCK_TRIALS", 3)
    split, _ = run(scene(estimators=["esprit", few], sweep={"snr_db": [0, 30]}, **changes))
    split = split[split.pop("snr_db") == 30].reset_index(drop=True)
    pd.testing.assert_frame_equal(split, whole, atol=1e-15)


def test_standard_errors_are_those_of_the_trials_that_have_a_value():
    values = np.random.default_rng(0).random((1, 9))
    values[0, 3] = np.nan
    summary = Summary([Measure.named("rmse", True, True), Measure.named("nmse")], 1, 9, BytesIO())
    for trials in np.split(np.arange(9), [4]):
        summary.add(0, trials, trials, {"rmse": values[:, trials], "nmse": values[:, trials]})
    found, kept = summary.columns(), pd.Series(values[0]).dropna()
    assert found["nmse_stderr"] == pytest.approx(kept.sem())
    assert found["rmse_median"] == kept.median()
    assert found["rmse"] == pytest.approx((kept**2).mean() ** 0.5)
    assert found["rmse_stderr"] == pytest.approx((kept**2).sem() / (2 * found["rmse"]))


def test_the_data_have_the_covariance_of_the_scene():
    write("def f(y):\n    np.save('y.npy', y)\n    return np.nan")
    sources = {"positions": [0, 0.25], "powers_db": [0, 6], "correlation": 0.5}
    noise = {"correlation": 0.8, "degrees_of_freedom": 9}
    changes = {"kernel": {"name": "tone", "samples": 5}, "snapshots": 40_000, "snr_db": -3}
    summary, _ = run(scene(estimators=OWN, sources=sources, noise=noise, trials=1, **changes))
    assert (summary["failures"][0], summary["nmse"][0]) == (1, 1)
    y, lags, root = np.load("y.npy"), np.arange(5) - 2, 10**0.3
    A = np.exp(2j * np.pi * np.outer(lags, [0, 0.25]))
    R = A @ [[1, root / 2], [root / 2, root**2]] @ A.conj().T
    R += 10**0.3 * 0.8 ** abs(lags - lags[:, None])
    products = y[:, None] * y.conj()
    assert (abs(products.mean(-1) - R) < 4 * products.std(-1) / 200).all()


@pytest.mark.parametrize(
    "kernel",
    [{"name": name, "samples": 40} for name in ("sinusoid", "harmonics", "decay", "sinc")]
    + [{"name": "peak", "samples": 40, "options": {"width": None, "share": None}}],
    ids=lambda kernel: kernel["name"],
)
def test_other_kernels_are_rebuilt_to_their_bound(kernel):
    place = {"sinc": 17.3, "peak": 17.3}.get(kernel["name"], 0.13)
    changes = {"estimators": ["refined-pursuit"], "bounds": ["joint-crb"], "snr_db": 60}
    summary, _ = run(scene(kernel=kernel, sources={"positions": place}, **changes))
    assert 0.1 < summary["nmse"][0] / summary["nmse"][1] < 4


def test_uncorrelated_sources_may_outnumber_the_sensors():
    config = scene(
        kernel={"name": "line-array", "samples": [0, 0.5, 2, 3]},
        sources={"positions": [-50, -20, 0, 20, 50]},
        snapshots=500,
        estimators=[{"name": "refined-pursuit", "options": {"uncorrelated": True}}],
        bounds=["stochastic-crb-uncorrelated", "stochastic-crb"],
    )
    ours, bound, unknown_covariance = run(config)[0]["rmse"]
    assert bound / 3 < ours < 3 * bound < unknown_covariance == np.inf


def test_the_released_study_keeps_its_draws():
    path = ROOT / "tests/released/format-1/trials.parquet"
    settings = read_metadata(path)["settings"]
    _, trials = run({"studies": {settings.pop("name"): settings}})
    same = trials["series"] != "refined-pursuit"  # whose answers below its threshold may change
    released = pd.read_parquet(path)[same]
    pd.testing.assert_frame_equal(trials[same][list(released)], released, rtol=1e-5, atol=0)


def test_the_released_scene_keeps_its_draws_and_its_columns():
    path = ROOT / "tests/released/format-1/scene-trials.parquet"
    settings = read_metadata(path)["settings"] | {"trials": 6, "estimators": ["root-music"]}
    summary, trials = run({"studies": {settings.pop("name"): settings}})
    released = pd.read_parquet(path).query("trial < 6 and series in @trials.series")
    pd.testing.assert_frame_equal(
        trials[list(released)], released.reset_index(drop=True), rtol=1e-6, atol=0
    )
    assert set(pd.read_parquet(path.with_stem("scene-summary"))) < set(summary)


def test_a_bound_has_no_value_without_sources():
    config = scene(sources={}, sweep={"sources.count": [0, 1]}, bounds=["joint-crb"])
    assert list(rows(run(config, figures=True)[0], "joint-crb")["rmse"].isna()) == [True, False]


def test_a_point_is_skipped_for_the_study_or_for_one_estimator():
    sources, sweep = {"separation": 0.08}, {"sources.count": [2, 11, 13]}
    config = scene(sources=sources, sweep=sweep, estimators=["esprit", "omp"], skip_impossible=True)
    summary, trials = run(config, figures=True)
    assert list(summary["skipped"]) == [False, True, True, False, False, True]
    assert (summary["skipped"] == summary["rmse"].isna()).all()
    assert len(trials) == summary["trials"].sum() == 12


def test_a_study_on_a_grid_sweeps_lists_and_options_and_skips_points():
    sweep = {"support": [[3, 9], list(range(0, 48, 3))], "options.penalty": ["1e-3", 1000]}
    changes = {
        "sparsity": None,
        "snr_db": 60,
        "amplitudes": "sign",
        "bounds": ["ecrb"],
        "trials": 2,
    }
    names = ["lasso", "bice-omp"]
    summary, _ = run(small(sweep=sweep, estimators=names, skip_impossible=True, **changes), True)
    lasso = rows(summary, "lasso")
    assert lasso["support"][0] == "[3, 9]"
    assert lasso["value"][0] < 0.01
    assert lasso["value"][1] == pytest.approx(1)
    assert list(rows(summary, "bice-omp")["skipped"]) == [False, False, True, True]


@pytest.mark.parametrize(("config", "total"), [(scene(), 4), (small(), 48)])
def test_a_long_job_reports_its_progress(config, total, monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS", 0)
    run(config)
    assert f"{total} of {total} trials" in capsys.readouterr().out.splitlines()[-1]


def test_another_estimator_or_bound_reruns_nothing_else():
    before, after = (
        make_plan(scene(estimators=e, bounds=b))
        for e, b in [(["esprit"], []), (["omp", "esprit"], ["joint-crb"])]
    )
    assert [before.jobs[known].rule for known in before.jobs.keys() & after.jobs.keys()] == [
        "solve"
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "tone"}, "kernel: samples: is required"),
        ({"sparsity": 2}, "sparsity: is for a truth on a grid"),
        ({"sources": {}}, "sources: needs positions, a count or a generator"),
        ({"sources": {"positions": [[0, 1]]}}, "positions: each must give the frequency"),
        ({"sources": {"positions": [0.1], "gap": 0}}, "at the same place"),
        ({"sources": {"count": 2, "powers_db": [0]}}, "one for each source"),
        ({"sources": {"count": 3, "separation": 0.34}}, "3 cannot lie so far apart"),
        ({"sources": {"count": 2, "correlation": 0.5}}, "needs `amplitudes: gaussian`"),
        ({"sources": {"count": 501}}, "sources.count: must be less than or equal to 500"),
        ({"sources": {"count": 11}}, "at N = 20, esprit can fit 10 components, not 11"),
        ({"kernel": {"name": "tone", "samples": 9, "range": [0, 0.3]}}, "0.49 lies outside"),
        ({"kernel": {"name": "sinc", "samples": 9}}, "estimators: ESPRIT needs a line array"),
        ({"sensing": "subsample", "measurements": 9}, "takes no sensing matrix"),
        ({"mismatch": {"gain_std": 0.1}}, "must be sensors"),
        ({"snapshots": 10**7}, "snapshots: a trial has 200,000,000 values"),
        ({"estimators": [{"name": "bp", "oversampling": 10**6}]}, "MB of memory"),
        ({"estimators": ["lasso"], "snapshots": 2}, "lasso needs a single snapshot"),
        ({"estimators": ["cosamp"], "tell_count": False}, "needs `tell_count: true`"),
        ({"estimators": ["capon"]}, "'capon'; choose from refined-pursuit, root-music"),
        ({"estimators": ["oracle"]}, "oracle is for a study without `sources`"),
        ({"bounds": ["ziv-zakai"]}, "ziv-zakai needs `sources: {count: 1}`"),
        ({"sweep": {"options.ridge": [1]}}, "no estimator has an option 'ridge'"),
        ({"sweep": {"sources.positions.2": [0]}}, "there is no entry 2"),
        ({"estimators": OWN}, "missing a required argument: 'positions'"),
        ({"measures": ["mine.py:nmse"]}, "already use the name 'nmse'"),
        ({"bounds": OWN}, "missing a required argument: 'y'; it can be given kernel"),
    ],
)
def test_a_wrong_scene_is_refused_in_the_plan(changes, message):
    write("def f(y, positions): pass\ndef nmse(): pass")
    with pytest.raises(ValueError, match=message):
        make_plan(scene(**changes) | {"memory_limit_mb": 4000})


@pytest.mark.parametrize(
    "changes",
    [
        {"snapshots": 2},
        {"estimators": ["root-music"]},
        {"estimators": [{"name": "omp", "oversampling": 2}]},
        {"bounds": ["stochastic-crb"]},
    ],
    ids=str,
)
def test_what_is_for_a_scene_is_refused_without_sources(changes):
    with pytest.raises(ValueError, match=r"(with|has) `sources`"):
        make_plan(small(**changes))


@pytest.mark.parametrize(
    ("body", "changes", "message"),
    [
        ("bm.Components([[0, 1]])", {"estimators": OWN}, r"positions of shape \(1, 2\) on trial 0"),
        ("bm.Components([0], [[1, 2]])", {"estimators": OWN}, r"amplitudes of shape \(1, 2\)"),
        ("[0.1, 0.49]", {"estimators": OWN}, "must return bm.Components"),
        ("[1, 2]", {"measures": OWN}, "the measure 'f' returned shape"),
        ("'x'", {"bounds": OWN}, "the bound 'mine.py:f' returned str"),
        ("1 / 0", {"sources": OWN[0]}, "the generator of sources raised ZeroDivisionError"),
    ],
)
def test_a_broken_function_is_reported_with_its_trial(body, changes, message):
    write(f"def f({'y' * ('estimators' in changes)}): return {body}")
    with pytest.raises(ValueError, match=message):
        run(scene(**changes))
