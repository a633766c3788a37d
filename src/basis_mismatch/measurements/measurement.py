"""A record's files as checked arrays, with the missing values left out and counted."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays, limits
from basis_mismatch.files.errors import naming
from basis_mismatch.files.table import Column, Table, bare_name
from basis_mismatch.measurements import axes, series
from basis_mismatch.measurements.columns import checked, named, open_table
from basis_mismatch.measurements.data import Axis, Measurement, Quantity
from basis_mismatch.measurements.frames import load_frame
from basis_mismatch.measurements.roles import Roles, assign_roles, is_index
from basis_mismatch.measurements.settings import Record, listed

_FEWEST_ROWS = 4
_FRACTIONS = {"m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6}


def load_measurement(record: Record) -> Measurement:
    """Read what a record names."""
    if len(record.entries) > 1:
        return load_frame(record)
    table = open_table(record.file, record, record.variable)
    errors = [table.find_one(name, "--errors") for name in listed(record.errors_column)]
    background = [i for name in listed(record.background_column) for i in table.find(name)]
    roles = assign_roles(table, record, errors + background)
    wanted = [*roles.y, *roles.second, *errors, *background, *roles.x]
    table.part = None if roles.x else axes.wanted_part(table, record)
    columns = dict(zip(wanted, table.read(wanted), strict=True))
    notes = list(dict.fromkeys(note for column in columns.values() for note in column.notes))
    if record.poisson and any(bare_name(heading.name) == "poisson" for heading in table.headings):
        notes.append("The errors are those of counts. For the column 'poisson', give its number.")
    for index in roles.unused:
        notes.append(f"To weigh the rows by {table.label(index)}, give it as --errors.")

    sensing = _sensing(record) if record.sensing else None
    if sensing is not None:
        count, against = len(sensing), f"the sensing matrix has {len(sensing)} rows"
    else:
        first = (roles.x or roles.y)[0]
        shape = columns[first].values.shape
        count = max(shape) if roles.x else shape[0]  # Coordinates may be rows of a matrix.
        against = f"{table.label(first)} has {count}"

    def values(index: int, real: bool = True) -> np.ndarray:
        if columns[index].origin is not None:
            raise ValueError(f"{table.path}: {table.label(index)} holds dates, which only x may")
        return checked(table, index, columns[index], record, real, (count, against))

    y, y_axis = _values(table, roles, record, [values(i, bool(roles.second)) for i in roles.y])
    with naming(table.path):
        limits.check_values(*y.shape)
    if roles.second:
        second = np.column_stack([values(index) for index in roles.second])
        y, y_axis = _complex(table, roles, record, y, y_axis, second, notes)
    samples = count if sensing is None else sensing.shape[1]
    axis, x_source = _axis(table, roles, columns, record, samples)
    if sensing is None:
        axis, on_clock = series.on_one_clock(record, axis, y)
        notes += on_clock
    x, x_axis = axis.values, axis.quantity
    notes += x_axis.notes
    extras = {index: values(index) for index in errors + background}
    for index, extra in extras.items():
        if extra.ndim > 1:
            raise ValueError(f"{table.path}: {table.label(index)} is a matrix, not one column")
    for index in errors:
        if (wrong := extras[index] <= 0).any():
            raise ValueError(
                f"{table.place(int(wrong.argmax()), index)}: errors must be above zero"
            )

    if sensing is not None and np.isnan(x).any():
        raise ValueError("x has missing values, and each column of the sensing matrix needs one")
    known = ~np.isnan(np.column_stack([y, *extras.values(), *([x] * (sensing is None))])).any(1)
    outside = axes.outside_range(x, x_axis, record) if record.x_range else np.zeros(count, bool)
    keep = known & ~outside
    missing = int((~known & ~outside).sum())
    beyond = int(outside.sum()) + table.unread
    _check_count(table.path, int(keep.sum()), missing, beyond)
    rows = (np.arange(1, count + 1) if table.lines is None else table.lines)[keep]
    if sensing is None:
        notes += series.check_one_series(table.path, record, x[keep], y[keep], rows)
        if (base := axes.own_base(table, record)) and not roles.x and not record.samples:
            notes += series.check_segments(table.path, base.seams, y, keep)
    kept = keep if sensing is None else np.ones(len(x), bool)
    return Measurement(
        axes=[Axis(x[kept], x_axis)],
        y=y[keep, 0] if y.shape[1] == 1 else y[keep],
        y_axis=y_axis,
        errors=extras[errors[0]][keep] if errors else None,
        background={table.label(index): extras[index][keep] for index in background},
        sensing=None if sensing is None else sensing[keep],
        rows=rows,
        kept=kept,
        missing=missing,
        outside=beyond,
        notes=notes,
        x_source=x_source,
        y_source=table.source(roles.y + roles.second),
    )


def _values(
    table: Table, roles: Roles, record: Record, columns: list[np.ndarray]
) -> tuple[np.ndarray, Quantity]:
    axis = named(table.headings[roles.y[0]], "y", record.y_unit or "")
    return np.column_stack(columns), axis if len(roles.y) == 1 else Quantity("y", axis.unit)


def _complex(
    table: Table,
    roles: Roles,
    record: Record,
    y: np.ndarray,
    axis: Quantity,
    second: np.ndarray,
    notes: list[str],
) -> tuple[np.ndarray, Quantity]:
    """Join real and imaginary parts, or magnitudes and phases."""
    if y.shape != second.shape:
        raise ValueError(
            f"{table.path}: {table.label(roles.y[0])} has shape {y.shape}, but "
            f"{table.label(roles.second[0])} has {second.shape}"
        )
    if record.phase is None:
        return y + 1j * second, Quantity("y", axis.unit)
    unit = table.headings[roles.second[0]].unit.lower()
    small = not (np.abs(second) > 2 * np.pi + 0.01).any()
    if unit[1:] == "rad" and unit[0] in _FRACTIONS:
        second, unit = second * _FRACTIONS[unit[0]], "rad"
    if not unit.startswith(("rad", "deg", "°")):
        unit = "rad" if small else "deg"
        notes.append(f"Phases are taken as {'radians' if small else 'degrees'}, by their range.")
    if axis.unit.lower().startswith("db"):
        y, axis = 10 ** (y / 20), Quantity(axis.name, "")
        notes.append("Magnitudes in decibels are converted as 10^(dB/20).")
    elif (y < 0).any():
        row, column = np.argwhere(y < 0)[0]
        raise ValueError(
            f"{table.place(row, roles.y[min(column, len(roles.y) - 1)])}: a magnitude is "
            "negative; for decibels, give --y-unit dB"
        )
    return y * np.exp(1j * (second if unit.startswith("rad") else np.radians(second))), axis


def _axis(
    table: Table, roles: Roles, columns: dict[int, Column], record: Record, count: int
) -> tuple[Axis, str]:
    """x from its columns, a file of its own, the header or the row numbers; and which it was."""
    if not roles.x and table.gap:
        raise ValueError(
            f"{table.path}, row {table.gap} is empty, and with no x column it may be a lost "
            "sample; write NaN there, or delete the row"
        )
    against = "the sensing matrix has {} columns" if record.sensing else "the values have {}"
    size, entry = (count, against.format(count)), record.entry
    [step], [unit] = listed(record.step) or [None], listed(record.x_unit) or [None]
    if record.samples:
        return axes.axis_from_file(record, entry, size, unit), record.samples.name
    base = axes.own_base(table, record)
    if not roles.x:
        numbers = np.arange(count) if table.numbers is None or record.sensing else table.numbers
        if base:
            return axes.axis_from_base(table.path, base, numbers, unit), base.source
        return axes.even_axis(entry, numbers, step, unit), "--step" if step else "the rows' numbers"
    base = None if base and base.yields else base
    own, source = {index: columns[index] for index in roles.x}, table.source(roles.x)
    axis = axes.axis_from_columns(table, own, record, entry, size, unit)
    if base and is_index(table.headings[roles.x[0]]) and not np.nansum(axis.values % 1):
        axis = axes.axis_from_base(table.path, base, axis.values, unit)
        return axis, f"{source}, with {base.source}"
    if base and not axis.quantity.unit:
        axis = Axis(axis.values, replace(axis.quantity, unit=base.unit))
    return axis, source


def _check_count(path: Path, count: int, missing: int, outside: int) -> None:
    with naming(path):
        limits.check_rows(count)
    if count < _FEWEST_ROWS:
        lost = [f"{missing} with missing values"] * bool(missing)
        lost += [f"{outside} outside --x-range"] * bool(outside)
        raise ValueError(
            f"{path} has too few rows: {count}{' besides ' * bool(lost)}{' and '.join(lost)}, "
            f"and a fit needs at least {_FEWEST_ROWS}"
        )


def _sensing(record: Record) -> np.ndarray:
    path = Path(str(record.sensing))
    if path.suffix.lower() in arrays.SUFFIXES:
        return arrays.read_matrix(path, record.sensing_variable)
    table = open_table(path, record, record.sensing_variable)
    indices = list(range(table.numeric[0], table.numeric[-1] + 1))
    if not table.headings[0].name and table.headings[indices[-1]].name and indices[0] == 0:
        del indices[0]  # Row labels, as pandas and R write them.
    matrix = np.column_stack([column.values for column in table.read(indices)])
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(f"{table.place(row, indices[column])}: the sensing matrix needs a number")
    return matrix
