"""Measured records with known answers, through the command."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest
from measurements.helpers import measured, recovered, write

# M2, S2, N2, K1 and O1, in cycles a day.
TIDES = 24 * np.array([0.0805114007, 0.0833333333, 0.0789992488, 0.0417807462, 0.0387306544])


def subset(count, share, seed):
    return np.sort(np.random.default_rng(seed).choice(count, int(count * share), replace=False))


def assert_tides(table):
    nearest = np.abs(table.position.to_numpy() - TIDES[:, None]).argmin(axis=1)
    np.testing.assert_allclose(table.position[nearest], TIDES, atol=0.1 / 365)
    assert table.amplitude[nearest[0]] == pytest.approx(175.7, rel=0.02)


@pytest.mark.slow
def test_a_tenth_of_the_tide(tmp_path, effort):
    lines = measured("tide/HNL2010.asc").read_text().splitlines(keepends=True)
    for seed in range(effort.size(1, 3)):
        path = write(tmp_path, "".join(lines[row] for row in subset(len(lines), 0.1, seed)))
        assert_tides(recovered(path, "--kernel sinusoid --x 1 --y 2", tmp_path))


@pytest.mark.slow
def test_the_whole_tide(tmp_path):
    options = "--kernel sinusoid --max-components 10"
    assert_tides(recovered(measured("tide/HNL2010.asc"), options, tmp_path))


def test_enso_has_its_three_cycles(tmp_path):
    table = recovered(measured("nist/ENSO.dat"), "--kernel sinusoid --x x --y y", tmp_path)
    np.testing.assert_allclose(table.period, [11.93, 44.12, 26.82], rtol=1e-3)


def test_enso_gives_the_certified_periods(tmp_path):
    options = "--kernel sinusoid --background-period 12 --noise white"
    table = recovered(measured("nist/ENSO.dat"), options, tmp_path)
    np.testing.assert_allclose(table.period, [44.3110887, 26.8876144], rtol=1e-6)
    np.testing.assert_allclose(table.period_std, [0.9440803, 0.4161294], rtol=5e-4)


def test_gauss3_gives_the_certified_centres(tmp_path):
    y, x = np.loadtxt(measured("nist/Gauss3.dat"), skiprows=60).T
    np.savetxt(tmp_path / "a.txt", np.c_[x, y, np.exp(-0.010945879 * x)], header="x y decay")
    options = "--kernel gaussian --background none --background-column decay"
    table = recovered(tmp_path / "a.txt", options, tmp_path)
    np.testing.assert_allclose(table.position, [111.63619, 147.76164], rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_tenth_of_the_microstrip_line(tmp_path, seed):
    lines = measured("vna/P1-MSL_Open_50.s1p").read_text().splitlines(keepends=True)
    head = [line for line in lines if line.startswith(("!", "#"))]
    rows = [lines[len(head) + row] for row in subset(3000, 0.1, seed)]
    table = recovered(write(tmp_path, "".join(head + rows), "a.s1p"), "--kernel delay", tmp_path)
    assert table.position[0] == pytest.approx(690.4e-12, rel=0.01, abs=0)
    assert table.position_unit[0] == "s"


@pytest.mark.slow
def test_a_quarter_of_the_aspirin_signal(tmp_path):
    """Another quarter than the library's test takes."""
    from nmrglue import bruker

    with zipfile.ZipFile(measured("nmr/aspirin-1h.zip")) as archive:
        archive.extractall(tmp_path)
    signal = bruker.remove_digital_filter(*bruker.read(str(tmp_path / "1")))
    rows = subset(4096, 0.25, 1)
    np.savez(tmp_path / "a.npz", time_s=rows / 4789.272, signal=signal[rows])
    table = recovered(tmp_path / "a.npz", "--kernel tone --free-damping", tmp_path)
    methyl = table.amplitude[(table.position + 1562.6).abs() < 1]
    proton = table.amplitude[(table.position + 130).abs() < 20]
    assert len(methyl) == 1
    assert methyl.sum() / proton.sum() == pytest.approx(3, abs=0.2)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the peak memory is read from /proc")
def test_a_long_record_and_its_report_fit_in_a_gigabyte(tmp_path):
    random = np.random.default_rng(0)
    t, truth = random.uniform(0, 1e5, 100_000), np.linspace(0.0123, 0.3456, 20)
    y = np.cos(2 * np.pi * np.outer(t, truth) + np.arange(20)).sum(1) + random.normal(size=len(t))
    np.savetxt(tmp_path / "a.csv", np.c_[t, y], delimiter=",", header="t,y")
    measure = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    script = (
        f"import atexit; atexit.register(lambda: {measure}); from basis_mismatch.cli import app"
    )
    arguments = ["recover", "a.csv", "--kernel", "sinusoid", "--out", "."]
    done = subprocess.run(
        [sys.executable, "-c", f"{script}; app.main()", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert int(done.stdout.split()[-1]) < 2**20
    found = np.loadtxt(tmp_path / "components.csv", delimiter=",", skiprows=1, usecols=0)
    np.testing.assert_allclose(np.sort(found), truth, atol=1e-6)
