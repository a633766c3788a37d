"""Counts, positive amplitudes, harmonics, onsets and powers, each against an independent answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernels.cases import K, noise_like
from numpy.testing import assert_allclose
from pursuit import scenes
from scipy.optimize import minimize

import basis_mismatch as bm

T = np.arange(200.0)


def test_counts_give_the_maximum_of_poissons_likelihood():
    y = np.random.default_rng(0).poisson(12 * np.exp(-0.04 * T) + 1.5)
    fit = bm.recover(y, K.Decay(T), errors="poisson")

    def cost(p):
        mean = np.exp(p[0] - p[1] / 100 * T) + np.exp(p[2])
        return (mean - y * np.log(mean)).sum()

    best = minimize(cost, [2.5, 4, 0.4]).x
    assert_allclose(fit.positions, best[1] / 100, atol=0.02 * fit.position_std[0])
    assert_allclose(fit.background, np.exp(best[2]), atol=0.02 * fit.background_std[0])
    own = bm.recover(y, K.Decay(T), errors=np.sqrt(y.clip(1)), noise="white", sparsity=1)
    assert own.background[0] < np.exp(best[2]) - 2 * fit.background_std[0]


@pytest.mark.parametrize("factor", [1, 10])
def test_dead_channels_do_not_pull_the_baseline_down(factor):
    mean = factor * (20 + 900 * K.Peak(T).atoms([90.3], 5)[:, 0]) * (T >= 15) * (T < 190)
    fit = bm.recover(np.random.default_rng(1).poisson(mean), K.Peak(T), errors="poisson")
    assert fit.count == 1 and "dead" in [note.kind for note in fit.notes]
    assert abs(fit.amplitudes[0] - 900 * factor) < 3 * fit.amplitude_std[0]


def test_zeros_around_a_peak_without_a_background_are_not_dead():
    mean = 3000 * K.Peak(T, 6, 0).atoms([90.3])[:, 0]
    fit = bm.recover(np.random.default_rng(1).poisson(mean), K.Peak(T), errors="poisson")
    assert fit.count == 1 and not fit.notes
    assert abs(fit.amplitudes[0] - 3000) < 3 * fit.amplitude_std[0]
    assert fit.amplitude_std[0] == pytest.approx(3000**0.5, rel=0.15)


def test_zeros_after_a_decay_without_a_background_are_not_dead():
    counts = np.random.default_rng(1).poisson(3000 * np.exp(-T / 12))
    fit = bm.recover(counts, K.Decay(T), errors="poisson")
    assert fit.count == 1 and not fit.notes and not counts[-60:].any()
    assert abs(fit.positions[0] - 1 / 12) < 3 * fit.position_std[0]


def test_a_dip_is_a_component_only_if_amplitudes_may_be_negative():
    kernel = K.Peak(T, 6, 0.3)
    y = kernel.atoms([50, 130]) @ [10, -10]
    y += noise_like(y, 1e-3, np.random.default_rng(0))
    assert_allclose(np.sort(bm.recover(y, kernel, positive=False).amplitudes), [-10, 10], rtol=0.05)
    assert (bm.recover(y, kernel).amplitudes > 0).all()


@settings(max_examples=15)
@given(st.integers(0, 999), st.sampled_from([None, 1, 3]), st.sampled_from(["white", "local"]))
def test_no_amplitude_is_negative_whatever_the_data(seed, sparsity, noise):
    y, kernel = np.random.default_rng(seed).normal(size=60).cumsum(), K.Gaussian(T[:60], 3)
    fit = bm.recover(y, kernel, sparsity=sparsity, noise=noise, positive=True)
    assert (fit.amplitudes >= 0).all()


@pytest.mark.parametrize("sizes", [[1, 0, 0.4, 0, 0.2], [0, 1, 0.7, 0.5], [0.2, 1, 0, 0, 0, 0.3]])
@pytest.mark.parametrize("sparsity", [None, 1])
def test_a_series_has_its_fundamental_and_each_harmonic(sizes, sparsity):
    rng = np.random.default_rng(0)
    y = scenes.cosines(rng, T, 0.0371 * np.arange(1, len(sizes) + 1), np.array(sizes))
    fit = bm.recover(y + rng.normal(0, 0.02, 200), K.Harmonics(T), sparsity=sparsity)
    assert fit.count == 1 and abs(fit.positions[0] - 0.0371) < 4 * fit.position_std[0]
    found = np.abs(fit.harmonics[0])
    assert_allclose(found, np.pad(sizes, (0, len(found) - len(sizes))), atol=4 * 0.02 / 10)
    assert abs(fit.amplitudes[0]) == pytest.approx(np.linalg.norm(found))


def test_a_search_range_is_that_of_the_fundamental():
    rng = np.random.default_rng(0)
    y = scenes.cosines(rng, T, 0.0371 * np.arange(1, 5), 1.0) + rng.normal(0, 0.02, 200)
    fit = bm.recover(y, K.Harmonics(T), search=(0.02, 0.05))
    assert_allclose(np.abs(fit.harmonics[:, :4]), [[1, 1, 1, 1]], atol=0.01)
    assert not fit.notes


@pytest.mark.parametrize("family", [K.Tone, K.Sinusoid])
@pytest.mark.parametrize("onset", [7.4, 83.7])
def test_a_ring_down_is_fitted_from_its_onset(family, onset):
    y = 2 * np.exp((2j * np.pi * 0.13 - 0.03) * (T - onset)) * (onset < T)
    y = y.real if family is K.Sinusoid else y
    y = y + noise_like(y, 1e-4, np.random.default_rng(0))
    fit = bm.recover(y, family(T, free_damping=True))
    assert fit.count == 1 and not fit.notes
    assert fit.origin == np.ceil(onset) and abs(fit.shared["onset"] - onset) < 0.5
    assert fit.shared_std["onset"] == pytest.approx(12**-0.5)
    assert abs(fit.amplitudes[0]) == pytest.approx(
        2 * np.exp(-0.03 * (fit.origin - onset)), rel=0.01
    )


def test_lines_that_cancel_at_first_have_no_onset():
    kernel = K.Tone(T, free_damping=True)
    y = kernel.atoms([0.1, 0.108], 0.005) @ [1, -1]
    fit = bm.recover(y + noise_like(y, 1e-6, np.random.default_rng(0)), kernel)
    assert (fit.count, fit.origin, fit.shared) == (2, 0, {})


def test_powers_give_the_maximum_of_the_gaussian_likelihood():
    rng, x = np.random.default_rng(0), np.array([0, 1, 4, 6]) / 2
    angles, powers = np.array([-50, -22, 3, 25, 55.0]), np.array([1, 2, 0.5, 1.5, 3])
    y = scenes.steering(x, angles) * powers**0.5 @ scenes.normal(rng, 5, 2000)
    y += 0.5 * scenes.normal(rng, 4, 2000)
    fit, sample = bm.recover(y, K.LineArray(x), snapshots=True, uncorrelated=True), y @ y.conj().T

    def cost(p):
        atoms = scenes.steering(x, p[:5])
        covariance = atoms * p[5:10] @ atoms.conj().T + p[10] * np.eye(4)
        return (
            np.linalg.slogdet(covariance)[1]
            + np.linalg.solve(covariance, sample).trace().real / 2000
        )

    best, order = minimize(cost, [*angles, *powers, 0.25], tol=1e-7).x, np.argsort(fit.positions)
    assert fit.count == 5 and not fit.notes
    assert (np.abs(fit.positions[order] - best[:5]) < 0.05 * fit.position_std[order]).all()
    assert (np.abs(fit.powers[order] - best[5:10]) < 0.05 * fit.power_std[order]).all()
    assert fit.noise_variance == pytest.approx(best[10], rel=0.05)
    assert_allclose(fit.fitted + fit.residual, y)


def test_sources_that_are_not_uncorrelated_get_a_note():
    rng, x = np.random.default_rng(0), np.arange(8) / 2
    y = scenes.steering(x, [-20, 15]) @ scenes.normal(rng, 1, 300)[[0, 0]]
    y += 0.3 * scenes.normal(rng, 8, 300)
    fit = bm.recover(y, K.LineArray(x), snapshots=True, uncorrelated=True)
    assert "poor fit" in [note.kind for note in fit.notes]


@pytest.mark.parametrize("snapshots", [False, True])
def test_results_have_the_axes_of_a_frame(snapshots):
    kernel, rng = K.Product(K.Delay(T[:12]), K.Tone(T[:9])), np.random.default_rng(0)
    truth = np.array([[0.21, -0.3], [0.66, 0.12]])
    y = (kernel.atoms(truth) @ np.outer([2, 1], [1, 1j, -1])).reshape(12, 9, 3)
    fit = bm.recover(y + noise_like(y, 1e-6, rng), kernel, snapshots=snapshots, background="trend")
    assert fit.coordinates == ("delay", "frequency")
    assert fit.background_names == ("offset", "slope 1", "slope 2")
    assert_allclose(fit.positions, truth if snapshots else np.dstack([truth] * 3), atol=1e-3)
    assert_allclose(fit.fitted, y, atol=3e-3)
    assert not snapshots or fit.spectrum.power.shape == tuple(map(len, fit.spectrum.positions))


@pytest.mark.parametrize("snapshots", [8, 40])
@pytest.mark.parametrize("snr_db", [10, 30, 60])
def test_strong_uncorrelated_sources_are_found_from_few_snapshots(snapshots, snr_db):
    rng, x, angles = np.random.default_rng(0), np.arange(20) / 2, np.array([-31.0, 12, 40])
    y = scenes.steering(x, angles) * [1, 1, 0.3] @ scenes.normal(rng, 3, snapshots)
    y += noise_like(y, 10 ** (-snr_db / 10), rng)
    fit = bm.recover(y, K.LineArray(x), snapshots=True, uncorrelated=True)
    order = np.argsort(fit.positions)
    assert fit.count == 3 and not fit.notes
    assert (np.abs(fit.positions[order] - angles) < 4 * fit.position_std[order]).all()
