"""What the rules compute, against formulas and against each other."""

import numpy as np
import pandas as pd
import pytest
from studies.helpers import rows, run, small

import basis_mismatch as bm
from basis_mismatch.studies.scoring.summary import mean_and_error

PLAIN = {"kernel": None, "mismatch": None}


def assert_agree(summary, simulated, theory):
    a, b = rows(summary, simulated), rows(summary, theory)
    assert (abs(a["value"] - b["value"]) < 4 * np.hypot(a["stderr"], b["stderr"])).all()
    assert (a["stderr"] < 0.1 * a["value"]).all()


@pytest.mark.parametrize(("field", "lost"), [("real", 1), ("complex", 0)])
def test_least_squares_has_the_wishart_error_at_the_papers_snr(field, lost):
    config = small(**PLAIN, field=field, signal_energy=5, estimators=["oracle"], trials=1000)
    config["studies"]["s"] |= {"bounds": ["ecrb", "expected-ecrb"], "realisations": 100}
    summary, _ = run(config)
    noise = 5 / 30 / np.array([1e2, 1e8])
    np.testing.assert_allclose(rows(summary, "expected-ecrb")["value"], noise * 90 / (27 - lost))
    assert_agree(summary, "oracle", "expected-ecrb")
    assert_agree(summary, "ecrb", "expected-ecrb")


@pytest.mark.slow
@pytest.mark.parametrize("field", ["real", "complex"])
def test_lmmse_on_bernoulli_supports_meets_its_formula(field):
    summary, _ = run(
        small(
            **PLAIN,
            field=field,
            support="bernoulli",
            convention="bernoulli-oracle",
            sweep={"snr_db": [0, 20], "amplitudes": ["gaussian", "sign"]},
            estimators=["lmmse", "oracle", "omp"],
            bounds=["lmmse-error", "global-ecrb"],
            trials=800,
            realisations=40,
        )
    )
    assert_agree(summary, "lmmse", "lmmse-error")
    assert_agree(summary, "oracle", "global-ecrb")


@pytest.mark.slow
@pytest.mark.parametrize("sensing", ["gaussian", "sign"])
def test_off_grid_errors_act_on_least_squares_as_noise(sensing):
    mismatch = {"model": "unstructured", "variance": 0.01, "off_grid": True}
    config = small(kernel=None, mismatch=mismatch, sensing=sensing, estimators=["oracle"])
    config["studies"]["s"] |= {"bounds": ["ecrb"], "trials": 1000, "realisations": 100}
    config["studies"]["s"]["sweep"] = {"mismatch.variance": [0, 0.01], "snr_db": [20, 80]}
    summary, _ = run(config)
    noise = 1 / 30 / np.array([1e2, 1e8])
    expected = rows(summary, "ecrb")["value"][:2].to_numpy() * (noise + 0.01) / noise
    oracle = rows(summary, "oracle")[2:]
    assert (abs(oracle["value"] - expected) < 4 * oracle["stderr"]).all()


@pytest.mark.slow
def test_bice_meets_its_corrected_formula_and_not_the_printed_one():
    bounds = ["bice-error", "bice-error-as-printed"]
    config = small(support=[8, 20, 33], delay_offset=0.2, estimators=["bice-oracle"], bounds=bounds)
    config["studies"]["s"] |= {"trials": 400, "realisations": 400, "amplitudes": "sign"}
    config["studies"]["s"]["mismatch"] = {"model": "grid", "variance": 1e-3, "shape": "uniform"}
    summary, _ = run(config)
    assert_agree(summary, "bice-oracle", "bice-error")
    assert rows(summary, bounds[1])["value"][1] > 8 * rows(summary, "bice-oracle")["value"][1]


def test_omp_takes_its_selection_rule_from_the_options():
    ols = {"name": "omp", "label": "ols", "options": {"selection": "least_squares"}}
    summary, _ = run(small(**PLAIN, sparsity=14, estimators=["omp", ols], trials=20))
    assert (rows(summary, "ols")["value"] != rows(summary, "omp")["value"]).all()


