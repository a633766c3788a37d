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


def test_touchstone_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skrf.io.touchstone", None)
    with pytest.raises(ValueError, match="needs scikit-rf"):
        load(write(tmp_path, TWO_PORT, "a.s2p"), "delay", y="S11")
