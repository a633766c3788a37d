"""A record's files as checked arrays, with the missing values left out and counted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from basis_mismatch.files import arrays, limits
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.readers import read_table
from basis_mismatch.files.table import Column, Table
from basis_mismatch.files.text.dates import dates
from basis_mismatch.files.touchstone import is_touchstone
from basis_mismatch.files.units import spelled, split_unit
from basis_mismatch.measurements.roles import Roles, assign_roles
from basis_mismatch.measurements.settings import Record, listed

_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Quantity:
    """What a quantity is called. For dates, values are days since `origin`."""

    name: str
    unit: str
    origin: np.datetime64 | None = None

    @property
    def label(self) -> str:
        """The name with its unit."""
        if self.origin is not None:
            return f"days since {self.spell(0.0)}"
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def spell(self, value: float) -> str:
        """A point of the axis: an ISO date, or a number with its unit."""
        if self.origin is None:
            return f"{value:.15g} {self.unit}".strip()
        stamp = self.origin + np.timedelta64(round(value * 86_400e6), "us")
        return np.datetime_as_string(stamp, "us").removesuffix(".000000")


@dataclass(frozen=True)
class Measurement:
    """`y` is (N,) or (N, B). `x` has N entries, or one for each column of `sensing`."""

    x: np.ndarray
    y: np.ndarray
    x_axis: Quantity
    y_axis: Quantity
    errors: np.ndarray | None
    background: dict[str, np.ndarray]
    sensing: np.ndarray | None
    rows: np.ndarray
    missing: int
    outside: int
    notes: list[str]


def load_measurement(record: Record) -> Measurement:
    """Read what a record names. `rows` tells where in the file each value stands."""
    table = _table(record.file, record, record.variable)
    errors = [] if record.errors is None else [table.find_one(record.errors, "--errors")]
    background = [i for name in listed(record.background_column) for i in table.find(name)]
    roles = assign_roles(table, record, errors + background)
    wanted = [*roles.y, *roles.second, *errors, *background, *listed(roles.x)]
    columns = dict(zip(wanted, table.read(wanted), strict=True))
    notes = list(dict.fromkeys(note for column in columns.values() for note in column.notes))

    sensing = _sensing(record) if record.sensing else None
    if sensing is not None:
        count, against = len(sensing), f"the sensing matrix has {len(sensing)} rows"
    else:
        first = roles.y[0] if roles.x is None else roles.x
        count = len(columns[first].values)
        against = f"{table.label(first)} has {count}"

    def values(index: int, real: bool = True) -> np.ndarray:
        if columns[index].origin is not None:
            raise ValueError(f"{table.path}: {table.label(index)} holds dates, which only x may")
        return _checked(table, index, columns[index], record, real, (count, against))

    y, y_axis = _values(table, roles, record, [values(i, bool(roles.second)) for i in roles.y])
    limits.check_values(table.path, *y.shape)
    if roles.second:
        second = np.column_stack([values(index) for index in roles.second])
        y, y_axis = _complex(table, roles, record, y, y_axis, second, notes)
    x, x_axis = _axis(table, roles, columns, record, count if sensing is None else sensing.shape[1])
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
    outside = _outside(x, x_axis, record) if record.x_range else np.zeros(count, bool)
    keep = known & ~outside
    missing = int((~known & ~outside).sum())
    _check_count(table.path, int(keep.sum()), missing, int(outside.sum()))
    return Measurement(
        x=x[keep] if sensing is None else x,
        y=y[keep, 0] if y.shape[1] == 1 else y[keep],
        x_axis=x_axis,
        y_axis=y_axis,
        errors=extras[errors[0]][keep] if errors else None,
        background={table.label(index): extras[index][keep] for index in background},
        sensing=None if sensing is None else sensing[keep],
        rows=(np.arange(1, count + 1) if table.lines is None else table.lines)[keep],
        missing=missing,
        outside=int(outside.sum()),
        notes=notes,
    )


def _table(path: Path, record: Record, variable: str | None = None) -> Table:
    """Open one of a record's files. `skip` and `delimiter` describe its main file alone."""
    main = path == record.file
    options = ReadOptions(
        variable=variable,
        skip=record.skip if main else 0,
        delimiter=record.delimiter if main else None,
        decimal=record.decimal,
        date_order=record.date_order,
        long=main,
        keep_rows=record.entry.sensors,
        has_axis=bool(record.x),
        in_part=record.x_range is not None,
    )
    return read_table(path, options)


