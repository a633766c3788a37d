"""A kernel's arguments from the options of a record, some of which name further files."""

import re
from typing import Any

import numpy as np

from basis_mismatch.files.table import is_ordered
from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.sampling import spacing
from basis_mismatch.measurements.columns import open_table
from basis_mismatch.measurements.data import Axis, Measurement, Quantity
from basis_mismatch.measurements.measurement import load_measurement
from basis_mismatch.measurements.options import FILE_OPTIONS, flag
from basis_mismatch.measurements.settings import Record, listed


def kernel_arguments(
    record: Record, entry: KernelEntry, axis: Axis, kept: np.ndarray
) -> tuple[dict[str, Any], Quantity | None]:
    """The arguments that are given, and what a table among them calls its positions."""
    arguments: dict[str, Any] = {}
    position = None
    for name, option in entry.options.items():
        if (value := getattr(record, name)) is None:
            continue
        if option.kind == "curve":
            arguments.update(zip(option.arguments, _curve(name, record, axis), strict=True))
        elif option.kind == "table":
            table = _table(name, record, len(kept))
            arguments.update(zip(option.arguments, (table.x, table.y.T[kept]), strict=True))
            position = table.x_axis
            if position.name == "x":
                position = Quantity(entry.position, position.unit)
        else:
            arguments[name] = value
    return arguments, position


def _read(name: str, kind: str, record: Record, **defaults: Any) -> Measurement:
    """The file of an option, with the options that go with it."""
    given = {part: getattr(record, f"{name}_{part}") for part in FILE_OPTIONS[kind]}
    options = defaults | {part: value for part, value in given.items() if value is not None}
    if "x" in options and "step" in options:
        raise ValueError(f"{flag(name)}-x and {flag(name)}-step cannot be used together")
    file = Record(file=getattr(record, name), kernel="sinc", decimal=record.decimal, **options)
    try:
        return load_measurement(file)
    except ValueError as error:
        advice = re.sub(rf"(?<!\S)--({'|'.join(given)})\b(?!-)", rf"{flag(name)}-\1", str(error))
        raise ValueError(advice) from None


def _curve(name: str, record: Record, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """x and y of a curve. Without x it has the record's spacing."""
    pulse, path = _read(name, "curve", record), getattr(record, name)
    theirs, ours = pulse.x_axis.unit, axis.quantity.unit
    if theirs == "sample":
        times = pulse.x * spacing(axis.values)[0]
    elif theirs and ours and theirs != ours:
        raise ValueError(f"x has the unit {theirs} in {path}, but {ours} in {record.file}")
    else:
        times = pulse.x
    if pulse.y.ndim > 1:
        raise ValueError(f"{path}: the {name} is one pulse, and there are {pulse.y.shape[1]}")
    return times, pulse.y


def _table(name: str, record: Record, samples: int) -> Measurement:
    """A row for each position, with a response for each of the record's samples."""
    path, x, imag = (getattr(record, name + end) for end in ("", "_x", "_imag"))
    file = open_table(path, record)
    taken = [index for column in [x or "1-1", *listed(imag)] for index in file.find(column)]
    if not (others := [f"{index + 1}-{index + 1}" for index in file.numeric if index not in taken]):
        raise ValueError(f"{path} has no responses beside its positions; {file.listing()}")
    table = _read(name, "table", record, x="1-1", y=others)
    if x is None and not is_ordered(table.x):
        raise ValueError(
            f"{path}: the first column is not in order; choose the positions with {flag(name)}-x"
        )
    if table.missing:
        raise ValueError(f"{path} has missing values in {table.missing} of its rows; delete those")
    if (count := table.y[0].size) != samples:
        raise ValueError(
            f"{path} has {count} responses at each position, but {record.file} has {samples} "
            f"samples; choose them with {flag(name)}-y, and any imaginary parts with "
            f"{flag(name)}-imag"
        )
    return table
