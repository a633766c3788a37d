"""Any supported file as a table. The extension chooses the reader."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.dates import since_first
from basis_mismatch.files.text.delimited import read_delimited
from basis_mismatch.files.touchstone import is_touchstone, read_touchstone

_UNSUPPORTED = ".xlsx .xls .ods .parquet .h5 .hdf5 .nc .json .zip .gz .pkl .pickle .wav .tdms"


def read_table(path: Path, options: ReadOptions) -> Table:
    """Open a file. Its columns are converted only when they are read."""
    check_exists(path)
    suffix, variable = path.suffix.lower(), options.variable
    if suffix in arrays.SUFFIXES:
        return _array_table(path, variable, options.keep_rows)
    if variable is not None:
        raise ValueError(f"{path} is not an NPZ or MAT file, so it has no variable {variable!r}")
    if suffix in _UNSUPPORTED.split():
        raise ValueError(f"{path}: {suffix} files are not read; save it as CSV, NPY, NPZ or MAT")
    return read_touchstone(path) if is_touchstone(path) else read_delimited(path, options)


def check_exists(path: Path) -> None:
    """Refuse a path that names no file."""
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")


def _array_table(path: Path, variable: str | None, keep_rows: bool) -> Table:
    """The variables of a file as columns; or, of one array, its fields or columns."""
    shapes = arrays.array_shapes(path)
    if variable is None and len(shapes) > 1:
        names = list(shapes)
        headings = [Heading.parse(name, math.prod(shapes[name]) > 1) for name in names]

        def load(index: int) -> np.ndarray:
            return arrays.read_array(path, names[index])

    else:
        name = arrays.choose_variable(path, variable)
        array = np.squeeze(arrays.read_array(path, name))
        if array.ndim not in (1, 2) or not array.size:
            advice = "; give a --kernel for each axis" * (array.ndim > 2)
            raise ValueError(
                f"{path} holds an array of shape {shapes[name]}, which is no table{advice}"
            )
        if fields := array.dtype.names:
            headings = [
                Heading.parse(field, array[field].dtype.kind not in "SU") for field in fields
            ]
        elif array.ndim == 1:
            headings = [Heading.parse(name)]
        else:
            # [x, y] stacked as two rows is as common as two columns.
            array = array.T if len(array) <= 3 < array.shape[1] and not keep_rows else array
            headings = [Heading(aliases=(name,))] * array.shape[1]

        def load(index: int) -> np.ndarray:
            return array[fields[index]] if fields else array.reshape(len(array), -1)[:, index]

    def read(indices: Sequence[int]) -> list[Column]:
        return [_column(load(i), headings[i].unit, f"{path}, {table.label(i)}") for i in indices]

    table = Table(path, headings, read)
    return table


def _column(array: np.ndarray, unit: str, subject: str) -> Column:
    values = np.atleast_1d(np.squeeze(array))
    if values.ndim > 2:
        raise ValueError(
            f"{subject} has shape {array.shape}; a vector or a matrix is needed, or a --kernel for "
            "each axis"
        )
    if values.dtype.kind == "M":
        return since_first(values.astype(np.promote_types(values.dtype, "M8[us]")))
    if values.dtype.kind == "m":
        return Column(values / np.timedelta64(1, "s"), "s")
    return Column(arrays.as_values(values, subject), unit)
