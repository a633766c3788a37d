"""One row for each physical thing, and a verdict on the whole."""

import numpy as np
import pytest
from kernels.cases import K
from numpy.testing import assert_allclose
from scipy.stats import gamma, lognorm

import basis_mismatch as bm
from basis_mismatch.pursuit.records import Interrupted

pytestmark = pytest.mark.slow
TAU, T = 2 * np.pi, np.arange(300.0)


def noise(level, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(T))


def test_a_lopsided_peak_is_one_row_with_its_whole_area():
    y = 2 + 50 * gamma.pdf(T, 5, 100, 5) + noise(0.002)
    fit = bm.recover(y, K.Peak(T))
    assert fit.count == 1
    assert fit.positions == pytest.approx(120, abs=3)
    assert fit.amplitudes == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize(("level", "seed"), [(0.45, 52), (0.3, 55)])
def test_the_error_of_an_area_allows_for_wings_that_a_baseline_could_hold(level, seed):
    t, areas = np.arange(700) / 90 + 3, np.array([900, 260])
    y = areas @ lognorm.pdf(t, 0.32, np.c_[[4.9, 7.4]], 0.7) + 40 + 1.5 * t + 3 * np.sin(t / 2)
    y += np.random.default_rng(seed).normal(0, level, 700)
    fit = bm.recover(y.round(1), K.Peak(t.round(4)))
    assert (np.abs(fit.amplitudes - areas) < 4 * fit.amplitude_std).all()


@pytest.mark.parametrize(("count", "spacing"), [(2, 0.9), (4, 1.5)])
def test_resolved_peaks_stay_apart_although_they_tail(count, spacing):
    centres, areas = 100 + 12 * spacing * np.arange(count), np.linspace(30, 20, count)
    y = K.Peak(T, share=0, tail=0.5).atoms(centres, [12] * count) @ areas + noise(0.005)
    fit = bm.recover(y, K.Peak(T))
    assert_allclose(fit.positions, centres, atol=0.5)
    assert_allclose(fit.amplitudes, areas, rtol=0.05)


def test_a_line_that_speeds_up_a_little_is_one_row():
    y = np.cos(TAU * (0.11 * T + 0.2 * (T / 150 - 1) ** 2)) + noise(0.01)
    fit = bm.recover(y, K.Sinusoid(T))
    assert fit.count == 1
    assert abs(fit.positions[0] - 0.11) < 3 * fit.position_std[0] < 0.01


def test_a_sweep_over_several_cells_is_doubted():
    y = np.cos(TAU * (0.11 * T + 0.6 * (T / 150 - 1) ** 2)) + noise(0.01)
    fit = bm.recover(y, K.Sinusoid(T))
    assert fit.verdict == "doubtful"
    assert fit.explained["components"] > 0.98  # Rounding decides between 98.6% and 99.98%.


def test_a_trend_is_no_component():
    fit = bm.recover((T / 100) ** 2 + 0.2 * np.cos(T) + noise(0.01), K.Sinusoid(T))
    assert fit.positions == pytest.approx([1 / TAU], abs=1e-4)
    assert fit.verdict == "sound"


def test_the_shares_of_the_variance_are_those_of_the_parts():
    parts = {"components": np.cos(T), "baseline": T / 200, "residual": noise(0.2)}
    fit = bm.recover(sum(parts.values()), K.Sinusoid(T))
    total = sum(map(np.var, parts.values()))
    assert fit.explained == pytest.approx({k: v.var() / total for k, v in parts.items()}, abs=0.05)


def test_a_count_that_is_too_low_leaves_the_rest_in_the_residual():
    lines = np.cos(np.outer(T, [0.4, 1.1, 2.3])) * [1, 0.5, 0.2]
    fit = bm.recover(lines.sum(1) + noise(0.01), K.Sinusoid(T), sparsity=1)
    assert_allclose(fit.fitted, lines[:, 0], atol=0.01)
    assert_allclose(fit.fitted + fit.residual, lines.sum(1) + noise(0.01), atol=1e-9)
    assert fit.verdict == "doubtful"
    assert [note.position for note in fit.notes] == pytest.approx([1.1 / TAU], abs=1e-4)


def test_a_batch_has_a_verdict_for_each_record():
    y = np.cos(0.4 * T)[:, None] + np.c_[noise(0.01), noise(0.01, 1) + np.cos(2 * T) / 2]
    fit = bm.recover(y, K.Sinusoid(T), sparsity=1)
    assert fit.verdict.tolist() == ["sound", "doubtful"]
    assert fit.explained["residual"] == pytest.approx([0, 0.2], abs=0.01)


def test_ctrl_c_keeps_the_best_fit_so_far():
    y, previews = np.cos(0.4 * T) + np.cumsum(noise(0.02)), []

    def progress(*_):
        if previews:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        bm.recover(y, K.Sinusoid(T), progress=progress, preview=previews.append)
    for fit in stopped.value.result, *previews:
        assert (fit.stop_reason, fit.verdict) == ("unfinished", "doubtful")
        assert fit.positions[0] == pytest.approx(0.4 / TAU, abs=1e-4)


def test_a_preview_changes_nothing():
    y = np.cos(0.4 * T) + np.cumsum(noise(0.02))
    fits = [bm.recover(y, K.Sinusoid(T), preview=each) for each in (None, lambda _: None)]
    assert repr(fits[0]) == repr(fits[1])
