"""NPY, NPZ and MAT files. Shapes come from the headers, and no pickle is ever loaded."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.errors import naming, parsing
from basis_mismatch.files.matlab import mat_objects, mat_shapes, read_mat

SUFFIXES = (".npy", ".npz", ".mat")

Shape = tuple[int, ...]


def read_matrix(path: Path, variable: str | None = None) -> np.ndarray:
    """A file's only array, or the one named `variable`, as a finite float or complex matrix."""
    matrix_shape(path, variable)
    name = choose_variable(path, variable)
    matrix = as_numbers(read_array(path, name), _subject(path, name))
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0] + 1
        raise ValueError(
            f"{_subject(path, name)} holds NaN or infinity at row {row}, column {column}"
        )
    return matrix


def matrix_shape(path: Path, variable: str | None = None) -> tuple[int, int]:
    """The shape of what `read_matrix` would return, without reading the entries."""
    name = choose_variable(path, variable)
    shape = array_shapes(path)[name]
    if len(shape) != 2 or 0 in shape:
        raise ValueError(f"{_subject(path, name)} has shape {shape}, and a matrix is needed")
    return shape[0], shape[1]


def array_shapes(path: Path) -> dict[str, Shape]:
    """The shape of each array in a file. The one array of an NPY file has the name ''."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path} is not an NPY, NPZ or MAT file, by its extension")
    with _opened(path) as file:
        if suffix == ".npy":
            shapes = {"": _npy_header(file)[0]}
        elif suffix == ".npz":
            with zipfile.ZipFile(file) as archive:
                shapes = {
                    member.removesuffix(".npy"): _npy_header(archive.open(member))[0]
                    for member in archive.namelist()
                    if member.endswith(".npy")
                }
        else:
            shapes = mat_shapes(file)
    if not shapes:
        advice = "; cells, tables, other objects and arrays of structs are not read" * (
            suffix == ".mat"
        )
        raise ValueError(f"{path} holds no numeric array{advice}")
    return shapes


def array_type(path: Path, name: str) -> np.dtype:
    """The type in an array's header. Those of a MAT file count as float: they have no fields."""
    with _opened(path) as file:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(file) as archive:
                return _npy_header(archive.open(f"{name}.npy"))[1]
        return _npy_header(file)[1] if path.suffix.lower() == ".npy" else np.dtype(float)


def unread_objects(path: Path) -> dict[str, str]:
    """The class of each of a MAT file's objects, such as a string, datetime or table."""
    with _opened(path) as file:
        return mat_objects(file) if path.suffix.lower() == ".mat" else {}


def main_arrays(path: Path, shapes: dict[str, Shape]) -> list[str]:
    """The arrays that need not be named. A struct beside an array mostly holds its settings."""
    plain = [name for name in shapes if "." not in name or path.suffix.lower() != ".mat"]
    return plain if any(math.prod(shapes[name]) > 1 for name in plain) else list(shapes)


def choose_variable(path: Path, variable: str | None) -> str:
    """`variable` if the file holds it, or the file's only array if none is named."""
    shapes = array_shapes(path)
    names, main = list(shapes), main_arrays(path, shapes)
    if variable is None and len(main) == 1:
        return main[0]
    if variable is not None and variable in names:
        return variable
    if names == [""]:
        raise ValueError(f"{path} holds one array without a name, so it has no {variable!r}")
    fault = "several arrays" if variable is None else f"no numeric array {variable!r}"
    raise ValueError(f"{path} holds {fault}; name one of {', '.join(map(repr, names))}")


def read_array(path: Path, name: str) -> np.ndarray:
    """One of the arrays that `array_shapes` lists, with the type that it is stored in."""
    entries = math.prod(array_shapes(path)[name])
    with naming(path):
        limits.check_entries(entries)
    with _opened(path) as file:
        if path.suffix.lower() != ".mat":
            loaded = np.load(file, allow_pickle=False)
            return loaded if isinstance(loaded, np.ndarray) else loaded[name]
        return read_mat(file, name)


def lazy_array(path: Path, name: str) -> Callable[[], np.ndarray]:
    """Gives the same on demand. An NPY file is checked now, and loaded only where it is used."""
    if path.suffix.lower() != ".npy" or array_type(path, name).hasobject:
        return cache(partial(read_array, path, name))
    with _opened(path):
        return np.lib.format.open_memmap(path, "r").view


def as_numbers(array: np.ndarray, subject: str) -> np.ndarray:
    """The array in double precision, real or complex as it came."""
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{subject} holds values of type {array.dtype}, and numbers are needed")
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def as_values(array: np.ndarray, subject: str) -> np.ndarray:
    """The same, but single precision stays, so that a fit knows its rounding from components."""
    return array if array.dtype in (np.float32, np.complex64) else as_numbers(array, subject)


def _subject(path: Path, name: str) -> str:
    return f"{name!r} in {path}" if name else str(path)


def _npy_header(file: IO[bytes]) -> tuple[Shape, np.dtype]:
    npy = np.lib.format
    version = npy.read_magic(file)[0]
    shape, _, dtype = (npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0)(
        file
    )
    if version > 2 and dtype.names:  # It differs from version 2 only in its encoding.
        dtype.names = tuple(name.encode("latin-1").decode() for name in dtype.names)
    return shape, dtype


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    with naming(path):
        if path.stat().st_size == 0:
            raise ValueError("is empty")
        with path.open("rb") as file, parsing(path.suffix[1:].upper()):
            yield file
