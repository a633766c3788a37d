"""Studies on kernels with tables, uneven cells, shared parameters and several coordinates."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from numpy.testing import assert_allclose
from studies.helpers import rows, run, small

from basis_mismatch.studies.config.schema import schema
from basis_mismatch.workflow import plan
from basis_mismatch.workflow.planning import make_plan

SCHEMA = jsonschema.Draft202012Validator(json.loads(schema()))
RNG = np.random.default_rng(0)
PLANE, SPACE = RNG.uniform(-2, 2, (36, 2)), RNG.uniform(-2, 2, (36, 3))
ANGLES = np.arange(0, 360, 2.0)
RESPONSES = np.exp(6j * PLANE @ [np.cos(np.radians(ANGLES)), np.sin(np.radians(ANGLES))])
TABLE = {"positions": "a.npz:angles", "responses": "a.npz:responses", "period": 360}
PRODUCT = {
    "name": "product",
    "factors": [{"name": "tone", "samples": 8}, {"name": "delay", "samples": 6}],
}
PULSES = [{"name": "gaussian", "samples": 8}, {"name": "sinc", "samples": 7, "range": [0.5, 5.5]}]
DECAYS = {"sparsity": 1, "separation": 1, "atoms": 5}
CASES = {
    "peak": {"kernel": "peak"},
    "free peak": {
        "kernel": {
            "name": "peak",
            "samples": 48,
            "range": [6, 42],
            "options": {"width": None, "share": None},
        },
        "atoms": 6,
    },
    "decay": {"kernel": {"name": "decay", "samples": 60, "range": [0.01, 1]}, **DECAYS},
    "decay with a response": {
        "kernel": {
            "name": "decay",
            "samples": 60,
            "range": [0.02, 0.4],
            "options": {"response": "a.npz:response"},
        },
        **DECAYS,
    },
    "harmonics": {
        "kernel": {"name": "harmonics", "samples": 100, "range": [0.0513, 0.45]},
        "atoms": 40,
    },
    "table": {"kernel": {"name": "table", "options": TABLE}, "atoms": 24},
    "product": {"kernel": PRODUCT, "atoms": None, "delay_offset": 0.5},
    "real product": {"kernel": {"name": "product", "factors": PULSES}, "atoms": [8, 5]},
    "flat array": {
        "kernel": {"name": "array", "samples": PLANE.tolist(), "range": [[-180, 180], [25, 55]]},
        "atoms": [12, 2],
    },
    "solid array": {
        "kernel": {"name": "array", "samples": "a.npz:space", "range": [[-60, 60], [-40, 40]]},
        "atoms": None,
    },
    "near field": {
        "kernel": {
            "name": "near-field",
            "samples": PLANE.tolist(),
            "options": {"limits": [[-2, 2], [-2, 2], [3, 3]]},
        },
        "atoms": [5, 4],
    },
    "own": {
        "kernel": {"name": "mine.py:wave", "samples": PLANE.tolist(), "range": [[0, 6], [0, 9]]},
        "atoms": [4, 6],
    },
}


@pytest.fixture(autouse=True)
def files(in_a_scratch_folder):
    response = np.exp(-((np.arange(60) - 8) ** 2) / 4)
    np.savez("a.npz", angles=ANGLES, responses=RESPONSES, space=SPACE, response=response)
    Path("mine.py").write_text(
        """import numpy as np
def wave(r, k): return np.exp(1j * r @ k)
def first_order(H, y, dH, grid, grid_std):
    assert dH.shape == (2, *H.shape) and grid.shape == (48, 2)
    assert np.allclose(grid_std, [0.01 / 8, 0.01 / 6])
    k = np.argmax(abs(H.conj().T @ y))
    return np.eye(48)[k] * np.linalg.lstsq(np.c_[H[:, k], dH[:, :, k].T], y)[0][0]
