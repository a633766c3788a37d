"""Peaks, decays, harmonics, ring-downs and tables: their results, and the curve that is drawn."""

import re

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import analysed, assert_finds, load, recovered, run, saved
from scipy.special import erfc

from basis_mismatch.measurements.report.comparison import compare
from basis_mismatch.measurements.report.curve import fitted_curve
from basis_mismatch.measurements.wording import component_columns, explanations, harmonic_columns
from basis_mismatch.tables import read_metadata

T = np.arange(200.0)


def noise(level=0.02, size=200):
    return np.random.default_rng(0).normal(0, level, size)


def assert_draws(analysis, truth, low, high, tolerance):
    x, curve = fitted_curve(analysis, low, high)
    np.testing.assert_allclose(curve, truth(x), atol=tolerance)
    assert compare(analysis) is None


def peak(x, centre, width=2.5, share=0.8):
    squares = (2 * (x - centre) / width) ** 2
    gauss = np.sqrt(np.log(2) / np.pi) * 2**-squares
    return 2 / width * (share / np.pi / (1 + squares) + (1 - share) * gauss)


def test_peaks_have_areas_and_one_share(tmp_path):
    def truth(x):
        return 3 + 20 * peak(x, 60.3) + 9 * peak(x, 131.7)

    path = saved(tmp_path, time_min=T, signal_mV=truth(T) + noise())
    analysis = analysed(path, "peak", tmp_path)
    assert_finds(analysis, position=[60.3, 131.7], amplitude=[20, 9], width=[2.5, 2.5])
    assert analysis.components.amplitude_unit[0] == "mV·min"
    assert_draws(analysis, truth, 40, 140, 0.08)
    share = read_metadata(tmp_path / "components.parquet")["settings"]["result"]["shared"]["share"]
    assert abs(share["value"] - 0.8) < 4 * share["std"] < 0.1
    assert f"share {share['value']:.3f}" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_sign_of_amplitudes_is_the_users_choice(tmp_path):
    path = saved(tmp_path, t=T, y=20 * peak(T, 60.3) - 2 * peak(T, 131.7) + noise())
    known = {"width": 2.5, "noise": "white", "mismatch": "none"}
    output, _ = run(f"recover {path} --kernel peak --no-positive")
    assert "\n2 components" in output
    assert not analysed(path, "peak", share=0.8, **known).components.phase.any()
    assert analysed(path, "gaussian", **known).components.phase.any()
    assert not analysed(path, "gaussian", positive=True, **known).components.phase.any()


def test_counts_of_a_decay_behind_a_late_response(tmp_path):
    def truth(t):
        lag, rate = t - 2.06, 0.4
        tail = erfc((rate * 0.2**2 - lag) / (0.2 * np.sqrt(2))) / 2
        return 5 + 2e4 * np.exp(rate * (rate * 0.2**2 / 2 - lag)) * tail

    t = np.arange(400) * 0.05
    path = saved(tmp_path, t_ns=t, counts=np.random.default_rng(0).poisson(truth(t)))
    response = saved(tmp_path, "irf.csv", channel=T, counts=np.exp(-(((T - 40) / 4) ** 2) / 2))
    options = {"response": response, "response_y": 2, "response_step": 0.05}
    analysis = analysed(path, "decay", tmp_path, errors="poisson", **options)
    assert_finds(analysis, position=[0.4], lifetime=[2.5], amplitude=[2e4])
    assert analysis.fit.noise_variance == pytest.approx(1, abs=0.25)
    assert_draws(analysis, truth, 1, 6, 150)
    shift = re.compile(r"All components have: shift [\d.]+ ± [\d.]+ ps\.")
    assert any(map(shift.fullmatch, explanations(analysis)))


def test_a_column_called_poisson_goes_by_its_number(tmp_path):
    path = saved(tmp_path, t=T, y=T, poisson=T + 1)
    np.testing.assert_array_equal(load(path, y="y", errors=3).errors, T + 1)
    counts = load(path, y="y", errors="poisson")
    assert counts.errors is None
    assert "give its number" in counts.notes[0]


