"""Measured records with known answers, from the folder in BASIS_MISMATCH_DATA."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kernels.cases import K
from numpy.testing import assert_allclose
from scipy.io import wavfile
from scipy.optimize import nnls
from scipy.special import kl_div

import basis_mismatch as bm

DATA = Path(os.environ.get("BASIS_MISMATCH_DATA", ""))
pytestmark = pytest.mark.skipif(not DATA.name, reason="BASIS_MISMATCH_DATA is not set")
either_noise = pytest.mark.parametrize("noise", ["white", "local"])

# M2, S2, N2, K1 and O1 in cycles a day. One bin is one cycle a year.
TIDES = 24 * np.array([0.0805114007, 0.0833333333, 0.0789992488, 0.0417807462, 0.0387306544])
BIN = 1 / 365


@pytest.fixture(scope="module")
def tide():
    return np.loadtxt(DATA / "tide/HNL2010.asc").T


def constituents(days, level):
    """Each constituent's error and standard error in bins, and M2's amplitude with its own."""
    fit = bm.recover(level, K.Sinusoid(days), noise="local")
    nearest = np.abs(fit.positions - TIDES[:, None]).argmin(1)
    errors, m2 = (fit.positions[nearest] - TIDES) / BIN, nearest[0]
    return errors, fit.position_std[nearest] / BIN, abs(fit.amplitudes[m2]), fit.amplitude_std[m2]


@pytest.mark.slow
def test_tide_from_a_tenth_of_the_rows(tide, effort, record_property):
    rng, subsets = np.random.default_rng(0), range(effort.size(5, 40))
    trials = [constituents(*tide[:, rng.choice(8760, 876, replace=False)]) for _ in subsets]
    errors, deviations, amplitudes, _ = map(np.array, zip(*trials, strict=True))
    good = (np.abs(errors) < 0.1).all(1) & (np.abs(amplitudes / 175.7 - 1) < 0.02)
    covered = np.abs(errors) < 1.96 * deviations
    record_property(
        "figure", str((good.sum(), covered.mean(0), np.quantile(deviations[:, 0], [0.5, 0.9, 1])))
    )
    effort.assert_rare(~good, limit=0.1, usual=0.02)
    for each in (*covered.T, covered):
        effort.assert_rare(~each, limit=0.15, usual=0.05)
    assert np.median(deviations[:, 0]) < 0.05


@pytest.mark.slow
def test_whole_tide_record(tide, record_property):
    errors, deviations, amplitude, amplitude_std = constituents(*tide)
    record_property("figure", str((errors, deviations, amplitude)))
    assert (np.abs(errors) < 0.05).all() and (np.abs(errors) < 3 * deviations).all()
    assert abs(amplitude - 175.7) < min(amplitude_std, 0.01 * 175.7)


@pytest.mark.slow
def test_the_mains_are_one_line_that_wanders(record_property):
    rate, volts = wavfile.read(DATA / "mains/130_ref.wav")
    fit = bm.recover(volts[: 60 * rate], K.Sinusoid(np.arange(60 * rate) / rate))
    wander = fit.mismatch["wander"][0]
    record_property("figure", str((fit.positions[0], fit.position_std[0], wander)))
    assert np.flatnonzero(np.abs(fit.positions - 50) < 1).tolist() == [0]
    assert abs(fit.positions[0] - 49.96634) < 1.96 * fit.position_std[0] < 0.002
    assert 0.001 < wander < 0.007


def wrong_periods(fitted, effort):
    """Whether each star's period is wrong. A small run takes every third star."""
    curves, wrong = pd.read_csv(DATA / "stars/light-curves.csv").groupby("id"), []
    for star in pd.read_csv(DATA / "stars/periods.csv")[:: effort.size(3, 1)].itertuples():
        fit = fitted(curve := curves.get_group(star.id))
        gaps = np.abs(fit.positions[:1] - 1 / star.period_d)
        wrong.append(not np.any(gaps < 1 / np.ptp(curve.time_d)))
    return wrong


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
def test_periods_of_variable_stars_without_a_range(weighted, effort, record_property):
    def fitted(curve):
        errors = curve.err if weighted else None
        return bm.recover(curve.mag, K.Sinusoid(curve.time_d), errors=errors)

    wrong = wrong_periods(fitted, effort)
    record_property("figure", str(wrong.count(False)))
    effort.assert_rare(wrong, limit=12 / 60, usual=8 / 60)


def test_enso_has_the_certified_periods_and_deviations():
    y, months = np.loadtxt(DATA / "nist/ENSO.dat", skiprows=60).T
    annual = np.c_[np.cos(months * np.pi / 6), np.sin(months * np.pi / 6)]
    fit = bm.recover(y, K.Sinusoid(months), background=["offset", annual], noise="white")
    assert_allclose(1 / fit.positions, [44.3110887, 26.8876144], rtol=1e-7)
    assert_allclose(fit.position_std / fit.positions**2, [0.9440803, 0.4161294], rtol=1e-5)


