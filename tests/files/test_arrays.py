"""NPY, NPZ and MAT files."""

import pickle
import struct
import zlib

import h5py
import numpy as np
import pytest
from measurements.helpers import load, write
from scipy.io import savemat
from scipy.sparse import csc_array

from basis_mismatch.files import limits
from basis_mismatch.files.arrays import matrix_shape, read_matrix

X = np.arange(6) / 4
Y = np.array([3, -1, 4, 1, -5, 9.0])
MATRIX = np.arange(24.0).reshape(6, 4)


def save(path, **variables):
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, *variables.values())
        elif path.suffix.lower() == ".npz":
            np.savez_compressed(file, **variables)
        else:
            savemat(file, variables)
    return path


@pytest.mark.parametrize(
    ("name", "variables", "options"),
    [
        ("a.npy", {"a": np.c_[X, Y]}, {}),
        ("a.NPY", {"a": np.array([X, Y], ">f4")}, {}),
        ("a.npy", {"a": Y.astype(np.int16)}, {"step": 0.25}),
        ("a.npy", {"a": np.rec.fromarrays([Y, X], names="level,time")}, {}),
        ("a.npz", {"level": Y, "time": X, "rate": 4}, {}),
        ("a.npz", {"other": MATRIX, "data": np.c_[X, Y]}, {"variable": "data"}),
        ("a.mat", {"a": X, "b": Y[:, None], "title": "text"}, {"x": "a", "y": "B"}),
        ("a.mat", {"data": np.c_[Y, Y, X]}, {"x": 3, "y": 1}),
        ("a.mat", {"signal": Y}, {"y": "signal", "step": 0.25}),
    ],
)
def test_layouts_of_arrays(tmp_path, name, variables, options):
    data = load(save(tmp_path / name, **variables), **options)
    assert (data.x.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())


def test_complex_snapshots_either_way_round(tmp_path):
    for stored in (1j * MATRIX, 1j * MATRIX.T):
        data = load(save(tmp_path / "a.mat", x=X, Y=stored), "array", x="x", y="Y")
        np.testing.assert_array_equal(data.y, 1j * MATRIX)
    data = load(save(tmp_path / "a.npz", Y=1j * MATRIX), "array", y="Y", step=0.5)
    np.testing.assert_array_equal(data.y, 1j * MATRIX)


@pytest.mark.parametrize("unit", ["M", "h", "ns"])
def test_numpy_dates(tmp_path, unit):
    months = np.arange("2024-01", "2024-07", dtype="M8[M]").astype(f"M8[{unit}]")
    data = load(save(tmp_path / "a.npz", time=months, y=Y))
    assert data.x.tolist() == [0, 31, 60, 91, 121, 152]


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
def test_a_matrix_and_its_shape(tmp_path, name):
    path = save(tmp_path / name, H=MATRIX.astype(np.int32))
    assert matrix_shape(path) == (6, 4)
    assert read_matrix(path).dtype == np.float64
    np.testing.assert_array_equal(read_matrix(path), MATRIX)


def test_a_sparse_matrix_comes_dense(tmp_path):
    path = save(tmp_path / "a.mat", H=csc_array(MATRIX), other=Y)
    np.testing.assert_array_equal(read_matrix(path, "H"), MATRIX)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
def test_a_file_cut_anywhere_is_refused_in_one_line(tmp_path, name):
    whole = save(tmp_path / name, H=MATRIX).read_bytes()
    for length in range(len(whole)):
        with pytest.raises(ValueError, match=r"^[^\n]*(is empty|truncated|no numeric)[^\n]*$"):
            read_matrix(write(tmp_path, whole[:length], name))


