"""Parquet files. Only the chosen columns are loaded."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from basis_mismatch.files import limits
from basis_mismatch.files.array_table import as_column
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.cells import decimal_mark, number_column
from basis_mismatch.files.text.dates import clock_times, date_and_time, dates, joined_cells
from basis_mismatch.files.text.layout import column_kind

_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
_KINDS = {
    "number": _NUMBERS,
    "date": (pa.types.is_timestamp, pa.types.is_date),
    "clock": (pa.types.is_time,),
    "duration": (pa.types.is_duration,),
}
_TEXT = (pa.types.is_string, pa.types.is_large_string, pa.types.is_dictionary)
_SAMPLE_ROWS = 100


def read_parquet(path: Path, options: ReadOptions) -> Table:
    """A column for each of the file's, and for an index that pandas kept in the metadata."""
    with parsing("Parquet"), pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
        kinds = [_kind(file, schema, index) for index in range(len(schema))]
        ranges = _range_index(schema, rows)
    if not rows:
        raise ValueError("has no rows of numbers")
    if not options.in_part:
        limits.check_rows(rows)
    stamps = date_and_time(kinds, schema.names)

    def cells(index: int) -> pa.ChunkedArray:
        if pa.types.is_nested(kind := schema[index].type):
            raise ValueError(f"{table.label(index)} holds {kind}, and numbers are needed")
        with parsing("Parquet"), pq.ParquetFile(path) as file:
            return _own(file.read([schema[index].name]), schema, index)

    def column(index: int) -> Column:
        place, heading = partial(table.cell, index=index), table.headings[index]
        if index >= len(schema):
            [own] = ranges.values()
            numbers = own.start + own.step * np.arange(rows)
            return as_column(numbers, heading.unit, table.label(index))
        if index in stamps and (both := joined_cells(*(_texts(cells(i)) for i in stamps[index]))):
            return dates(both, options.date_order, place)
        return _column(table, index, kinds[index], cells(index), options)

    def read(indices: Sequence[int]) -> list[Column]:
        limits.check_values(rows, len(indices))
        return list(map(column, indices))

    headings = [
        replace(_heading(field), joined=index in stamps and kinds[index] != "date")
        for index, field in enumerate(schema)
    ]
    table = Table([*headings, *map(Heading.parse, ranges)], read)
    return table


def _own(loaded: pa.Table | pa.RecordBatch, schema: pa.Schema, index: int) -> pa.ChunkedArray:
    """A column among those that its name loads, which are several if it has twins."""
    name = schema[index].name
    return loaded[loaded.schema.get_all_field_indices(name)[schema.names[:index].count(name)]]


def _stored_kind(field: pa.Field) -> str | None:
    return next((k for k, tests in _KINDS.items() if any(test(field.type) for test in tests)), None)


def _kind(file: pq.ParquetFile, schema: pa.Schema, index: int) -> str:
    """What a column holds: by its type, or for text by its first cells."""
    if not any(test(schema[index].type) for test in _TEXT):
        return _stored_kind(schema[index]) or "text"
    batch = next(file.iter_batches(_SAMPLE_ROWS, columns=[schema[index].name]), None)
    return column_kind(_texts(_own(batch, schema, index)) if batch else [])


def _range_index(schema: pa.Schema, rows: int) -> dict[str, range]:
    """The name and numbers of an evenly spaced index, unless it only counts the rows of a table."""
    for index in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["kind"] == "range":
            numbers = range(index["start"], index["stop"], index["step"])
            is_axis = index["name"] is not None or (len(schema) == 1 and numbers != range(rows))
            if is_axis and len(numbers) == rows:  # Other programs cut rows, and keep the metadata.
                return {"index" if index["name"] is None else str(index["name"]): numbers}
    return {}


def _heading(field: pa.Field) -> Heading:
    name = "index" if field.name == "__index_level_0__" else field.name  # As pandas saves it.
    numeric = _stored_kind(field) is not None
    return replace(Heading.parse(name, numeric), garbled=not numeric)


def _texts(cells: pa.ChunkedArray) -> list[str]:
    if pa.types.is_duration(cells.type):
        return [str(cell) for cell in cells.to_pandas()]
    if pa.types.is_temporal(cells.type):
        cells = cells.cast(pa.string())
    return ["" if cell is None else str(cell).strip() for cell in cells.to_pylist()]


def _column(
    table: Table, index: int, kind: str, cells: pa.ChunkedArray, options: ReadOptions
) -> Column:
    heading, place = table.headings[index], partial(table.cell, index=index)
    if not heading.numeric or kind == "clock":
        texts = _texts(cells)
        if kind == "date":
            return dates(texts, options.date_order, place)
        if kind in ("clock", "duration"):
            return clock_times(texts, place)
        mark = options.decimal or decimal_mark(texts, None, place)
        return number_column(texts, mark, heading.unit, place)
    if pa.types.is_integer(cells.type) and cells.null_count:  # NumPy would get them as floats.
        column = as_column(cells.fill_null(0).to_numpy(), heading.unit, table.label(index))
        return replace(column, values=np.where(cells.is_null().to_numpy(), np.nan, column.values))
    if pa.types.is_decimal(cells.type):
        return number_column(_texts(cells), ".", heading.unit, place)
    if pa.types.is_boolean(cells.type):
        cells = cells.cast(pa.float64())
    column = as_column(cells.to_numpy(), heading.unit, table.label(index))
    is_zoned = getattr(cells.type, "tz", None)
    return replace(column, notes=("Times are in UTC.",)) if is_zoned else column
