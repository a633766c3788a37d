"""Positions with several coordinates: sensors in a plane or in space, and frames."""

import re

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import analysed, assert_finds, load, recovered, run, saved, write
from scipy.io import savemat

from basis_mismatch.measurements.report.maps import data_power
from basis_mismatch.measurements.report.render import command_line
from basis_mismatch.measurements.settings import Record
from basis_mismatch.tables import read_metadata

PLACES = np.random.default_rng(0).uniform(-1, 1, (20, 3))
TONES = "--kernel tone --kernel tone"


def noisy(y):
    return y + np.random.default_rng(1).normal(0, 0.03, (*y.shape, 2)) @ [1, 1j]


def plane_wave(places, azimuth, elevation, wavelength=0.8):
    az, el = np.radians([azimuth, elevation])
    towards = np.array([np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)])
    return np.exp(2j * np.pi * places @ towards[: places.shape[1]] / wavelength)


def wave(first, second, shape=(12, 20)):
    return np.exp(2j * np.pi * np.tensordot([first, second], np.indices(shape), 1))


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("all.csv", {}),
        ("all.csv", {"x": ["x", "y", "z"]}),
        ("all.csv", {"x": "1-3"}),
        ("all.npz", {"x": "rows_m", "y": "v"}),
        ("all.npz", {"x": "columns_m", "y": "v"}),
        ("v.npy", {"samples": "named.csv"}),
        ("v.npy", {"samples": "named.csv", "samples_column": "2-4"}),
        ("v.npy", {"samples": "places.npy", "x_unit": "m"}),
    ],
)
def test_sensor_coordinates_come_from_columns_or_a_file(here, file, options):
    y, columns = plane_wave(PLACES, 40, 20), dict(zip(["x_m", "y_m", "z_m"], PLACES.T, strict=True))
    saved(here, "all.csv", **columns, re=y.real, im=y.imag)
    saved(here, "named.csv", number=range(20), **columns)
    np.savez("all.npz", rows_m=PLACES, columns_m=PLACES.T, v=y)
    np.save("v.npy", y)
    np.save("places.npy", PLACES.T)
    data = load(file, "array", **options)
    np.testing.assert_allclose(data.x, PLACES)
    np.testing.assert_allclose(data.y, y)
    assert data.x_axis.unit == "m"


def test_a_flat_array_gives_azimuth_and_elevation(here):
    flat, signals = PLACES[:, :2], np.exp(1j * np.arange(12.0).reshape(2, 6) ** 2)
    y = np.c_[2 * plane_wave(flat, -120, 35), plane_wave(flat, 50, 60)] @ signals
    np.savez("a.npz", places=flat, y=noisy(y))
    analysis = analysed("a.npz", "array", here, x="places", wavelength=0.8)
    assert_finds(analysis, azimuth=[-120, 50], elevation=[35, 60], amplitude=[2, 1])
    table = pd.read_csv("components.csv")
    assert list(table.columns[:4]) == ["azimuth", "azimuth_std", "elevation", "elevation_std"]
    assert table.azimuth_unit[0] == table.elevation_unit[0] == "degrees"
    axes, power = data_power(analysis)
    top = np.unravel_index(power.argmax(), power.shape)
    np.testing.assert_allclose([axes[0][top[0]], axes[1][top[1]]], [-120, 35], atol=4)


@pytest.mark.parametrize(
    ("limits", "truth"),
    [
        ([(-1, 1), (-1, 1), (1.5, 3)], {"x": [0.4], "y": [-0.6], "z": [2]}),
        ([(0.4, 0.4), (-0.6, -0.6), (1.5, 3)], {"position": [2]}),
    ],
)
def test_a_near_source(here, limits, truth):
    distances = np.linalg.norm(PLACES - [0.4, -0.6, 2], axis=1)
    np.savez("a.npz", at_m=PLACES, p=noisy(5 * np.exp(-2j * np.pi * distances / 0.5) / distances))
    record = Record(file="a.npz", kernel="near-field", x=1, y=2, wavelength=0.5, limits=limits)
    output, failure = run(command_line(record).removeprefix("basis-mismatch") + " --out .")
    assert failure is None
    assert "z (m)" in output
    table = pd.read_csv("components.csv")
    for name, values in truth.items():
        np.testing.assert_allclose(table[name], values, atol=0.02)
        assert table[f"{name}_unit"][0] == "m"


def test_a_frame_is_rebuilt_from_its_table(here):
    y = 2 * wave(0.21, -0.33) + 1j * wave(-0.1, 0.05)
    np.save("a.npy", noisy(y))
    options = "--step 2 --step 0.5 --x-unit ms --x-unit us --search -0.2 0.2 --search -1 0.5"
    table = recovered("a.npy", f"{TONES} {options}", here)
    assert table.loc[0, ["frequency_1_unit", "frequency_2_unit"]].tolist() == ["kHz", "MHz"]
    slow, fast = np.arange(12)[:, None] * 2, np.arange(20) * 0.5
    rebuilt = 0
    for row in table.itertuples():
        turns = row.frequency_1 * (slow - row.phase_reference_1)
        turns = turns + row.frequency_2 * (fast - row.phase_reference_2)
        rebuilt += row.amplitude * np.exp(2j * np.pi * turns + 1j * row.phase)
    np.testing.assert_allclose(rebuilt, y, atol=0.03)
    searched = read_metadata("components.parquet")["settings"]["result"]["search"]
    assert searched == [[-0.2, 0.2], [-1, 0.5]]
    assert "<h2>Map</h2>" in (here / "report.html").read_text(encoding="utf-8")