@either_noise
def test_enso_by_default_gives_its_three_cycles(noise):
    y, months = np.loadtxt(DATA / "nist/ENSO.dat", skiprows=60).T
    fit = bm.recover(y, K.Sinusoid(months), noise=noise)
    assert_allclose(1 / fit.positions, [11.93, 44.12, 26.82], atol=0.01)


@either_noise
def test_gauss3_has_the_certified_centres(noise):
    y, x = np.loadtxt(DATA / "nist/Gauss3.dat", skiprows=60).T
    fit = bm.recover(y, K.Gaussian(x), background=np.exp(-0.010945879 * x), noise=noise)
    assert_allclose(fit.positions, [111.63619, 147.76164], rtol=1e-6)
    unaided = bm.recover(y, K.Gaussian(x), noise=noise)
    assert_allclose(unaided.positions, [111.63619, 147.76164], atol=unaided.position_std.min())


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_microstrip_echo_from_a_tenth_of_the_points(seed):
    network = pytest.importorskip("skrf").Network(DATA / "vna/P1-MSL_Open_50.s1p")
    chosen = np.random.default_rng(seed).choice(
        np.flatnonzero(network.f <= 3e9), 300, replace=False
    )
    fit = bm.recover(network.s[chosen, 0, 0], K.Delay(network.f[chosen], loss=0), noise="local")
    assert fit.positions[0] == pytest.approx(690.4e-12, rel=0.01)
    assert abs(fit.amplitudes[0]) == pytest.approx(0.953, rel=0.01)


def aspirin_fit(seed, folder):
    """The fit to a quarter of the points."""
    bruker = pytest.importorskip("nmrglue").bruker
    with zipfile.ZipFile(DATA / "nmr/aspirin-1h.zip") as archive:
        archive.extractall(folder)
    decay = bruker.remove_digital_filter(*bruker.read(str(next(folder.rglob("fid")).parent)))
    chosen = np.random.default_rng(seed).choice(4096, 1024, replace=False)
    return bm.recover(decay[chosen], K.Tone(chosen / 4789.272, free_damping=True))


@pytest.mark.slow
def test_aspirin_has_three_methyl_protons(tmp_path, effort, record_property):
    """Against all that lies within a one-proton multiplet."""
    for seed in range(effort.size(1, 2)):
        aspirin = aspirin_fit(seed, tmp_path)
        magnitudes = np.abs(aspirin.amplitudes)
        ratio = magnitudes[0] / magnitudes[np.abs(aspirin.positions + 130) < 20].sum()
        record_property("figure", str(ratio))
        assert aspirin.positions[0] == pytest.approx(-1562.6, abs=0.5)
        assert ratio == pytest.approx(3, abs=0.2)
        # It is a doublet of doublets.
        assert np.sum(magnitudes[np.abs(aspirin.positions + 130) < 20] > magnitudes[0] / 20) == 4


@pytest.mark.slow
def test_fundamentals_of_variable_stars_without_a_range(effort, record_property):
    wrong = wrong_periods(lambda curve: bm.recover(curve.mag, K.Harmonics(curve.time_d)), effort)
    record_property("figure", str(wrong.count(False)))
    effort.assert_rare(wrong, limit=3 / 60, usual=3 / 60)


@pytest.mark.slow
def test_the_lines_of_a_germanium_spectrum(record_property):
    counts = np.loadtxt(DATA / "gamma/Mendocino.Spe", skiprows=12, max_rows=8192)
    fit = bm.recover(counts, K.Peak(0.378444 * np.arange(8192)), errors="poisson")
    lines = [238.632, 295.224, 351.932, 583.187, 609.312, 661.657, 911.204, 968.971, 1120.287]
    lines += [1173.228, 1332.492, 1460.820, 1764.494, 2614.511]
    gaps = np.abs(fit.positions - np.c_[lines])
    record_property("figure", str((fit.count, np.sum(fit.shapes < 4), gaps.min(1).max())))
    assert (gaps.min(1) < 0.15).all() and (np.sum(gaps < 1, axis=1) == 1).all()
    assert np.sum(fit.shapes < 4) >= 45 and (fit.amplitudes > 0).all()


@pytest.mark.parametrize(
    ("name", "options", "rates", "deviations"),
    [
        (
            "Lanczos3",
            {"background": "none"},
            [4.9863565, 2.9515952, 0.954981],
            [0.034436, 0.107663, 0.097042],
        ),
        ("MGH17", {}, [0.012867535, 0.0221227], [4.48614e-4, 8.9472e-4]),
    ],
)
def test_decays_have_the_certified_rates_and_deviations(name, options, rates, deviations):
    y, x = np.loadtxt(DATA / f"nist/{name}.dat", skiprows=60).T
    fit = bm.recover(y, K.Decay(x), **options)
    assert_allclose(fit.positions, rates, rtol=1e-6)
    assert_allclose(fit.position_std, deviations, rtol=1e-4)


