"""The kernel that a record asks for, and the words and units of its results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from basis_mismatch.files.units import frequency_unit, reciprocal_unit
from basis_mismatch.kernels import registry
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.kernels.sampling import spacing
from basis_mismatch.measurements.measurement import Measurement, Quantity, load_measurement
from basis_mismatch.measurements.options import flag
from basis_mismatch.measurements.settings import Record, listed


@dataclass(frozen=True)
class Model:
    """A kernel, the axis of its positions, and the unit of its free shape.

    `kernel_on` gives the same kernel on other samples of the same range, to draw a smooth curve.
    """

    kernel: Kernel
    kernel_on: Callable[[np.ndarray], Kernel]
    position: Quantity
    shape_unit: str


def build_model(record: Record, data: Measurement) -> Model:
    """The model of a record, once its data are known to suit the kernel."""
    _check_field(record, data)
    x, unit = data.x, data.x_axis.unit
    if not np.ptp(x):
        raise ValueError(f"{record.file}: x is {data.x_axis.spell(x[0])} in every row")
    entry = record.entry
    arguments = _arguments(record, data)
    if "wavelength" in entry.options and "wavelength" not in arguments and unit.endswith("m"):
        raise ValueError(f"the sensors' positions are in {unit}: give --wavelength too")
    family = getattr(registry, named_kernels()[record.kernel].class_name)
    kernel = family(x, **arguments)
    arguments |= {name: getattr(kernel, name) for name, o in entry.options.items() if o.settled}
    origin = data.x_axis.origin if entry.position_unit == "x" else None
    position = Quantity(entry.position, _unit(entry.position_unit, unit), origin)
    return Model(kernel, partial(family, **arguments), position, _unit(entry.shape_unit, unit))


def _arguments(record: Record, data: Measurement) -> dict[str, Any]:
    """The kernel's arguments, from those of its options that are given."""
    arguments: dict[str, Any] = {}
    for name, option in record.entry.options.items():
        if (value := getattr(record, name)) is None:
            continue
        if option.kind == "curve":
            arguments.update(zip(option.arguments, _curve(name, record, data), strict=True))
        else:
            arguments[name] = value
    return arguments


def _unit(declared: str, x: str) -> str:
    """A unit that a kernel's entry declares, where the samples have the unit `x`."""
    return {
        "x": x or "unit of x",
        "1/x": f"1/{x}" if x else "per unit of x",
        "cycles/x": frequency_unit(x),
        "time": reciprocal_unit(x),
    }.get(declared, declared)


def background_columns(record: Record, data: Measurement) -> dict[str, np.ndarray]:
    """The user's own columns, then a cosine and a sine about the middle for each known period."""
    columns = dict(data.background)
    for period in listed(record.background_period):
        angles = 2 * np.pi * (data.x - (data.x.min() + data.x.max()) / 2) / period
        for wave in (np.cos, np.sin):
            column = wave(angles) if data.sensing is None else data.sensing @ wave(angles)
            columns[f"{wave.__name__}, period {period:g}"] = column
    return columns


def _check_field(record: Record, data: Measurement) -> None:
    """Refuse the pairings of data and kernel whose answer would look right and be wrong."""
    if data.sensing is not None and np.iscomplexobj(data.sensing) and not np.iscomplexobj(data.y):
        raise ValueError("the sensing matrix is complex, and the values are real")
    entry = record.entry
    other = entry.counterpart and f"use --kernel {entry.counterpart}"
    if entry.data == "complex" and not np.iscomplexobj(data.y):
        raise ValueError(
            f"the {record.kernel} kernel needs complex values, and those in {record.file} are "
            f"real; give --imag or --phase{other and f', or {other}'}"
        )
    if entry.data == "real" and np.iscomplexobj(data.y):
        advice = other or f"the {record.kernel} kernel needs real ones"
        raise ValueError(f"the values in {record.file} are complex; {advice}")


def _curve(name: str, record: Record, data: Measurement) -> tuple[np.ndarray, np.ndarray]:
    """x and y from the file of a kernel's option. Without x it has the record's spacing."""
    path, x, y = (getattr(record, name + suffix) for suffix in ("", "_x", "_y"))
    try:
        pulse = load_measurement(Record(file=path, kernel="sinc", x=x, y=y, decimal=record.decimal))
    except ValueError as error:
        advice = str(error).replace(" --x", f" {flag(name)}-x").replace(" --y", f" {flag(name)}-y")
        raise ValueError(advice.replace(", or give --step for evenly spaced samples", "")) from None
    theirs, ours = pulse.x_axis.unit, data.x_axis.unit
    if theirs == "sample":
        times = pulse.x * spacing(data.x)[0]
    elif theirs and ours and theirs != ours:
        raise ValueError(f"x has the unit {theirs} in {path}, but {ours} in {record.file}")
    else:
        times = pulse.x
    if pulse.y.ndim > 1:
        raise ValueError(f"{path}: the {name} is one pulse, and there are {pulse.y.shape[1]}")
    return times, pulse.y
