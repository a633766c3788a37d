"""The pursuit against the joint bound, over many simulated trials."""

import tracemalloc

import numpy as np
import pytest
from kernels.cases import K, noise_like
from monte_carlo import Effort
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

import basis_mismatch as bm

pytestmark = pytest.mark.slow


def error_over_bound(measurements, atoms, variance, snr_db, realisations, seed, each=25):
    """‖â − a‖² over its bound for ten pulses off the integers, as (realisations, each)."""
    rng = np.random.default_rng(seed)
    kernel, delays = K.Sinc(np.arange(atoms)), np.arange(atoms) + 0.37
    pulses, grid_std = kernel.atoms(delays), np.sqrt(variance)
    noise_variance = 10 ** (-snr_db / 10) / measurements
    ratios = np.empty((realisations, each))
    for row in ratios:
        sensing = rng.normal(0, measurements**-0.5, (measurements, atoms))
        grid = delays + rng.normal(0, grid_std, atoms)
        supports = [rng.choice(atoms, 10, replace=False) for _ in row]
        amplitudes = rng.normal(0, 10**-0.5, (each, 10))
        Y = (
            sensing
            @ np.array([pulses[:, s] @ a for s, a in zip(supports, amplitudes, strict=True)]).T
        )
        fit = bm.recover(
            Y + noise_like(Y, noise_variance, rng), kernel, grid, sensing, 10, grid_std
        )
        for trial, (support, a) in enumerate(zip(supports, amplitudes, strict=True)):
            found = slice(fit.count[trial])
            error = matched_error(
                delays[support], a, fit.positions[found, trial], fit.amplitudes[found, trial]
            )
            bound = bm.bounds.joint_crb(
                kernel, delays[support], a, noise_variance, sensing, grid_std
            )
            row[trial] = error / bound.amplitude_variance.sum()
    return ratios


def matched_error(positions, amplitudes, found_positions, found):
    """The squared error, in which a component with no partner within one cell counts in full."""
    distances = np.minimum(np.abs(positions[:, None] - found_positions), 1)
    true, estimated = linear_sum_assignment(distances)
    near = distances[true, estimated] < 1
    true, estimated = true[near], estimated[near]
    lone = np.r_[np.delete(amplitudes, true), np.delete(found, estimated)]
    return np.sum((amplitudes[true] - found[estimated]) ** 2) + lone @ lone


def decibels(ratios):
    return 10 * np.log10(np.mean(ratios))


@pytest.mark.parametrize("variance", [1e-6, 1 / 36])
def test_there_is_no_floor(variance):
    # Each ratio is near χ²₁₀/10, so the mean of 50 has a standard error of 0.3 dB.
    assert abs(decibels(error_over_bound(200, 300, variance, 160, 2, seed=0))) < 1.2


@pytest.mark.parametrize("variance", [1e-6, 1e-3, 1 / 36])
@pytest.mark.parametrize("snr_db", [40, 60, 80, 100, 120, 140])
def test_amplitude_error_meets_the_joint_bound(variance, snr_db, effort, record_property):
    ratios = error_over_bound(200, 300, variance, snr_db, effort.size(4, 20), seed=snr_db)
    record_property("figure", str(decibels(ratios)))
    effort.assert_on_bound(ratios.ravel(), decibels=0.7)


@pytest.mark.parametrize("variance", [1e-3, 1 / 36])
def test_runs_of_adjacent_pulses_are_untangled(variance):
    rng = np.random.default_rng(0)
    kernel, delays = K.Sinc(np.arange(100)), np.arange(100) + 0.37
    for _ in range(15):
        sensing, grid = rng.normal(size=(80, 100)), rng.normal(delays, np.sqrt(variance))
        positions = delays[40 + np.sort(rng.choice(5, 4, replace=False))]
        y = sensing @ kernel.atoms(positions) @ rng.normal(size=4) + rng.normal(0, 1e-6, 80)
        fit = bm.recover(y, kernel, grid, sensing, 4, np.sqrt(variance))
        np.testing.assert_allclose(np.sort(fit.positions), positions, atol=1e-3)


def test_few_measurements_rarely_fail(record_property):
    rate = np.mean(error_over_bound(50, 200, 1e-3, 60, 40, seed=1) > 100)
    record_property("figure", str(rate))
    assert rate <= 0.01


