"""`recover` where the kernel is slightly wrong: what it reaches, and what it says."""

from functools import cache

import numpy as np
import pytest
from kernels.cases import K, noise_like
from numpy.testing import assert_allclose
from pursuit import scenes
from scipy.signal import lfilter
from scipy.stats import binom, exponnorm

import basis_mismatch as bm

pytestmark = pytest.mark.slow
X, ANGLES = np.arange(12) / 2, np.array([-23.0, 8, 19])


def array_data(rng, snr_db, gain_std=0, phase_std=0, sample_std=0, snapshots=40):
    """The snapshots, the sources' signals, and each sensor's gain and displacement."""
    signals = scenes.normal(rng, 3, snapshots)
    gain, phase, shifts = rng.normal(size=(3, 12)) * np.c_[[gain_std, phase_std, sample_std]]
    gains = (1 + gain) * np.exp(1j * phase)
    y = gains[:, None] * scenes.steering(X + shifts, ANGLES) @ signals
    return y + noise_like(y, 10 ** (-snr_db / 10), rng), signals, gains, shifts


def angles_over_bound(snr_db, size, records, seed=0, **options):
    """Each record's squared errors over the hybrid bound, and whether its count is right."""
    rng, ratios, right = np.random.default_rng(seed), [], []
    for _ in range(records):
        y, signals, *_ = array_data(rng, snr_db, size, size)
        fit = bm.recover(y, K.LineArray(X), snapshots=True, **options)
        bound = bm.bounds.joint_crb(
            K.LineArray(X), ANGLES, signals, 10 ** (-snr_db / 10), gain_std=size, phase_std=size
        )
        ratios.append(np.abs(fit.positions - ANGLES[:, None]).min(1) ** 2 / bound.position_variance)
        right.append(fit.count == 3)
    return np.array(ratios), np.array(right)


SNRS, ERRORS = [10, 30, 50], [0.01, 0.05, 0.15]


@cache
def told_nothing(snr_db, size, effort):
    # Small runs have draws of their own, so that all together measure the gap well.
    seed = 0 if effort.full else [snr_db, ERRORS.index(size)]
    return angles_over_bound(snr_db, size, effort.size(25, 150), seed)


@pytest.mark.xdist_group("angles")
@pytest.mark.parametrize("size", ERRORS)
@pytest.mark.parametrize("snr_db", SNRS)
def test_angles_meet_the_hybrid_bound_when_told_nothing(snr_db, size, effort, record_property):
    ratios, right = told_nothing(snr_db, size, effort)
    record_property("figure", str((10 * np.log10(ratios.mean()), right.mean())))
    effort.assert_on_bound(ratios, decibels=1)
    effort.assert_rare(~right, limit=0.03, usual=0.01)


@pytest.mark.xdist_group("angles")
def test_angles_meet_the_hybrid_bound_over_all_settings(effort):
    runs = [told_nothing(snr_db, size, effort) for snr_db in SNRS for size in ERRORS]
    ratios, right = map(np.concatenate, zip(*runs, strict=True))
    assert abs(10 * np.log10(ratios.mean())) < 1
    assert right.mean() >= 0.97


def test_learning_costs_nothing_on_an_exact_array(record_property):
    learnt, ignored = (angles_over_bound(20, 0, 100, mismatch=m)[0] for m in ("learn", "none"))
    record_property("figure", str(10 * np.log10(learnt.mean() / ignored.mean())))
    assert 10 * np.log10(learnt.mean() / ignored.mean()) < 0.5


def test_ignored_gains_give_false_sources():
    assert not angles_over_bound(30, 0.05, 3, mismatch="none")[1].any()


@pytest.mark.parametrize(
    "errors", [{"gain_std": 0.06}, {"gain_std": 0.06, "phase_std": 0.06}, {"sample_std": 0.01}]
)
def test_the_errors_are_named_and_returned_for_calibration(errors):
    y, _, gains, shifts = array_data(np.random.default_rng(1), 50, **errors, snapshots=200)
    fit = bm.recover(y, K.LineArray(X), snapshots=True)
    assert fit.mismatch == pytest.approx(errors, rel=0.5)
    assert [note.kind for note in fit.notes] == ["mismatch"]

    def seen(values, terms):
        """Without the polynomial that the sources' amplitudes and angles can imitate."""
        return values - np.polyval(np.polyfit(X, values, terms - 1), X)

    assert_allclose(seen(np.log(np.abs(fit.gains / gains)), 1), 0, atol=1e-3)
    assert_allclose(seen(np.angle(fit.gains / gains), 2), 0, atol=1e-3)
    assert_allclose(seen(fit.shifts - shifts, 2), 0, atol=3e-4)
    calibrated = bm.recover(y / fit.gains[:, None], K.LineArray(X + fit.shifts), snapshots=True)
    assert calibrated.count == 3 and not calibrated.mismatch