def test_a_real_frame_with_snapshots_in_a_matlab_file(here):
    y = noisy(wave(0.21, -0.33)[..., None] * np.array([2, 2j, -2])).real
    savemat("a.mat", {"image": y, "u_mm": np.arange(12) * 2.0, "v_mm": np.arange(20.0)})
    analysis = analysed("a.mat", ["sinusoid", "tone"], x=["u", "v"])
    assert_finds(analysis, frequency_1=[0.105], frequency_2=[-0.33], amplitude=[2])
    assert analysis.fit.amplitudes.shape == (1, 3)


def test_a_frame_whose_second_axis_is_a_flat_array(here):
    y = np.outer(np.exp(0.9j * np.arange(16)), plane_wave(PLACES[:, :2], 50, 40))
    np.save("a.npy", noisy(y))
    np.savetxt("places.txt", PLACES[:, :2])
    options = {"samples": "places.txt", "step": 0.1, "wavelength": 0.8}
    analysis = analysed("a.npy", ["tone", "array"], here, **options)
    assert_finds(analysis, frequency=[4.5 / np.pi], azimuth=[50], elevation=[40], amplitude=[1])


def test_a_spot_of_counts_has_an_area_over_both_axes(here):
    rows, columns = np.indices((20, 24)) - np.array([8.3, 12.6])[:, None, None]
    np.save("a.npy", np.random.default_rng(0).poisson(3 + 200 * 2 ** -((rows**2 + columns**2) / 4)))
    options = {"step": [1, 1], "x_unit": ["mm", "s"], "y_unit": "counts", "errors": "poisson"}
    analysis = analysed("a.npy", ["peak", "peak"], width=4, share=0, **options)
    assert_finds(analysis, centre_1=[8.3], centre_2=[12.6], amplitude=[800 * np.pi / np.log(2)])
    assert analysis.components.amplitude_unit[0] == "counts·mm·s"


def test_an_outlier_in_a_frame_is_named_by_its_subscripts(here):
    y = noisy(wave(0.21, -0.33))
    y[3, 7] += 2
    np.savez("a.npz", re=y.real, im=y.imag)
    assert "Entry (4, 8) is an outlier" in run(f"recover a.npz {TONES} --y re --imag im")[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"a.npy {TONES} --kernel tone", r"shape \(12, 20\), but 3 kernels need 3 axes"),
        ("a.npy --kernel tone", "a --kernel for each axis"),
        ("cube.npy --kernel tone", "a --kernel for each axis"),
        (f"a.npz {TONES} --y a --x fast --x slow", r"20 rows, but axis 1 .* \(12, 20\), has 12"),
        (f"a.npz {TONES}", "choose the frame with --y; its arrays are 'a'"),
        (f"a.npz {TONES} --y a --errors slow", r"--errors needs real values of shape \(12, 20\)"),
        (f"a.npz {TONES} --y gap", r"NaN or infinity at \(1, 1\)"),
        (f"a.npz {TONES} --y real", "are real; give --imag, or use sinusoid"),
        ("a.npz --kernel sinusoid --kernel sinusoid --y real", "sinusoid for one axis"),
        ("a.npy --kernel sinusoid --kernel tone", "are complex"),
        (f"a.npy {TONES} --step 1", "--step once for each --kernel: 2, not 1"),
        (f"a.npy {TONES} --x 1 --x 2", "holds only the frame"),
        (f"a.npy {TONES} --search 0 1", r"--search once for each coordinate \(frequency_1, "),
        (f"a.npy {TONES} --x-range 0 1", "--x-range cannot be used with several kernels"),
        (f"a.npy {TONES} --uncorrelated", "needs several snapshots"),
        (f"a.npy {TONES} --errors poisson", "for counts, but y is complex"),
        (f"absent.npy {TONES}", "does not exist"),
        (f"id.csv {TONES}", "NPY, NPZ or MAT"),
        ("a.npy --kernel tone --kernel array", "needs the sensors' positions"),
        ("v.npy --kernel array --samples id.csv", "choose x with --samples-column"),
        ("v.npy --kernel array --samples id.csv --samples-column 2-3", "mix the units m and mm"),
        ("a.npz --kernel array --x real --y slow", "has 12 rows"),
        ("v.npy --kernel array --samples text.csv", "column 'z': '1 m' is not a number"),
        ("v.npy --kernel table --table turned.csv", "choose the positions with --table-x"),
        ("id.csv --kernel sinc --x 1-2", "--x takes one column"),
        ("v.npy --kernel near-field --step 1 --wavelength 1", "needs --limits"),
    ],
)
def test_what_does_not_fit_gets_one_line(here, line, message):
    y = wave(0.2, 0.3)
    np.save("a.npy", y)
    np.save("v.npy", y[0, :4])
    np.save("cube.npy", np.ones((4, 5, 6)))
    np.savez("a.npz", a=y, real=y.real, gap=y * np.nan, slow=np.arange(12), fast=np.arange(20))
    write(here, "id,east_m,north_mm\n1,0,0\n2,1,0\n3,0,1\n4,1,1\n", "id.csv")
    write(here, "x,y,z\n0,0,1 m\n1,0,2 m\n0,1,3 m\n1,1,4 m\n", "text.csv")
    write(here, "gain,angle\n3,0\n1,10\n4,20\n2,30\n", "turned.csv")
    assert re.fullmatch(f"error: .*{message}.*", run(f"recover {line}")[1])
