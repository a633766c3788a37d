"""Parquet files. Only the chosen columns are loaded."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from basis_mismatch.files import limits
from basis_mismatch.files.array_table import as_column
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.cells import decimal_mark, numbers
from basis_mismatch.files.text.dates import dates, is_date

_NUMBERS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
_TIMES = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_duration)


def read_parquet(path: Path, options: ReadOptions) -> Table:
    """A column for each of the file's."""
    with parsing("Parquet"), pq.ParquetFile(path) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    if not rows:
        raise ValueError("has no rows of numbers")
    if not options.in_part:
        limits.check_rows(rows)

    def read(indices: Sequence[int]) -> list[Column]:
        limits.check_values(rows, len(indices))
        for index in indices:
            if pa.types.is_nested(kind := schema[index].type):
                raise ValueError(f"{table.label(index)} holds {kind}, and numbers are needed")
        with parsing("Parquet"), pq.ParquetFile(path) as file:
            loaded = [file.read([schema[index].name])[0] for index in indices]
        return [_column(table, *each, options) for each in zip(indices, loaded, strict=True)]

    table = Table(list(map(_heading, schema)), read)
    return table


def _heading(field: pa.Field) -> Heading:
    name = "index" if field.name == "__index_level_0__" else field.name  # As pandas saves it.
    numeric = any(test(field.type) for test in _NUMBERS + _TIMES)
    return replace(Heading.parse(name, numeric), garbled=not numeric)


def _column(table: Table, index: int, cells: pa.ChunkedArray, options: ReadOptions) -> Column:
    heading = table.headings[index]
    if not heading.numeric:
        texts = ["" if cell is None else str(cell).strip() for cell in cells.to_pylist()]
        place = partial(table.cell, index=index)
        if any(map(is_date, texts[:100])):
            return dates(texts, options.date_order, place)
        mark = options.decimal or decimal_mark(texts, None, place)
        return Column(numbers(texts, mark, place), heading.unit)
    if pa.types.is_decimal(cells.type) or pa.types.is_boolean(cells.type):
        cells = cells.cast(pa.float64())
    column = as_column(cells.to_numpy(), heading.unit, table.label(index))
    is_zoned = getattr(cells.type, "tz", None)
    return replace(column, notes=("Times are in UTC.",)) if is_zoned else column
