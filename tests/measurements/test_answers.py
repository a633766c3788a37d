"""Simulated files with known components, through each kernel and option."""

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import analysed, assert_finds, saved, write

from basis_mismatch.measurements.report.comparison import compare
from basis_mismatch.measurements.report.curve import fitted_curve

T = np.arange(200.0)


def noise(size=200, seed=0):
    return np.random.default_rng(seed).normal(0, 0.02, size)


def burst(t, phase=0.0):
    return np.exp(-((t / 6) ** 2)) * np.cos(0.9 * t + phase)


@pytest.mark.parametrize(
    ("kernel", "pulse", "options"),
    [
        ("gaussian", lambda t: np.exp(-(t**2) / 18), {}),
        ("gaussian", lambda t: np.exp(-(t**2) / 18), {"width": 3}),
        ("sinc", lambda t: np.sinc(t / 2), {"width": 2}),
        ("template", burst, {}),
        ("template", lambda t: burst(t, 1.0), {"free_phase": True}),
    ],
)
def test_pulses(tmp_path, kernel, pulse, options):
    if kernel == "template":
        lags = np.arange(-25, 25, 0.5)
        options = {**options, "template": saved(tmp_path, "pulse.csv", t=lags, v=burst(lags))}
    y = 3 + 2 * pulse(T - 60.3) + pulse(T - 131.7) + noise()
    analysis = analysed(saved(tmp_path, t=T, y=y), kernel, **options)
    assert_finds(analysis, position=[60.3, 131.7], amplitude=[2, 1])
    comparison = compare(analysis)
    atoms = comparison.estimates["grid OMP"].positions
    assert np.abs(atoms - 60.3).min() < 2 * comparison.cell

    x, curve = fitted_curve(analysis, 40, 140)
    np.testing.assert_allclose(curve, 3 + 2 * pulse(x - 60.3) + pulse(x - 131.7), atol=0.06)


def test_a_template_without_times_starts_at_zero_with_the_records_spacing(tmp_path):
    template = saved(tmp_path, "pulse.csv", v=burst(np.arange(-25, 25)))
    path = saved(tmp_path, t=T / 10, y=burst(T - 90.4) + noise())
    assert_finds(analysed(path, "template", template=template), position=[6.54])


def test_dates_give_cycles_a_day_in_any_row_order(tmp_path):
    hours = np.random.default_rng(1).integers(0, 500, 300)
    y = 2 * np.cos(2 * np.pi * 1.93 * hours / 24) + noise(300)
    y[:7] = np.nan
    stamps = pd.Timestamp("2024-03-20") + pd.to_timedelta(hours, "h")
    analysis = analysed(saved(tmp_path, when=stamps, y=y), "sinusoid", x="when", y="y")
    assert_finds(analysis, position=[1.93], amplitude=[2])
    best = analysis.components.iloc[0]
    days = (pd.Timestamp(best.phase_reference) - pd.Timestamp("2024-03-20")) / pd.Timedelta("1D")
    assert abs(np.angle(np.exp(1j * (best.phase - 2 * np.pi * 1.93 * days)))) < 4 * best.phase_std
    assert (best.position_unit, analysis.data.missing) == ("cycles/day", 7)


def test_a_pulse_on_an_axis_of_dates_gets_its_date(tmp_path):
    days = pd.date_range("2024-01-01", periods=200)
    path = saved(tmp_path, date=days, y=np.exp(-((T - 60.5) ** 2) / 50) + noise())
    assert analysed(path, "gaussian").components.date[0].startswith("2024-03-01T")


def test_a_decaying_tone_in_single_precision(tmp_path):
    np.save(tmp_path / "a.npy", (3 * np.exp((-2j * np.pi * 0.21 - 0.02) * T)).astype(np.complex64))
    found = analysed(tmp_path / "a.npy", "tone", step=1e-3, free_damping=True).components
    np.testing.assert_allclose(found[["position", "amplitude", "damping"]], [[-210, 3, 20]], 1e-5)


def test_errors_weigh_the_rows(tmp_path):
    errors = np.where(T % 3, 0.02, 20)
    y = np.cos(0.7 * T) + noise() * errors / 0.02
    analysis = analysed(saved(tmp_path, t=T, y=y, e=errors), "sinusoid", errors="e")
    assert_finds(analysis, position=[0.7 / (2 * np.pi)], amplitude=[1])


def test_the_background_and_the_ranges(tmp_path):
    heat = noise(seed=5) * 100
    y = T / 10 + heat + 3 * np.sin(2 * np.pi * T / 12) + np.cos(0.2 * T) + np.cos(2 * T) / 2
    path = saved(tmp_path, t=T, y=np.where(T < 180, y + noise(), 999), heat=heat)
    options = {"background": "trend", "background_column": "heat", "background_period": 12}
    analysis = analysed(path, "sinusoid", x_range=(0, 179), **options)
    assert_finds(analysis, position=np.array([0.2, 2]) / (2 * np.pi), amplitude=[1, 0.5])
    assert analysis.background_names[1:3] == ["slope", "column 'heat'"]
    np.testing.assert_allclose(analysis.fit.background[1:3], [0.1, 1], rtol=0.01)
    narrow = analysed(path, "sinusoid", x_range=(0, 179), search=(0.3, 0.4), **options)
    assert_finds(narrow, position=[1 / np.pi])


