"""A record's files as tables, and their columns as checked arrays with a name."""

from pathlib import Path

import numpy as np

from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.readers import read_table
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.units import spelled, split_unit
from basis_mismatch.measurements.data import Quantity
from basis_mismatch.measurements.settings import Record


def open_table(path: Path, record: Record, variable: str | None = None) -> Table:
    """Open one of a record's files. `sheet`, `skip` and `delimiter` are for its main file."""
    main = path == record.file
    options = ReadOptions(
        variable=variable,
        sheet=record.sheet if main else None,
        skip=record.skip if main else 0,
        delimiter=record.delimiter if main else None,
        decimal=record.decimal,
        date_order=record.date_order,
        long=main,
        keep_rows=main and record.entry.sensors,
        has_axis=bool(record.x),
        in_part=record.x_range is not None,
    )
    return read_table(path, options)


def checked(
    table: Table, index: int, column: Column, record: Record, real: bool, size: tuple[int, str]
) -> np.ndarray:
    """A column with as many rows as `size` says and why, and no infinity."""
    values, (count, against) = column.values, size
    if values.ndim == 2 and len(values) != count and values.shape[1] == count:
        values = values.T
    if len(values) != count:
        raise ValueError(
            f"{table.path}: {table.label(index)} has {len(values)} rows, but {against}"
        )
    if record.missing is not None and column.origin is None:
        values = np.where(values == record.missing, np.nan, values)
    if (infinite := np.isinf(values)).any():
        raise ValueError(
            f"{table.place(infinite.nonzero()[0][0], index)}: the value is infinite; "
            "write NaN to leave it out"
        )
    if real and (imaginary := np.nan_to_num(values.imag) != 0).any():
        raise ValueError(
            f"{table.place(imaginary.nonzero()[0][0], index)}: the value is complex, and a real "
            "one is needed"
        )
    return values.real if real else values


def named(heading: Heading, fallback: str, unit: str) -> Quantity:
    """What a column is called. `unit` overrides its own."""
    name, unit = split_unit(heading.name)[0] or fallback, spelled(unit or heading.unit)
    # Control characters would act on a terminal, and are illegal in SVG.
    name, unit = ("".join(c if c.isprintable() else " " for c in t[:80]) for t in (name, unit))
    return Quantity(name, unit)
