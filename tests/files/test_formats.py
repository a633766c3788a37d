"""Workbooks, Parquet, WAV and SigMF."""

import hashlib
import json
import wave
import zipfile
from datetime import time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from measurements.helpers import load, write
from openpyxl import Workbook
from scipy.io import wavfile
from sigmf import fromarray

from basis_mismatch.files import limits
from basis_mismatch.measurements.settings import Record

X = [0, 0.25, 0.5, 0.75, 1]
Y = np.array([0.5, -0.25, 0.125, -1, 0])
DAYS = pd.date_range("2024-01-30", periods=5, freq="6h")


def workbook(path, x=X, y=Y, above=(), left=(), sheets=("Data",)):
    book = Workbook()
    book.active.append(["Read me", "Version", 2])
    for sheet in map(book.create_sheet, sheets):
        for row in [*above, ("time", "level (V)"), *zip(x, y, strict=True)]:
            sheet.append([*left, *row])
    book.save(path)
    return path


def parquet(path):
    pd.DataFrame({"time_s": X, "level": Y}).to_parquet(path)
    return path


def wav(path):
    wavfile.write(path, 4, (Y * 2**15).astype("i2"))
    return path


def sigmf(path, samples=Y, kind="rf64_le", captures=({},)):
    samples.tofile(path.with_suffix(".sigmf-data"))
    head = {"datatype": kind, "sample_rate": 4, "sha512": hashlib.sha512(samples).hexdigest()}
    meta = {
        "global": {"core:version": "1.0.0"} | {f"core:{key}": head[key] for key in head},
        "captures": [{"core:sample_start": n} | one for n, one in enumerate(captures)],
        "annotations": [],
    }
    path.with_suffix(".sigmf-meta").write_text(json.dumps(meta))
    return path


WRITERS = {"a.xlsx": workbook, "a.parquet": parquet, "a.WAV": wav, "a.sigmf-data": sigmf}


def assert_right(data, y=Y):
    assert (data.x.tolist(), data.y.tolist()) == (X, list(y))


@pytest.mark.parametrize("name", WRITERS)
def test_a_plain_file(tmp_path, name):
    assert_right(load(WRITERS[name](tmp_path / name)))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("lost", [2, 8])
def test_a_file_that_is_cut_short(tmp_path, name, lost):
    path = WRITERS[name](tmp_path / name)
    with pytest.raises(ValueError, match=f"{name} is truncated"):
        load(write(tmp_path, path.read_bytes()[:-lost], name))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.wav", "a.sigmf-meta", "a.sigmf"])
@pytest.mark.parametrize("content", ["", "time,level\n" + "1,2\n" * 50])
def test_a_mislabelled_file(tmp_path, name, content):
    with pytest.raises(ValueError, match=f"{name} .*not a valid"):
        load(write(tmp_path, content, name))


@pytest.mark.parametrize(
    ("name", "limit", "loader"),
    [
        ("a.xlsx", "TEXT_BYTES", "openpyxl.reader.excel.ExcelReader"),
        ("a.xlsx", "SAMPLES", "openpyxl.load_workbook"),
        ("a.xlsx", "ARRAY_ENTRIES", "basis_mismatch.files.workbook.table_in"),
        ("a.parquet", "SAMPLES", "pyarrow.parquet.ParquetFile.read"),
        ("a.parquet", "VALUES", "pyarrow.parquet.ParquetFile.read"),
        ("a.WAV", "SAMPLES", "soundfile.read"),
        ("a.WAV", "ARRAY_ENTRIES", "soundfile.read"),
        ("a.sigmf-data", "SAMPLES", "sigmf.hashing.calculate_sha512"),
    ],
)
def test_limits_come_before_loading(tmp_path, monkeypatch, name, limit, loader):
    path = WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, limit, 4)
    monkeypatch.setattr(loader, None)
    with pytest.raises(ValueError, match=f"{name} has .*limit"):
        load(path)


@pytest.mark.parametrize(
    "layout",
    [
        {"above": [["Run 7 of 2024"], [], ["Rate", 4], []]},
        {"above": [[], []], "left": [None, None]},
        {"x": DAYS},
        {"x": DAYS.strftime("%d.%m.%Y %H:%M")},
        {"y": [str(value).replace(".", ",") for value in Y]},
    ],
)
def test_layouts_of_a_sheet(tmp_path, layout):
    data = load(workbook(tmp_path / "a.xlsx", **layout))
    assert_right(data)
    assert data.y_axis.unit == "V"