def ricker(samples, position):
    return (1 - (samples - position) ** 2) * np.exp(-((samples - position) ** 2) / 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kernel",
    [
        "sinc",
        "gaussian",
        "tone",
        "delay",
        {"name": "sinusoid", "samples": 100},
        {"name": "line-array", "range": [-45, 45], "samples": 64},
        {"name": "template", "options": {"pulse": list(ricker(np.arange(-8.0, 9), 0).tolist())}},
        {"name": "pulse.py:bell", "options": {"width": 0.7}, "range": [2, 46]},
    ],
    ids=lambda kernel: kernel if isinstance(kernel, str) else kernel["name"],
)
def test_the_refined_pursuit_reaches_the_joint_bound_with_every_kernel(kernel, tmp_path):
    (tmp_path / "pulse.py").write_text(
        "import numpy as np\ndef bell(t, p, width): return np.exp(-(((t - p) / width) ** 2) / 2)\n"
    )
    config = small(kernel=kernel, estimators=["refined-pursuit"], bounds=["joint-crb"], trials=40)
    config["studies"]["s"] |= {"sweep": {"snr_db": 90}, "amplitudes": "sign", "separation": 6}
    config["studies"]["s"] |= {"realisations": 40, "mismatch": {"model": "grid", "variance": 0.01}}
    _, trials = run(config)
    found, bound = rows(trials, "refined-pursuit"), rows(trials, "joint-crb")
    for ratio in (found["bound_ratio"], found["position_error"] / bound["position_error"]):
        assert abs(ratio.mean() - 1) < 4 * ratio.sem() < 0.9
    assert found["support_found"].all()
    assert not found["gross_failure"].any()


def test_more_trials_and_more_points_leave_the_old_ones_as_they_were():
    series = {"estimators": ["omp", "bice-omp", "bp"], "bounds": ["ecrb"]}
    _, few = run(small(**series))
    _, many = run(small(**series, trials=2010, sweep={"snr_db": [80, 0, 20]}))
    both = few.merge(many, on=["snr_db", "series", "trial", "realisation"])
    assert len(both) == len(few)
    np.testing.assert_allclose(both["value_x"], both["value_y"], rtol=1e-7)
    assert (many["realisation"] == 6 * (many["trial"] // 2000) + many["trial"] % 2000 % 6).all()


def test_the_summary_is_that_of_the_trials():
    estimators = ["omp", {"name": "bice-omp", "trials": 7}]
    summary, trials = run(small(estimators=estimators, bounds=["joint-crb"], trials=2004))
    expected = trials.groupby(["series", "snr_db"], sort=False).agg(
        value=("value", "mean"),
        median=("value", "median"),
        support_rate=("support_found", "mean"),
        trials=("trial", "nunique"),
        position_error=("position_error", "mean"),
        gross_failure_rate=("gross_failure", "mean"),
    )
    pd.testing.assert_frame_equal(summary.set_index(["series", "snr_db"])[list(expected)], expected)
    assert list(summary["trials"]) == [2004, 2004, 7, 7, 2004, 2004]
    assert rows(summary, "omp")["gross_failure_rate"][1] > 0.5
    pd.testing.assert_frame_equal(pd.read_csv("results/s/summary.csv"), summary, check_dtype=False)
    for table in ("summary", "trials"):
        metadata = bm.read_metadata(f"results/s/{table}.parquet")
        assert metadata["format_version"] == 1
        assert metadata["settings"]["mismatch"]["variance"] == 1e-4
        assert metadata["versions"]["numpy"] == np.__version__


def test_standard_errors_are_taken_across_realisations():
    rng = np.random.default_rng(0)
    groups = np.arange(400) % 50
    values = rng.standard_normal(50)[groups] + 0.1 * rng.standard_normal(400)
    expected = pd.Series(values).groupby(groups).mean().sem()
    assert mean_and_error(values, groups)[1] == pytest.approx(expected)
    assert expected > 2 * pd.Series(values).sem()


def test_a_trial_that_bice_cannot_solve_is_counted_and_scored_as_answering_zero():
    config = small(measurements=12, support="bernoulli", sparsity=6, amplitudes="sign", trials=60)
    config["studies"]["s"] |= {"estimators": ["bice-oracle"], "amplitude_variance": 1}
    summary, trials = run(config, figures=True)
    assert (summary["trials"] == 60).all()
    assert summary["failures"].between(5, 55).all()
    assert set(trials["value"][trials["failed"]]) <= {7, 8}


def test_more_components_than_the_pursuit_can_fit_are_unsolved_trials():
    config = small(measurements=9, support="bernoulli", sparsity=4, estimators="refined-pursuit")
    config["studies"]["s"] |= {"sweep": {"snr_db": 40}, "trials": 12}
    summary, _ = run(config)
    assert 0 < summary["failures"][0] < summary["trials"][0] == 12


def test_with_vectors_a_trial_is_one_dictionary():
    summary, trials = run(
        small(
            kernel=None,
            mismatch={"model": "unstructured", "variance": 1e-4},
            snr_db=60,
            sweep={"vectors": [5, 1500]},
            estimators=["omp", "calibrated-omp"],
            bounds=["calibration-floor"],
            amplitudes="sign",
            sparsity=2,
            trials=3,
        )
    )
    assert len(trials) == 2 * 3 * 3
    assert (trials["trial"] == trials["realisation"]).all()
    assert rows(summary, "calibrated-omp")["value"][1] < rows(summary, "omp")["value"][1]