def test_tones_of_unknown_number_from_a_subset_of_samples(effort, record_property):
    rng = np.random.default_rng(2)
    right, alarms, ratios, covered = [], [], [], []
    while len(right) < effort.size(80, 500):
        frequencies = np.sort(rng.uniform(-0.5, 0.5, rng.integers(2, 9)))
        if np.diff(frequencies, append=frequencies[0] + 1).min() < 2 / 256:
            continue
        kernel = K.Tone(rng.choice(256, 102, replace=False))
        levels = rng.uniform(10, rng.choice([10, 30]), len(frequencies))
        amplitudes = 10 ** (levels / 20) * np.exp(2j * np.pi * rng.random(len(levels)))
        y = kernel.atoms(frequencies) @ amplitudes
        fit = bm.recover(y + noise_like(y, 1, rng), kernel)
        errors = np.abs((fit.positions - frequencies[:, None] + 0.5) % 1 - 0.5)
        bound = bm.bounds.joint_crb(kernel, frequencies, amplitudes, 1)
        right.append(fit.count == len(frequencies))
        ratios.extend(errors.min(1) ** 2 / bound.position_variance)
        covered.extend(errors.min(1) < 1.96 * fit.position_std[errors.argmin(1)])
        alarms.extend(bm.recover(noise_like(y, 1, rng, [2]), kernel).count > 0)
    record_property(
        "figure", str((np.mean(right), decibels(ratios), np.mean(covered), np.mean(alarms)))
    )
    effort.assert_rare(~np.array(right), limit=0.03, usual=0.01)
    effort.assert_on_bound(ratios, decibels=1)
    effort.assert_rare(~np.array(covered), limit=0.07, usual=0.05)
    effort.assert_rare(covered, limit=0.97, usual=0.95)
    effort.assert_rare(alarms, limit=0.02, usual=0.01)


@pytest.mark.parametrize("sparsity", [None, 2])
def test_tones_half_a_bin_apart_are_resolved(sparsity, effort, record_property):
    rng = np.random.default_rng(3)
    kernel = K.Tone(np.arange(64))
    pairs = rng.uniform(-0.45, 0.45, (effort.size(100, 500), 1)) + np.array([0, 0.5 / 64])
    Y = np.array([kernel.atoms(pair) @ np.exp(2j * np.pi * rng.random(2)) for pair in pairs]).T
    fit = bm.recover(Y + noise_like(Y, 1e-3, rng), kernel, sparsity=sparsity)
    near = np.abs(np.sort(fit.positions[:2], axis=0) - pairs.T).max(0) < 0.25 / 64
    record_property("figure", str(np.mean(near & (fit.count == 2))))
    effort.assert_rare(~near | (fit.count != 2), limit=0.05, usual=0.01)


@pytest.mark.parametrize("noise", ["white", "local"])
@pytest.mark.parametrize(
    "kernel",
    [K.Sinusoid(np.arange(512)), K.Sinc(np.arange(450))],
    ids=repr,
)
def test_false_alarms_come_at_the_stated_rate(kernel, noise, effort):
    records = effort.size(60, 150) if isinstance(kernel, K.Sinc) else 150
    Y = np.random.default_rng(4).normal(size=(len(kernel.samples), records))
    rate = np.mean(bm.recover(Y, kernel, false_alarm=0.2, noise=noise).count > 0)
    assert rate == pytest.approx(0.2, abs=3 * np.sqrt(0.2 * 0.8 / records))


