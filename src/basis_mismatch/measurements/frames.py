"""A frame: an array in an NPY, NPZ or MAT file, with a kernel and an axis for each dimension."""

import math
from dataclasses import replace

import numpy as np

from basis_mismatch.files import arrays, limits
from basis_mismatch.files.errors import naming
from basis_mismatch.files.readers import check_exists
from basis_mismatch.files.table import Heading
from basis_mismatch.measurements.axes import axis_from_columns, axis_from_file, even_axis
from basis_mismatch.measurements.columns import named, open_table
from basis_mismatch.measurements.data import Axis, Measurement
from basis_mismatch.measurements.settings import Record, listed


def load_frame(record: Record) -> Measurement:
    """Read the frame that a record names. One more axis than kernels holds snapshots."""
    path, count = record.file, len(record.entries)
    check_exists(path)
    if path.suffix.lower() not in arrays.SUFFIXES:
        raise ValueError(f"{count} kernels need a frame in an NPY, NPZ or MAT file, not {path}")
    name = _frame_name(record)
    stored = arrays.array_shapes(path)[arrays.choose_variable(path, name)]
    lengths = [length for length in stored if length != 1]
    with naming(path):
        limits.check_entries(math.prod(lengths))
        limits.check_values(math.prod(lengths[:count]), math.prod(lengths[count:]))
    y = _array(record, name)
    if y.ndim not in (count, count + 1):
        raise ValueError(
            f"{path}: the array has shape {y.shape}, but {count} kernels need {count} axes, and "
            "perhaps a last one of snapshots"
        )
    shape, size = y.shape[:count], math.prod(y.shape[:count])
    if record.imag:
        if np.iscomplexobj(y):
            raise ValueError(f"{path}: the array is complex already, so --imag has no use")
        y = y + 1j * _beside(record, "imag", y.shape)
    errors = None if record.errors_column is None else _beside(record, "errors", shape).ravel()
    axes = _axes(record, shape)
    return Measurement(
        axes=axes,
        y=y.reshape(size, *y.shape[count:]),
        y_axis=named(Heading.parse(name), "y", record.y_unit or ""),
        errors=errors,
        background={},
        sensing=None,
        rows=np.indices(shape).reshape(count, -1).T + 1,
        kept=np.ones(shape[0], bool),
        missing=0,
        outside=0,
        notes=[note for axis in axes for note in axis.quantity.notes],
        x_source=_x_source(record),
        y_source=f"the array {name!r}" if name else "the file's array",
    )


def _x_source(record: Record) -> str:
    own = " and ".join(f"the array {name!r}" for name in listed(record.x))
    own = own or ("--step" if record.step else "the samples' numbers")
    return f"{own} and {record.samples.name}" if record.samples else own


def _frame_name(record: Record) -> str:
    """The array that is named, or else the only one with several axes and no other role."""
    if record.y is not None or record.variable is not None:
        return record.variable or _name(record, "y")
    shapes = arrays.array_shapes(record.file)
    taken = [*listed(record.x), *listed(record.imag), record.errors]
    free = [n for n, shape in shapes.items() if n not in taken and sum(m > 1 for m in shape) > 1]
    free = [name for name in free if name in arrays.main_arrays(record.file, shapes)] or free
    if len(free) != 1 and len(shapes) > 1:
        listing = ", ".join(f"{name!r} {shape}" for name, shape in shapes.items())
        raise ValueError(f"{record.file}: choose the frame with --y; its arrays are {listing}")
    return (free or list(shapes))[0]


def _name(record: Record, option: str) -> str:
    if len(names := listed(getattr(record, option))) != 1:
        raise ValueError(f"for a frame, --{option} names one array; snapshots are its last axis")
    return str(names[0])


def _array(record: Record, name: str) -> np.ndarray:
    """One array of the file, without its axes of length 1."""
    subject = f"{name!r} in {record.file}" if name else str(record.file)
    stored = arrays.read_array(record.file, arrays.choose_variable(record.file, name))
    values = arrays.as_values(np.squeeze(stored), subject)
    if not values.size:
        raise ValueError(f"{subject} is empty")
    if (wrong := ~np.isfinite(values)).any():
        place = tuple((np.argwhere(wrong)[0] + 1).tolist())
        raise ValueError(
            f"{subject} holds NaN or infinity at {place}, and a frame may have no gaps"
        )
    return values


def _beside(record: Record, option: str, shape: tuple[int, ...]) -> np.ndarray:
    """The real array that an option names, with a value for each of the frame's."""
    values = _array(record, _name(record, option))
    if values.shape != shape or np.iscomplexobj(values):
        raise ValueError(
            f"{record.file}: --{option} needs real values of shape {shape}, and names "
            f"{values.dtype} of shape {values.shape}"
        )
    return values


def _axes(record: Record, shape: tuple[int, ...]) -> list[Axis]:
    names, steps, units = (iter(listed(each)) for each in (record.x, record.step, record.x_unit))
    axes = []
    for number, (entry, count) in enumerate(zip(record.entries, shape, strict=True), 1):
        size = count, f"axis {number} of the frame, whose shape is {shape}, has {count}"
        unit = next(units, None)
        if record.samples and entry.has_places:
            axis = axis_from_file(record, entry, size, unit)
        elif record.x is None:
            axis = even_axis(entry, np.arange(count), next(steps, None), unit)
        else:
            if len(arrays.array_shapes(record.file)) == 1:
                raise ValueError(f"{record.file} holds only the frame, so give --step and not --x")
            table = open_table(record.file, record)
            index = table.find_one(next(names), "--x")
            columns = {index: table.read([index])[0]}
            axis = axis_from_columns(table, columns, record, entry, size, unit)
        if np.isnan(axis.values).any():
            raise ValueError(f"axis {number} has missing values, and a frame may have no gaps")
        if axis.quantity.name == "x":
            axis = Axis(axis.values, replace(axis.quantity, name=f"axis {number}"))
        axes.append(axis)
    return axes