@pytest.mark.parametrize(
    ("variables", "variable", "message"),
    [
        ({"a": MATRIX, "b": MATRIX}, None, "several arrays; name one of 'a', 'b'"),
        ({"a": MATRIX}, "H", "no numeric array 'H'"),
        ({"a": Y}, None, r"shape \(6,\)"),
        ({"a": np.array([[1, np.nan]])}, None, "row 1, column 2"),
        ({"a": np.array([["1", "2"]])}, None, "numbers are needed"),
    ],
)
def test_unfit_matrices(tmp_path, variables, variable, message):
    with pytest.raises(ValueError, match=message):
        read_matrix(save(tmp_path / "a.npz", **variables), variable)


def test_size_is_judged_from_the_header(tmp_path):
    with (tmp_path / "a.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(ValueError, match=f"the limit is {limits.ARRAY_ENTRIES:,}"):
        load(tmp_path / "a.npy")


def save_hdf5(path, **variables):
    """As MATLAB's -v7.3 does."""

    def store(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for field in value.items():
                store(item, *field)
        elif isinstance(value, str):
            item, kind = group.create_dataset(name, data=np.uint16([*map(ord, value)])), "char"
        else:
            data = np.atleast_2d(value).T
            if np.iscomplexobj(data):
                data = np.rec.fromarrays([data.real, data.imag], names="real,imag")
            item, kind = group.create_dataset(name, data=data), "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)

    with h5py.File(path, "w", userblock_size=512) as file:
        for variable in variables.items():
            store(file, *variable)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def save_compressed(path, **variables):
    savemat(path, variables, do_compression=True)
    return path


MATLAB = pytest.mark.parametrize("saver", [save, save_compressed, save_hdf5])


@MATLAB
@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"run": {"t": X, "signal": Y, "rate": 4, "title": "text"}}, {}),
        ({"run": {"a": X, "b": {"signal": Y}}, "rate": 4}, {"x": "run.a", "y": "run.b.signal"}),
        ({"t": X, "run": {"signal": Y}}, {"y": "run.signal"}),
        ({"run": {"data": np.c_[X, Y], "other": Y}}, {"variable": "run.data"}),
        ({"data": np.c_[X, Y], "settings": {"gains": [1, 2]}}, {}),
    ],
)
def test_structs(tmp_path, saver, variables, options):
    data = load(saver(tmp_path / "a.mat", **variables), **options)
    assert (data.x.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())


@MATLAB
def test_a_complex_frame_in_a_struct(tmp_path, saver):
    frame = np.arange(120).reshape(4, 5, 6) * (1 + 2j)
    data = load(saver(tmp_path / "a.mat", radar={"cube": frame, "rate": 4}), ["tone"] * 3)
    np.testing.assert_array_equal(data.y, frame.ravel())


@MATLAB
def test_a_struct_that_is_cut_or_too_large(tmp_path, monkeypatch, saver):
    path = saver(tmp_path / "a.mat", run={"signal": np.zeros(1000)})
    with pytest.raises(ValueError, match=r"b\.mat is truncated"):
        load(write(tmp_path, path.read_bytes()[:-20], "b.mat"))
    monkeypatch.setattr(limits, "ARRAY_ENTRIES", 999)
    monkeypatch.delattr("scipy.io.loadmat")
    monkeypatch.delattr(h5py.Dataset, "__getitem__")
    with pytest.raises(ValueError, match="entries, and the limit is 999"):
        load(path)


@pytest.mark.parametrize("name", ["a.npz", "a.mat"])
@pytest.mark.parametrize(
    ("variables", "options", "unit"),
    [
        ({"y": Y, "Fs": 4, "rate": 25}, {}, "s"),
        ({"y": Y, "sample_rate_kHz": 4}, {}, "ms"),
        ({"y": Y, "dt": 0.25}, {}, ""),
        ({"a": Y, "b": -Y, "sr": 4}, {"y": "a"}, "s"),
        ({"a": X, "b": Y, "fs": 9}, {}, ""),
        ({"y": Y, "fs": 9}, {"step": 0.25}, ""),
    ],
)
def test_a_sample_rate_beside_the_values(tmp_path, name, variables, options, unit):
    data = load(save(tmp_path / name, **variables), **options)
    assert (data.x.tolist(), data.x_axis.unit, data.y.tolist()) == (X.tolist(), unit, Y.tolist())


