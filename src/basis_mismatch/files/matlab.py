"""The numeric arrays of a MAT file of any version. A struct's fields have names like run.signal."""

import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from basis_mismatch.files import limits

_CONTAINERS = ("cell", "struct", "object", "char", "function", "opaque")
_NUMERIC = ("double", "single", "logical", "int", "uint")
_HEADER_BYTES = 128
_COMPRESSED = 15


def mat_shapes(file: IO[bytes]) -> dict[str, tuple[int, ...]]:
    """The shape of each array. Before version 7.3, a struct must be loaded to list its fields."""
    from scipy.io import matlab

    if _is_hdf5(file):
        import h5py

        with h5py.File(file) as root:
            return {name: dataset.shape[::-1] for name, dataset in _datasets(root, "")}
    listed = matlab.whosmat(file)
    shapes = {name: shape for name, shape, kind in listed if kind not in _CONTAINERS}
    structs = {name for name, shape, kind in listed if kind == "struct" and shape == (1, 1)}
    for (name, *_), size in zip(listed, _sizes(file) if structs else (), strict=False):
        if name in structs and (doubles := size // 8) > limits.ARRAY_ENTRIES:
            shapes[f"{name}.*"] = (doubles,)  # Reading it is refused, as for any such array.
        elif name in structs:
            shapes |= {field: array.shape for field, array in _loaded(file, name)}
    return shapes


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


def _datasets(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, item in group.items():
        kind = np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()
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


def _sizes(file: IO[bytes]) -> Iterator[int]:
    """The bytes of each variable once unpacked, from the tag that it starts with."""
    file.seek(_HEADER_BYTES - 2)
    order, at = "<u4" if file.read(2) == b"IM" else ">u4", _HEADER_BYTES
    while file.seek(at) and len(start := file.read(1024)) >= 8:
        kind, size = np.frombuffer(start[:8], order).tolist()
        tag = zlib.decompressobj().decompress(start[8:], 8) if kind == _COMPRESSED else start[:8]
        yield int(np.frombuffer(tag, order)[1])
        at += 8 + size
