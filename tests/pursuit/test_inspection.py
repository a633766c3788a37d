"""Faults of the record itself: padding, clipping, steps, a late start and a rounded clock."""

import numpy as np
import pytest
from kernels.cases import K
from numpy.testing import assert_allclose, assert_array_equal

import basis_mismatch as bm

TAU, T = 2 * np.pi, np.arange(360.0)


def noise(level, seed=0):
    return np.random.default_rng(seed).normal(0, level, len(T))


def assert_finds(fit, positions, sizes, *kinds):
    assert fit.count == len(positions)
    assert (np.abs(fit.positions - positions) < 4 * fit.position_std).all()
    assert (np.abs(np.abs(fit.amplitudes) - sizes) < 4 * fit.amplitude_std).all()
    assert (fit.amplitude_std < 0.03 * np.abs(sizes)).all()
    assert {note.kind for note in fit.notes} == set(kinds)
    assert fit.verdict == "sound"


@pytest.mark.parametrize("run", [slice(0, 70), slice(150, 200), slice(280, None)])
@pytest.mark.parametrize("value", [0.0, 3.2, -9.0])
def test_a_constant_run_is_set_aside(run, value):
    y = 3 + np.cos(TAU * 0.071 * T) + noise(0.05)
    y[run] = value
    fit = bm.recover(y, K.Sinusoid(T))
    assert_finds(fit, [0.071], [1], "dead")
    assert fit.fitted.shape == y.shape and not fit.residual[run].any()


@pytest.mark.parametrize(("low", "high"), [(-0.8, 0.8), (-np.inf, 0.5)])
def test_a_clipped_wave_has_its_whole_amplitude(low, high):
    y = np.cos(TAU * np.outer(T, [0.0313, 0.127])) @ [1, 0.1] + noise(0.01)
    fit = bm.recover(y.clip(low, high), K.Sinusoid(T))
    assert_finds(fit, [0.0313, 0.127], [1, 0.1], "clipped")
    assert fit.fitted.max() > 1


def test_a_saturated_peak_has_its_whole_area():
    y = K.Peak(T, share=0).atoms([120.4, 250.0], [14, 11]) @ [300, 50] + noise(0.03)
    assert_finds(bm.recover(y.clip(max=12), K.Peak(T)), [120.4, 250], [300, 50], "clipped")


def test_coarse_rounding_is_neither_clipping_nor_padding():
    y = np.round(4 * np.cos(TAU * 0.0113 * T) + noise(0.4))
    assert_finds(bm.recover(y, K.Sinusoid(T)), [0.0113], [4])


@pytest.mark.parametrize("steps", [{140: 0.8}, {60: -2.0, 290: 1.5}])
def test_a_step_is_part_of_the_baseline(steps):
    baseline = sum(size * (start <= T) for start, size in steps.items())
    fit = bm.recover(baseline + 0.3 * np.cos(TAU * 0.02 * T) + noise(0.03), K.Sinusoid(T))
    assert_finds(fit, [0.02], [0.3], "step")
    assert {note.sample for note in fit.notes} == set(steps)
    assert_allclose(fit.baseline, baseline, atol=0.02)


def test_samples_before_a_decay_show_its_onset():
    y = 0.5 + 2 * np.exp(-0.03 * (T - 45)) * (T >= 45) + noise(0.02)
    fit = bm.recover(y, K.Decay(T))
    assert_finds(fit, [0.03], [2])
    assert fit.origin == 45


def test_decays_of_opposite_signs_are_no_onset():
    y = np.exp(-np.outer(T, [0.02, 0.3])) @ [2, -1.5] + noise(0.005)
    fit = bm.recover(y, K.Decay(T))
    assert_finds(fit, [0.02, 0.3], [2, 1.5])
    assert "onset" not in fit.shared


@pytest.mark.parametrize("sign", [1, -1])
def test_peaks_and_dips_are_found_alike(sign):
    y = 7 + sign * K.Peak(T, share=0.5).atoms([100, 230], [9, 12]) @ [20, 8] + noise(0.01)
    fit = bm.recover(y, K.Peak(T))
    assert_finds(fit, [100, 230], [20, 8])
    assert (np.sign(fit.amplitudes) == sign).all()
    assert (bm.recover(y, K.Peak(T), positive=True, sparsity=1).amplitudes > 0).all()


def test_a_clock_with_three_significant_digits_is_read_as_regular():
    t = 0.0237 * (T - 100)
    printed = np.array([float(f"{each:.2e}") for each in t])
    fit = bm.recover(np.cos(TAU * 3.1 * t) + noise(0.005), K.Sinusoid(printed))
    assert_finds(fit, [3.1], [1], "clock")
    assert_allclose(fit.samples, t, atol=1e-3)


def test_nightly_times_are_kept_as_they_are():
    rng = np.random.default_rng(3)
    t = np.sort(rng.choice(500, 90, replace=False) + rng.uniform(-0.1, 0.1, 90))
    fit = bm.recover(np.cos(TAU * t / 0.71) + rng.normal(0, 0.1, 90), K.Sinusoid(t))
    assert_array_equal(fit.samples, t)
    assert_finds(fit, [1 / 0.71], [1])


def test_each_record_of_a_batch_has_its_own_faults():
    clean = np.cos(TAU * 0.0313 * T) + noise(0.01)
    batch = bm.recover(np.c_[clean, clean.clip(-0.7, 0.7)], K.Sinusoid(T))
    assert [{note.kind for note in notes} for notes in batch.notes] == [set(), {"clipped"}]
    assert (np.abs(np.abs(batch.amplitudes) - 1) < 4 * batch.amplitude_std).all()