def fluorescence_record():
    counts, response = (
        np.loadtxt(DATA / "decay" / name, skiprows=10)[:, 1]
        for name in ("Atto550_DNA.txt", "irf.txt")
    )
    return counts, K.Decay(0.02743484 * np.arange(4096), response)


def fluorescence(**options):
    return bm.recover(*fluorescence_record(), **options)


def test_two_unweighted_decays_have_the_published_lifetimes():
    fit = fluorescence(sparsity=2, noise="white", mismatch="none")
    assert_allclose(1 / fit.positions, [3.89, 1.01], rtol=0.01)


@pytest.mark.slow
def test_no_mixture_of_decays_that_fits_the_counts_has_the_shorter_published_lifetime():
    """Over all positive mixtures, Poisson's likelihood is concave, so this is its one maximum."""
    counts, kernel = fluorescence_record()
    live = slice(*np.flatnonzero(counts)[[5, -5]])
    fit, lifetimes = fluorescence(errors="poisson"), np.geomspace(0.05, 200, 80)
    atoms = kernel.sharing(fit.shared).atoms(1 / lifetimes)
    atoms, mean = np.c_[atoms, np.ones(len(atoms))][live], counts[live] + 1
    for _ in range(5):
        weights = mean**-0.5
        amplitudes = nnls(atoms * weights[:, None], counts[live] * weights, maxiter=5000)[0]
        mean = atoms @ amplitudes
    assert not amplitudes[:-1][(lifetimes > 0.7) & (lifetimes < 1.7)].any()
    assert kl_div(counts, fit.fitted)[live].sum() < kl_div(counts[live], mean).sum()


@pytest.mark.slow
def test_azimuths_of_a_dummy_head_between_those_of_its_table(record_property):
    with np.load(DATA / "head/ku100_circular.npz") as head:
        responses = np.fft.rfft(head["hrir"])[:, :, 1:22].reshape(360, -1).T
    azimuths = np.arange(360)
    held_out = azimuths[azimuths % 5 > 0]
    fit = bm.recover(responses[:, held_out], K.Tabulated(azimuths[::5], responses[:, ::5], 360))
    errors = (fit.positions[0] - held_out + 180) % 360 - 180
    covered = np.mean(np.abs(errors) < 1.96 * fit.position_std[0])
    record_property("figure", str((np.mean(fit.count == 1), np.sqrt(np.mean(errors**2)), covered)))
    assert np.mean(fit.count == 1) >= 0.9 and np.sqrt(np.mean(errors**2)) < 0.3 and covered > 0.9


@pytest.mark.slow
def test_the_highest_peaks_of_a_radar_frame(record_property):
    axis = K.Tone(np.arange(128) / 128)
    fit = bm.recover(np.load(DATA / "radar/simple_frame_1.npy"), K.Product(axis, axis))
    gaps = (
        fit.positions - np.array([[[0, 106.6]], [[120, 40.8]], [[121.5, 38.9]]]) + 64
    ) % 128 - 64
    record_property("figure", str((fit.count, np.abs(gaps).max(2).min(1))))
    assert (np.abs(gaps).max(2).min(1) < 0.5).all()


@pytest.mark.slow
def test_the_area_of_a_peak_leaves_out_the_baseline_of_a_short_record():
    with np.load(DATA / "records/lactose.npz") as runs:
        minutes, y = runs["minutes"], runs["signal"][3]
    integral = np.trapezoid(y - np.linspace(y[0], y[-1], len(y)), minutes)
    fit = bm.recover(y, K.Peak(minutes))
    assert fit.count == 1
    assert abs(fit.amplitudes[0] - integral) < 3 * fit.amplitude_std[0] < 0.06 * integral


@pytest.mark.slow
def test_a_weak_echo_may_be_as_misshapen_as_the_strong_ones():
    with np.load(DATA / "records/ultrasound.npz") as scans:
        pulse, y = scans["pulse"], 1.0 * scans["scans"][4]
        kernel = K.Template(
            scans["microseconds"], pulse, np.arange(len(pulse)) / 12.5, free_phase=True
        )
    gaps = np.abs(bm.recover(y, kernel).positions - np.c_[[98.5, 121.2, 136.7]])
    assert np.sum(gaps < 1, axis=1).tolist() == [1, 1, 1]


@pytest.mark.slow
def test_a_learnt_gain_leaves_the_error_bars_of_a_stepped_line_narrow():
    with np.load(DATA / "records/stepped-line.npz") as line:
        fit = bm.recover(line["s11"][24::25], K.Delay(line["hertz"][24::25]))
    assert_allclose(fit.positions[:2], [955e-12, 690e-12], atol=45e-12)
    assert (fit.position_std[:2] < 20e-12).all()
