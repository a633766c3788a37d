"""What the terminal and the report say and show, and which files the results may replace."""

import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import analysed, run, saved

from basis_mismatch.measurements import job, wording
from basis_mismatch.measurements.report import drawing, numbers, periodic, plots, spectrum
from basis_mismatch.measurements.settings import Record

T = np.arange(200) / 1000
PLAIN = {"noise": "white", "mismatch": "none"}
# The beginnings of the files that version 0.1.0 wrote.
RELEASED = {
    "components.csv": "position,position_std,amplitude,amplitude_std,phase,phase_std,period,"
    "period_std,phase_reference,position_unit,amplitude_unit,phase_unit,x_unit,note\r\n",
    "report.html": '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    '<meta http-equiv="Content-Security-Policy"\n'
    "      content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
    "<title>Components of log.csv</title>\n",
}


def noise(size=T.size, level=0.01):
    return level * np.random.default_rng(0).standard_normal(size)


def wave(frequency, t=T):
    return np.cos(2 * np.pi * frequency * t)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return saved(tmp_path, "log.csv", time_s=T, level_V=2 * wave(51.3) + noise())


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(
        "basis_mismatch.measurements.report.render._figures", lambda *_: {"fit": 1, "residual": 1}
    )
    monkeypatch.setattr("basis_mismatch.measurements.report.render._data_url", str)


@pytest.mark.parametrize(
    ("value", "error", "unit", "text"),
    [
        (9.746e-10, 7.8e-12, "s", "974.6 ± 7.8 ps"),
        (0.0123, 0.0004, "ms", "12.30 ± 0.40 µs"),
        (2.5e6, 1200, "kHz", "2.5000 ± 0.0012 GHz"),
        (-0.004, 0.0001, "V", "-4.00 ± 0.10 mV"),
        (1460.84, 0.032, "keV", "1460.840 ± 0.032 keV"),
        (86400, 12, "s", "86400 ± 12 s"),
        (0.004, 0.0001, "min", "0.00400 ± 0.00010 min"),
        (-90, 3.35e11, "degrees", "-90 ± 3.4e+11 degrees"),
    ],
)
def test_a_value_gets_the_prefix_that_suits_it(value, error, unit, text):
    assert numbers.with_error(value, error, unit) == text


def test_the_terminal_and_the_report_begin_with_what_was_read(tmp_path):
    y = np.where(np.arange(200) == 7, np.nan, wave(51.3) + noise())
    path = saved(tmp_path, time_s=T, spare=0 * T, level_V=y)
    options = f"--kernel sinusoid --y level_V --x-range 0 0.1495 --out {tmp_path}"
    rows, x, y = run(f"recover {path} {options}")[0].splitlines()[:3]
    assert rows == (
        "Read data.csv: 149 rows used. Left out: 1 row with missing values and 50 rows outside "
        "the range of x."
    )
    assert re.fullmatch(r"x is .*time.*: unit s, from 0 to 0.149 s, uneven, median step 1 ms.", x)
    assert re.fullmatch(r"y is .*level.*: unit V.", y)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index(rows) < page.index("median step 1 ms") < page.index("1 component in")
    assert "BiCE" not in page


def test_the_comparison_is_an_option(log):
    assert run("recover log.csv --kernel sinusoid --compare --out out")[1] is None
    page = Path("out/report.html").read_text(encoding="utf-8")
    figures = (
        ElementTree.fromstring(base64.b64decode(f)) for f in re.findall('base64,([^"]*)', page)
    )
    assert any("grid OMP" in figure.itertext() for figure in figures)
    assert "<td>50.0" in page  # The point of the grid nearest to 51.3 Hz.


def test_echoes_are_shown_where_they_are_and_stored_without_prefixes(tmp_path):
    f = 1e6 * np.arange(1, 1001)
    y = 0.9 * np.exp(-2j * np.pi * f * 0.7e-9) + 0.01 * np.exp(-2j * np.pi * f * 12e-9)
    y += noise(2000, 1e-3).view(complex)
    path = saved(tmp_path, frequency_Hz=f, re=y.real, im=y.imag)
    analysis = analysed(path, "delay", sparsity=2, **PLAIN)
    near, far = wording.component_columns(analysis)["delay"]
    assert re.fullmatch(r"(699|700)\.\d+ ± \S+ ps", near) and far.endswith(" ns")
    assert analysis.components.position_unit.tolist() == ["s", "s"]

    [axes] = spectrum.spectra(analysis)[0].axes
    assert (axes.get_xlabel(), axes.get_yscale()) == ("delay (ns)", "log")
    low, high = axes.get_xlim()
    assert -10e-9 < low < 0.7e-9 and 12e-9 < high < 25e-9  # The range is 1 µs wide.
    delays, (data, _, residual) = spectrum.amplitudes(analysis, (low, high))
    # Without a window, the side lobes of the first echo would be higher than the second.
    assert data[delays > 8e-9].max() == pytest.approx(0.01, rel=0.05)
    assert data.max() == pytest.approx(0.9, rel=0.01) and residual.max() < 3e-4


def test_the_residuals_spectrum_shows_a_tone_that_the_fit_lacks(tmp_path):
    path = saved(tmp_path, t=T, y=5 + 2 * wave(51.3) + 0.5 * wave(222.2) + noise())
    analysis = analysed(path, "sinusoid", sparsity=1, **PLAIN)
    frequencies, (data, _, residual) = spectrum.amplitudes(analysis, (20, 400))
    assert frequencies[residual.argmax()] == pytest.approx(222.2, abs=0.5)
    assert (data.max(), residual.max()) == pytest.approx((2, 0.5), rel=0.03)


