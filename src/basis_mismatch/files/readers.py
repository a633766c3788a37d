"""Any supported file as a table. The extension chooses the reader."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays, sigmf
from basis_mismatch.files.array_table import read_arrays
from basis_mismatch.files.errors import naming
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.parquet import read_parquet
from basis_mismatch.files.recordings import read_wav
from basis_mismatch.files.table import Column, Table
from basis_mismatch.files.text.delimited import read_delimited
from basis_mismatch.files.touchstone import is_touchstone, read_touchstone
from basis_mismatch.files.workbook import read_workbook

_READERS = {
    **dict.fromkeys(arrays.SUFFIXES, read_arrays),
    **dict.fromkeys((".xlsx", ".xlsm"), read_workbook),
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys(sigmf.SUFFIXES, sigmf.read_sigmf),
    ".wav": read_wav,
}
_UNSUPPORTED = ".xls .xlsb .ods .h5 .hdf5 .nc .json .zip .gz .pkl .pickle .tdms .mp3 .flac"


def read_table(path: Path, options: ReadOptions) -> Table:
    """Open a file. Its columns are converted only when they are read."""
    check_exists(path)
    suffix = path.suffix.lower()
    reader = _READERS.get(suffix, read_touchstone if is_touchstone(path) else read_delimited)
    with naming(path):
        if suffix in _UNSUPPORTED.split():
            raise ValueError(f"is not read, as {suffix}; save it as CSV, XLSX, WAV, NPY or MAT")
        if options.variable is not None and reader is not read_arrays:
            raise ValueError(
                f"is not an NPZ or MAT file, so it has no variable {options.variable!r}"
            )
        if options.sheet is not None and reader is not read_workbook:
            raise ValueError(f"is not a workbook, so it has no sheet {options.sheet!r}")
        table = reader(path, options)
    convert = table.read

    def read(indices: Sequence[int]) -> list[Column]:
        with naming(path):
            return list(map(_without_overloads, convert(indices)))

    table.path, table.read = path, read
    return table


def files_read(path: Path) -> list[Path]:
    """`path`, then every other file that its reader opens, as far as those exist."""
    others = sigmf.sigmf_files(path) if path.suffix.lower() in sigmf.SUFFIXES else []
    return [path, *(other for other in others if other != path and other.is_file())]


def check_exists(path: Path) -> None:
    """Refuse a path that names no file."""
    if not path.is_file():
        raise ValueError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")


def _without_overloads(column: Column) -> Column:
    """SCPI instruments write ±9.9e37 for an overload, and 9.91e37 for no reading."""
    size = np.abs(column.values.real)
    if not (overloads := (size > 9.8999e37) & (size < 9.9101e37)).any():
        return column
    note = "Values of 9.9e37 mark an instrument's overload, and are left out."
    values = np.where(overloads, np.nan, column.values)
    return replace(column, values=values, notes=(*column.notes, note))
