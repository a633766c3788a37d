"""Inputs that break other tools, and the notes that a doubtful fit carries."""

import numpy as np
import pytest
from kernels.cases import K, noise_like
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import basis_mismatch as bm
from basis_mismatch.pursuit.fit import problem
from basis_mismatch.pursuit.search import loop

T = np.arange(400.0)
either_noise = pytest.mark.parametrize("noise", ["white", "local"])


def noisy(y, variance, seed=0):
    return y + noise_like(y, variance, np.random.default_rng(seed))


def kinds(fit):
    return {note.kind for note in fit.notes}


def test_far_time_origin_changes_only_the_stated_origin():
    y = noisy(np.exp(2j * np.pi * 0.123 * T), 0.01)
    near, far = bm.recover(y, K.Tone(T)), bm.recover(y, K.Tone(T + 2e9))
    assert_allclose(far.positions, near.positions, rtol=1e-12)
    assert_allclose(far.amplitudes, near.amplitudes, rtol=1e-9)
    assert (near.origin, far.origin) == (199.5, 2e9 + 199.5)
    assert abs(far.amplitudes[0] - np.exp(2j * np.pi * 0.123 * 199.5)) < 0.02


def test_a_sinusoid_has_its_peak_value_and_the_phase_of_a_cosine():
    fit = bm.recover(7 + 3 * np.cos(2 * np.pi * 0.0731 * (T - 199.5) + 0.4), K.Sinusoid(T))
    assert_allclose([*fit.positions, *abs(fit.amplitudes), *fit.phases], [0.0731, 3, 0.4])
    assert_allclose(fit.background, 7)


@either_noise
@pytest.mark.parametrize("y", [np.zeros(400), np.full(400, 0.1), noisy(np.full(400, 1e9), 1)])
def test_constant_or_pure_noise_gives_an_offset_and_no_components(y, noise):
    fit = bm.recover(y, K.Sinusoid(T), noise=noise)
    assert (fit.count, fit.notes, fit.background_names) == (0, (), ("offset",))
    assert fit.background[0] == pytest.approx(y.mean())
    assert fit.background_std[0] == pytest.approx(y.std() / 20, rel=0.3, abs=1e-12)


@pytest.mark.slow
@either_noise
@pytest.mark.parametrize("background", [None, "trend"])
@pytest.mark.parametrize(
    "drift", [T / 40, (T / 100) ** 2, 8 * np.exp(-T / 150), np.sqrt(T + 20), (T / 100 - 2) ** 3]
)
def test_a_drift_under_a_tone_gives_no_huge_component(drift, background, noise):
    y = noisy(drift + np.cos(2 * np.pi * 0.0731 * T), 0.01)
    fit = bm.recover(y, K.Sinusoid(T), background=background, noise=noise)
    tone = np.abs(fit.positions - 0.0731).argmin()
    assert np.abs(fit.amplitudes).max() < np.ptp(y)
    assert abs(fit.positions[tone] - 0.0731) < 4 * fit.position_std[tone]
    # Noise that is asserted to be white may be left with the drift, but then a note says so.
    if "poor fit" not in kinds(fit):
        assert 4 * fit.position_std[tone] < 1e-4
        assert abs(fit.amplitudes[tone]) == pytest.approx(1, abs=0.03)
    assert noise == "white" or "poor fit" not in kinds(fit)
    assert_allclose(
        fit.baseline + (K.Sinusoid(T).atoms(fit.positions) @ fit.amplitudes).real, fit.fitted
    )


@pytest.mark.slow
@either_noise
@pytest.mark.parametrize("sparsity", [None, 2, 3])
@pytest.mark.parametrize("envelope", [T / 400, (T - 200) / 200, np.exp(-T / 100)])
def test_a_changing_tone_gives_no_huge_pair(envelope, sparsity, noise):
    y = noisy(envelope * np.exp(2j * np.pi * 0.2 * T), 1e-6)
    fit = bm.recover(y, K.Tone(T), sparsity=sparsity, noise=noise)
    assert fit.count and np.abs(fit.amplitudes).max() < 2
    assert fit.notes


