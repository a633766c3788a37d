"""Estimates are stored: nothing is solved twice, and any trial can be replayed."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from studies.helpers import WORK, rows, run, scene, small, write

import basis_mismatch as bm
from basis_mismatch.workflow import disk, planning
from basis_mismatch.workflow.planning import make_plan

COUNTED = """
def f(H, y, sparsity, tag=0):
    with open("calls", "a") as file:
        file.write(".")
    return bm.omp(H, y, sparsity)
"""
both_kinds = pytest.mark.parametrize("config", [scene, small], ids=["scene", "grid"])


def calls_for(config):
    Path("calls").write_text("")
    tables = run(config)
    return len(Path("calls").read_text()), tables


@both_kinds
def test_each_change_calls_the_solver_as_seldom_as_it_can(config, monkeypatch):
    write(COUNTED)
    Path("more.py").write_text(
        "def size(estimate): return len(estimate.positions)\ndef t(u): return u"
    )
    monkeypatch.setattr(planning, "BLOCK_TRIALS", 12)
    monkeypatch.setattr(planning, "SCENE_BLOCK_TRIALS", 12)
    second = {"name": "mine.py:f", "label": "second", "options": {"tag": 1}}
    study = {
        "estimators": ["mine.py:f"],
        "snr_db": None,
        "sweep": {"snr_db": [20, 40]},
        "trials": 8,
    }
    for change, calls in [
        ({}, 2 * 8),
        ({"measures": ["more.py:size"]}, 0),
        ({"estimators": ["bice-mine.py:f", "mine.py:f"], "bounds": ["joint-crb"]}, 0),
        ({"sweep": {"snr_db": [40, 30, 20]}}, 8),
        ({"trials": 12}, 3 * 4),
        ({"trials": 24}, 3 * 12),
        ({"trials": 17}, 0),
        ({"estimators": [second, "mine.py:f"]}, 3 * 17),
        ({"sweep": {"snr_db": [20], "seed": [config()["studies"]["s"].get("seed", 0), 7]}}, 2 * 17),
        ({"sweep": {"snr_db": [20, 30], "options.u": [1, 2]}, "measures": ["more.py:t"]}, 0),
    ]:
        study |= change
        counted, tables = calls_for(config(**study))
        assert counted == calls, change
    shutil.rmtree("results")
    counted, fresh = calls_for(config(**study))
    assert counted == 2 * 2 * 17
    for ours, theirs in zip(tables, fresh, strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=0)


def test_a_new_sweep_value_leaves_the_results_of_a_run_from_nothing():
    study = {"estimators": ["omp", "bice-omp", "bp"], "bounds": ["ecrb"]}
    run(small(**study))
    wider = small(**study, sweep={"snr_db": [50, 20, 80]})
    incremental = run(wider)[1]
    shutil.rmtree("results")
    pd.testing.assert_frame_equal(incremental, run(wider)[1], check_exact=True)


def test_damaged_estimates_are_solved_again():
    write(COUNTED)
    first, second = (scene(estimators=["mine.py:f"], trials=n) for n in (2, 3))
    run(first)
    (job,) = (job for job in make_plan(first).jobs.values() if job.rule == "solve")
    stored = (WORK / job.hash).read_bytes()
    (WORK / job.hash).write_bytes(stored.replace(b"amplitudes", b"amplitudez"))
    assert calls_for(second)[0] == 3


def test_reused_estimates_keep_the_files_behind_them():
    np.save("w.npy", 1.0)
    write("def f(y): return bm.Components([0.1 * np.load('w.npy')])")
    for trials in 3, 2:
        run(scene(estimators=["mine.py:f"], trials=trials))
        assert list(bm.read_metadata("results/s/summary.parquet")["files"]) == ["w.npy"]


def moved():
    """The study's folder alone, with all else gone."""
    shutil.copytree("results/s", "elsewhere")
    shutil.rmtree("results")
    for path in Path().glob("*.*"):
        path.rename(path.with_stem("gone-" + path.stem))
    return "elsewhere"


