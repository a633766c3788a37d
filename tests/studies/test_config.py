import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from studies.helpers import ROOT, small

from basis_mismatch.studies.config.catalogue import BOUNDS
from basis_mismatch.studies.config.model import Study
from basis_mismatch.studies.config.reading import read_config
from basis_mismatch.studies.config.schema import schema
from basis_mismatch.studies.grids import bounds as formulas
from basis_mismatch.workflow.planning import make_plan

UNSTRUCTURED = {"model": "unstructured", "variance": 1e-4}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sparsty": 3}, "unknown key 'sparsty'; did you mean 'sparsity'"),
        ({"mismatch": {"model": "grid", "varience": 1}}, "mismatch: .*did you mean 'variance'"),
        ({"figure": {"titel": "x"}}, "figure: .*did you mean 'title'"),
        ({"estimators": ["opm"]}, "estimators: .*did you mean 'omp'"),
        ({"estimators": ["bice-cosmap"]}, "did you mean 'bice-cosamp'"),
        ({"estimators": [{"name": "omp", "option": {}}]}, "did you mean 'options'"),
        ({"estimators": [{"name": "lasso", "options": {"penality": 1}}]}, "mean 'penalty'"),
        ({"estimators": {"name": "omp", "options": {"selection": "ols"}}}, "or 'least_squares'"),
        ({"estimators": ["omp", "omp"]}, "appears twice"),
        ({"estimators": ["bice-refined-pursuit"]}, "leaves the grid"),
        ({"estimators": ["calibrated-omp"]}, "needs unstructured mismatch"),
        ({"estimators": ["nowhere.py:f"]}, "there is no file"),
        ({"estimators": "refined-pursuit", "sparsity": 15}, "can fit 14 components, not 15"),
        ({"estimators": {"name": "omp", "options": {"sparsity": 40}}}, "can fit 30 components"),
        ({"estimators": {"name": "lasso", "options": {"penalty": [1, 2]}}}, "must be one number"),
        ({"estimators": "bice-omp", "mismatch": UNSTRUCTURED}, "needs no unstructured mismatch"),
        ({"sweep": {"snr_db": 1, "SNR-dB": 2}}, "two spellings"),
        ({"estimators": []}, "neither estimators nor bounds"),
        ({"bounds": ["ecbr"]}, "bounds: .*did you mean 'ecrb'"),
        ({"bounds": ["bcrb"]}, "bcrb needs no grid mismatch"),
        ({"kernel": "sync"}, "kernel: .*did you mean 'sinc'"),
        ({"kernel": {"name": "sinc", "options": {"widht": 2}}}, "kernel: options: .*widht"),
        ({"kernel": None}, "kernel: grid mismatch needs one"),
        ({"kernel": "tone", "field": "real"}, "field: cannot be real"),
        ({"kernel": "sinusoid"}, "omp needs a kernel whose amplitudes"),
        ({"mismatch": {"model": "grid", "variance": -1}}, "mismatch.variance: must be greater"),
        ({"mismatch": {"variance": 1e-3}}, "mismatch.model: must be grid or unstructured"),
        ({"mismatch": "grid"}, "mismatch.variance: is required"),
        ({"sweep": {"snr_db": 0, "mismatch.variance": [1, -1]}}, "mismatch.variance: must be"),
        ({"sparsity": 31}, "sparsity: L = 31 is more than the 30 measurements"),
        ({"sweep": {"snr_db": 0, "sparsity": [3, 31]}}, "sparsity: L = 31"),
        ({"sparsity": 16, "estimators": ["bice-omp"]}, "sparsity: BiCE needs 2L ≤ N"),
        ({"sparsity": True}, "sparsity: must be a number, not true"),
        ({"sparsity": 2.5}, "sparsity: must be a valid integer"),
        ({"signal_energy": "0,1"}, "signal_energy: must be a number, not '0,1'"),
        ({"signal_energy": float("nan")}, "signal_energy: must be a finite number"),
        ({"support": [1, 2, 48]}, "support: must list different atoms from 0 to 47"),
        ({"support": [1, -2, 4]}, "support: must be greater than or equal to 0, not -2"),
        ({"separation": 30}, "separation: "),
        ({"noise_variance": 1}, "either this or snr_db"),
        ({"sweep": None}, "snr_db: is required"),
        ({"sweep": {"snr": [1]}}, "sweep: .*did you mean 'snr_db'"),
        ({"sweep": {"snr_db": []}}, "sweep: snr_db needs a list"),
        ({"sweep": {"snr_db": [10, "1e1"]}}, "same value twice"),
        ({"sweep": {"snr_db": list(range(200)), "seed": list(range(200))}}, "40,000 points"),
        ({"trials": 10**8}, "limit of 100,000 jobs"),
        ({"trials": 10**9}, "trials: must be less than"),
        ({"measurements": 10**6, "atoms": 10**6}, r"would need about [\d,]+ MB"),
        ({"mismatch": UNSTRUCTURED, "kernel": None, "vectors": 10**9}, "would need about"),
        ({"sensing": "gauss"}, "sensing: .*did you mean 'gaussian'"),
        ({"figure": {"x": "snr"}}, "figure: x: .*did you mean 'snr_db'"),
        ({"figure": {"labels": {"opm": "x"}}}, "figure: labels: "),
    ],
)
def test_a_fault_gets_one_line_that_names_the_study_and_the_key(changes, message):
    with pytest.raises(ValueError, match=f"^study 's': .*{message}") as caught:
        make_plan(small(**changes))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "name",
    ["../up", "/etc/x", "a/b", "..", ".work", "a b", "$(id)", "a;b", "{x}", "a\n", "Records"],
)
def test_a_name_that_is_no_plain_folder_is_refused(name):
    with pytest.raises(ValueError, match=r"a name is a folder|already in use"):
        make_plan({"studies": {name: small()["studies"]["s"]}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"studies:\n  a: {seed: 1}\n  a: {seed: 2}\n", "line 3: 'a' is given twice"),
        (b"studies:\n\ta: 1\n", "line 2: "),
        (b"# caf\xe9\n", "save it as UTF-8"),
        (b"", "no studies"),
        (b"- a\n", "the config: must be a set of"),
        (b"studys: {}\n", "did you mean 'studies'"),
        (b"records: {r: {file: a.csv, kernel: tone, colum: 1}}\n", "record 'r': unknown key"),
    ],
)
def test_a_broken_file_is_explained(text, message):
    Path("c.yaml").write_bytes(text)
    with pytest.raises(ValueError, match=message):
        make_plan(read_config(Path("c.yaml")))


