"""Each move has records that come out right with it, and wrong without it."""

from functools import partial

import numpy as np
import pytest
from pursuit import scenes

import basis_mismatch as bm
from basis_mismatch.pursuit.search import loop, moves, starts
from basis_mismatch.pursuit.terms import registry

slow = partial(pytest.param, marks=pytest.mark.slow)

NEEDED_BY = {
    "release": (scenes.fine_grid, [34, 40]),
    "spread": (scenes.adjacent_pulses, [6, 12]),
    "relearn": (scenes.scattered_band, [0]),
    "add": (scenes.few_measurements, [23, 43]),
    "split": (scenes.blended_pulses, [8, 13]),
    "hop": (scenes.two_stars, [0, 1]),
    "absorb": (scenes.tailing_pair, [0, 1]),
    "drop": (scenes.two_stars, [1, 2]),
}


def all_right(draw, indices):
    records = (draw(np.random.default_rng([7, index])) for index in indices)
    return all(scenes.compared(record, scenes.fitted(record))[:2] == (0, 0) for record in records)


@pytest.mark.slow
@pytest.mark.parametrize("move", loop.MOVES, ids=lambda move: move.__name__)
def test_a_move_of_the_loop_is_needed(move, monkeypatch):
    assert all_right(*NEEDED_BY[move.__name__])
    monkeypatch.setattr(loop, "MOVES", [other for other in loop.MOVES if other is not move])
    assert not all_right(*NEEDED_BY[move.__name__])


@pytest.mark.parametrize(
    ("module", "name", "idle", "draw"),
    [
        (moves, "restart", lambda mixture: (), scenes.crowded),
        (starts, "_esprit", lambda problem, kernel: np.empty((1, 0)), scenes.crowded),
        (starts, "_sparse_bayesian", lambda *_: (), scenes.crowded_with_gaps),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_start_is_needed(module, name, idle, draw, monkeypatch):
    assert all_right(draw, [0, 1])
    monkeypatch.setattr(module, name, idle)
    assert not all_right(draw, [0, 1])


@pytest.mark.parametrize(
    ("names", "draw"),
    [
        ("Outliers Levels", scenes.spikes),
        ("Scatter", scenes.errors_omit_scatter),
        ("Autoregression Hump", scenes.band_pass),
        ("Gains OwnErrors", scenes.wrong_gains),
        ("PulseShape", scenes.peaks_with_wings),
        slow("SmoothGains", scenes.lines_in_an_uneven_field),
        ("Transient", scenes.spoilt_first_samples),
        ("Gains", scenes.frame_with_wrong_antennas),
        slow("Autoregression", scenes.frame_in_red_noise),
        ("Hump", scenes.scattered_band),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_term_is_needed(names, draw, monkeypatch):
    """Any further names are of terms that would stand in for it."""
    assert all_right(draw, [0, 1])
    gone = names.split()
    stages = [(n, [k for k in kinds if k.__name__ not in gone]) for n, kinds in registry.STAGES]
    monkeypatch.setattr(registry, "STAGES", stages)
    assert not all_right(draw, [0, 1])


@pytest.mark.slow
def test_lines_that_an_autoregression_has_split_are_merged_all_at_once():
    rng, f = np.random.default_rng([43, 42]), np.linspace(0.1, 2.1, 401)
    delays = scenes.spread(rng, 3, 5, 60)
    echoes = np.exp(-2j * np.pi * np.outer(f, delays) - 0.012 * np.outer(np.sqrt(f), delays))
    fit = bm.recover(
        echoes @ [0.2, -0.1, 0.7] + 0.002 * scenes.normal(rng, 401), bm.kernels.Delay(f, loss=0)
    )
    assert np.sort(fit.positions) == pytest.approx(delays, abs=0.02)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_candidate_at_the_end_of_the_range_is_refined_without_a_warning():
    """The kernel's errors move here, and the position does not."""
    fit = scenes.fitted(scenes.nothing_but_red(np.random.default_rng([0, 64])))
    assert not len(fit.positions)