@pytest.mark.parametrize("seed", range(4))
def test_the_learnt_spread_is_the_one_expected_of_the_true_errors(seed):
    # The data show the places but for a line, which leaves ν = 10 errors. Given their sum of
    # squares S, the expected variance is S/(ν − 2), as in Student's t.
    y, _, _, shifts = array_data(np.random.default_rng(seed), 40, sample_std=0.02, snapshots=100)
    fit = bm.recover(y, K.LineArray(X), snapshots=True, gain_std=0, phase_std=0)
    squares = np.polyfit(X, shifts, 1, full=True)[1][0]
    assert fit.mismatch["sample_std"] == pytest.approx(np.sqrt(squares / 8), rel=0.015)


@pytest.mark.parametrize("shape", ["snapshots", "single", "sensed"])
def test_given_tolerances_give_the_hybrid_bound_though_the_data_are_exact(shape):
    rng, kernel = np.random.default_rng(2), K.LineArray(np.arange(48) / 2)
    sensing = rng.normal(size=(40, 48)) / 48**0.5 if shape == "sensed" else None
    signals = scenes.normal(rng, 3, 20) if shape == "snapshots" else np.array([1, 1j, -1])
    y = kernel.atoms(ANGLES) @ signals
    y = y if sensing is None else sensing @ y
    given = {"gain_std": 0.01, "phase_std": 0.03, "sample_std": 0.002}
    y += noise_like(y, 1e-2, rng)
    fit = bm.recover(y, kernel, sensing=sensing, snapshots=y.ndim == 2, **given)
    bound = bm.bounds.joint_crb(
        kernel, fit.positions, fit.amplitudes, fit.local_variance[0], sensing, **given
    )
    assert fit.count == 3 and fit.mismatch == given and not fit.notes
    assert_allclose(fit.position_std**2, bound.position_variance, rtol=0.25)


def test_amplitude_error_bars_allow_for_the_gains():
    rng, z = np.random.default_rng(3), []
    for _ in range(60):
        y, signals, *_ = array_data(rng, 40, 0.05, 0.05, snapshots=10)
        fit = bm.recover(y, K.LineArray(X), sparsity=3, snapshots=True)
        first = fit.positions.argmin()
        z.append((abs(fit.amplitudes[first, 0]) - abs(signals[0, 0])) / fit.amplitude_std[first, 0])
    assert np.std(z) == pytest.approx(1, abs=3 / np.sqrt(2 * 60))


def test_a_dead_sensor_is_an_outlier_and_not_a_spread_of_gains():
    y = array_data(np.random.default_rng(4), 30)[0]
    y[5] = 0
    fit = bm.recover(y, K.LineArray(X), snapshots=True)
    assert fit.count == 3 and fit.outliers.tolist() == [5] and not fit.mismatch


def test_jitter_is_measured():
    fit = scenes.fitted(scenes.jittered_clock(np.random.default_rng(5), 2000))
    assert fit.mismatch == pytest.approx({"sample_std": 0.02}, rel=0.15)


def test_fading_and_wander_are_measured():
    rng, t = np.random.default_rng(6), np.arange(1000.0)
    fading, shift = 0.04 * np.cos(t / 100), 2e-4 * np.sin(t / 130)
    y = 2 * (1 + fading) * np.cos(0.7 * t) + np.cos(2 * np.pi * np.cumsum(0.3 + shift))
    fit = bm.recover(y + noise_like(y, 1e-4, rng), K.Sinusoid(t), sparsity=2)
    assert fit.residual.std() == pytest.approx(0.01, rel=0.1)
    assert abs(fit.phases[0] - np.angle(np.exp(0.7j * fit.origin))) < 3 * fit.phase_std[0] < 0.01
    assert_allclose(fit.mismatch["fading"], [fading.std(), 0], atol=0.004)
    assert_allclose(fit.mismatch["wander"], [0, shift.std()], atol=2e-5)
    assert abs(fit.amplitudes[0]) == pytest.approx(
        2 + 2 * fading.mean(), abs=3 * fit.amplitude_std[0]
    )


def test_a_shared_line_shape_keeps_the_ratios_of_areas():
    rng, t = np.random.default_rng(7), np.arange(512.0)
    f, areas = np.array([-0.4, -0.23, -0.05, 0.1, 0.33]), np.array([3, 2, 1.5, 1, 0.5])
    shape = np.exp(-t / 300) * (0.9 + 0.1 * np.exp(-((t / 40) ** 2)))
    y = shape * (np.exp(2j * np.pi * np.outer(t, f)) @ areas)
    fit = bm.recover(y + noise_like(y, 1e-5, rng), K.Tone(t, free_damping=True))
    assert fit.mismatch.keys() == {"envelope"}
    assert_allclose(np.abs(fit.amplitudes) / abs(fit.amplitudes[3]), areas, rtol=0.003)


