"""The arrays of an NPY, NPZ or MAT file as the columns of a table."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays, limits
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table, TimeBase, bare_name
from basis_mismatch.files.text.dates import since_first
from basis_mismatch.files.units import reciprocal_unit, split_unit

# A plain 'rate' is as often that of a shaft or a decay.
_RATE = re.compile(r"fs|sr|srate|sfreq|fsamp(le)?|samp(le|ling)?(rate|freq(uency)?)")
_STEP = re.compile(r"dt|sampl(e|ing)(interval|period)")


@dataclass(frozen=True)
class _Source:
    """A column, with its shape apart from axes of length 1. Nothing is loaded before `load`."""

    heading: Heading
    shape: arrays.Shape
    load: Callable[[], np.ndarray]


def read_arrays(path: Path, options: ReadOptions) -> Table:
    """The variables of a file as columns; or, of one array, its fields or columns."""
    shapes = arrays.array_shapes(path)
    main = arrays.main_arrays(path, shapes)

    def variable(name: str) -> _Source:
        heading = Heading.parse(name, name in main and math.prod(shapes[name]) > 1)
        heading = replace(heading, aliases=(name.rpartition(".")[2],))
        return _Source(heading, _squeezed(shapes[name]), partial(arrays.read_array, path, name))

    if options.variable is None and len(main) > 1:
        sources = [variable(name) for name in main]
    else:
        name = arrays.choose_variable(path, options.variable)
        sources = _columns_of(path, name, shapes[name], options)
    if options.variable is None:
        sources += [variable(name) for name in shapes if name not in main]
        sources += [_unread(*each) for each in arrays.unread_objects(path).items()]

    def read(indices: Sequence[int]) -> list[Column]:
        chosen = [sources[index] for index in indices]
        rows = _rows(table, [source.shape for source in chosen], options)
        return [
            as_column(np.atleast_1d(np.squeeze(s.load()))[rows], s.heading.unit, table.label(i))
            for i, s in zip(indices, chosen, strict=True)
        ]

    table = Table([source.heading for source in sources], read, time_base=_time_base(path, shapes))
    return table


def _squeezed(shape: arrays.Shape) -> arrays.Shape:
    return tuple(length for length in shape if length != 1)


def _unread(name: str, kind: str) -> _Source:
    """An object is listed, so that an axis of dates is not passed over unseen."""

    def refuse() -> np.ndarray:
        raise ValueError(f"holds {name!r} as a MATLAB {kind}, which is not read; save numbers")

    return _Source(Heading(name, numeric=False, text=f"a MATLAB {kind}"), (), refuse)


def _columns_of(path: Path, name: str, stored: arrays.Shape, options: ReadOptions) -> list[_Source]:
    limits.check_entries(math.prod(stored))
    shape, dtype = _squeezed(stored), arrays.array_type(path, name)
    if len(shape) not in (1, 2) or 0 in shape:
        if dtype.hasobject:
            arrays.read_array(path, name)  # That refuses a pickle by name.
        advice = "; give a --kernel for each axis" * (len(shape) > 2)
        raise ValueError(f"holds an array of shape {stored}, which is no table{advice}")
    array = arrays.lazy_array(path, name)

    def column(heading: Heading, shape: arrays.Shape, key: str | tuple) -> _Source:
        return _Source(heading, shape, lambda: np.squeeze(array())[key])

    if dtype.names:
        return [
            column(
                Heading.parse(f, dtype[f].base.kind not in "SU"),
                shape + _squeezed(dtype[f].shape),
                f,
            )
            for f in dtype.names
        ]
    if len(shape) == 1:
        return [column(Heading.parse(name), shape, ())]
    heading = Heading(aliases=(name,))
    # [x, y] stacked as two rows is as common as two columns.
    if shape[0] <= 3 < shape[1] and not options.keep_rows:
        return [column(heading, shape[1:], (n,)) for n in range(shape[0])]
    limits.check_columns(shape[1])
    return [column(heading, shape[:1], (..., n)) for n in range(shape[1])]


def _rows(table: Table, shapes: list[arrays.Shape], options: ReadOptions) -> slice:
    """The rows to load of columns with these shapes, if they are within the limits."""
    for shape in shapes:
        limits.check_entries(math.prod(shape))
    lengths = [shape[0] for shape in shapes if len(shape) == 1]
    rows = range(max(lengths, default=0))
    is_cut = table.part and rows and set(shapes) == {(len(rows),)}
    if table.part and is_cut:
        total, rows = len(rows), table.part.rows(len(rows))
        table.part.check(len(rows), total - 1)
        table.numbers, table.unread = np.arange(rows.start, rows.stop), total - len(rows)
        table.lines = table.numbers + 1
    elif not options.in_part:
        limits.check_rows(len(rows))
    limits.check_values(len(rows), len(lengths))
    for shape in shapes:
        if len(shape) > 1:
            limits.check_values(shape[0], math.prod(shape[1:]))
    return slice(rows.start, rows.stop) if is_cut else slice(None)


def _time_base(path: Path, shapes: dict[str, arrays.Shape]) -> TimeBase | None:
    """That of single numbers with names such as fs or dt."""
    found = {}
    for name in (name for name, shape in shapes.items() if math.prod(shape) == 1):
        field = name.rpartition(".")[2]
        is_rate, unit = _RATE.fullmatch(bare_name(field)), split_unit(field)[1]
        if not (is_rate or _STEP.fullmatch(bare_name(field))):
            continue
        if arrays.array_type(path, name).kind in "iuf":
            value = arrays.read_array(path, name).item()
            if not isinstance(value, complex) and 0 < value < np.inf:
                base = (1 / value, reciprocal_unit(unit or "Hz")) if is_rate else (value, unit)
                found[f"{name} = {value:.12g}"] = base
    if not found:
        return None
    steps, units = zip(*found.values(), strict=True)
    is_common = np.allclose(steps, steps[0], 1e-6, 0) and len(set(units) - {""}) <= 1
    source = f"the file's {' and '.join(found)}"
    return TimeBase(0.0, steps[0] if is_common else None, max(units), source, yields=True)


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
    # A copy, which holds on to no mapped file.
    numbers = np.array(arrays.as_values(values, label))
    return Column(numbers, unit, rounding=_rounding(values))


def _rounding(values: np.ndarray) -> np.ndarray | None:
    """What floats lose of integers beyond 2⁵³, such as the nanoseconds since 1970."""
    if values.dtype.kind not in "iu" or np.abs(values.astype(float)).max(initial=0) < 2**53:
        return None
    low = values & 0xFFFF  # Without these bits, a float holds the number exactly.
    return ((values - low).astype(float) - values.astype(float)) + low