def test_a_close_up_frees_a_weak_tone_from_the_side_lobes_of_a_strong_one(tmp_path):
    t = np.sort(np.random.default_rng(1).random(200))
    path = saved(tmp_path, t=t, y=2 * wave(4.3, t) + 0.05 * wave(83.1, t) + noise())
    figure = spectrum.spectra(analysed(path, "sinusoid", sparsity=2, search=(1, 99), **PLAIN))[1]
    frequencies, data = figure.axes[1].lines[0].get_data()
    assert frequencies[data.argmax()] == pytest.approx(83.1, abs=0.1)
    assert data.max() == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize(("second", "folds"), [(3 * 51.3, True), (171.0, False)])
def test_only_a_periodic_record_is_folded(tmp_path, second, folds):
    path = saved(tmp_path, t=T, y=1 + wave(51.3) + 0.5 * wave(second) + noise())
    figure = periodic.fold(analysed(path, "sinusoid", sparsity=2, **PLAIN))
    assert (figure is not None) == folds
    if folds:
        turns, values = figure.axes[0].lines[0].get_data()
        t = T.mean() + turns / 51.3
        np.testing.assert_allclose(values, 1 + wave(51.3, t) + 0.5 * wave(second, t), atol=0.05)


def test_a_wave_is_followed_along_the_record(tmp_path):
    def factor(t):
        return (1 + t) * np.exp(0.3j * np.sin(10 * np.pi * t))

    y = (factor(T) * np.exp(2j * np.pi * 130 * T)).real + noise(level=1e-3)
    analysis = analysed(saved(tmp_path, t=T, y=y), "sinusoid", sparsity=1, **PLAIN)
    x, (found, _), _ = periodic.local_factors(analysis, 0)
    fit = analysis.fit
    steady = fit.amplitudes[0] * np.exp(2j * np.pi * fit.positions[0] * (x - fit.origin))
    np.testing.assert_allclose(found * steady, factor(x) * np.exp(2j * np.pi * 130 * x), atol=0.04)


def test_an_inverted_pulse_has_its_sign_and_a_close_up(tmp_path):
    x = np.arange(400.0)
    y = np.exp(-((x - 80) ** 2) / 2) - 2 * np.exp(-((x - 300) ** 2) / 2) + noise(400)
    analysis = analysed(saved(tmp_path, x=x, y=y), "gaussian", width=1, sparsity=2, **PLAIN)
    columns = wording.component_columns(analysis)
    signed = [float(cell.split()[0]) for cell in columns["amplitude"]]
    assert signed == pytest.approx([-2, 1], abs=0.05) and "phase (rad)" not in columns
    assert analysis.components.amplitude.min() > 0
    middles = [np.mean(axes.get_xlim()) for axes in plots.pulses(analysis).axes]
    assert middles == pytest.approx([300, 80], abs=1)


@pytest.mark.parametrize("name", job.OUTPUTS)
@pytest.mark.parametrize("content", [b"", b"part,amplitude,note\nR1,2,spare\n", b"PAR1\xff"])
def test_a_users_file_is_never_overwritten(log, name, content):
    Path(name).write_bytes(content)
    output, failure = run("recover log.csv --kernel sinusoid --out .")
    assert output == "" and f"{name} was not written by basis-mismatch" in failure
    assert Path(name).read_bytes() == content
    assert {path.name for path in Path().iterdir()} == {"log.csv", name}


def test_nor_is_a_table_that_comes_during_the_fit(log, no_figures):
    def meanwhile(_):
        pd.DataFrame({"part": [1]}).to_parquet("components.parquet")

    with pytest.raises(ValueError, match=r"components\.parquet was not written"):
        job.run_record(Record(file=log, kernel="sinusoid", **PLAIN), Path(), meanwhile)
    assert list(pd.read_parquet("components.parquet")) == ["part"]


def test_results_replace_those_of_this_version_and_the_last(log, no_figures):
    for name, text in RELEASED.items():
        Path(name).write_bytes(text.encode())
    for count in 2, 1:
        analysed(log, "sinusoid", Path(), sparsity=count, **PLAIN)
        assert len(pd.read_csv("components.csv")) == count
    pd.read_csv("components.csv").assign(mine="checked").to_csv("components.csv", index=False)
    assert "components.csv was not" in run("recover log.csv --kernel sinusoid --out .")[1]


@pytest.mark.parametrize(
    ("scale", "limits", "labels"),
    [
        ("log", (2e-5, 5e4), ["10⁻⁴", "10⁻³", "0.01", "0.1", "1", "10", "100", "1000", "10⁴"]),
        ("log", (1.9e-7, 4.1e-7), ["2×10⁻⁷", "3×10⁻⁷", "4×10⁻⁷"]),
        ("symlog", (-2e4, 0.5), ["−10⁴", "−1000", "−100", "−10", "−1", "0"]),
    ],
)
def test_a_log_axis_names_its_ticks_in_plain_text(scale, limits, labels):
    figure, (axes,) = drawing.stacked(1)
    figure.set_figheight(8)
    axes.set(yscale=scale, ylim=limits)
    drawing.label(axes, "x", "y")
    figure.draw_without_rendering()
    ticks = [t for t in axes.get_yticklabels(which="both") if t.get_text()]
    assert [t.get_text() for t in ticks if limits[0] < t.get_position()[1] < limits[1]] == labels