def test_exact_data_seldom_get_a_note_on_the_kernel(effort):
    draws = scenes.white, scenes.large_array, scenes.narrow_on_broad, scenes.close_pair
    each = range(effort.size(15, 30))
    records = [draw(np.random.default_rng([8, index])) for draw in draws for index in each]
    noted = sum(bool(scenes.fitted(record).mismatch) for record in records)
    assert noted <= binom.isf(1e-3, len(records), 0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mismatch": "all"}, "mismatch"),
        ({"gain_std": -0.1}, "gain_std must not be negative"),
        ({"phase_std": 0.1}, "have no phase"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        bm.recover(np.eye(300, 2), K.Sinc(np.arange(300)), **options)


def test_a_weak_echo_has_its_mean_amplitude_beside_a_strong_one_that_fades():
    f, delays, sizes = np.linspace(0.2, 1.7, 201), np.array([52.0, 33.0]), np.array([0.7, 0.1])
    losses = sizes * np.exp(-0.008 * np.outer(np.sqrt(f), delays))
    y = (losses * np.exp(-2j * np.pi * np.outer(f, delays))).sum(1)
    y = y + noise_like(y, 1e-6, np.random.default_rng(9))
    fit = bm.recover(y, K.Delay(f, loss=0), sparsity=2)
    assert (np.abs(np.abs(fit.amplitudes) - losses.mean(0)) < 3.5 * fit.amplitude_std).all()
    assert (fit.amplitude_std < 2e-4).all()


@pytest.mark.parametrize("tolerance", ["gain_std", "phase_std", "sample_std"])
@pytest.mark.parametrize("snapshots", [1, 4])
def test_data_without_noise_are_fitted_exactly_under_a_tolerance(tolerance, snapshots):
    y = K.LineArray(X).atoms(ANGLES) @ scenes.normal(np.random.default_rng(10), 3, snapshots)
    fit = bm.recover(y, K.LineArray(X), snapshots=True, **{tolerance: 0.02})
    assert_allclose(np.sort(fit.positions), ANGLES, atol=1e-6)


@pytest.mark.parametrize("given", [None, 0])
def test_three_lossy_echoes_share_a_loss_or_else_fade_and_do_not_wander(given):
    rng, f = np.random.default_rng(0), np.linspace(0.1, 2.1, 401)
    kernel, delays = K.Delay(f, loss=given), np.array([15.0, 30, 53])
    y = kernel.atoms(delays) * np.exp(-0.012 * np.outer(np.sqrt(f), delays)) @ [0.2, -0.1, 0.7]
    fit = bm.recover(y + noise_like(y, 4e-6, rng), kernel)
    assert fit.count == 3
    assert (np.abs(np.sort(fit.positions) - delays) < 2e-3).all()
    if given is None:
        assert abs(fit.shared["loss"] - 0.012 * 2.1**0.5) < 4 * fit.shared_std["loss"] < 1e-3
        assert (np.abs(np.abs(fit.amplitudes) - [0.7, 0.2, 0.1]) < 4 * fit.amplitude_std).all()
    else:  # The loss is real, so it changes each echo's amplitude and leaves its phase alone.
        assert (fit.mismatch["wander"] < 2e-3).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_peaks_share_a_tail_and_keep_their_apex_and_area(sign):
    x, centres, areas = np.arange(400.0), np.array([90.0, 200, 310]), np.array([9, 5, 2])
    fine = np.linspace(-20, 20, 400001)
    apex = fine[exponnorm.pdf(fine, 2, 0, 3).argmax()]
    y = exponnorm.pdf(sign * (x[:, None] - centres) + apex, 2, 0, 3) @ areas
    fit = bm.recover(y + noise_like(y, 4e-6, np.random.default_rng(0)), K.Peak(x))
    assert (np.abs(fit.positions - centres) < 4 * fit.position_std).all()
    assert (np.abs(fit.amplitudes - areas) < 4 * fit.amplitude_std).all()
    assert abs(fit.shared["tail"] - sign * 2 / 2.3548) < 4 * fit.shared_std["tail"] < 0.1


@pytest.mark.parametrize("side", [16, 17])
def test_gain_errors_give_no_false_sources_on_any_number_of_sensors(side):
    rng, truth = np.random.default_rng(side), np.array([[-20.0, 15], [30, 40]])
    kernel = K.Array(np.indices((side, side)).reshape(2, -1).T / 2)
    gains = 1 + 0.1 * scenes.normal(rng, side**2, 1)
    y = gains * kernel.atoms(truth) @ scenes.normal(rng, 2, 20)
    fit = bm.recover(y + noise_like(y, 1e-3, rng), kernel, snapshots=True)
    assert fit.count == 2
    order = np.argsort(fit.positions[:, 0])
    assert (np.abs(fit.positions[order] - truth) < 4 * fit.position_std[order]).all()
    assert abs(np.corrcoef(fit.gains, gains[:, 0])[0, 1]) > 0.95


def test_gains_and_colour_are_learnt_behind_a_sensing_matrix():
    rng, x = np.random.default_rng(11), np.arange(40) / 2
    sensing = scenes.normal(rng, 28, 40) / 6
    y = (1 + 0.07 * scenes.normal(rng, 40, 1)) * scenes.steering(x, ANGLES[:2])
    y = sensing @ y @ scenes.normal(rng, 2, 25) + 0.01 * scenes.normal(rng, 28, 25)
    fit = bm.recover(y, K.LineArray(x), sensing=sensing, snapshots=True)
    assert fit.count == 2 and fit.mismatch["gain_std"] == pytest.approx(0.05, rel=0.5)
    t, sensing = np.arange(300.0), rng.normal(size=(200, 300)) / 17
    y = np.exp(2j * t) + lfilter([0.2], [1, -0.85], scenes.normal(rng, 300))
    fit = bm.recover(sensing @ y, K.Tone(t), sensing=sensing)
    assert fit.count == 1 and "coloured noise" in [note.kind for note in fit.notes]


def test_snapshots_of_pulses_get_gains_and_a_shape_together():
    rng, x, centres = np.random.default_rng(12), np.arange(90.0), np.array([20.4, 47.1, 70.7])
    u = (x[:, None] - centres) / 2.5
    atoms = (0.75 * np.exp(-(u**2) / 2) + 0.25 / (1 + u**2)) * rng.normal(1, 0.04, (90, 1))
    y = atoms @ rng.normal(size=(3, 25)) + rng.normal(0, 0.004, (90, 25))
    fit = bm.recover(y, K.Gaussian(x, 2.5), snapshots=True)
    assert fit.count == 3 and fit.mismatch.keys() >= {"gain_std", "shape"}


def test_coupling_is_measured():
    rng, leak = np.random.default_rng(13), 0.15 * np.exp(1j)
    mixing = np.eye(12) + leak * (np.eye(12, k=1) + np.eye(12, k=-1))
    y = mixing @ scenes.steering(X, ANGLES) @ scenes.normal(rng, 3, 60)
    fit = bm.recover(y + noise_like(y, 1e-4, rng), K.LineArray(X), snapshots=True)
    assert (np.abs(np.sort(fit.positions) - ANGLES) < 4 * fit.position_std.max()).all()
    assert fit.mismatch == pytest.approx({"coupling": 0.15}, rel=0.1)


def test_errors_that_no_other_term_describes_go_into_the_error_bars():
    rng, z, sizes = np.random.default_rng(14), [], []
    for _ in range(40):
        atoms = scenes.steering(X, ANGLES[::2]) + 0.05 * scenes.normal(rng, 12, 2)
        y = atoms @ scenes.normal(rng, 2, 50)
        fit = bm.recover(y + noise_like(y, 1e-4, rng), K.LineArray(X), snapshots=True)
        z += list(scenes.compared(scenes.Record(y, None, ANGLES[::2], 9), fit)[2])
        sizes += [fit.mismatch.get("atom_std", 0)] * (fit.count == 2)
    assert len(sizes) >= 38 and np.median(sizes) == pytest.approx(0.05, rel=0.15)
    assert np.std(z) == pytest.approx(1, abs=3 / np.sqrt(2 * len(z)))


def test_a_steady_line_allows_for_a_wander_that_its_neighbour_shows_and_its_own_data_do_not(effort):
    """One clock drives a strong and a weak line, and a third has a clock of its own."""
    rng, t, z = np.random.default_rng(0), np.arange(400.0), []
    for _ in range(effort.size(12, 25)):
        phase = rng.normal(0, 0.3 / 20, 400).cumsum()
        y = np.exp(2j * np.pi * np.outer(t, [0.1, 0.3]) + 1j * phase[:, None]) @ [1, 0.025]
        y += 0.9 * np.exp(-2j * np.pi * 0.2 * t) + noise_like(y, 2e-4, rng)
        fit = bm.recover(y, K.Tone(t))
        z.append((fit.positions[2] - 0.3) / fit.position_std[2])
        assert fit.position_std[1] < 0.05 * fit.position_std[0]
    assert np.sum(np.abs(z) < 1.96) >= binom.ppf(1e-3, len(z), 0.95)