def test_a_true_pair_far_inside_one_bin_is_resolved_when_the_data_allow():
    positions = np.array([0.2, 0.2 + 0.15 / 400])
    fit = bm.recover(noisy(K.Tone(T).atoms(positions) @ [1, -0.9], 1e-12), K.Tone(T))
    assert_allclose(fit.positions, positions, atol=1e-3 / 400)


def test_an_imperfect_line_is_not_split_and_a_note_says_so():
    y = noisy(np.exp(-T / 1500) * np.cos(2 * np.pi * 0.2 * T + 2e-6 * (T - 200) ** 2), 1e-4)
    fit = bm.recover(y, K.Sinusoid(T), noise="local")
    assert fit.count == 1
    mean = np.mean(np.exp(-T / 1500 + 2e-6j * (T - 200) ** 2))
    assert abs(abs(fit.amplitudes[0]) - abs(mean)) < 3 * fit.amplitude_std[0]
    assert [note.component for note in fit.notes if note.kind == "envelope"] == [0]


def test_a_convincing_close_pair_stays_apart_under_local_noise():
    positions = np.array([0.2, 0.2 + 0.8 / 400])
    fit = bm.recover(noisy(K.Tone(T).atoms(positions) @ [1, 0.1j], 1e-4), K.Tone(T), noise="local")
    assert_allclose(fit.positions, positions, atol=0.03 / 400)
    assert not fit.notes


def test_a_line_array_searched_all_round_reports_the_mirror_image():
    kernel = K.LineArray(np.arange(12) / 2)
    y = noisy(kernel.atoms(25)[:, 0], 1e-3)
    assert not bm.recover(y, kernel).notes
    fit = bm.recover(y, kernel, search=(-180, 180))
    assert_allclose(fit.positions, [25], atol=0.2)
    assert [(n.kind, round(n.position)) for n in fit.notes] == [("alias", 155)]


def test_a_wide_array_searches_between_its_grating_lobes_and_reports_them():
    kernel = K.LineArray(np.arange(12))
    assert_allclose(kernel.limits, (-30, 30))
    fit = bm.recover(noisy(kernel.atoms(50)[:, 0], 1e-3), kernel)
    assert_allclose(fit.positions, [-13.53], atol=0.1)
    assert [(n.kind, round(n.position)) for n in fit.notes] == [("alias", 50)]


def test_daily_sampling_reports_the_alias_only_where_it_fits():
    days = np.arange(200) + np.random.default_rng(0).normal(0, 0.002, 200)
    kernel, clean = K.Sinusoid(days), np.cos(2 * np.pi * 0.83 * days)
    assert kernel.limits[1] < 0.5
    fit = bm.recover(noisy(clean, 0.25), kernel, search=(0, 1))
    found = [*fit.positions, *(note.position for note in fit.notes if note.kind == "alias")]
    assert_allclose(sorted(found), [0.17, 0.83], atol=1e-3)
    sharp = bm.recover(noisy(clean, 1e-6), kernel, search=(0, 1))
    assert_allclose(sharp.positions, [0.83], atol=1e-5)
    assert not sharp.notes


def test_more_sources_than_sensors_is_refused_with_the_numbers():
    with pytest.raises(ValueError, match="sparsity is 9, but 8 measurements determine at most 7"):
        bm.recover(
            np.ones((8, 50), complex), K.LineArray(np.arange(8) / 2), sparsity=9, snapshots=True
        )


@pytest.mark.parametrize(("noise", "kind"), [("white", "poor fit"), ("local", "coloured noise")])
def test_a_wrong_model_gets_a_note(noise, kind):
    chirp = noisy(np.cos(2 * np.pi * (0.05 * T + 2e-4 * T**2)), 0.01)
    assert kind in kinds(bm.recover(chirp, K.Sinusoid(T), sparsity=2, noise=noise))


@either_noise
def test_an_outlier_and_understated_errors_are_named(noise):
    y = noisy(np.cos(T), 0.01)
    assert not bm.recover(y, K.Sinusoid(T), errors=0.1, noise=noise).notes
    assert kinds(bm.recover(y, K.Sinusoid(T), errors=0.03, noise=noise)) == {"scatter"}
    y[17] += 1.5
    fit = bm.recover(y, K.Sinusoid(T), noise=noise)
    assert [note.sample for note in fit.notes] == [17]
    assert fit.outliers.tolist() == ([17] if noise == "local" else [])