@pytest.mark.parametrize("form", ["npz", "text"])
def test_a_sensing_matrix(tmp_path, form):
    sensing = np.random.default_rng(2).normal(size=(60, 200)) / np.sqrt(60)
    y = sensing @ (2 * np.sinc(T - 50.3) - np.sinc(T - 120.6)) + noise(60)
    y[4] = np.nan
    if form == "npz":
        np.savez(path := tmp_path / "a.npz", t=T + 10, y=y, psi=sensing)
        options = {"x": "t", "y": "y", "sensing": path, "sensing_variable": "psi"}
    else:
        path = write(tmp_path, "\n".join(map(str, y)))
        np.savetxt(tmp_path / "psi.txt", sensing)
        options = {"samples": saved(tmp_path, "t.csv", t=T + 10), "sensing": tmp_path / "psi.txt"}
    analysis = analysed(path, "sinc", tmp_path if form == "npz" else None, **options)
    assert_finds(analysis, position=[60.3, 130.6], amplitude=[2, 1])
    np.testing.assert_allclose(analysis.components.phase, [0, np.pi])


def test_amplitudes_over_snapshots_are_free_of_the_noise(tmp_path):
    random = np.random.default_rng(3)
    signal = np.exp(2j * np.pi * random.uniform(size=2000))
    steering = np.exp(1j * np.pi * np.arange(8) * np.sin(np.radians(20)))
    y = np.outer(steering, signal) + random.normal(0, 1, (8, 2000, 2)) @ [1, 1j]
    np.save(tmp_path / "a.npy", y)
    analysis = analysed(tmp_path / "a.npy", "array", tmp_path, y="1-", step=0.5)
    assert_finds(analysis, position=[20], amplitude=[1])
    assert len(pd.read_parquet(tmp_path / "components.parquet").snapshot_phases[0]) == 2000


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        (np.cos(0.7 * T), {"search": (0.01, 0.99)}, "alias"),
        (np.sign(np.cos(0.002 * T**2)), {"sparsity": 1, "noise": "white"}, "fits poorly"),
    ],
)
def test_the_report_gives_the_reasons_for_doubt(tmp_path, y, options, words):
    analysed(saved(tmp_path, t=T, y=y + noise()), "sinusoid", tmp_path, **options)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    box = page.split('<div class="verdict doubtful">')[1].split("</div>")[0]
    assert "Verdict: doubtful" in box
    assert words in box


def test_what_was_mended_is_no_reason_for_doubt(tmp_path):
    y = np.cos(0.7 * T) + 2 * (T == 40)
    analysed(saved(tmp_path, t=T, y=y + noise()), "sinusoid", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("Verdict: sound") < page.index("<table") < page.index("Row 42 is an outlier")


def test_the_comparison_evaluates_only_the_atoms_that_it_chooses(tmp_path, monkeypatch):
    t = np.arange(2000.0)
    analysis = analysed(saved(tmp_path, t=t, y=np.cos(0.7 * t) + noise(2000)), "sinusoid")
    rows, counts = analysis.model.kernel.rows, []

    def counting(positions, *more):
        counts.append(len(positions))
        return rows(positions, *more)

    monkeypatch.setattr(analysis.model.kernel, "rows", counting)
    compare(analysis)
    assert 0 < sum(counts) < 50


def test_the_comparison_takes_pulses_whose_scan_is_approximate(tmp_path):
    x = np.sort(np.random.default_rng(0).uniform(0, 100, 200))
    y = np.sinc(x - 40.1) + noise(200) / 20
    comparison = compare(analysed(saved(tmp_path, x=x, y=y), "sinc", width=1, sparsity=1))
    assert comparison.estimates["grid OMP"].positions == pytest.approx([40.1], abs=0.5)


@pytest.mark.parametrize("kernel", ["tone", "sinusoid"])
def test_omp_and_bice_beside_the_fit_are_those_of_theory(tmp_path, kernel):
    """A tone δ bins off the grid keeps sinc(δ) of its amplitude; BiCE finds δ to first order."""
    y = 2 * np.exp(2j * np.pi * 40.2 / 200 * T + 1j)
    y = (y if kernel == "tone" else y.real + 7) + noise() / 20
    comparison = compare(analysed(saved(tmp_path, t=T, y=y), kernel, sparsity=1))
    omp, bice = comparison.estimates["grid OMP"], comparison.estimates["BiCE"]
    assert omp.positions * 200 == pytest.approx([40])
    assert omp.amplitudes == pytest.approx([2 * np.sinc(0.2)], rel=0.01)
    assert bice.positions * 200 == pytest.approx([40.2], abs=0.01)
    assert comparison.matches == {0: 0}


@pytest.mark.parametrize(("name", "unit"), [("frequency_GHz", 1), ("Freq (Hz)", 1e9)])
def test_an_echo_before_the_reference_plane_has_a_negative_delay(tmp_path, name, unit):
    f = np.linspace(1, 3, 801)
    s = np.exp(-2j * np.pi * np.outer(f, [5, -13.5])) @ [0.8, 0.1] + noise(801) + 1j * noise(801, 1)
    path = saved(tmp_path, **{name: unit * f}, re=s.real, im=s.imag)
    assert_finds(
        analysed(path, "delay"), position=np.array([5, -13.5]) / unit, amplitude=[0.8, 0.1]
    )


@pytest.mark.parametrize(("name", "unit", "wave"), [("time_s", 1, np.sin), ("t (ms)", 1e3, np.cos)])
def test_samples_before_the_trigger_are_no_part_of_a_ring_down(tmp_path, name, unit, wave):
    t = np.arange(-150, 850) * 1e-5
    y = (t >= 0) * 2 * np.exp(-300 * t) * wave(2 * np.pi * 1500 * t) + noise(1000)
    path = saved(tmp_path, **{name: unit * t}, voltage_V=y)
    analysis = analysed(path, "sinusoid", free_damping=True)
    assert_finds(analysis, position=[1500 / unit], amplitude=[2], damping=[300 / unit])
