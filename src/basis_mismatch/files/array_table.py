"""The arrays of an NPY, NPZ or MAT file as the columns of a table."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.dates import since_first

Source = tuple[Heading, Callable[[], np.ndarray]]


def read_arrays(path: Path, options: ReadOptions) -> Table:
    """The variables of a file as columns; or, of one array, its fields or columns."""
    shapes = arrays.array_shapes(path)
    main = arrays.main_arrays(path, shapes)

    def variable(name: str) -> Source:
        heading = Heading.parse(name, name in main and math.prod(shapes[name]) > 1)
        return replace(heading, aliases=(name.rpartition(".")[2],)), partial(
            arrays.read_array, path, name
        )

    if options.variable is None and len(main) > 1:
        sources = [variable(name) for name in main]
    else:
        sources = _columns_of(path, arrays.choose_variable(path, options.variable), options)
    if options.variable is None:
        sources += [variable(name) for name in shapes if name not in main]

    def read(indices: Sequence[int]) -> list[Column]:
        return [as_column(sources[i][1](), sources[i][0].unit, table.label(i)) for i in indices]

    table = Table([heading for heading, _ in sources], read)
    return table


def _columns_of(path: Path, name: str, options: ReadOptions) -> list[Source]:
    stored = arrays.read_array(path, name)
    array = np.squeeze(stored)
    if array.ndim not in (1, 2) or not array.size:
        advice = "; give a --kernel for each axis" * (array.ndim > 2)
        raise ValueError(f"holds an array of shape {stored.shape}, which is no table{advice}")
    if fields := array.dtype.names:
        return [(Heading.parse(f, array[f].dtype.kind not in "SU"), array[f].copy) for f in fields]
    if array.ndim == 1:
        return [(Heading.parse(name), array.view)]
    # [x, y] stacked as two rows is as common as two columns.
    columns = array if len(array) <= 3 < array.shape[1] and not options.keep_rows else array.T
    return [(Heading(aliases=(name,)), column.view) for column in columns]


def as_column(array: np.ndarray, unit: str, label: str) -> Column:
    """Numbers, dates or durations."""
    values = np.atleast_1d(np.squeeze(array))
    if values.ndim > 2:
        raise ValueError(
            f"{label} has shape {array.shape}; a vector or a matrix is needed, or a --kernel for "
            "each axis"
        )
    if values.dtype.kind == "M":
        return since_first(values.astype(np.promote_types(values.dtype, "M8[us]")))
    if values.dtype.kind == "m":
        return Column(values / np.timedelta64(1, "s"), "s")
    return Column(arrays.as_values(values, label), unit)
