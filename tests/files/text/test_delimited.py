"""Text as people save it gives the values of a clean file, or a message that names the cause."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measurements.helpers import load, write

from basis_mismatch.files import limits

X = [0.5, 1.5, 2.5, 3.5, 4.5]
Y = [1234.25, -12.5, 0.125, 1500.5, 7.0]
ROWS = "0.5,1234.25\n1.5,-12.5\n2.5,0.125\n3.5,1500.5\n4.5,7\n"
CLEAN = "time,level\n" + ROWS
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas, tabs": GERMAN.replace(";", "\t"),
    "decimal commas, spaces": GERMAN.replace(";", "  "),
    "decimal commas, quoted": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands points": GERMAN.replace("1234", "1.234").replace("1500", "1.500"),
    "thousands spaces": GERMAN.replace("1234", "1\u00a0234").replace("1500", "1 500"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", " \n  "),
    "aligned by tabs": CLEAN.replace(",", "\t\t").replace("2.5\t\t", "2.50000\t"),
    "space after comma": CLEAN.replace(",", ", "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "windows twice": CLEAN.replace("\n", "\r\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": ("Größe in µm\n" + GERMAN).encode("cp1252"),
    "title": "Run 7, taken in 2024\n\n" + CLEAN,
    "padded title": "Run 7,\n,\n" + CLEAN,
    "metadata": "Rate,1000\nGain,2.5\nDate,2024-01-31\n" + CLEAN,
    "comments": "# a\n% b\n" + CLEAN.replace("2.5,", "# 9,9\n2.5,").replace(",7", ",7 # last"),
    "commented header": "# made by us\n# time level\n" + ROWS.replace(",", " "),
    "labelled header": "b1 = 3 4 5\nData: time level\n" + ROWS.replace(",", " "),
    "empty rows": CLEAN.replace("2.5,", "\n  \n,\n2.5,") + ",\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below header": "time,level\n" + ROWS.replace("\n", ",\n"),
    "separator hint": "sep=;\n" + GERMAN,
    "units row": "time,level\ns,(mV)\n" + ROWS,
    "units in names": "Time (s) LEVEL [mV]\n" + ROWS.replace(",", " "),
    "wide brackets": "time （s）,level （mV）\n" + ROWS,
    "group row": "Run,Values\n" + CLEAN,
    "header again": CLEAN.replace("2.5,", "time,level\n2.5,"),
    "footer": CLEAN + "End of data\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "remarks": "time,level,note\n" + ROWS.replace("\n", ',"two\nlines, 1"\n', 1),
    "spaced remarks": "time level note\n"
    + ROWS.replace(",", " ").replace("\n", " ok\n", 4).replace("7", "7 cut at 5"),
    "typographic minus": CLEAN.replace("-", "−"),
    "exponents": CLEAN.replace("0.125", "1.25E-01").replace(",7", ",0.7D+01"),
}


@pytest.mark.parametrize("name", SAME)
def test_spelling_does_not_change_the_values(tmp_path, name):
    data = load(write(tmp_path, SAME[name]), x="time", y="level")
    assert (data.x.tolist(), data.y.tolist(), data.missing) == (X, Y, 0)


@pytest.mark.parametrize("text", [CLEAN, ROWS, "A title\n" + ROWS, GERMAN.split("\n", 1)[1]])
@pytest.mark.parametrize("columns", [{}, {"x": 1, "y": "2"}, {"y": 2}, {"x": 1}])
def test_two_columns_need_no_names(tmp_path, text, columns):
    data = load(write(tmp_path, text), **columns)
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("head", "row", "columns"),
    [
        ("x-axis,1\nsecond,Volt\n", "{:+E},{:+E}\n", {"x": 1, "y": 2}),
        ("X,CH1,Start,Increment,\nSequence,Volt,-6e-3,1e-5\n", "{},{},\n", {"x": "X", "y": "CH1"}),
        ("", "{2},,{0},{1},\n", {"x": 4, "y": 5}),
    ],
)
def test_oscilloscope_layouts(tmp_path, head, row, columns):
    beside = ["Source,CH1", "Record Length,5", "Vertical Scale,2.0", ",", ","]
    data = load(write(tmp_path, head + "".join(map(row.format, X, Y, beside))), **columns)
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)


def test_an_axis_in_the_second_column_is_known_by_name_or_asked_for(tmp_path):
    rows = "".join(f"{y},{x}\n" for x, y in zip(X, Y, strict=True))
    assert load(write(tmp_path, "level,time\n" + rows)).x.tolist() == X
    with pytest.raises(ValueError, match="choose the columns with --x and --y"):
        load(write(tmp_path, rows))


@pytest.mark.parametrize(
    ("header", "unit"),
    [
        ("time (ms),y", "ms"),
        ("Time [Seconds],y", "s"),
        ("t/µs,y", "µs"),
        ("time_us,y", "µs"),
        ("FREQ_GHZ,y", "GHz"),
        ("f (mHz),y", "mHz"),
        ("hours,y", "h"),
        ("time,y\nmin,V", "min"),
        ("channel_A,y", ""),
        ("in s,y", "s"),
        ("HJD-2450000,y", "day"),
        ("V(n001),y", ""),
        ("Id(M1),y", ""),
        ("I(mA),y", "mA"),
    ],
)
def test_units_come_from_the_header(tmp_path, header, unit):
    assert load(write(tmp_path, f"{header}\n{ROWS}"), x=1, y="y").x_axis.unit == unit


@pytest.mark.parametrize(
    "gap", ["", "NaN", "n/a", "NA", "#N/A", "#DIV/0!", "-", "-9999", ">15.4", "< 1e-3"]
)
@pytest.mark.parametrize("row", ["{},1", "1,{}"])
@pytest.mark.parametrize("first", [True, False])
def test_missing_values_are_left_out_and_counted(tmp_path, gap, row, first):
    hole = row.format(gap) + "\n"
    text = "time,level\n" + (hole + ROWS if first else ROWS + hole)
    data = load(write(tmp_path, text), x="time", y="level", missing=-9999)
    assert (data.x.tolist(), data.y.tolist(), data.missing) == (X, Y, 1)


def test_a_short_row_between_spaces_is_missing_as_a_whole(tmp_path):
    data = load(write(tmp_path, "0 1 2\n1 3\n2 5 6\n3 7 8\n4 9 1\n"), x=1, y=2)
    assert (data.y.tolist(), data.missing) == ([1, 5, 7, 9], 1)


def test_a_lone_column_keeps_the_places_of_missing_samples(tmp_path):
    data = load(write(tmp_path, "level\n#N/A\n1\n2\nnan\n4\n5\n\n"), step=0.5)
    assert (data.x.tolist(), data.missing) == ([0.5, 1, 2, 2.5], 2)


@pytest.mark.parametrize("text", ["level\n3,5\n1,25\n7\n2,5\n", "3,50\n1,25\n7,00\n2,50\n"])
def test_a_lone_column_may_have_decimal_commas(tmp_path, text):
    assert load(write(tmp_path, text)).y.tolist() == [3.5, 1.25, 7, 2.5]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("t,z\n0,1+2j\n1,(3-4j)\n2,-1e-3i\n3,5 + 6i\n", {}),
        ("t;z\n0;1,0+2i\n1;3+-4i\n2;-0,001i\n3;5+6,0i\n", {}),
        ("t,a,b\n0,1,2\n1,3,-4\n2,0,-.001\n3,5,6\n", {"y": "a", "imag": "b"}),
        ("t,Re(S),Im(S)\n0,1,2\n1,3,-4\n2,0,-.001\n3,5,6\n", {}),
        ("im,re,f MHz\n2,1,0\n-4,3,1\n-.001,0,2\n6,5,3\n", {}),
        ("BEGIN\nFreq(Hz),S11(REAL),S11(IMAG)\n0,1,2\n1,3,-4\n2,0,-.001\n3,5,6\nEND\n", {}),
        ("t\tz\n0\t(1.0,2.0)\n1\t(3.0,-4)\n2\t(0,-.001)\n3\t(5.0, 6.0)\n", {}),
        ("t,I,Q\n0,1,2\n1,3,-4\n2,0,-.001\n3,5,6\n", {"y": ["I", "Q"]}),
    ],
)
def test_complex_values_in_one_column_or_two(tmp_path, text, options):
    data = load(write(tmp_path, text), "tone", **options)
    assert data.y.tolist() == [1 + 2j, 3 - 4j, -0.001j, 5 + 6j]


@pytest.mark.parametrize(
    "text",
    [
        "f,m,p\n0,1,0\n1,10,90\n2,0.1,180\n3,1,-90\n",
        "f,m (dB),p (deg)\n0,0,0\n1,20,90\n2,-20,180\n3,0,-90\n",
        "f,m,p\n0,1,0\n1,10,1.5707963\n2,0.1,3.1415927\n3,1,-1.5707963\n",
    ],
)
def test_magnitude_and_phase(tmp_path, text):
    data = load(write(tmp_path, text), "delay", y="m", phase="p")
    np.testing.assert_allclose(data.y, [1, 10j, -0.1, -1j], atol=1e-6)


@pytest.mark.parametrize("header", ["t,a,b,c\n", "t,1,2,3\n", ",0,1,2\n", "0,1,2,3\n", ""])
def test_a_range_of_columns_is_snapshots(tmp_path, header):
    rows = "".join(f"{n}.5,1.5,2.5,3.5\n" for n in range(4))
    assert load(write(tmp_path, header + rows), x=1, y="2-").y.tolist() == [[1.5, 2.5, 3.5]] * 4


STAMPS = np.datetime64("2024-01-30T06:00") + np.array([0, 30, 60, 66, 120]).astype("m8[h]")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M",
        "%d-%b-%Y %H:%M:%S",
        '"%B %d, %Y %H:%M"',
        "%Y%m%d%H%M",
        "%Y-%m-%d{}%H:%M",
    ],
)
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_dates_become_days(tmp_path, form, delimiter):
    rows = [f"{stamp.item():{form}}{{}}{y}\n" for stamp, y in zip(STAMPS, Y, strict=True)]
    data = load(write(tmp_path, "".join(rows).replace("{}", delimiter)), x=1, y=2 + ("{}" in form))
    assert data.x.tolist() == [0, 1.25, 2.5, 2.75, 5]
    assert (data.x_axis.unit, data.x_axis.origin) == ("day", STAMPS[0])


def test_digits_are_dates_only_if_all_of_them_are(tmp_path):
    months = "202311,1\n202312,2\n202401,3\n202402,4\n"
    assert load(write(tmp_path, months)).x.tolist() == [0, 30, 61, 92]
    assert load(write(tmp_path, months + "202413,5\n")).x[0] == 202311


def test_a_spreadsheets_date_numbers_count_days(tmp_path):
    rows = "".join(f"{45296 + n},5\n" for n in range(4))
    assert load(write(tmp_path, "Date,y\n" + rows)).x_axis.unit == "day"
    assert load(write(tmp_path, "Date,y\n" + rows.replace("4529", "199"))).x_axis.unit == ""


@pytest.mark.parametrize(("first", "start"), [(45296, 45296), (20240105, 0)])
def test_dates_that_are_numbers_take_their_times_too(tmp_path, first, start):
    rows = "".join(f"{first + n // 2},{6 + n % 2 * 12}:00,5\n" for n in range(4))
    data = load(write(tmp_path, "date,time,y\n" + rows))
    assert (data.x - start).tolist() == [0.25, 0.75, 1.25, 1.75]


def test_time_zones_and_midnight(tmp_path):
    text = (
        "t,y\n2024-03-31 01:00+01:00,1\n2024-03-31 08:00+02:00,2\n"
        "2024-03-31 07:00-05,3\n2024-03-31 24:00 UTC,4\n"
    )
    assert load(write(tmp_path, text)).x.tolist() == [0, 0.25, 0.5, 1]
    text = "day time y\n2024-01-01 12:00 1\n2024-01-02 0:00 2\n2024-01-02 6:00 3\n2024-1-3 0:00 4\n"
    assert load(write(tmp_path, text), x="time", y="y").x.tolist() == [0, 0.5, 0.75, 1.5]


def test_a_range_of_dates_takes_in_its_last_day(tmp_path):
    rows = [f"2024-01-{day:02}T12:00,{day}\n" for day in range(1, 10)]
    data = load(write(tmp_path, "".join(rows)), x_range=("2024-01-03", "2024-01-06"))
    assert (data.y.tolist(), data.outside) == ([3, 4, 5, 6], 5)


@pytest.mark.parametrize(
    "clocks", ["23:59:58 23:59:59 0:00:00 0:00:01", "23:59:58 23:59:59 24:00:00 24:00:01"]
)
def test_times_are_counted_on_past_midnight(tmp_path, clocks):
    data = load(write(tmp_path, "".join(f"{clock},1.5\n" for clock in clocks.split())))
    assert data.x.tolist() == [86_398, 86_399, 86_400, 86_401]


def test_leading_zeros_cost_no_digits(tmp_path):
    data = load(write(tmp_path, "".join(f"{n},0.0000000000000012345678\n" for n in range(4))))
    assert data.y.tolist() == [1.2345678e-15] * 4


def test_seconds_since_1970_are_shifted_only_if_floats_lose_their_digits(tmp_path):
    data = load(write(tmp_path, "".join(f"1700000003.0000{n}0001,1.5\n" for n in range(4))))
    np.testing.assert_allclose(data.x, np.arange(4) * 1e-5 + 1e-9, rtol=1e-9)
    assert data.x_axis.zero == 1_700_000_003
    data = load(write(tmp_path, "".join(f"1700000003.{n}00000001,1.5\n" for n in range(4))))
    assert (data.x[0], data.notes) == (1_700_000_003, [])


OPEN_DATES = "t,y\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n04/02/2024,4\n"
OPEN_MARK = "t\ty\n0\t1,234\n1\t2,345\n2\t12\n3\t4,567\n"
OPEN_COLUMNS = "3,5\n1,25\n7,1\n2,5\n"


def test_options_settle_what_the_file_leaves_open(tmp_path):
    assert load(write(tmp_path, OPEN_DATES), date_order="dmy").x.tolist() == [0, 1, 2, 3]
    assert load(write(tmp_path, OPEN_DATES), date_order="mdy").x.tolist() == [0, 31, 60, 91]
    assert load(write(tmp_path, OPEN_MARK), decimal=",").y[0] == 1.234
    assert load(write(tmp_path, OPEN_MARK), decimal=".").y[0] == 1234
    assert load(write(tmp_path, OPEN_COLUMNS), decimal=",").y[0] == 3.5
    assert load(write(tmp_path, OPEN_COLUMNS), x=1).y[0] == 5
    assert load(write(tmp_path, "1000,0.5\n" + CLEAN), skip=1).y.tolist() == Y


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n\n", "is empty"),
        ("time,level\n", "no rows of numbers"),
        (bytes(range(256)), "is not text"),
        (OPEN_DATES, "row 2.*2024-02-01 or 2024-01-02; give --date-order"),
        (OPEN_MARK, "row 2.*1.234 or 1234; give the decimal mark"),
        (OPEN_COLUMNS, "one number or two"),
        ("t;y\n0;1.503\n1;553\n2;12\n3;4\n", "row 2.*1.503 or 1503"),
        ("when,y\n" + "".join(f"week-{n},5\n" for n in range(5)), "choose the columns"),
        ("time,y\n0,\n1,\n2,\n3,\n", "no column is left for the values"),
        ("time,y\n0,1 V\n1,2 V\n2,3 V\n3,4 V\n", "'y' .text, such as '4 V'"),
        ("y\nabout 1.5\n2\n3\n4\n5\n", "row 2.*about 1.5"),
        ("##TITLE=a\n##JCAMP-DX=4.24\n##XYDATA=(X++(Y..Y))\n" + ROWS, "is JCAMP-DX"),
        ("1.5," * 50, "save one sample to a line"),
        (CLEAN.replace("0.125", "oops"), "row 4, column 'level': 'oops' is not a number"),
        (CLEAN.replace("0.5,1", "about 0.5,1"), "row 2, column 'time'"),
        (ROWS.replace("1234.25", "oops"), "row 1, column 2"),
        (CLEAN.replace("2.5,0.125", "paused"), "row 4: 'paused' is not a number"),
        (CLEAN.replace("-12.5", "(12.5)"), "row 3.*not a number"),
        (CLEAN.replace("-12.5", "1_2"), "row 3.*not a number"),
        (CLEAN.replace("-12.5", "inf"), "row 3.*infinite"),
        (CLEAN.replace("-12.5", "-12,5"), "row 3 has 3 cells where the others have 2"),
        (CLEAN.replace("-12.5", '"-12.5'), "row 3: a quotation mark"),
        (GERMAN.replace("0,125", "0.125"), "row 4.*decimal mark ','"),
        (CLEAN + "Total,2729.375\n", "row 7: 'Total' is not a measurement"),
        ("y\n1\n2\n\n4\n5\n", "row 4 is empty.*write NaN"),
        ("t,y\n23:59:58,1\n23:59:59,2\n08:00:00,3\n08:00:01,4\n", "row 4.*pass midnight"),
        (OPEN_DATES.replace("02/02/2024", "2024-02-30"), "row 3.*not a date"),
        ("t,y\n2024-01-01 1:00Z,1\n2024-01-01 2:00,2\n", "row 3.*no time zone"),
    ],
)
def test_doubt_and_damage_are_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, text))


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("TEXT_BYTES", "limit for text"),
        ("TEXT_LINES", "6 lines"),
        ("SAMPLES", "5 rows"),
        ("TEXT_LINE_LENGTH", "line of 11 characters"),
        ("VALUES", "of 5 rows"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 4)
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, CLEAN))


def test_a_long_double_spaced_file(tmp_path):
    text = "\n" + "".join(f"{n},0.5\n\n" for n in range(15_000))
    assert len(load(write(tmp_path, text)).x) == 15_000


finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    rows=st.lists(st.tuples(finite, finite, finite), min_size=4, max_size=12),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    form=st.sampled_from(["{!r}", "{:.17e}"]),
    header=st.booleans(),
)
def test_every_number_comes_back_exactly(tmp_path_factory, rows, marks, form, header):
    lines = [["a", "b", "c"]] * header + [[form.format(v) for v in row] for row in rows]
    text = "".join(marks[0].join(c.replace(".", marks[1]) for c in line) + "\n" for line in lines)
    data = load(write(tmp_path_factory.getbasetemp(), text), x=1, y=[2, 3])
    assert np.column_stack([data.x, data.y]).tolist() == [list(row) for row in rows]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*'0123,;. \t\n\n\n"#-:aj', "\n1,2\n", "2024-01-02", "nan"])))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, pieces):
    try:
        data = load(write(tmp_path_factory.getbasetemp(), "".join(pieces)))
    except ValueError as error:
        assert "data.csv" in str(error)
        assert "\n" not in str(error)
    else:
        assert np.isfinite(data.y).all()
