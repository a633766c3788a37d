"""Any mismatch, built in or the user's, and the floor that the theory predicts for it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from studies.helpers import rows, run, scene, small, write

import basis_mismatch as bm
from basis_mismatch.simulation import true_atoms
from basis_mismatch.workflow.planning import make_plan

K = bm.kernels
PLAIN = {"name": "refined-pursuit", "options": {"mismatch": "none", "noise": "white"}}
FLAWS = """
def leaky(atoms, strength):
    return atoms + strength * np.roll(atoms, 1, axis=0)

def chirped(kernel, atoms):
    return atoms * np.exp(0.5j * np.linspace(0, 1, len(atoms))[:, None] ** 2)

def ringing(kernel, positions, atoms):
    return atoms + 0.08 * kernel.atoms(positions + 2.5)

def gains(rng, atoms):
    gain, phase = 0.03 * rng.standard_normal((2, len(atoms), 1))
    return (1 + gain) * np.exp(1j * phase) * atoms
"""
CASES = {
    "array": {
        "kernel": {"name": "line-array", "samples": 10},
        "sources": {"positions": [-20, 15]},
        "snapshots": 8,
        "mismatch": {"model": "mine.py:leaky", "options": {"strength": 0.1}},
    },
    "tones": {
        "kernel": {"name": "tone", "samples": 48},
        "sources": {"positions": [0.11, 0.3]},
        "mismatch": "mine.py:chirped",
    },
    "pulses": {
        "kernel": {"name": "gaussian", "samples": 60, "options": {"width": 2.5}},
        "sources": {"positions": [18.3, 40.6]},
        "mismatch": "mine.py:ringing",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_plain_fit_lies_on_the_predicted_floor(name, effort, record_property):
    write(FLAWS)
    sweep = {"snr_db": effort.size([10, 30, 60], [10, 20, 30, 40, 50, 60])}
    changes = {"estimators": [PLAIN], "bounds": ["mismatched-error", "joint-crb"], "snr_db": None}
    summary, trials = run(scene(**CASES[name], **changes, sweep=sweep, trials=effort.size(25, 600)))
    fit, theory = (rows(trials, each) for each in ("refined-pursuit", "mismatched-error"))
    ratios = fit["rmse"] ** 2 / (theory["rmse"] ** 2).groupby(fit["snr_db"]).transform("mean")
    record_property("figure", str(10 * np.log10(ratios.groupby(fit["snr_db"]).mean()).round(2)))
    for _, own in ratios.groupby(fit["snr_db"]):
        effort.assert_on_bound(own.to_numpy(), 0.5)
    assert rows(summary, "mismatched-error")["rmse"].iloc[-1] > 10 * summary["rmse"].iloc[-1]


def test_sensor_errors_as_a_function_agree_with_the_first_order_formula():
    write(FLAWS)
    common = CASES["array"] | {"estimators": [], "bounds": ["mismatched-error"], "trials": 120}
    sensors = {"model": "sensors", "gain_std": 0.03, "phase_std": 0.03}
    general, first_order = (
        run(scene(**common | {"mismatch": each}))[0].iloc[0] for each in ("mine.py:gains", sensors)
    )
    assert abs(general["rmse"] - first_order["rmse"]) < 3.5 * general["rmse_stderr"]
    assert general["rmse_stderr"] < 0.07 * general["rmse"]


@pytest.mark.parametrize("config", [scene, small], ids=["scene", "grid"])
def test_a_function_that_is_a_built_in_model_gives_its_results(config):
    write(FLAWS)
    kernel = {"name": "tone", "samples": 48}
    sensors = {"model": "sensors", "gain_std": 0.03, "phase_std": 0.03}
    own, ours, exact = (
        run(config(kernel=kernel, mismatch=each, estimators=["omp", "bice-omp"]))[1]
        for each in ("mine.py:gains", sensors, None)
    )
    pd.testing.assert_frame_equal(own, ours, rtol=1e-7)
    assert not own.equals(exact)


def test_the_floor_of_a_grid_study():
    changes = {"kernel": "tone", "amplitudes": "sign", "separation": 4, "sweep": {"snr_db": [70]}}
    mismatch = {"model": "coupling", "options": {"strength": 0.02}}
    config = small(**changes, mismatch=mismatch, estimators=[PLAIN], bounds="mismatched-error")
    config["studies"]["s"]["trials"] = 6
    fit, theory = run(config)[0].itertuples()
    assert fit.value == pytest.approx(theory.value, rel=0.02)
    assert fit.position_error == pytest.approx(theory.position_error, rel=0.05)


def test_a_function_is_called_once_for_each_trial_whatever_uses_its_atoms():
    write("def f(atoms):\n    open('calls', 'a').write('.')\n    return atoms")
    changes = {"snr_db": None, "sweep": {"snr_db": [0, 9]}, "bounds": ["mismatched-error"]}
    run(scene(mismatch="mine.py:f", estimators=["esprit", "omp"], **changes))
    assert Path("calls").read_text() == "." * 4


def replayed(**changes):
    run(scene(**{"snr_db": 300, "estimators": ["omp"], "trials": 1} | changes))
    return bm.load_trial("results/s")


def test_the_true_kernel_makes_the_data():
    true = {"name": "tone", "options": {"damping": 0.1}}
    trial = replayed(mismatch={"model": "kernel", "kernel": true})
    atoms = K.Tone(np.arange(20), damping=0.1).atoms(trial.positions)
    assert_allclose(trial.y, atoms @ trial.amplitudes, atol=1e-12)


def test_unstructured_errors_have_their_variance_in_each_entry():
    mismatch = {"model": "unstructured", "variance": 0.01}
    trial = replayed(mismatch=mismatch, kernel={"name": "tone", "samples": 400})
    errors = trial.y - trial.kernel.atoms(trial.positions) @ trial.amplitudes
    assert np.mean(np.abs(errors) ** 2) == pytest.approx(0.02, rel=4 / 400**0.5)


@pytest.mark.parametrize("sensors", [np.arange(9) / 2, np.indices((3, 3)).reshape(2, -1).T / 2])
def test_near_sources_are_those_of_the_near_field_kernel(sensors):
    far = K.Array(sensors)
    angle, rise = np.radians([25, 40])
    if sensors.ndim == 1:
        direction, positions = [np.sin(angle), np.cos(angle), 0], [25]
    else:
        direction, positions = (
            np.cos(rise) * np.r_[np.cos(angle), np.sin(angle), np.tan(rise)],
            [[25, 40]],
        )
    near = K.NearField(sensors, 1, [(-9, 9)] * 3)
    place = np.pad(near.centre, (0, 3 - len(near.centre))) + 5 * np.array(direction)
    assert_allclose(true_atoms.near_sources(far, positions, 5), near.atoms([place]))
    assert_allclose(true_atoms.near_sources(far, positions, 1e9), far.atoms(positions), atol=1e-7)


def test_coupling_is_a_banded_toeplitz_matrix_along_the_array():
    array, delays = K.LineArray(np.arange(6) * 0.4), K.Delay(np.arange(5))
    d = np.abs(np.subtract.outer(np.arange(6), np.arange(6)))
    matrix = np.where(d, 0.2 / np.maximum(d, 1) * np.exp(1j * (1 - (d - 1) * np.pi / 8)), 1)
    matrix *= d <= 2
    assert_allclose(true_atoms.coupling(array, np.eye(6), 0.2, 1, 2), matrix)
    both = true_atoms.coupling(K.Product(delays, array), np.eye(30), 0.2, 1, 2)
    assert_allclose(both, np.kron(np.eye(5), matrix))


def test_a_sweep_over_models_gives_each_its_own_keys():
    mismatch = {"gain_std": 0.1, "variance": 0.1, "options": {"strength": 0.3}}
    sweep = {"mismatch.model": ["none", "sensors", "unstructured", "coupling"]}
    errors = run(scene(mismatch=mismatch, sweep=sweep, snr_db=80))[0]["nmse"]
    assert errors[0] < 1e-8 < 1e-4 < errors[1:].min()


@pytest.mark.parametrize(
    ("mismatch", "message"),
    [
        ("cupling", "unknown model 'cupling'; did you mean 'coupling'"),
        ("coupling", "strength is required"),
        ({"model": "coupling", "options": {"strenght": 1}}, "did you mean 'strength'"),
        ({"model": "coupling", "options": {"strength": "big"}}, "strength must be a number"),
        ({"model": "coupling", "variance": 1}, "must be grid or unstructured"),
        ({"model": "near-field", "options": {"distance": 3}}, "a kernel of plane waves"),
        ({"model": "kernel"}, "mismatch.kernel: is required"),
        ({"model": "kernel", "kernel": "sinc"}, "its position is the .*, but a source's is the"),
        ({"model": "kernel", "kernel": {"name": "tone", "samples": 9}}, "has 9 samples"),
        ({"model": "grid", "variance": 1}, "grid is for a truth on a grid"),
        ("mine.py:leaky", "missing a required argument: 'strength'"),
    ],
)
def test_a_wrong_mismatch_is_refused_in_the_plan(mismatch, message):
    write(FLAWS)
    with pytest.raises(ValueError, match=message):
        make_plan(scene(mismatch=mismatch))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("atoms.T", r"gave shape \(2, 20\) on trial 0; the true atoms have shape \(20, 2\)"),
        ("atoms * np.nan", "gave NaN or infinity on trial 0"),
        ("1j * atoms", "complex atoms for real data"),
        ("1 / 0", "raised ZeroDivisionError on trial 0"),
    ],
)
def test_a_broken_function_is_reported_with_its_trial(body, message):
    write(f"def f(atoms): return {body}")
    pulses = {"kernel": {"name": "sinc", "samples": 20}, "sources": {"positions": [4, 9]}}
    with pytest.raises(ValueError, match=f"the mismatch 'mine.py:f'.*{message}"):
        run(scene(**pulses, mismatch="mine.py:f", estimators=["omp"]))