def test_sample_rates_that_disagree(tmp_path):
    with pytest.raises(ValueError, match=r"run\.fs = 4 and sr = 5 .* give --step"):
        load(save(tmp_path / "a.mat", run={"y": Y, "fs": 4}, sr=5))


def element(kind, content):
    if 0 < len(content) <= 4:
        return struct.pack("=HH", kind, len(content)) + content.ljust(4, b"\0")
    return struct.pack("=II", kind, len(content)) + content + bytes(-len(content) % 8)


def with_object(path, name, kind, packed):
    """As MATLAB saves an object: a reference, and at the end a nameless array with the data."""

    def array(flags, array_name, kind, words):
        shape = element(5, np.int32([len(words), 1]).tobytes())
        parts = shape + element(1, array_name) + element(kind, words.tobytes())
        return element(14, element(6, np.uint32([flags, 0]).tobytes()) + parts)

    texts = b"".join(element(1, text.encode()) for text in (name, "MCOS", kind))
    reference = array(13, b"", 6, np.uint32([0xDD000000, 2, 1, 1, 1, 1]))
    stored = element(14, element(6, np.uint32([17, 0]).tobytes()) + texts + reference)
    if packed:
        stored = struct.pack("=II", 15, len(stored := zlib.compress(stored))) + stored
    whole = path.read_bytes()
    path.write_bytes(whole[:128] + stored + whole[128:] + array(9, b"", 2, np.ones(64, "u1")))
    return path


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("kind", ["string", "datetime", "table"])
def test_objects_beside_the_arrays(tmp_path, kind, packed):
    path = with_object(save(tmp_path / "a.mat", data=np.c_[X, Y]), "remark", kind, packed)
    assert load(path).y.tolist() == Y.tolist()
    with pytest.raises(ValueError, match=f"'remark' as a MATLAB {kind}, which is not read"):
        load(path, x="remark", y=2)
    with pytest.raises(ValueError, match=f"choose the columns.*MATLAB {kind}"):
        load(with_object(save(tmp_path / "a.mat", y=Y, fs=4), "t", kind, packed))


def test_a_mat_file_of_level_4_and_fields_beyond_latin_1(tmp_path):
    savemat(tmp_path / "a.mat", {"t": X, "y": Y, "title": "text"}, format="4")
    assert load(tmp_path / "a.mat").x.tolist() == X.tolist()
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array(file, np.rec.fromarrays([X, Y], names="t,ψ"), (3, 0))
    assert load(tmp_path / "a.npy", y="ψ").y.tolist() == Y.tolist()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
@pytest.mark.parametrize(
    ("array", "limit", "options"),
    [
        (Y, "SAMPLES", {}),
        (np.ones((4, 6)), "SAMPLES", {"y": 1, "step": 1}),
        (MATRIX, "VALUES", {"y": "1-4", "step": 1}),
        (MATRIX, "VALUES", {"kernel": ["tone", "tone"]}),
    ],
)
def test_limits_come_before_loading(tmp_path, monkeypatch, name, array, limit, options):
    path = save(tmp_path / name, a=array)
    monkeypatch.setattr(limits, limit, 5)
    monkeypatch.delattr("numpy.load")
    monkeypatch.delattr("scipy.io.loadmat")
    with pytest.raises(ValueError, match=f"{name} has .*limit"):
        load(path, **options)


class Marker:
    """Leaves a file behind if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat", "a.s1p", "a.csv", "a.wav", "a.xlsx"])
def test_no_pickle_is_loaded(tmp_path, name):
    marker = Marker(tmp_path / "loaded")
    with pytest.raises(ValueError, match=name):
        load(write(tmp_path, pickle.dumps(marker), name))
    if ".np" in name:
        with pytest.raises(ValueError, match="pickled"):
            load(save(tmp_path / name, a=np.array([marker] * 6)))
    assert not marker.path.exists()