def test_json_may_be_indented_with_tabs_and_its_faults_are_explained():
    path = Path("c.json")
    path.write_text(json.dumps(small(), indent="\t"))
    assert read_config(path) == small()
    path.write_text('{\n\t"claims": true,\n\t"claims": false}')
    with pytest.raises(ValueError, match=r"c\.json: 'claims' is given twice"):
        read_config(path)
    path.write_text('{\n\t"claims": true\n\t"studies": {}}')
    with pytest.raises(ValueError, match=r"c\.json, line 3: Expecting ',' delimiter"):
        read_config(path)


def test_spelling_does_not_change_the_work():
    typed = {
        "Measurements": "3e1",
        "ATOMS": 48.0,
        "sparsity": "3",
        "kernel": {"name": "Sinc"},
        "Mismatch": {"Model": "GRID", "variance": 0.0001, "shape": "Gaussian"},
        "sweep": {"SNR-dB": ["2e1", 80]},
        "estimators": "OMP",
        "trials": 24,
        "realisations": 6,
        "seed": 3,
    }
    plans = make_plan(small()), make_plan({"Studies": {"s": typed}})
    first, second = ({key for key, job in p.jobs.items() if not job.name} for p in plans)
    assert first == second


def test_sections_may_be_empty_and_swept_by_their_main_key():
    config = small(sweep={"snr_db": 0, "mismatch": ["none", "grid"], "kernel": ["sinc", "tone"]})
    config["studies"]["s"] |= {"figure": None, "trials": None}
    settings = make_plan(config).results["aggregate", "s"].settings
    assert [name for name, _ in settings["sweep"]] == ["snr_db", "mismatch.model", "kernel.name"]
    assert settings["study"]["trials"] == 2000


def test_a_matrix_gives_the_sizes_and_must_agree_with_any_given():
    np.save("H.npy", np.ones((30, 40)))
    with pytest.raises(ValueError, match=r"atoms: is 48, but the matrix is \(30, 40\)"):
        make_plan(small(kernel=None, mismatch=None, dictionary="H.npy"))


def test_a_file_that_is_in_two_places_is_not_guessed():
    for folder in (Path(), Path("beside")):
        folder.mkdir(exist_ok=True)
        np.save(folder / "psi.npy", np.ones((30, 48)))
    with pytest.raises(ValueError, match="could be"):
        make_plan(small(sensing="psi.npy"), [Path("beside")])


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 60) | st.floats() | st.text("a.:/1e-", max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "model", "x", "snr_db", "variance"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(sorted(Study.model_fields)), JUNK)
def test_any_value_is_planned_or_refused_by_name(key, value):
    try:
        assert ("figures", "s") in make_plan(small(**{key: value})).results
    except ValueError as error:
        assert str(error).startswith("study 's': ")


def test_the_stored_schema_is_that_of_the_models():
    assert json.loads((ROOT / "config/schema.json").read_text()) == json.loads(schema())


@pytest.mark.parametrize("name", ["config.yaml", "starter.yaml"])
def test_the_shipped_configs_pass_both_the_schema_and_the_plan(name):
    config = yaml.safe_load((ROOT / "config" / name).read_text(encoding="utf-8"))
    jsonschema.validate(config, json.loads(schema()))
    assert make_plan(config).jobs


@pytest.mark.parametrize("changes", [{"sparsty": 1}, {"trials": 0}, {"bounds": ["x"]}])
def test_the_schema_rejects_faults(changes):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(small(**changes), json.loads(schema()))


def test_every_bound_has_a_formula_and_every_key_and_name_is_documented():
    assert all(callable(getattr(formulas, name.replace("-", "_"))) for name in BOUNDS)
    page = (ROOT / "docs/study-reference.md").read_text(encoding="utf-8")
    assert not [name for name in (*BOUNDS, *Study.model_fields) if f"`{name}`" not in page]
