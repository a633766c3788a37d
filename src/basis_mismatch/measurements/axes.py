"""The samples of a kernel: from columns, from a file of their own, or evenly spaced."""

from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from basis_mismatch.files.table import Column, Part, Table, TimeBase
from basis_mismatch.files.text.dates import dates
from basis_mismatch.files.touchstone import is_touchstone
from basis_mismatch.files.units import spelled
from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.measurements.columns import checked, named, open_table
from basis_mismatch.measurements.data import Axis, Quantity
from basis_mismatch.measurements.roles import coordinate_columns
from basis_mismatch.measurements.settings import Record, listed

# The number of samples, and the reason for it in a message.
Size = tuple[int, str]
# Rounding by this share of a step turns the fastest tone by less than a milliradian.
_HARMLESS_ROUNDING = 1e-4


def even_axis(
    entry: KernelEntry, numbers: np.ndarray, step: float | None, unit: str | None
) -> Axis:
    """Multiples of a step, or else the samples' numbers."""
    if step is None and entry.has_places:
        raise ValueError(
            f"the {entry.name} kernel needs the sensors' positions: give --x, --samples or --step"
        )
    unit = spelled(unit or "") if step else "sample"
    return Axis(numbers * (step or 1.0), Quantity("x", unit))


def axis_from_base(path: Path, base: TimeBase, numbers: np.ndarray, unit: str | None) -> Axis:
    """The samples with these numbers, on a file's own time base."""
    if base.step is None:
        raise ValueError(f"{path}: {base.source} give no one step above zero; give --step")
    if unit and base.unit and spelled(unit) != base.unit:
        raise ValueError(
            f"x in {path} has the unit {base.unit}, which --x-unit changes only with --step"
        )
    quantity = Quantity("time" if base.unit == "s" else "x", base.unit or spelled(unit or ""))
    return Axis(base.start + numbers * base.step, quantity)


def axis_from_file(record: Record, entry: KernelEntry, size: Size, unit: str | None) -> Axis:
    """The axis in the file of `--samples`."""
    table = open_table(Path(str(record.samples)), record)
    indices = [index for name in listed(record.samples_column) for index in table.find(name)]
    if not indices and entry.has_places:
        headed = any(heading.name for heading in table.headings)
        indices = coordinate_columns(table, table.numeric) if headed else table.numeric
    if not indices and len(indices := table.numeric) != 1:
        raise ValueError(f"{table.path}: choose x with --samples-column; {table.listing()}")
    columns = dict(zip(indices, table.read(indices), strict=True))
    return axis_from_columns(table, columns, record, entry, size, unit)


def axis_from_columns(
    table: Table,
    columns: dict[int, Column],
    record: Record,
    entry: KernelEntry,
    size: Size,
    unit: str | None,
) -> Axis:
    """One column or, for sensors, a column for each coordinate."""
    x = np.column_stack([checked(table, i, c, record, True, size) for i, c in columns.items()])
    if x.shape[1] > (3 if entry.has_places else 1):
        most = "sensors have up to 3 coordinates" if entry.has_places else "x is one column"
        labels = " and ".join(map(table.label, columns))
        raise ValueError(f"{table.path}: there are {x.shape[1]} columns in {labels}, and {most}")
    first = next(iter(columns.values()))
    fixed = first.origin is not None or is_touchstone(table.path)
    if fixed and unit and spelled(unit) != first.unit:
        raise ValueError(
            f"x in {table.path} has the unit {first.unit}, which --x-unit cannot change"
        )
    names = [named(table.headings[i], "x", unit or c.unit) for i, c in columns.items()]
    if len(units := sorted({name.unit for name in names} - {""})) > 1:
        raise ValueError(f"{table.path}: the coordinates mix the units {' and '.join(units)}")
    quantity = Quantity(names[0].name if len(names) == 1 else "place", "".join(units), first.origin)
    axis = Axis((x[:, 0] if x.shape[1] == 1 else x).astype(float), quantity)
    if first.rounding is None or axis.values.ndim > 1:
        return axis
    return _with_all_digits(axis, first.rounding)


def _with_all_digits(axis: Axis, rounding: np.ndarray) -> Axis:
    """The axis from a round number below its start, if floats are too coarse for its steps."""
    known = ~np.isnan(axis.values)
    x = axis.values[known]
    steps = np.diff(np.unique((x - x[:1]) + rounding[known]))
    if not steps.size or np.abs(rounding[known]).max() < _HARMLESS_ROUNDING * np.median(steps):
        return axis
    if steps.sum() > np.abs(x).min():  # It starts near zero already.
        return axis
    power = 10 ** max(int(np.ceil(np.log10(steps.sum()))), 0)
    zero = int(Decimal(x.min()) + Decimal(rounding[known][x == x.min()].min())) // power * power
    values = (axis.values - float(zero)) + (rounding + (int(float(zero)) - zero))
    return Axis(values, replace(axis.quantity, zero=zero))


def own_base(table: Table, record: Record) -> TimeBase | None:
    """The file's time base, unless --step overrides it or x is no time."""
    base, entry = table.time_base, record.entry
    if record.step or entry.has_places or (base and base.yields and entry.position_unit == "time"):
        return None
    return base


def wanted_part(table: Table, record: Record) -> Part | None:
    """The part to load, where x has no column."""
    base = own_base(table, record)
    [step] = listed(record.step) or [base.step if base else 1.0]
    if record.x_range is None or record.samples or step is None:
        return None
    return Part(*_ends(Quantity("x", ""), record), step)


def outside_range(x: np.ndarray, axis: Quantity, record: Record) -> np.ndarray:
    """The rows beyond `x_range`. A last date without a time takes in that whole day."""
    if x.ndim > 1:
        raise ValueError(f"--x-range is for one coordinate, and the sensors have {x.shape[1]}")
    ends = _ends(axis, record)
    slack = 4 * np.spacing(np.abs(x))  # A reader's change of unit rounds x.
    outside = (x < ends[0] - slack) | (x > ends[1] + slack)
    if outside.any() and (outside | np.isnan(x)).all():
        low, high = axis.spell(np.nanmin(x)), axis.spell(np.nanmax(x))
        zero = f", counted from {axis.zero}" * bool(axis.zero)
        raise ValueError(f"--x-range holds no row: x runs from {low} to {high}{zero}")
    return outside


def _ends(axis: Quantity, record: Record) -> tuple[float, float]:
    ends = []
    for last, end in enumerate(map(str, record.x_range or ())):
        if axis.origin is None:
            try:
                ends.append(float(Decimal(end) - axis.zero))
            except ArithmeticError:
                raise ValueError(f"--x-range: {end!r} is not a number, as x is") from None
        else:
            stamp = dates([end], record.date_order, lambda _: "--x-range").origin
            if stamp is None:
                raise ValueError(f"--x-range: {end!r} is not a date")
            day = (stamp - axis.origin) / np.timedelta64(1, "D")
            ends.append(day + (1 - 1e-9 if last and ":" not in end else 0))
    if not ends[0] < ends[1]:
        raise ValueError(f"--x-range must run from low to high, and is {record.x_range}")
    return ends[0], ends[1]
