"""Touchstone files."""

import sys

import numpy as np
import pytest
from measurements.helpers import load, write

TWO_PORT = "! made up\n# MHz S MA R 50\n" + "".join(
    f"{f} 1 0 0.5 90 0.25 180 2 -90\n" for f in (1, 2, 3, 4)
)


def test_touchstone_ports_and_units(tmp_path):
    path = write(tmp_path, TWO_PORT, "a.S2P")
    for name, value in {"S11": 1, "s21": 0.5j, "S12": -0.25, "S22": -2j}.items():
        data = load(path, "delay", y=name)
        np.testing.assert_allclose(data.y, [value] * 4, atol=1e-15)
    assert (data.x.tolist(), data.x_axis.unit) == ([1e6, 2e6, 3e6, 4e6], "Hz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TWO_PORT, "choose the values with --y; its columns are 1 'frequency', 2 'S11'"),
        (TWO_PORT[:-9], "truncated"),
        (TWO_PORT.replace("3 1 0", "3 one 0"), "row 5: 'one' is not a number"),
        (TWO_PORT.replace("# MHz", "! MHz"), "no option line"),
        ("# MHz S MA R 50\n", "no rows"),
    ],
)
def test_touchstone_faults(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, text, "a.s2p"), "delay")


def rows(numbers, frequencies=(1, 2, 3, 4)):
    return "".join(f"{f} {numbers}\n" for f in frequencies)


def version_2(ports, numbers, extra="", kind="S"):
    return (
        f"[Version] 2.0\n# MHz {kind} RI R 50\n[Number of Ports] {ports}\n{extra}"
        f"[Number of Frequencies] 4\n[Network Data]\n{rows(numbers)}[End]\n"
    )


ONE_PORT = version_2(1, "0.5 0")
TRIANGLE = "[Two-Port Data Order] 21_12\n[Matrix Format] {}\n"
FULL = "0 0 0.5 0 0.25 0 0 0"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.s1p", "# S RI MHz R 50\n" + rows("0.5 0")),
        ("a.s1p", "#r 75 mhz ! magnitude and angle\n" + rows("0.5 0")),
        ("a.s1p", "! Port impedance 50 ohm\n# MHz S RI\n! Gamma 1\n" + rows("0.5 0 ! ok")),
        ("a.ts", version_2(1, "0.5 0", "[Begin Information]\n[By] us\n7\n[End Information]\n")),
        ("a.s1p", ONE_PORT.upper().replace(" 0.5", "\n0.5")),
        # 150 ohm reflect a half: (150 - 50) / (150 + 50).
        ("a.s1p", "# MHz Z RI R 50\n" + rows("3 0")),
        ("a.s1p", "# MHz Y RI R 50\n" + rows(f"{1 / 3} 0")),
        ("a.ts", version_2(1, f"{1 / 150} 0", kind="Y")),
        ("a.ts", version_2(1, "30 0", "[Reference]\n10\n", kind="Z")),
        # 25 ohm in series and 50 ohm across the line let a half through.
        ("a.s2p", "# MHz H RI R 50\n" + rows("0.5 0 -1 0 1 0 1 0")),
        ("a.s2p", "# MHz G RI R 50\n" + rows("1 0 1 0 -1 0 0.5 0")),
        ("a.ts", version_2(2, "0.1 0 0.5 0 0.2 0", TRIANGLE.format("Lower"))),
        ("a.ts", version_2(2, "0.1 0 0.5 0 0.2 0", TRIANGLE.format("upper"))),
        ("a.ts", version_2(2, FULL, TRIANGLE.format("Full"))),
        ("a.ts", version_2(2, "0 0 0.25 0 0.5 0 0 0", "[Two-Port Data Order] 12_21\n")),
        ("a.s2p", "# MHz S RI\n" + rows(FULL) + rows("0.7 0.6 69 0.4", (1, 4))),
        ("a.s3p", "# MHz S RI\n" + rows("0 0 0 0 0 0\n0.5 0 0 0 0 0\n0 0 0 0 0 0")),
    ],
)
def test_forms_that_the_specification_allows(tmp_path, name, text):
    is_one_port = name == "a.s1p" or "Ports] 1" in text
    data = load(write(tmp_path, text, name), "delay", y="S11" if is_one_port else "S21")
    assert data.x.tolist() == [1e6, 2e6, 3e6, 4e6]
    np.testing.assert_allclose(data.y, 0.5, atol=1e-12)


@pytest.mark.parametrize("frequencies", [(1, 2, 3, 2, 3, 4), (6, 5, 4, 3, 2, 1)])
def test_a_second_sweep_is_not_noise_data(tmp_path, frequencies):
    data = load(write(tmp_path, "# Hz RI\n" + rows(FULL, frequencies), "a.s2p"), "delay", y="S21")
    assert tuple(data.x) == frequencies


@pytest.mark.parametrize(
    ("modes", "names"), [("D1,2 C1,2", ("Sdc11", "Scd11")), ("c2,1\nd2,1", ("Scd11", "Sdc11"))]
)
def test_mixed_mode_ports_are_named_so(tmp_path, modes, names):
    extra = f"[Two-Port Data Order] 12_21\n[Mixed-Mode Order] {modes}\n"
    path = write(tmp_path, version_2(2, FULL, extra), "a.ts")
    assert [load(path, "delay", y=name).y[0] for name in names] == [0.5, 0.25]
    with pytest.raises(ValueError, match="no column 'S21'"):
        load(path, "delay", y="S21")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ts", ONE_PORT.partition("4 0.5")[0], "truncated.*3 frequencies.*says 4"),
        ("a.ts", ONE_PORT.removesuffix("\n[End]\n"), "truncated.*before .End"),
        ("a.s2p", "# MHz\n" + rows("0.5 0", range(6)), "not of 2 ports"),
        ("a.s1p", TWO_PORT, "not of 1 port"),
        ("a.s2p", "# H RI\n" + rows("2 0 -1 0 1 0 0 0"), "H parameters that .* cannot convert"),
        ("a.ts", TWO_PORT, "needs .Version"),
        ("a.ts", version_2(2, FULL), "needs .Two-Port Data Order"),
        ("a.ts", version_2(1, "0.5 0", "[Binary]\n"), "row 4: the keyword .Binary. is not read"),
        ("a.s2p", TWO_PORT.replace("MHz", "THz"), "'thz' in its option line"),
        ("a.s2p", TWO_PORT + TWO_PORT.replace("MHz", "GHz"), "row 8: a second option line"),
    ],
)
def test_damage_is_named(tmp_path, name, text, message):
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, text, name), "delay", y="S11")


def test_touchstone_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skrf.io.touchstone", None)
    with pytest.raises(ValueError, match="needs scikit-rf"):
        load(write(tmp_path, TWO_PORT, "a.s2p"), "delay", y="S11")