def test_an_outlier_changes_the_fit_no_more_than_leaving_it_out():
    y = noisy(np.cos(T), 0.01)
    without = bm.recover(np.delete(y, 90), K.Sinusoid(np.delete(T, 90)))
    y[90] = -999
    fit = bm.recover(y, K.Sinusoid(T))
    assert_allclose(fit.positions, without.positions, atol=0.01 * without.position_std[0])
    assert_allclose(fit.position_std, without.position_std, rtol=0.01)
    assert fit.noise_variance == pytest.approx(without.noise_variance, rel=0.01)


def test_an_echo_just_before_zero_is_not_reported_a_period_later():
    frequencies = 1e9 + 1e6 * T
    fit = bm.recover(noisy(np.exp(2j * np.pi * frequencies * 13.5e-9), 1e-4), K.Delay(frequencies))
    assert_allclose(fit.positions, [-13.5e-9], rtol=1e-3)
    assert_allclose(fit.search, (-50e-9, 950e-9))


def test_a_rounded_clock_is_read_as_regular_and_true_times_are_not():
    regular = np.arange(1000) / 44100
    for times, noted in (regular, {"clock"}), (regular.round(5), set()):
        y = noisy(np.cos(2 * np.pi * 9000 * times), 1e-4)
        fit = bm.recover(y, K.Sinusoid(regular.round(5)))
        assert (fit.count, kinds(fit)) == (1, noted)
        assert_allclose(fit.samples, times, atol=1e-7)


def test_a_strong_line_outside_the_search_gets_a_note():
    fit = bm.recover(noisy(np.cos(2 * np.pi * 0.3 * T), 0.01), K.Sinusoid(T), search=(0.05, 0.2))
    (position,) = [note.position for note in fit.notes if note.kind == "incomplete"]
    assert position == pytest.approx(0.3, abs=1 / 400)


def test_a_search_that_runs_out_of_work_says_so(monkeypatch):
    weak = np.cos(np.outer(T, np.linspace(1.5, 3, 6))) @ 0.5 ** np.arange(2, 8)
    y = np.cos(T) + weak + lfilter([1], [1, -0.9], noisy(0 * T, 1e-5))
    assert "limit" not in kinds(bm.recover(y, K.Sinusoid(T)))
    for module in problem, loop.moves:
        monkeypatch.setattr(module, "BUDGET", 0)
    assert "limit" in kinds(bm.recover(y, K.Sinusoid(T)))


def test_too_few_too_many_and_out_of_range_components_are_noted():
    kernel = K.Tone(T)
    y = noisy(kernel.atoms([0.1, 0.3]) @ [1, 0.5], 0.01)
    assert "incomplete" in kinds(bm.recover(y, kernel, sparsity=1))
    assert kinds(bm.recover(y, kernel, sparsity=3)) == {"weak"}
    assert "edge" in kinds(bm.recover(y, kernel, search=(0.1005, 0.4), sparsity=2))
    limited = bm.recover(y, kernel, max_components=1)
    assert limited.stop_reason == "limit" and "incomplete" in kinds(limited)


@pytest.mark.slow
def test_a_transient_at_the_start_draws_no_broad_lines():
    kernel = K.Tone(T, free_damping=True)
    y = noisy(kernel.atoms([0.1], [0.01])[:, 0], 1e-4)
    y[:3] += [3, 1.5j, -0.7]
    fit = bm.recover(y, kernel, noise="local")
    assert fit.count == 1 and fit.outliers.tolist() == [0, 1, 2]
    assert_allclose([abs(fit.amplitudes[0]), fit.shapes[0]], [1, 0.01], rtol=0.01)


def test_a_component_whose_error_exceeds_the_data_is_not_kept():
    """A slowly damped constant and the offset would make a trend between them."""
    y = np.random.default_rng(0).standard_t(2, 12).cumsum()
    fit = bm.recover(y, K.Tone(np.arange(12), damping=0.004), noise="white")
    assert (np.abs(fit.amplitudes) < 10 * np.ptp(y)).all()


def test_rounding_to_single_precision_is_no_component():
    fit = bm.recover(np.cos(2 * np.pi * T / 10).astype(np.float32), K.Sinusoid(T))
    assert (fit.count, fit.stop_reason) == (1, "exact")
