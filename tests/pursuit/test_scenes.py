"""`recover` at its defaults on noise of many kinds, uneven samples, and crowds of components."""

from functools import cache

import numpy as np
import pytest
from kernels.cases import K, noise_like
from monte_carlo import CHANCE
from pursuit import scenes
from scipy.signal import lfilter
from scipy.stats import binom, chi2, poisson

import basis_mismatch as bm

slow = pytest.mark.slow
# These tests share the fits of `outcome`.
together = pytest.mark.xdist_group("scenes")


@cache
def outcome(name, share=2):
    """Over 1/share of a scene's records: how many were missed, invented and warned of; each z."""
    draw = scenes.SCENES[name]
    records = [draw(np.random.default_rng([11, index])) for index in range(draw.records // share)]
    fits = list(map(scenes.fitted, records))
    missed, invented, z = zip(*map(scenes.compared, records, fits), strict=True)
    # Exact data too can leave a position or a size open.
    warned = sum(bool({note.kind for note in fit.notes} - {"alias", "cancelling"}) for fit in fits)
    return len(records), sum(missed), sum(invented), warned, np.concatenate(z)


def bars_are_honest(z, slack):
    """Whether errors have the size of their bars, to within sampling error and a factor `slack`."""
    low, high = np.sqrt(chi2.ppf([CHANCE, 1 - CHANCE], len(z)) / len(z))
    return low / slack < np.sqrt(np.mean(z**2)) < high * slack


@slow
@together
@pytest.mark.parametrize("name", scenes.SCENES)
def test_a_scene(name, effort):
    draw = scenes.SCENES[name]
    records, missed, invented, warned, z = outcome(name, effort.size(3, 2))
    assert missed <= binom.isf(CHANCE, missed + len(z), draw.missed)
    assert invented <= poisson.isf(CHANCE, draw.spurious * records)
    assert not draw.exact or warned <= binom.isf(CHANCE, records, 0.05)
    assert not (draw.bars and len(z)) or bars_are_honest(z, 1.15)


@slow
@together
@pytest.mark.parametrize("exact", [True, False])
def test_intervals_over_all_scenes_are_neither_narrow_nor_wide(exact, effort, record_property):
    names = [name for name, draw in scenes.SCENES.items() if draw.bars and draw.exact == exact]
    z = np.concatenate([outcome(name, effort.size(3, 2))[-1] for name in names])
    record_property("figure", str((len(z), np.mean(np.abs(z) < 1.96), np.sqrt(np.mean(z**2)))))
    assert bars_are_honest(z, 1.05)
    assert not bars_are_honest(z / 1.25, 1.05) and not bars_are_honest(z * 1.25, 1.05)


@slow
@together
@pytest.mark.parametrize("name", ["white", "pink", "spikes"])
def test_intervals_are_neither_narrow_nor_wide(name):
    z = outcome(name)[-1]
    assert bars_are_honest(z, 1.0) and not bars_are_honest(z / 1.5, 1.0)


@slow
@pytest.mark.parametrize(
    ("size", "count", "keep", "snr_db", "records", "least"),
    [(256, 64, 1, 30, 30, 0.9), (256, 85, 1, 30, 30, 0.8), (64, 10, 0.5, 20, 100, 0.85)],
)
def test_every_tone_of_a_crowd_is_found(
    size, count, keep, snr_db, records, least, effort, record_property
):
    rng, records = np.random.default_rng(0), effort.size(records // 3, records)
    drawn = [scenes.crowded(rng, size, count, keep, snr_db) for _ in range(records)]
    missed = np.array([scenes.compared(record, scenes.fitted(record))[0] for record in drawn])
    record_property("figure", str(np.mean(missed == 0)))
    effort.assert_rare(missed, limit=1 - least, usual=0.01)


def errors_over_bound(kernel, y, positions, amplitudes, variance, shapes=None):
    fit = bm.recover(y, kernel)
    bound = bm.bounds.joint_crb(kernel, positions, amplitudes, variance, shapes=shapes)
    return np.abs(fit.positions - positions[:, None]).min(1) ** 2 / bound.position_variance


@slow
def test_eleven_damped_lines_meet_the_bound(effort, record_property):
    rng, ratios = np.random.default_rng(1), []
    for _ in range(effort.size(10, 40)):
        record = scenes.damped_lines(rng, 7.0)
        truth = record.truth, scenes.LINE_SIZES + 0j, 49.0, scenes.LINE_DAMPINGS
        ratios.append(errors_over_bound(record.kernel, record.y, *truth))
    record_property("figure", str(10 * np.log10(np.mean(ratios))))
    effort.assert_on_bound(ratios, decibels=1)


@slow
def test_three_tones_within_a_bin_meet_the_bound(effort, record_property):
    rng, kernel, ratios = np.random.default_rng(2), K.Tone(np.arange(64)), []
    for _ in range(effort.size(100, 400)):
        positions = rng.uniform(-0.4, 0.4) + 0.3 * np.arange(3) / 64
        amplitudes = np.exp(2j * np.pi * rng.random(3))
        y = kernel.atoms(positions) @ amplitudes
        y += noise_like(y, 1e-5, rng)
        ratios.append(errors_over_bound(kernel, y, positions, amplitudes, 1e-5))
    record_property("figure", str(10 * np.log10(np.mean(ratios))))
    effort.assert_on_bound(ratios, decibels=1)


@pytest.mark.parametrize(
    ("size", "records"), [(128, 30), *(pytest.param(n, 150, marks=slow) for n in (64, 512))]
)
def test_learning_white_noise_costs_nothing(size, records, record_property):
    rng, errors = np.random.default_rng(3), {"white": [], "local": []}
    for _ in range(records):
        record = scenes.white(rng, size)
        for noise, each in errors.items():
            fit = bm.recover(record.y, record.kernel, noise=noise)
            each.append(np.abs(fit.positions - record.truth[:, None]).min(1) ** 2)
    cost = 10 * np.log10(np.mean(errors["local"]) / np.mean(errors["white"]))
    record_property("figure", str(cost))
    assert cost < 0.3


@slow
def test_weak_neighbours_in_white_noise_are_not_taken_for_its_colour():
    rng, t, missed = np.random.default_rng(4), np.arange(168.0), 0
    for _ in range(40):
        f = rng.uniform(0.02, 0.4) + np.arange(3) * rng.uniform(2, 5) / 168
        y = scenes.cosines(rng, t, f, 0.73) + rng.normal(size=168)
        record = scenes.Record(y, K.Sinusoid(t), f, 1 / 168)
        missed += scenes.compared(record, scenes.fitted(record))[0]
    assert missed <= binom.isf(CHANCE, 120, 0.03)


def test_a_crowd_is_found_though_its_highest_peaks_look_like_outliers():
    rng, t = np.random.default_rng(5), np.arange(96.0)
    f, phases = scenes.spread(rng, 12, 0.01, 0.49), rng.uniform(-0.9, 0.9, 12)
    y = np.cos(2 * np.pi * np.outer(t - 40, f) + phases).sum(1)
    assert abs(y[40]) > 3.5 * y.std()
    fit = bm.recover(y + rng.normal(0, 0.007, 96), K.Sinusoid(t))
    assert fit.count == 12 and not len(fit.outliers)


@slow
def test_lines_in_red_noise_are_not_taken_for_its_resonances():
    rng, t, missed = np.random.default_rng(6), np.arange(512.0), 0
    for _ in range(12):
        f = np.linspace(0.04, 0.4, 3) + rng.uniform(-0.02, 0.02, 3)
        sizes = 25 / 512**0.5 / np.abs(1 - 0.9 * np.exp(-2j * np.pi * f))
        y = np.exp(2j * np.pi * (np.outer(t, f) + rng.random(3))) @ sizes
        y += lfilter([2**0.5], [1, -0.9], scenes.normal(rng, 1024))[512:]
        record = scenes.Record(y.real, K.Sinusoid(t), f, 1 / 512)
        missed += scenes.compared(record, scenes.fitted(record))[0]
    assert missed <= binom.isf(CHANCE, 36, 0.02)