def test_a_sheets_numbers_and_rows_are_its_own(tmp_path):
    y = [1.503, 553, "#N/A", 1 / 4, 2]
    data = load(workbook(tmp_path / "a.xlsx", y=y, above=[[], []]))
    assert (data.y.tolist(), data.rows.tolist()) == ([1.503, 553, 0.25, 2], [4, 5, 7, 8])


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", sheets=("Monday", "Tuesday"))
    assert_right(load(path, sheet="tuesday"))
    with pytest.raises(ValueError, match="give --sheet with one of 'Monday', 'Tuesday'"):
        load(path)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"level": Y}, DAYS),
        pd.DataFrame({"time": DAYS.tz_localize("UTC"), "level": Y.astype("f4"), "site": "pier"}),
        pd.DataFrame({"time": DAYS.astype(str), "level": pd.array(Y, "Float64")}),
    ],
)
def test_dates_in_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    data = load(tmp_path / "a.parquet", x="time" if "time" in frame else None)
    assert_right(data)
    assert data.x_axis.origin == DAYS[0]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_full_scale_is_one_at_any_depth(tmp_path, width):
    codes = (np.c_[0 * Y, Y] * 2 ** (8 * width - 1)).astype("<i4") + 128 * (width == 1)
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, width, 4, 5, "NONE", ""))
        file.writeframes(codes.view("u1").reshape(-1, 4)[:, :width].tobytes())
    data = load(tmp_path / "a.wav", y=2)
    assert_right(data)
    assert data.x_axis.unit == "s"


@pytest.mark.parametrize(
    ("kind", "samples"),
    [
        ("cf32_le", np.c_[Y, Y / 2].astype("<f4")),
        ("ci16_be", (np.c_[Y, Y / 2] * 2**15).astype(">i2")),
    ],
)
def test_complex_recordings(tmp_path, kind, samples):
    path = sigmf(tmp_path / "a.sigmf-meta", samples, kind, [{"core:frequency": 1e8}])
    data = load(path, "tone")
    assert_right(data, Y + 0.5j * Y)
    assert "100000000 Hz" in data.notes[0]
    assert tmp_path / "a.sigmf-data" in Record(file=path, kernel="tone").input_files()


def test_a_sigmf_archive(tmp_path):
    recording = fromarray(Y.astype("c8"))
    recording.set_global_field("core:sample_rate", 4)
    recording.archive(str(tmp_path / "a.sigmf"))
    assert_right(load(tmp_path / "a.sigmf", "tone"))


@pytest.mark.parametrize(("form", "message"), [("RF64", "truncated"), ("AIFF", "but AIFF")])
def test_other_sound_files(tmp_path, form, message):
    soundfile.write(path := tmp_path / "a.wav", np.zeros(100), 4, format=form)
    with pytest.raises(ValueError, match=message):
        load(write(tmp_path, path.read_bytes()[:-20], "a.wav"))


def test_recordings_that_are_not_one_whole(tmp_path):
    path = sigmf(tmp_path / "a.sigmf-meta", captures=[{"core:frequency": f} for f in (1e8, 2e8)])
    with pytest.raises(ValueError, match="several frequencies"):
        load(path)
    path.with_suffix(".sigmf-data").unlink()
    with pytest.raises(ValueError, match="needs its samples beside it"):
        load(path)


def sheet_of(path, header, *columns, formats=()):
    book = Workbook()
    for row in [header, *zip(*columns, strict=True)]:
        book.active.append(row)
        for cell, form in zip(book.active[book.active.max_row], formats, strict=False):
            cell.number_format = form
    book.save(path)
    return path


def columns_of(path, header, *columns):
    if path.suffix == ".xlsx":
        return sheet_of(path, header, *columns)
    if path.suffix == ".parquet":
        pq.write_table(pa.table(list(map(list, columns)), names=header), path)
    else:
        pd.DataFrame(dict(zip(header, columns, strict=True))).to_csv(path, index=False)
    return path


TABLES = pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv"])


@TABLES
@pytest.mark.parametrize(
    "columns",
    [
        {"date": DAYS.date, "time": DAYS.time, "level": Y},
        {"Uhrzeit": DAYS.time, "date": DAYS.date, "level": Y},
        {"date": DAYS.normalize(), "level": Y, "time": DAYS - DAYS.normalize()},
        {"date": DAYS.strftime("%Y-%m-%d 00:00:00"), "time": DAYS.strftime("%H:%M"), "level": Y},
    ],
)
def test_a_date_and_a_time_in_two_columns(tmp_path, name, columns):
    path = columns_of(tmp_path / name, list(columns), *columns.values())
    assert_right(load(path, x="date", y="level"))
    if name != "a.parquet" or not isinstance(columns["date"][0], str):
        assert_right(load(path))


