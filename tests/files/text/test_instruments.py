"""Text as instruments save it: the right column, on the right axis."""

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import load, write

X = [-1, -0.5, 0, 0.5, 1]
A = [0.25, -1.5, 3.5, 0.75, 2.5]
B = [7.5, 9.5, 6.5, 8.5, 5.5]
LABVIEW = (
    "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\nChannels\t2\t\t\n"
    "Samples\t5\t5\t\nX_Dimension\tTime\tTime\t\nX0\t-1.0E+0\t-1.0E+0\t\nDelta_X\t0.5\t0.5\t\n"
    "***End_of_Header***\t\t\t\nX_Value\tA\tB\tComment"
)
RIGOL = "X,A,Start,Increment,\nSequence,Volt,-1.0e+00,5.0e-01"


def table(folder, head, row):
    rows = (row.format(n=n, x=X[n], a=A[n], b=B[n]) for n in range(5))
    return write(folder, "\n".join([head, *rows, ""]))


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        ("x-axis,1,2\nsecond,Volt,Volt", "{x},{b},{a}", {"x": "x-axis", "y": 2}),
        ("x-axis;2;4", "{x};{a};{b}", {"y": "2"}),
        ("x-axis,1,2", "{x},{a},{b}", {"y": 1}),
        ("x-axis,1,2", "{x},{a},{b}", {"x": 1, "y": "2-2"}),
        ("time\tmark\tch 1\tch 2", "{x}\t\t{a}\t{b}", {"x": 1, "y": 3}),
        ("t\tu\tv\tnote", "{x}\t\t{a}\tcut at 5", {"x": 1, "y": 3}),
        ("", "\t{x}\t\t{a}\t{b}", {"x": 2, "y": 4}),
        ("Wave ;Sample\n[nm] ;[counts]", "{x};{a}", {}),
        ("position,volts", "{a},{x}", {}),
        ("elapsed,frequency", "{x},{a}", {}),
        ("wave,sample,dark", "{x},{b},{a}", {"y": "dark"}),
        ("run,time,level", "{n},{x},{a}", {"y": "level"}),
    ],
)
def test_the_right_columns(tmp_path, head, row, options):
    data = load(table(tmp_path, head, row), **options)
    assert (data.x.tolist(), data.y.tolist()) == (X, A)


def test_an_unsorted_time_stays_the_axis(tmp_path):
    assert load(table(tmp_path, "run,time,level", "{n},{b},{a}"), y="level").x.tolist() == B


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        (RIGOL, "{n},{a},", {}),
        (RIGOL, "{n},{a}", {"x": "X", "y": "A"}),
        (RIGOL, ",{a},", {}),
        (RIGOL.upper().replace(",", ";").replace(".", ","), "{n};{a}", {}),
        ("A,Start,Increment,\nVolt,-1,0.5", "{a},", {}),
        ("A,B,Start,Increment\nVolt,Volt,-1,0.5", "{a},{b}", {"y": "A"}),
        ("CH1V,t0 =-1.0e+00, tInc = 5.0e-01,", "{a},,", {}),
        (LABVIEW, "\t{a}\t{b}", {"y": "A"}),
        (LABVIEW.replace("\t", ","), ",{a},{b}", {"y": "A"}),
        (LABVIEW, "{x}\t{a}\t{b}", {"y": "A"}),
    ],
)
def test_a_time_base_in_the_header(tmp_path, head, row, options):
    data = load(table(tmp_path, head, row), **options)
    assert (data.x.tolist(), data.x_axis.unit, data.y.tolist()) == (X, "s", A)


def test_labview_channels_have_their_units(tmp_path):
    head = LABVIEW.replace("X_Dim", "Y_Unit_Label\tVolts\tg\t\nX_Dim")
    data = load(table(tmp_path, head, "\t{a}\t{b}"), y="B")
    assert (data.y.tolist(), data.y_axis.unit, data.rows[0]) == (B, "g", 13)


def test_the_sources_are_told_and_a_step_overrides_the_header(tmp_path):
    path = table(tmp_path, RIGOL, "{n},{a},")
    assert "Start and Increment" in load(path).x_source
    data = load(path, step=2)
    assert (data.x[-1], data.x_source, data.y_source) == (8, "--step", "column 2, 'A'")


@pytest.mark.parametrize(
    ("head", "row", "options", "message"),
    [
        ("x-axis,1,2", "{x},{a},{b}", {"x": 1, "y": 2}, "2 may be column 2 or the one called '2'"),
        (LABVIEW.replace("0.5\t0.5", "0.5\t1"), "\t{a}\t{b}", {"y": "A"}, "give --step"),
        (RIGOL, "{n},{a}", {"x_unit": "ms"}, "has the unit s"),
    ],
)
def test_doubt_is_named(tmp_path, head, row, options, message):
    with pytest.raises(ValueError, match=message):
        load(table(tmp_path, head, row), **options)


