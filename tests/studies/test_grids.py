"""The grids of a study: the kernel's own, and those that a config gives."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from studies.helpers import run, scene, small, write

import basis_mismatch as bm
from basis_mismatch.workflow.planning import make_plan

OWN = ["mine.py:f"]
ARRAY = {"kernel": {"name": "line-array", "samples": 8}, "sources": {"positions": [-20, 10]}}


def test_a_tone_on_a_bin_is_on_the_grid_and_one_between_bins_is_not():
    names = ["omp", "cosamp", {"name": "omp", "oversampling": 3}]
    on, off = (
        run(scene(estimators=names, snr_db=80, sources={"positions": [position]}))[0]["nmse"]
        for position in (0.1, 0.125)
    )
    assert (on < 1e-7).all()
    # The nearest bin holds 1/(N·sin(π/2N))² of a tone that is half a bin off.
    assert off[:2].tolist() == pytest.approx([1 - (20 * np.sin(np.pi / 40)) ** -2] * 2, rel=1e-3)


@pytest.mark.parametrize(
    "kernel",
    [
        *({"name": name, "samples": 16} for name in ("tone", "delay", "line-array", "decay")),
        {"name": "tone", "samples": 16, "range": [0.03, 0.31]},
        {"name": "product", "factors": [{"name": "tone", "samples": 6}] * 2},
    ],
)
def test_a_finer_grid_contains_the_coarser_ones(kernel):
    write(
        "def f(y, grid):\n    np.save(f'{len(grid):04}.npy', grid.reshape(len(grid), -1))\n"
        "    return bm.Components([])"
    )
    sweep = {"options.oversampling": [1, 2, 4]}
    run(scene(kernel=kernel, sources={"count": 1}, estimators=OWN, sweep=sweep, trials=1))
    first, second, third = map(np.load, sorted(Path().glob("*.npy")))
    for coarse, fine in (first, second), (second, third):
        assert np.abs(coarse[:, None] - fine).max(2).min(1).max() < 1e-12


@pytest.mark.parametrize("kernel", ["tone", "delay", "line-array", "sinc", "gaussian", "decay"])
def test_a_source_on_the_kernels_own_grid_is_rebuilt_by_every_grid_solver(kernel):
    choice = {"name": kernel, "samples": 16}
    run(scene(kernel=choice, sources={"count": 1}, estimators=["omp"], trials=1))
    place = float(bm.load_trial("results/s").kernel.grid()[1])
    names = ["omp", "cosamp", "bp", "lasso", "bice-omp", {"name": "omp", "oversampling": 2}]
    summary, _ = run(
        scene(kernel=choice, sources={"positions": place}, estimators=names, snr_db=120)
    )
    assert (summary["nmse"] < 1e-9).all()


def grids_of(config):
    """Those that the estimator `f` was given, the smallest first."""
    write(
        "def f(y, grid):\n    np.save(f'{len(grid):04}.npy', grid)\n    return bm.Components([])\n"
        "def even_sines(kernel):\n"
        "    return np.degrees(np.arcsin(np.linspace(-1, 1, len(kernel.samples))))"
    )
    run(config)
    return [np.load(path) for path in sorted(Path().glob("0*.npy"))]


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        ({"step": 40}, [-80, -40, 0, 40, 80]),
        ({"points": [10, -20, 3, 10]}, [-20, 3, 10]),
        ({"points": "points.npy"}, [1, 2]),
        ({"points": "mine.py:even_sines"}, np.degrees(np.arcsin(np.linspace(-1, 1, 8)))),
    ],
)
def test_a_given_grid_is_the_estimators(grid, expected):
    np.save("points.npy", [[2.0], [1.0]])
    assert_allclose(grids_of(scene(**ARRAY, grid=grid, estimators=OWN))[0], expected)


def test_an_estimators_own_grid_wins_and_a_step_repeats_no_atom():
    own = {"name": "mine.py:f", "label": "own", "grid": {"step": 0.25}}
    grids = grids_of(scene(estimators=[*OWN, own], sweep={"grid.step": [0.2, 0.1]}))
    assert [len(each) for each in grids] == [4, 5, 10]
    assert_allclose(grids[0], [-0.5, -0.25, 0, 0.25])


def test_solvers_find_sources_that_lie_on_a_given_grid():
    names = ["omp", "bice-omp", "lasso", "sparse-bayesian"]
    summary, _ = run(scene(**ARRAY, grid={"step": 10}, estimators=names, snr_db=70))
    assert (summary["rmse"] < 0.01).all()


def test_a_given_grid_carries_the_truth_of_a_grid_study():
    kernel = {"name": "line-array", "samples": 30, "range": [-30, 30]}
    run(small(kernel=kernel, atoms=None, grid={"step": 5}, mismatch=None, sensing="none"))
    trial = bm.load_trial("results/s", 2, snr_db=80)
    assert_allclose(trial.grid, np.arange(-30, 31, 5))
    assert_allclose(trial.estimates["omp"].positions, trial.positions)


def test_sources_are_found_on_a_polar_grid():
    limits = [[-400, 400], [20, 400]]
    kernel = {"name": "near-field", "samples": 64, "options": {"limits": limits}}
    sources = {"positions": [[0, 30], [70, 60]]}
    names = [{"name": name, "oversampling": 2} for name in ("omp", "lasso", "sparse-bayesian")]
    summary, _ = run(scene(kernel=kernel, sources=sources, estimators=names, trials=1))
    assert (summary["nmse"] < 0.2).all()
    assert (summary["count_rate"] == 1).all()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (scene(grid={}), "grid: give one of step, oversampling and points"),
        (scene(grid={"step": [1, 2]}), "step: must be one number, or one for each coordinate"),
        (scene(grid={"points": []}), "points: there are 0"),
        (scene(grid={"points": [[1, 2], [3, 4]]}), "grid: points must"),
        (scene(grid={"points": "absent.npy"}), "grid: there is no file"),
        (scene(grid={"step": 1e-12}, estimators="omp"), "MB of memory"),
        (scene(estimators=[{"name": "nomp", "grid": {"step": 1}}]), "takes no step and no points"),
        (small(grid={"step": 1}), "grid: give either this or atoms"),
    ],
)
def test_a_wrong_grid_is_refused_in_the_plan(config, message):
    with pytest.raises(ValueError, match=message):
        make_plan(config)
