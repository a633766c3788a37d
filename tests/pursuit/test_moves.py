"""Each move has records that come out right with it, and wrong without it."""

from functools import partial

import numpy as np
import pytest
from pursuit import scenes

import basis_mismatch as bm
from basis_mismatch.pursuit import learning, moves, search, starts

slow = partial(pytest.param, marks=pytest.mark.slow)

NEEDED_BY = {
    "release": (scenes.fine_grid, [34, 40]),
    "spread": (scenes.adjacent_pulses, [6, 12]),
    "relearn": (scenes.scattered_band, [0]),
    "add": (scenes.adjacent_pulses, [15, 113]),
    "split": (scenes.blended_pulses, [8, 16, 18]),
    "hop": (scenes.two_stars, [0, 1]),
    "flatten": (scenes.trend, [0, 1]),
    "merge": (scenes.chirped_line, [9]),
    "drop": (scenes.two_stars, [1, 2]),
    "uncover": (scenes.scattered_triple, [0, 9]),
}


def all_right(draw, indices):
    records = (draw(np.random.default_rng([7, index])) for index in indices)
    return all(scenes.compared(record, scenes.fitted(record))[:2] == (0, 0) for record in records)


@pytest.mark.parametrize("move", search.MOVES, ids=lambda move: move.__name__)
def test_a_move_of_the_loop_is_needed(move, monkeypatch):
    assert all_right(*NEEDED_BY[move.__name__])
    monkeypatch.setattr(search, "MOVES", [other for other in search.MOVES if other is not move])
    assert not all_right(*NEEDED_BY[move.__name__])


@pytest.mark.parametrize(
    ("module", "name", "idle", "draw"),
    [
        (moves, "restart", lambda mixture: (), scenes.crowded),
        (starts, "_esprit", lambda problem, kernel: np.empty((1, 0)), scenes.crowded),
        (starts, "_sparse_bayesian", lambda *_: (), scenes.crowded_with_gaps),
        (learning, "_with_outliers", lambda mixture: mixture.noise, scenes.spikes),
        (learning, "with_scatter", lambda noise, _: noise, scenes.errors_omit_scatter),
        (learning, "with_autoregression", lambda noise, _: noise, scenes.band_pass),
        (learning, "with_sensors", lambda mixture: mixture.noise, scenes.wrong_gains),
        (learning, "with_shape", lambda mixture: mixture.noise, scenes.peaks_with_wings),
        slow(learning, "with_shared_envelope", lambda m: m.noise, scenes.lines_in_an_uneven_field),
        (learning, "_with_transient", lambda m: m.noise, scenes.spoilt_first_samples),
        (learning, "with_axis_gains", lambda m: m.noise, scenes.frame_with_wrong_antennas),
        slow(learning, "_along", lambda m, _: m.noise, scenes.frame_in_red_noise),
        (learning, "_with_hump", lambda mixture: mixture.noise, scenes.scattered_band),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_start_or_a_kind_of_noise_is_needed(module, name, idle, draw, monkeypatch):
    assert all_right(draw, [0, 1])
    monkeypatch.setattr(module, name, idle)
    assert not all_right(draw, [0, 1])


@pytest.mark.slow
def test_lines_that_an_autoregression_has_split_are_merged_all_at_once():
    rng, f = np.random.default_rng([43, 42]), np.linspace(0.1, 2.1, 401)
    delays = scenes.spread(rng, 3, 5, 60)
    echoes = np.exp(-2j * np.pi * np.outer(f, delays) - 0.012 * np.outer(np.sqrt(f), delays))
    fit = bm.recover(
        echoes @ [0.2, -0.1, 0.7] + 0.002 * scenes.normal(rng, 401), bm.kernels.Delay(f)
    )
    assert np.sort(fit.positions) == pytest.approx(delays, abs=0.02)
