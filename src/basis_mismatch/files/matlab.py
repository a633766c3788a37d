"""The numeric arrays of a MAT file of any version. A struct's fields have names like run.signal."""

import io
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from basis_mismatch.files import limits

_CONTAINERS = ("cell", "struct", "object", "char", "function", "opaque")
_NUMERIC = ("double", "single", "logical", "int", "uint")
_HEADER_BYTES = 128
_COMPRESSED = 15
_OBJECT = 17
# Room for the tags, flags, shape and name that a variable starts with, packed or not.
_START_BYTES = 4096


def mat_shapes(file: IO[bytes]) -> dict[str, tuple[int, ...]]:
    """The shape of each array. Before version 7.3, a struct must be loaded to list its fields."""
    from scipy.io import matlab

    if _is_hdf5(file):
        import h5py

        with h5py.File(file) as root:
            return {name: dataset.shape[::-1] for name, dataset in _datasets(root, "")}
    if matlab.matfile_version(file)[0] == 0:
        return {name: shape for name, shape, kind in matlab.whosmat(file) if kind != "char"}
    file.seek(0)
    header, shapes = file.read(_HEADER_BYTES), dict[str, tuple[int, ...]]()
    for start, order in list(_starts(file)):
        # whosmat fails on an object, so it is shown the other variables one at a time.
        if _is_object(start, order):
            continue
        name, shape, kind = _listed(header, start, order)
        if kind == "struct" and shape == (1, 1):
            if (doubles := _word(start, 1, order) // 8) > limits.ARRAY_ENTRIES:
                shapes[f"{name}.*"] = (doubles,)  # Reading it is refused, as for any such array.
            else:
                shapes |= {field: array.shape for field, array in _loaded(file, name)}
        elif kind not in _CONTAINERS and name != "__function_workspace__":  # The objects' data.
            shapes[name] = shape
    return shapes


def mat_objects(file: IO[bytes]) -> dict[str, str]:
    """The class of each variable that is an object."""
    from scipy.io import matlab

    if _is_hdf5(file):
        import h5py

        with h5py.File(file) as root:
            objects = (item for item in root.items() if "MATLAB_object_decode" in item[1].attrs)
            return {name: _class(item) for name, item in objects}
    starts = _starts(file) if matlab.matfile_version(file)[0] else ()
    return dict(_name_and_class(*each) for each in starts if _is_object(*each))


def read_mat(file: IO[bytes], name: str) -> np.ndarray:
    """One of the arrays that `mat_shapes` lists."""
    if _is_hdf5(file):
        import h5py

        with h5py.File(file) as root:
            array = root[name.replace(".", "/")][()].T  # MATLAB's arrays are in Fortran order.
        return array["real"] + 1j * array["imag"] if array.dtype.names else array
    array = dict(_loaded(file, name.partition(".")[0]))[name]
    return array if isinstance(array, np.ndarray) else array.toarray()


def _is_hdf5(file: IO[bytes]) -> bool:
    from scipy.io.matlab import matfile_version

    return matfile_version(file)[0] == 2


def _class(item: Any) -> str:
    return np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()


def _datasets(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, item in group.items():
        kind = _class(item)
        if hasattr(item, "items"):
            if kind == "struct":
                yield from _datasets(item, f"{prefix}{name}.")
        elif kind.startswith(_NUMERIC) and "MATLAB_empty" not in item.attrs:
            yield prefix + name, item


def _loaded(file: IO[bytes], name: str) -> Iterator[tuple[str, Any]]:
    from scipy.io import loadmat

    return _fields(name, loadmat(file, variable_names=[name])[name])


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if value.dtype.kind in "biufc":
        yield name, value
    elif value.dtype.names and value.shape == (1, 1):
        for field in value.dtype.names:
            if hasattr(inner := value[0, 0][field], "dtype"):
                yield from _fields(f"{name}.{field}", inner)


def _starts(file: IO[bytes]) -> Iterator[tuple[bytes, str]]:
    """The first bytes of each variable once unpacked, and the type of the file's words."""
    end = file.seek(0, io.SEEK_END)
    file.seek(_HEADER_BYTES - 2)
    order, at = "<u4" if file.read(2) == b"IM" else ">u4", _HEADER_BYTES
    while file.seek(at) < end:
        start = file.read(_START_BYTES)
        size = 8 + _word(start, 1, order)
        if (at := at + size) > end:
            raise EOFError("it ends within a variable")
        if _word(start, 0, order) == _COMPRESSED:
            yield zlib.decompressobj().decompress(start[8:size], _START_BYTES), order
        else:
            yield start[:size], order


def _word(start: bytes, index: int, order: str) -> int:
    return int(np.frombuffer(start, order, 1, 4 * index)[0])


def _is_object(start: bytes, order: str) -> bool:
    """The class is the lowest byte of the flags, which follow two tags."""
    return _word(start, 4, order) & 0xFF == _OBJECT


def _listed(header: bytes, start: bytes, order: str) -> tuple[str, tuple[int, ...], str]:
    """A variable's name, shape and class, from a file that ends where its start does."""
    from scipy.io.matlab import whosmat

    tag = np.array([_word(start, 0, order), len(start) - 8], order).tobytes()
    return whosmat(io.BytesIO(header + tag + start[8:]))[0]


def _name_and_class(start: bytes, order: str) -> tuple[str, str]:
    """After its flags, an object has three texts: its name, its type system and its class."""
    texts, word = [], 6
    for _ in range(3):
        # A text of up to four bytes shares two words with its tag. Others are padded to eight.
        short = _word(start, word, order) >> 16
        size, word = (short, word + 1) if short else (_word(start, word + 1, order), word + 2)
        texts.append(start[4 * word : 4 * word + size].decode("latin-1"))
        word += 1 if short else 2 * -(-size // 8)
    return texts[0], texts[2]