@pytest.mark.parametrize("overload", ["9.9e37", "-9.90000E+37", "+9.91E+037"])
def test_an_overload_is_missing(tmp_path, overload):
    data = load(table(tmp_path, f"time,level\n-2,{overload}", "{x},{a}"))
    assert (data.y.tolist(), data.missing) == (A, 1)
    assert "overload" in data.notes[0]


@pytest.mark.parametrize("form", ["%d-%b-%y", "%d.%m.%y", "%m/%d/%y"])
@pytest.mark.parametrize("years", [range(1955, 1995), range(2020, 1880, -1)])
def test_two_digit_years_follow_the_rows(tmp_path, form, years):
    days = pd.to_datetime([f"{year}-03-15" for year in years])
    path = write(tmp_path, "".join(f"{day:{form}},1.5\n" for day in days))
    data = load(path, date_order="mdy" if "/" in form else None)
    assert data.x.tolist() == (days - days.min()).days.tolist()


@pytest.mark.parametrize("stamp", ["2024-01-01 00:00:00.{:09}", "2024-01-01T01:00:00.{:09}+01:00"])
def test_time_stamps_keep_their_nanoseconds(tmp_path, stamp):
    data = load(write(tmp_path, "".join(f"{stamp.format(1 + 400 * n)},1.5\n" for n in range(5))))
    np.testing.assert_allclose(data.x * 86_400e9, 400 * np.arange(5))
    assert data.x_axis.spell(data.x[1]) == "2024-01-01T00:00:00.000000401"


@pytest.mark.parametrize(
    ("names", "radians"),
    [
        ("dB(S21);ang_deg(S21)", np.pi / 180),
        ("DB(S(2,1)) [];ang_rad(S(2,1)) []", 1),
        ("gain_dB;phase (mrad)", 1e-3),
        ("GAIN_DB;phase_urad", 1e-6),
    ],
)
def test_units_of_magnitude_and_phase(tmp_path, names, radians):
    data = load(table(tmp_path, f"f;{names}", "{n};{a};{b}"), "delay", y=2, phase=3)
    np.testing.assert_allclose(
        data.y, 10 ** (np.array(A) / 20) * np.exp(1j * radians * np.array(B))
    )


@pytest.mark.parametrize("name", ["energy_keV", "ENERGY_KEV"])
def test_a_unit_of_energy(tmp_path, name):
    assert load(table(tmp_path, f"{name},counts", "{x},{a}")).x_axis.unit == "keV"


def test_a_circuit_simulators_polar_form(tmp_path):
    text = "Freq.\tV(out)\n" + "".join(
        f"{x}\t({a}e0dB,{b}e1°)\n" for x, a, b in zip(X, A, B, strict=True)
    )
    data = load(write(tmp_path, text.encode("cp1252")), "delay")
    np.testing.assert_allclose(20 * np.log10(abs(data.y)), A)
    np.testing.assert_allclose(np.angle(data.y, deg=True), 10 * np.array(B))
    assert data.y_axis.label == "V(out)"


@pytest.mark.parametrize(
    "names", ["mjd,mag,magerr", "BJD_TDB,RV,e_RV", "t,flux,dflux", "a,b,error"]
)
def test_a_column_of_errors_is_no_candidate_for_the_values(tmp_path, names):
    data = load(table(tmp_path, names, "{x},{a},{b}"))
    assert (data.x.tolist(), data.y.tolist(), data.errors) == (X, A, None)
    assert "give it as --errors" in data.notes[0]


def test_the_errors_may_come_first(tmp_path):
    assert load(table(tmp_path, "mag_err,mag,mjd", "{b},{a},{x}")).y.tolist() == A


def test_a_lone_column_of_errors_is_the_values(tmp_path):
    assert load(table(tmp_path, "angle,error", "{x},{a}")).y.tolist() == A


def test_bounds_are_left_out_with_a_note(tmp_path):
    data = load(table(tmp_path, "time,level\n-2,<0.1", "{x},{a}"))
    assert (data.y.tolist(), data.missing) == (A, 1)
    assert "'<0.1' are only bounds" in data.notes[0]


def test_an_axis_may_have_each_value_several_times(tmp_path):
    rows = [f"{n // 2}.5,{n % 3}.5\n" for n in range(40)]
    assert load(write(tmp_path, "".join(["a,b\n", *rows]))).x[-1] == 19.5
    with pytest.raises(ValueError, match="choose the columns"):
        load(write(tmp_path, "".join(["a,b\n", *rows[:8]])))