"""
    )


def study(name, **changes):
    common = {"sparsity": 2, "separation": 2, "amplitudes": "sign", "sweep": {"snr_db": 90}}
    return small(**common | CASES[name] | changes)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_refined_pursuit_reaches_the_joint_bound(name):
    config = study(name, estimators=["refined-pursuit"], bounds=["joint-crb"])
    config["studies"]["s"] |= {"trials": 40, "realisations": 40}
    config["studies"]["s"]["mismatch"] = {"model": "grid", "variance": 0.01}
    SCHEMA.validate(config)
    _, trials = run(config)
    found, bound = rows(trials, "refined-pursuit"), rows(trials, "joint-crb")
    for ratio in (found["bound_ratio"], found["position_error"] / bound["position_error"]):
        assert abs(ratio.mean() - 1) < 4 * ratio.sem() < 1.2
    assert found["support_found"].all()


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CASES if name != "harmonics"])
def test_grid_mismatch_has_its_variance_in_each_coordinate_and_bice_removes_it(name):
    estimators = ["omp", "bice-omp", "oracle", "bice-oracle"]
    config = study(name, estimators=estimators, sparsity=1, trials=80, realisations=80)
    summary, trials = run(config)
    plain, corrected, oracle, both = (rows(summary, each).iloc[0] for each in estimators)
    D = 1 if name.split()[-1] in ("peak", "decay", "response", "table") else 2
    squares = rows(trials, "oracle")["position_error"]
    assert abs(squares.mean() - D * 1e-4) < 4 * squares.sem() < 1e-4 * D
    assert (plain["value"], corrected["value"]) == pytest.approx((oracle["value"], both["value"]))
    assert corrected["value"] < 0.1 * plain["value"]
    assert corrected["position_error"] < 0.01 * plain["position_error"]


def test_lines_that_are_found_as_one_family_are_scored_one_by_one():
    kernel = {"name": "harmonics", "samples": 100, "range": [0.05, 0.45]}
    lines = {"kernel": kernel, "support": [0, 11], "separation": 1}  # at 0.055 and 0.165
    config = study("harmonics", **lines, estimators=["refined-pursuit"], bounds=["joint-crb"])
    config["studies"]["s"]["trials"] = 6
    found = rows(run(config)[1], "refined-pursuit")
    assert not found["gross_failure"].any() and found["position_error"].max() < 1e-6


def test_every_grid_solver_finds_the_support_on_a_lattice():
    estimators = ["omp", "cosamp", "bp", "lasso", "lmmse", "message-passing", "bice-bp"]
    _, trials = run(study("product", estimators=estimators, bounds=["ecrb"], mismatch=None))
    for name in estimators:
        assert rows(trials, name)["support_found"].all()
    ratio = rows(trials, "omp")["bound_ratio"]
    assert abs(ratio.mean() - 1) < 4 * ratio.sem() < 0.9


def test_a_users_estimator_gets_a_derivative_for_each_coordinate():
    estimators = ["bice-omp", {"name": "mine.py:first_order", "label": "mine"}]
    _, trials = run(study("product", estimators=estimators, sparsity=1))
    assert_allclose(rows(trials, "mine")["value"], rows(trials, "bice-omp")["value"], rtol=1e-5)


def test_no_estimate_counts_as_a_guess_at_the_middle_of_each_coordinate():
    Path("none.py").write_text("def zeros(H, y): return 0 * H[0]\n")
    summary, _ = run(study("real product", estimators=["none.py:zeros"]))
    assert summary["position_error"][0] == pytest.approx((8**2 + 5**2) / 12)


def test_a_study_reruns_when_its_table_changes():
    def solving(config):
        return next(job for job in make_plan(config).jobs.values() if job.rule == "solve")

    before = solving(study("table")).hash
    assert solving(study("table")).hash == before
    first = run(study("table"))[0]["value"][0]
    np.savez("a.npz", angles=ANGLES, responses=RESPONSES[::-1])
    assert solving(study("table")).hash != before
    assert run(study("table"))[0]["value"][0] != first


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("product", {"bounds": ["bice-error"]}, "bice-error needs a kernel whose position is one"),
        ("product", {"bounds": ["i-ecrb-as-printed"]}, "position is one number"),
        (
            "product",
            {"atoms": 48},
            "atoms: must be a list with the cells along frequency and delay",
        ),
        ("product", {"atoms": [10**4, 10**4]}, "atoms: is 100,000,000"),
        ("product", {"atoms": [8, 0]}, "atoms: must be greater"),
        ("peak", {"atoms": [8, 6]}, "atoms: must be one number"),
        ("product", {"separation": 5}, "separation: each component shuts out up to 48"),
        ("product", {"estimators": ["bice-omp"], "measurements": 5}, "BiCE needs 3L ≤ N"),
        ("product", {"estimators": ["refined-pursuit"], "measurements": 4}, "can fit 1 comp"),
        ("product", {"kernel": "product"}, "factors: a product needs two or more"),
        ("product", {"kernel": PRODUCT | {"samples": 9}}, "samples: a product has none"),
        ("product", {"kernel": PRODUCT | {"name": "tone"}}, "factors: go with `name: product`"),
        ("product", {"kernel": PRODUCT | {"factors": ["tone"] * 2}}, "factor 1: samples: is req"),
        ("product", {"kernel": PRODUCT | {"factors": [PULSES[0], "tome"]}}, "factor 2: .*'tone'"),
        ("product", {"kernel": PRODUCT | {"factors": [{"nme": 1}]}}, "factors: .*mean 'name'"),
        ("harmonics", {}, "omp needs a kernel whose amplitudes"),
        ("table", {"kernel": "table"}, "options: .*'positions' and 'responses'"),
        ("table", {"kernel": {"name": "table", "samples": 9}}, "samples: a table has one for"),
        ("table", {"kernel": {"name": "table", "options": {"positions": "a.npz"}}}, "name one of"),
        ("table", {"kernel": {"name": "array", "samples": "b.npy"}}, "samples: there is no file"),
        ("table", {"kernel": {"name": "array", "samples": 0}}, "samples: must be greater"),
        ("table", {"kernel": {"name": "array", "samples": [[0, 1], [2]]}}, "rectangular"),
        ("decay", {"kernel": {"name": "decay", "range": [-1, 1]}}, "range: the rate must be from"),
        ("own", {"kernel": "near-field"}, "options: .*'limits'"),
        (
            "flat array",
            {"kernel": {"name": "array", "samples": PLANE.tolist(), "range": [0, 90]}},
            r"range must be \(low, high\) for each of 2 coordinates",
        ),
    ],
)
def test_a_fault_is_named_in_the_plan(name, changes, message):
    with pytest.raises(ValueError, match=message):
        make_plan(study(name, **changes))


def test_the_jobs_of_a_product_follow_the_code_of_its_factors(monkeypatch):
    followed = set()
    monkeypatch.setattr(plan, "fingerprint", lambda *modules: followed.update(modules) or "")
    make_plan(study("product"))
    kernels = {name.rpartition(".")[2] for name in followed if ".kernels." in name}
    assert kernels == {"product", "tone", "delay"}
