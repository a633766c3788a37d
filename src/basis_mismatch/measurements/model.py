"""The kernel that a record asks for, and the words and units of its results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from basis_mismatch.files.units import frequency_unit, reciprocal_unit
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.kernels.delay import Delay
from basis_mismatch.kernels.gaussian import Gaussian
from basis_mismatch.kernels.line_array import LineArray
from basis_mismatch.kernels.sampling import spacing
from basis_mismatch.kernels.sinc import Sinc
from basis_mismatch.kernels.sinusoid import Sinusoid
from basis_mismatch.kernels.template import Template
from basis_mismatch.kernels.tone import Tone
from basis_mismatch.measurements.measurement import Measurement, Quantity, load_measurement
from basis_mismatch.measurements.settings import Record, listed

_COMPLEX_KERNELS = ("tone", "delay", "array")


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
    position = Quantity("position", unit or "unit of x", data.x_axis.origin)
    shape_unit = position.unit
    kernel_on: Callable[[np.ndarray], Kernel]
    match record.kernel:
        case "sinusoid" | "tone":
            wave = Tone if record.kernel == "tone" else Sinusoid
            kernel_on = partial(wave, free_damping=record.free_damping)
            position = Quantity("frequency", frequency_unit(unit))
            shape_unit = f"1/{unit}" if unit else "per unit of x"
        case "delay":
            kernel_on, position = Delay, Quantity("delay", reciprocal_unit(unit))
        case "array":
            if record.wavelength is None and unit.endswith("m"):
                raise ValueError(f"the sensors' positions are in {unit}: give --wavelength too")
            kernel_on = partial(LineArray, wavelength=record.wavelength or 1.0)
            position = Quantity("angle", "degrees")
        case "gaussian":
            kernel_on = partial(Gaussian, width=record.width, free_width=record.free_width)
        case "sinc":
            kernel_on = partial(Sinc, width=record.width or spacing(x)[0])
        case "template":
            times, pulse = _template(record, data)
            kernel_on = partial(Template, pulse=pulse, times=times, free_phase=record.free_phase)
            position = replace(position, name="delay")
    return Model(kernel_on(x), kernel_on, position, shape_unit)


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
    if record.kernel in _COMPLEX_KERNELS and not np.iscomplexobj(data.y):
        other = ", or use --kernel sinusoid" if record.kernel == "tone" else ""
        raise ValueError(
            f"the {record.kernel} kernel needs complex values, and those in {record.file} are "
            f"real; give --imag or --phase{other}"
        )
    if record.kernel == "sinusoid" and np.iscomplexobj(data.y):
        raise ValueError(f"the values in {record.file} are complex; use --kernel tone")


def _template(record: Record, data: Measurement) -> tuple[np.ndarray, np.ndarray]:
    """The times and values of the pulse. Without times it has the record's spacing."""
    path = Path(str(record.template))
    x, y = record.template_x, record.template_y
    try:
        pulse = load_measurement(Record(file=path, kernel="sinc", x=x, y=y, decimal=record.decimal))
    except ValueError as error:
        advice = str(error).replace(" --x", " --template-x").replace(" --y", " --template-y")
        raise ValueError(advice.replace(", or give --step for evenly spaced samples", "")) from None
    theirs, ours = pulse.x_axis.unit, data.x_axis.unit
    if theirs == "sample":
        times = pulse.x * spacing(data.x)[0]
    elif theirs and ours and theirs != ours:
        raise ValueError(f"x has the unit {theirs} in {path}, but {ours} in {record.file}")
    else:
        times = pulse.x
    if pulse.y.ndim > 1:
        raise ValueError(f"{path}: the template is one pulse, and there are {pulse.y.shape[1]}")
    return times, pulse.y
