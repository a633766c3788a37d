"""The kernel that a record asks for, and the words and units of its results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from basis_mismatch.files.units import frequency_unit, reciprocal_unit
from basis_mismatch.kernels import registry
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.kernels.product import Product
from basis_mismatch.measurements.arguments import kernel_arguments
from basis_mismatch.measurements.data import Measurement, Quantity
from basis_mismatch.measurements.settings import Record, listed


@dataclass(frozen=True)
class Model:
    """A kernel, and what its results are called.

    Attributes:
        kernel_on: Gives the kernel of the first axis on other samples of the same range, to draw a
            smooth curve.
        coordinates: Those of a position, by their column in the table.
        reciprocal: The name of a position's reciprocal, if the table gives that.
        shared: The parameters that all components may have in common.
    """

    kernel: Kernel
    kernel_on: Callable[..., Kernel]
    coordinates: dict[str, Quantity]
    amplitude: Quantity
    shape_unit: str
    reciprocal: str
    shared: dict[str, Quantity]

    @property
    def position(self) -> Quantity:
        """The first coordinate."""
        return next(iter(self.coordinates.values()))


def build_model(record: Record, data: Measurement) -> Model:
    """The model of a record, once its data are known to suit the kernel."""
    if not data.is_frame:
        _check_field(record, data)
    factors = [_factor(record, data, index) for index in range(len(data.axes))]
    if not data.is_frame:
        if not record.entry.has_samples and factors[0].kernel.is_complex > np.iscomplexobj(data.y):
            raise ValueError(
                f"the table is complex, and the values in {record.file} are real; give --imag or "
                "--phase"
            )
        return factors[0]
    kernel = Product(*(factor.kernel for factor in factors))
    _check_frame(record, data, kernel)
    quantities = (quantity for factor in factors for quantity in factor.coordinates.values())
    coordinates = {
        name: replace(quantity, name=name)
        for name, quantity in zip(kernel.coordinates, quantities, strict=True)
    }
    return Model(kernel, factors[0].kernel_on, coordinates, _amplitude(record, data), "", "", {})


def _factor(record: Record, data: Measurement, index: int) -> Model:
    """The model of one axis."""
    entry, axis = record.entries[index], data.axes[index]
    x, unit = axis.values, axis.quantity.unit
    if entry.has_samples and not np.ptp(x, axis=0).any():
        place = ", ".join(map(axis.quantity.spell, np.ravel(x[0])))
        raise ValueError(f"{record.file}: x is {place} in every row")
    kept = np.ones(len(x), bool) if index else data.kept
    arguments, tabulated = kernel_arguments(record, entry, axis, kept)
    if "wavelength" in entry.options and "wavelength" not in arguments and unit.endswith("m"):
        raise ValueError(f"the sensors' positions are in {unit}: give --wavelength too")
    family = getattr(registry, named_kernels()[entry.name].class_name)
    kernel = family(*[x] * entry.has_samples, **arguments)
    arguments |= {name: getattr(kernel, name) for name, o in entry.options.items() if o.settled}

    origin = axis.quantity.origin if entry.position_unit == "x" else None
    position = tabulated or Quantity(entry.position, _unit(entry.position_unit, unit), origin)
    coordinates = {name: replace(position, name=name) for name in kernel.coordinates}
    if len(coordinates) == 1:
        # An entry's own word for the position comes before the kernel's.
        own = coordinates[kernel.coordinates[0]] if position.name == "position" else position
        coordinates = {"position": own}
    shared = {name: Quantity(name, "") for name in [*kernel.shared, *kernel.optional]}
    shared |= {n: Quantity(n, _unit(entry.options[n].unit, unit)) for n in kernel.optional}
    shared |= {"shift": Quantity("shift", unit), "onset": replace(axis.quantity, name="onset")}
    return Model(
        kernel,
        partial(family, **arguments),
        coordinates,
        _amplitude(record, data),
        _unit(entry.shape_unit, unit),
        "period" if entry.periods else "lifetime" * (entry.position == "rate"),
        shared,
    )


def _amplitude(record: Record, data: Measurement) -> Quantity:
    """An area has the unit of y, times that of each axis over which it is taken."""
    units = [entry.amplitude_unit for entry in record.entries]
    if over := [a.quantity for a, unit in zip(data.axes, units, strict=True) if unit == "y·x"]:
        return Quantity("area", "·".join(each.unit or each.name for each in (data.y_axis, *over)))
    return Quantity("amplitude", next(filter(None, units), data.y_axis.unit))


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
    if record.background_period and data.x.ndim > 1:
        raise ValueError("--background-period needs an x of one coordinate")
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


def _check_frame(record: Record, data: Measurement, kernel: Kernel) -> None:
    """The same for a product, whose values are real if one factor takes the real part."""
    if kernel.real_part and np.iscomplexobj(data.y):
        raise ValueError(f"the values in {record.file} are complex; use tone, and not sinusoid")
    if kernel.is_complex and not kernel.real_part and not np.iscomplexobj(data.y):
        raise ValueError(
            f"the values in {record.file} are real; give --imag, or use sinusoid for one axis"
        )
