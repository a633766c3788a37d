"""SigMF's captures, and parts of long recordings."""

import json
import tarfile
import tracemalloc

import numpy as np
import pytest
from measurements.helpers import load
from scipy.io import wavfile

from basis_mismatch.files.readers import files_read

Z = (np.arange(12) + 1j / 3).astype("<c8")


def recording(folder, content, captures, name="a.sigmf-data", **head):
    head = {"datatype": "cf32_le", "sample_rate": 10, "version": "1.0.0"} | head
    cores = [{f"core:{key}": one[key] for key in one} for one in [head, *captures]]
    (folder / name).write_bytes(bytes(content))
    (folder / "a.sigmf-meta").write_text(json.dumps({"global": cores[0], "captures": cores[1:]}))
    return folder / "a.sigmf-meta"


def two(first, second, offset=0):
    return [{"sample_start": offset} | first, {"sample_start": offset + 6} | second]


def stamp(seconds):
    return {"datetime": f"2024-01-01T00:00:{seconds}Z"}


@pytest.mark.parametrize(
    ("content", "captures", "head"),
    [
        (Z, [], {}),
        (Z, two({}, {}, 5000), {"offset": 5000}),
        (Z, two({}, {}), {"offset": 5000}),
        (Z, two({"global_index": 70}, {"global_index": 76}), {}),
        (Z, two(stamp("00"), stamp("00.6")), {}),
        (b"RIFF." + bytes(Z), [{"sample_start": 0, "header_bytes": 5}], {}),
        (
            b"abc" + bytes(Z[:6]) + b"de" + bytes(Z[6:]) + b"f",
            two({"header_bytes": 3}, {"header_bytes": 2}),
            {"trailing_bytes": 1, "name": "raw.dat", "dataset": "raw.dat"},
        ),
    ],
)
def test_captures_that_make_one_whole(tmp_path, content, captures, head):
    path = recording(tmp_path, content, captures, **head)
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for file in files_read(path):
            archive.add(file, f"b/{file.name}")
    for data in load(path, "tone"), load(tmp_path / "b.sigmf", "tone"):
        np.testing.assert_array_equal(data.y, Z)
        np.testing.assert_allclose(data.x, np.arange(12) / 10)


@pytest.mark.parametrize(
    ("kind", "stored", "value"),
    [
        ("rf64_be", np.array(1 + 1e-12, ">f8"), 1 + 1e-12),
        ("cf64_le", np.array(1 + 1e-12j), 1 + 1e-12j),
        ("ri32_le", np.array(2**30 + 1, "<i4"), 0.5 + 2.0**-31),
        ("cu8", np.array([0, 192], "u1"), -1 + 0.5j),
    ],
)
def test_samples_keep_their_precision(tmp_path, kind, stored, value):
    path = recording(tmp_path, stored.tobytes() * 8, [], datatype=kind, num_channels=2)
    assert load(path, y=2).y.tolist() == [value] * 4


def test_lost_samples_that_were_counted_leave_a_gap(tmp_path):
    data = load(recording(tmp_path, Z, two({}, {"global_index": 100})), "tone")
    np.testing.assert_allclose(10 * data.x, np.r_[:6, 100:106])
    assert "94 samples were lost" in data.notes[0]


@pytest.mark.parametrize(
    ("captures", "fault", "later"),
    [
        (two(stamp("00"), stamp("30.01")), "with gaps", (30, 31)),
        (two({"frequency": 1e8}, {"frequency": 2e8}), "at several frequencies", (0.6, 2)),
    ],
)
def test_captures_that_are_apart_are_read_one_by_one(tmp_path, captures, fault, later):
    path = recording(tmp_path, Z, captures)
    with pytest.raises(ValueError, match=f"captures {fault}.*--x-range 0 0.5$"):
        load(path, "tone")
    np.testing.assert_array_equal(load(path, "tone", x_range=(0, 0.5)).y, Z[:6])
    np.testing.assert_array_equal(load(path, "tone", x_range=later).y, Z[6:])


@pytest.mark.parametrize(
    ("captures", "head", "message"),
    [
        ([{"sample_start": 13}], {}, "within its 12 samples"),
        ([], {"sha512": "00"}, "checksum"),
        ([], {"dataset": "absent.dat"}, "needs its samples beside it, in absent.dat"),
        ([], {"num_channels": 0}, "not a valid"),
        ([], {"datatype": "text"}, "not a valid"),
    ],
)
def test_damage_is_named(tmp_path, captures, head, message):
    with pytest.raises(ValueError, match=message):
        load(recording(tmp_path, Z, captures, **head), "tone")


def test_a_reader_declares_its_files(tmp_path):
    meta, data = recording(tmp_path, Z, []), tmp_path / "a.sigmf-data"
    assert (files_read(meta), files_read(data)) == ([meta, data], [data, meta])
    recording(tmp_path, Z, [], "raw.dat", dataset="raw.dat")
    assert files_read(meta) == [meta, tmp_path / "raw.dat"]
    meta.write_text("{")
    assert files_read(meta) == [meta, data]
    assert files_read(tmp_path / "a.csv") == [tmp_path / "a.csv"]


@pytest.mark.parametrize("name", ["a.wav", "a.sigmf-meta", "a.npy"])
def test_only_the_chosen_part_is_loaded(tmp_path, name):
    samples = np.arange(3_000_000, dtype="<f4")
    wavfile.write(tmp_path / "a.wav", 10, samples)
    recording(tmp_path, samples, [], datatype="rf32_le")
    np.save(tmp_path / "a.npy", samples)
    path, step = tmp_path / name, 0.1 if name == "a.npy" else None
    with pytest.raises(ValueError, match=r"no row in --x-range: x runs from 0 to 299999\.9"):
        load(path, step=step, x_range=(-2, -1))

    tracemalloc.start()
    try:
        data = load(path, step=step, x_range=(200_000.3, 200_000.7))
        with pytest.raises(ValueError, match="3,000,000 rows, and the limit"):
            load(path, step=step)
        assert tracemalloc.get_traced_memory()[1] < samples.nbytes / 10
    finally:
        tracemalloc.stop()
    assert data.y.tolist() == (data.rows - 1).tolist() == list(range(2_000_003, 2_000_008))
    np.testing.assert_allclose(data.x, data.y.astype(float) / 10, rtol=1e-12)
    assert data.outside == len(samples) - 5