@TABLES
def test_durations_are_seconds_and_no_part_of_a_date(tmp_path, name):
    seconds = [-5, 0.25, 3600, 90_000, 900_000.5]
    spans = [timedelta(seconds=each) for each in seconds]
    path = columns_of(tmp_path / name, ["date", "elapsed", "level"], DAYS.date, spans, Y)
    data = load(path, x="elapsed", y="level")
    assert (data.x.tolist(), data.x_axis.unit) == (seconds, "s")
    assert load(path, x="date", y="level").x.tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize("form", ["h:mm:ss", "[h]:mm:ss", "[$-x-systime]h:mm:ss\\ AM/PM"])
def test_a_sheets_times_go_on_past_24_hours(tmp_path, form):
    days = [0.5, 0.75, 1, 1.25, 70.5]
    data = load(sheet_of(tmp_path / "a.xlsx", ["time", "y"], days, Y, formats=[form]))
    assert (data.x / 86_400).tolist() == days


def test_a_sheets_stamps_may_show_only_their_time(tmp_path):
    assert_right(load(sheet_of(tmp_path / "a.xlsx", ["time", "y"], DAYS, Y, formats=["h:mm"])))
    clocks = [time(0, 0, second) for second in range(5)]
    assert load(sheet_of(tmp_path / "a.xlsx", ["time", "y"], clocks, Y)).x.tolist() == [*range(5)]


def with_saved_values(path, value):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(path, "w") as new:
        for name, content in members.items():
            new.writestr(name, content.replace(b"<v></v>", b"<v />").replace(b"<v />", value))


@pytest.mark.parametrize("value", [b"<v />", b"", b"<v>0</v>"])
def test_formulas_without_saved_values(tmp_path, value):
    times, doubled = [0, *(f"=A{n}+1" for n in range(2, 6))], [f"=2*C{n}" for n in range(2, 7)]
    path = sheet_of(tmp_path / "a.xlsx", ["t", "x", "y", "double"], times, X, Y, doubled)
    with_saved_values(path, value)
    assert_right(load(path, x="x", y="y"))
    for x, y, cell in ("t", "y", "A3"), ("x", "double", "D2"):
        with pytest.raises(ValueError, match=f"formulas without saved values, such as {cell}"):
            load(path, x=x, y=y)


def test_formulas_give_their_saved_values(tmp_path):
    with_saved_values(path := workbook(tmp_path / "a.xlsx", y=["=3+4"] * 5), b"<v>7</v>")
    assert_right(load(path), [7] * 5)


@pytest.mark.parametrize(
    ("index", "columns", "x"),
    [
        (pd.RangeIndex(10, 0, -2, name="time_ms"), {"a": Y}, [10, 8, 6, 4, 2]),
        (pd.RangeIndex(3, 18, 3), {"a": Y}, [3, 6, 9, 12, 15]),
        (pd.RangeIndex(3, 18, 3), {"a": X, "b": Y}, X),
    ],
)
def test_an_index_that_parquet_keeps_in_its_metadata(tmp_path, index, columns, x):
    pd.DataFrame(columns, index).to_parquet(tmp_path / "a.parquet")
    data = load(tmp_path / "a.parquet")
    assert (data.x.tolist(), data.y.tolist()) == (x, Y.tolist())


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_columns_of_the_same_name(tmp_path, name):
    path = columns_of(tmp_path / name, ["t", "v", "v", "v"], X, 2 * Y, Y, Y**2)
    data = load(path, x=1, y=3, background_column=[2, 4])
    assert_right(data)
    np.testing.assert_array_equal(list(data.background.values()), [2 * Y, Y**2])
    with pytest.raises(ValueError, match="all called 'v'"):
        load(path, y="v")


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.npz"])
def test_nanoseconds_since_1970_keep_their_digits(tmp_path, name):
    start, ticks = 1_700_000_000_123_450_000, np.array([1, 1002, 2003, 3004, 4005])
    columns = {"time_ns": start + ticks, "y": Y}
    if name == "a.npz":
        np.savez(tmp_path / name, **columns)
    else:
        columns_of(tmp_path / name, list(columns), *columns.values())
    data = load(tmp_path / name, x_range=(str(start + 2), str(start + 4005)))
    assert (data.x.tolist(), data.x_axis.zero) == (ticks[1:].tolist(), start)
    assert f"counted from {start} ns" in data.notes[0]


def test_long_integers_beside_a_gap_keep_their_digits(tmp_path):
    times = [None, *(2**60 + n for n in range(1, 5))]
    data = load(columns_of(tmp_path / "a.parquet", ["t", "y"], times, Y))
    assert [data.x_axis.zero + int(x) for x in data.x] == times[1:]