def test_a_scene_is_replayed_without_the_users_files():
    np.save("psi.npy", np.random.default_rng(0).normal(size=(14, 20)))
    np.savez("x.npz", x=np.arange(20) * 1.01, other=1)
    write(
        "def flawed(rng, atoms): return atoms * rng.uniform(0.9, 1.1, atoms.shape)\n"
        "def draw(rng): return rng.uniform([0, 0.3], [0.1, 0.4])"
    )
    config = scene(
        kernel={"name": "tone", "samples": "x.npz:x"},
        sources="mine.py:draw",
        mismatch="mine.py:flawed",
        sensing="psi.npy",
        snapshots=3,
        sweep={"snr_db": [10, 30], "noise.correlation": [0, 0.5]},
        estimators=["nomp", {"name": "bice-omp", "trials": 2}],
    )
    trials = run(config)[1].set_index(["series", "snr_db", "noise.correlation", "trial"])
    trial = bm.load_trial(moved(), trial=3, snr_db=30, point={"noise.correlation": 0.5})
    again = bm.nomp(trial.y, trial.kernel, 2, sensing=trial.sensing)
    assert list(trial.estimates) == ["nomp"]
    assert_allclose(trial.estimates["nomp"].positions, again.positions, rtol=1e-12)
    assert_allclose(trial.estimates["nomp"].amplitudes, again.amplitudes, rtol=1e-12)
    rmse = np.sqrt(np.mean((again.positions - trial.positions) ** 2))
    assert rmse == pytest.approx(trials["rmse"]["nomp", 30, 0.5, 3])


@pytest.mark.parametrize("changes", [{}, {"kernel": None, "mismatch": None}, {"vectors": 3}])
def test_a_grid_study_is_replayed(changes):
    trials = rows(run(small(**changes, trials=9))[1], "omp")
    folder, errors = moved(), []
    for vector in range(changes.get("vectors", 1)):
        trial = bm.load_trial(folder, 7, snr_db=80, vector=vector)
        fit, stored = bm.omp(trial.H, trial.y, 3), trial.estimates["omp"]
        assert_allclose(stored.positions, trial.grid[fit.support])
        assert_allclose(stored.amplitudes, fit.values)
        assert_allclose(stored.positions, trial.positions, atol=0.1)
        errors.append(np.sum((fit.values - trial.amplitudes) ** 2))
    assert np.mean(errors) == pytest.approx(trials["value"][9 + 7])


def test_a_users_kernel_runs_only_from_the_file_that_the_caller_names():
    write("open('ran', 'w').close()\ndef bell(t, p): return np.exp(-((t - p) ** 2) / 4)")
    kernel = {"name": "mine.py:bell", "samples": 20}
    run(scene(kernel=kernel, sources={"positions": [7]}, estimators=["omp"]))
    Path("copy").mkdir()
    shutil.copy("mine.py", "copy")
    Path("other.py").write_text("open('ran', 'w').close()\ndef bell(t, p): return t")
    Path("ran").unlink()
    for code, message in ((), "give as `code` its file"), ("other.py", "that it had in"):
        with pytest.raises(ValueError, match=message):
            bm.load_trial("results/s", code=code)
    assert not Path("ran").exists()
    assert bm.load_trial("results/s", code="copy/mine.py").kernel.atoms([7])[7] == 1


def test_stored_results_cannot_name_other_code():
    run(scene())
    with zipfile.ZipFile("results/s/estimates.npz") as archive:
        study = json.loads(archive.read("study.json"))
    study["points"][0]["kernel"]["class"] = "mine.py:Kernel"
    with zipfile.ZipFile("results/s/estimates.npz", "w") as archive:
        archive.writestr("study.json", json.dumps(study))
    with pytest.raises(ValueError, match=r"has no kernel 'mine\.py:Kernel'"):
        bm.load_trial("results/s")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trial": 24, "snr_db": 20}, "trial must be a whole number from 0 to 23"),
        ({}, r"give snr_db one of the study's values, \[20.0, 80.0\]"),
        ({"snr_db": 21}, "give snr_db one of"),
        ({"snr": 20}, "the study sweeps snr_db, not snr"),
        ({"folder": "results"}, "there is no results/estimates.npz"),
    ],
)
def test_a_trial_that_is_not_there_is_refused(arguments, message):
    run(small())
    with pytest.raises(ValueError, match=message):
        bm.load_trial(**{"folder": "results/s"} | arguments)


def test_a_damaged_archive_is_called_so():
    run(scene())
    path = Path("results/s/estimates.npz")
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(ValueError, match="is damaged"):
        bm.load_trial("results/s")


@both_kinds
def test_the_plan_knows_the_disk_space_and_refuses_too_much(config, monkeypatch):
    study = config(estimators=["omp", "bice-omp"], trials=300)
    run(study)
    used = sum(path.stat().st_size for path in Path("results").rglob("*"))
    assert used < make_plan(study).disk < 4 * used
    usage = shutil.disk_usage(".")._replace(free=10 * used)
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: usage)
    make_plan(study)
    with pytest.raises(ValueError, match="study 's': its estimates and tables would bring"):
        make_plan(config(estimators=["omp", "bice-omp"], trials=30_000))