def _checked(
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


def _named(table: Table, index: int, fallback: str, unit: str) -> Quantity:
    heading = table.headings[index]
    name, unit = split_unit(heading.name)[0] or fallback, spelled(unit or heading.unit)
    # Control characters would act on a terminal, and are illegal in SVG.
    name, unit = ("".join(c if c.isprintable() else " " for c in t[:80]) for t in (name, unit))
    return Quantity(name, unit)


def _values(
    table: Table, roles: Roles, record: Record, columns: list[np.ndarray]
) -> tuple[np.ndarray, Quantity]:
    axis = _named(table, roles.y[0], "y", record.y_unit or "")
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
) -> tuple[np.ndarray, Quantity]:
    """x from its column, from a file of its own, or from the row numbers."""
    index = roles.x
    if index is None and table.gap:
        raise ValueError(
            f"{table.path}, row {table.gap} is empty, and with no x column it may be a lost "
            "sample; write NaN there, or delete the row"
        )
    if record.samples:
        table = _table(record.samples, record)
        if len(table.numeric) != 1:
            raise ValueError(f"--samples takes one column; in {table.path}, {table.listing()}")
        index = table.numeric[0]
        columns = {index: table.read([index])[0]}
    if index is None:
        if record.step is None and record.entry.sensors:
            raise ValueError(
                f"the {record.kernel} kernel needs the sensors' positions: give --x or --step"
            )
        unit = spelled(record.x_unit or "") if record.step else "sample"
        return np.arange(count) * (record.step or 1.0), Quantity("x", unit)

    column = columns[index]
    if column.values.ndim > 1:
        raise ValueError(f"{table.path}: {table.label(index)} is a matrix, and x is one column")
    against = "the sensing matrix has {} columns" if record.sensing else "the values have {}"
    x = _checked(table, index, column, record, True, (count, against.format(count)))
    fixed = column.origin is not None or is_touchstone(table.path)
    if fixed and record.x_unit and spelled(record.x_unit) != column.unit:
        raise ValueError(
            f"x in {table.path} has the unit {column.unit}, which --x-unit cannot change"
        )
    axis = _named(table, index, "x", record.x_unit or column.unit)
    return x.astype(float), Quantity(axis.name, axis.unit, column.origin)


def _outside(x: np.ndarray, axis: Quantity, record: Record) -> np.ndarray:
    """The rows beyond `x_range`. A last date without a time takes in that whole day."""
    ends = []
    for last, end in enumerate(map(str, record.x_range or ())):
        if axis.origin is None:
            try:
                ends.append(float(end))
            except ValueError:
                raise ValueError(f"--x-range: {end!r} is not a number, as x is") from None
        else:
            stamp = dates([end], record.date_order, lambda _: "--x-range").origin
            if stamp is None:
                raise ValueError(f"--x-range: {end!r} is not a date")
            day = (stamp - axis.origin) / np.timedelta64(1, "D")
            ends.append(day + (1 - 1e-9 if last and ":" not in end else 0))
    if not ends[0] < ends[1]:
        raise ValueError(f"--x-range must run from low to high, and is {record.x_range}")
    slack = 4 * np.spacing(np.abs(x))  # A reader's change of unit rounds x.
    outside = (x < ends[0] - slack) | (x > ends[1] + slack)
    if outside.any() and (outside | np.isnan(x)).all():
        low, high = axis.spell(np.nanmin(x)), axis.spell(np.nanmax(x))
        raise ValueError(f"--x-range holds no row: x runs from {low} to {high}")
    return outside


def _check_count(path: Path, count: int, missing: int, outside: int) -> None:
    limits.check_rows(path, count)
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
    table = _table(path, record, record.sensing_variable)
    indices = list(range(table.numeric[0], table.numeric[-1] + 1))
    if not table.headings[0].name and table.headings[indices[-1]].name and indices[0] == 0:
        del indices[0]  # Row labels, as pandas and R write them.
    matrix = np.column_stack([column.values for column in table.read(indices)])
    if not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(f"{table.place(row, indices[column])}: the sensing matrix needs a number")
    return matrix