def test_each_harmonic_is_listed_and_drawn(tmp_path):
    sizes, phases = np.array([2, 0.9, 0.7, 0, 0, 0.5]), np.arange(6) / 2

    def truth(t):
        return np.cos(2 * np.pi * 0.0714 * np.outer(t - 99.5, range(1, 7)) + phases) @ sizes

    analysis = analysed(saved(tmp_path, t=T, y=truth(T) + noise()), "harmonics", tmp_path)
    assert_finds(analysis, position=[0.0714], amplitude=[np.linalg.norm(sizes)])
    assert_draws(analysis, truth, 40, 140, 0.03)
    row = pd.read_parquet(tmp_path / "components.parquet").iloc[0]
    np.testing.assert_allclose(row.harmonic_amplitudes, sizes, atol=0.01)
    np.testing.assert_allclose(row.harmonic_phases, np.where(sizes, phases, np.nan), atol=0.02)
    assert component_columns(analysis)["harmonics"] == ["1-3, 6"]
    assert harmonic_columns(analysis)["harmonic"] == ["1", "2", "3", "6"]
    assert "<td>0.428" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_ring_down_is_drawn_from_its_onset(tmp_path):
    def truth(t):
        return 3 * np.exp(-0.03 * (t - 50)) * np.cos(0.8 * (t - 50)) * (t >= 50)

    path = saved(tmp_path, t_s=T, y=truth(T) + noise())
    analysis = analysed(path, "sinusoid", tmp_path, free_damping=True)
    assert_finds(analysis, position=[0.4 / np.pi], amplitude=[3], damping=[0.03])
    assert_draws(analysis, truth, 0, 140, 0.04)
    assert "All components have: onset 49.50 ± 0.29 s." in explanations(analysis)


def responses(azimuths):
    angles = np.radians(np.subtract.outer(azimuths, np.arange(8) * 45))
    return (1.5 + np.cos(angles)) * np.exp(3j * np.cos(angles))


@pytest.mark.parametrize("form", ["csv", "npz"])
def test_a_table_loses_the_sensor_that_the_record_lacks(tmp_path, form):
    azimuths = np.arange(0, 360, 10)
    if form == "npz":
        np.savez(table := tmp_path / "t.npz", azimuth_deg=azimuths, h=responses(azimuths).T)
    else:
        columns = {f"mic {k}": each for k, each in enumerate(responses(azimuths).T)}
        table = saved(tmp_path, "t.csv", azimuth_deg=azimuths, **columns)
    y = 2 * responses(356.4) + noise(size=(8, 2)) @ [1, 1j]
    y[2] = np.nan
    path = saved(tmp_path, re=y.real, im=y.imag, remark=["ok"] * 8)
    out = tmp_path if form == "npz" else None
    analysis = analysed(path, "table", out, table=table, period=360)
    assert_finds(analysis, position=[356.4], amplitude=[2])
    assert analysis.model.position.label == "azimuth (deg)"
    with pytest.raises(ValueError, match="the table is complex"):
        analysed(path, "table", table=table, y="re", step=1)
    short = saved(tmp_path, "short.csv", re=T[:5], im=T[:5])
    assert (
        "8 responses at each position" in run(f"recover {short} --kernel table --table {table}")[1]
    )


def test_more_uncorrelated_sources_than_sensors(tmp_path):
    random, angles = np.random.default_rng(0), np.array([-50.0, -24, 0, 21, 47])
    sensors, sizes = np.array([0, 1, 4, 6]) / 2, np.array([1.8, 1.6, 1.4, 1.2, 1])
    waves = np.exp(2j * np.pi * np.outer(sensors, np.sin(np.radians(angles)))) * sizes
    draws = random.normal(0, 0.5**0.5, (9, 3000, 2)) @ [1, 1j]
    np.savez(tmp_path / "a.npz", x=sensors, y=waves @ draws[:5] + draws[5:])
    table = recovered(tmp_path / "a.npz", "--kernel array --uncorrelated", tmp_path)
    assert (np.abs(table.position - angles) < 4 * table.position_std).all()
    assert (np.abs(table.power - sizes**2) < 4 * table.power_std).all()
    assert (np.abs(table.amplitude - sizes) < 4 * table.amplitude_std).all()