@pytest.mark.parametrize(("size", "full"), [(256, 100), (512, 10), (1024, 100)])
@pytest.mark.parametrize("kind", [K.Sinusoid, K.Tone])
def test_local_noise_gives_honest_intervals_in_red_noise(kind, size, full, effort, record_property):
    rng, records = np.random.default_rng(5), effort.size(10, full)
    kernel, covered, spurious = kind(np.arange(size)), [], 0
    for _ in range(records):
        frequencies = np.array([0.04, 0.17, 0.36]) + rng.uniform(-0.02, 0.02, 3)
        deviations = 1 / np.abs(1 - 0.9 * np.exp(-2j * np.pi * frequencies))
        amplitudes = 25 * deviations / np.sqrt(size) * np.exp(2j * np.pi * rng.random(3))
        y = kernel.atoms(frequencies) @ amplitudes
        y = y.real if kernel.real_part else y
        red = lfilter([1], [1, -0.9], noise_like(np.r_[y, y], 1, rng))[size:]
        fit = bm.recover(y + red, kernel, noise="local")
        errors = np.abs(fit.positions - frequencies[:, None])
        covered.extend(errors.min(1) < 1.96 * fit.position_std[errors.argmin(1)])
        spurious += np.sum(errors.min(0) > 0.5 / size)
    record_property("figure", str((np.mean(covered), spurious / records)))
    Effort(records == full).assert_rare(~np.array(covered), limit=0.1, usual=0.05)
    assert spurious / records <= 0.2


def test_twenty_tones_in_many_scattered_samples_fit_in_memory(record_property):
    rng = np.random.default_rng(6)
    kernel = K.Sinusoid(rng.uniform(0, 1e5, 100_000))
    frequencies = np.sort(rng.uniform(0.01, 0.45, 20))
    y = (kernel.atoms(frequencies) @ np.exp(2j * np.pi * rng.random(20))).real
    tracemalloc.start()
    fit = bm.recover(y + noise_like(y, 1, rng), kernel, noise="local")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    record_property("figure", str(peak / 1e6))
    np.testing.assert_allclose(np.sort(fit.positions), frequencies, rtol=0, atol=0.02 / 1e5)
    assert peak < 0.7e9


@pytest.mark.parametrize(
    ("kernel", "grid", "measurements"),
    [
        (K.LineArray(np.arange(16) / 2), np.linspace(-60, 60, 90), None),
        (K.Gaussian(np.arange(48), 1), np.arange(48.0), 30),
        (K.Sinc(np.arange(48)), np.arange(96) / 2, 30),
    ],
    ids=["line-array", "gaussian", "sinc"],
)
def test_a_tight_prior_on_a_fine_grid_does_not_pin_a_wrong_first_pick(kernel, grid, measurements):
    rng = np.random.default_rng(8)
    grid_std, failures = 0.01 * (grid[1] - grid[0]), 0
    for _ in range(60):
        support = rng.integers(0, len(grid) // 5, 3) + np.arange(3) * (2 * len(grid) // 5)
        sensing = measurements and rng.normal(size=(measurements, len(kernel.samples)))
        y = kernel.atoms(grid[support]) @ rng.choice([-1, 1], 3)
        y = sensing @ y if measurements else y
        nominal = rng.normal(grid, grid_std)
        fit = bm.recover(y + noise_like(y, 1e-8, rng), kernel, nominal, sensing, 3, grid_std)
        failures += sorted(fit.support) != support.tolist()
    assert failures == 0


def test_noise_on_few_scattered_samples_yields_no_pairs_of_lines():
    rng = np.random.default_rng(2)
    kernel, records = K.Sinusoid(np.sort(rng.uniform(0, 40, 40))), 200
    rate = np.mean(bm.recover(rng.normal(size=(40, records)), kernel).count > 0)
    assert rate < 0.01 + 3 * np.sqrt(0.01 / records)


def test_equal_tones_that_hide_each_other_in_a_short_record_are_found(record_property):
    """Five in 32 samples, at 5 dB in all. Superfast line spectral estimation finds all in half."""
    rng, kernel, records = np.random.default_rng(1), K.Tone(np.arange(32)), 60
    places = (np.arange(5)[:, None] + 0.65 * rng.random((5, records))) / 5 - 0.49
    phases = np.exp(2j * np.pi * rng.random((5, records)))
    y = np.transpose([kernel.atoms(p) @ a for p, a in zip(places.T, phases.T, strict=True)])
    fit = bm.recover(y + 10**0.1 * (rng.normal(size=(32, records, 2)) @ [1, 1j]) / 2**0.5, kernel)
    near = np.abs(np.sort(fit.positions, 0)[:5] - places) < 0.5 / 32
    rate = np.mean(near.all(0) & (fit.count == 5))
    record_property("figure", f"{rate:.2f}")
    assert rate > 0.5 + 2 * np.sqrt(0.25 / records)
