"""The result in words and rounded numbers, as the terminal and the report both show it."""

import math
from itertools import groupby

import numpy as np

from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.components import (
    harmonic_lines,
    references,
    shared_values,
)
from basis_mismatch.measurements.data import Axis, Quantity
from basis_mismatch.measurements.report.numbers import (
    column,
    counted,
    prefixed,
    with_error,
    with_unit,
)
from basis_mismatch.pursuit.result import DOUBTS


def reading(analysis: Analysis) -> list[str]:
    """What was read: the rows used and left out, and where x and y came from."""
    data = analysis.data
    used = _samples(analysis) if data.is_frame else counted(len(data.y), "row")
    left_out = [f"{counted(data.missing, 'row')} with missing values"] * bool(data.missing)
    left_out += [f"{counted(data.outside, 'row')} outside the range of x"] * bool(data.outside)
    rest = f". Left out: {' and '.join(left_out)}" if left_out else ", none left out"
    y = _named("y", data.y_source, data.y_axis) + ", complex" * np.iscomplexobj(data.y)
    if data.is_frame:
        x = [f"x is {data.x_source}."] * bool(data.x_source)
        x += [
            f"{_named(f'Axis {k}', '', a.quantity)}, {_axis(a)}."
            for k, a in enumerate(data.axes, 1)
        ]
    else:
        x = [f"{_named('x', data.x_source, data.x_axis)}, {_axis(data.axes[0])}."]
    return [f"Read {analysis.record.file.name}: {used} used{rest}.", *x, f"{y}."]


def _named(role: str, source: str, quantity: Quantity) -> str:
    unit = f"unit {quantity.unit}" if quantity.unit else "no unit"
    return f"{role} is {source or quantity.name}: {unit if quantity.origin is None else 'dates'}"


def _axis(axis: Axis) -> str:
    """'from 0 to 1 s, step 1 ms'."""
    quantity, values = axis.quantity, np.unique(axis.values)
    if axis.values.ndim > 1:
        return counted(axis.values.shape[1], "coordinate")
    text = _span(quantity, values[0], values[-1])
    if len(steps := np.diff(values)) == 0:
        return text
    # A file's rounding of x makes its steps differ a little.
    even = np.ptp(steps) < 0.02 * steps.mean()
    step, unit = float(steps.mean() if even else np.median(steps)), quantity.unit
    if quantity.origin is not None and step < 0.999:
        parts = (24, "h"), (1440, "min"), (86_400, "s")
        count, unit = next((part for part in parts if step * part[0] > 0.999), parts[-1])
        step *= count
    return f"{text}, {'step' if even else 'uneven, median step'} {with_unit(step, unit)}"


def component_columns(analysis: Analysis) -> dict[str, list[str]]:
    """The table of components, by the titles of its columns."""
    frame, fit, model = analysis.components, analysis.fit, analysis.model
    if frame.empty:
        return {}
    quantities = dict(model.coordinates)
    if model.reciprocal and not model.position.unit.endswith("Hz"):
        quantities[model.reciprocal] = Quantity(model.reciprocal, analysis.data.x_axis.unit)
    quantities["amplitude"] = model.amplitude
    frame = frame.assign(amplitude=signed_amplitudes(analysis))
    if np.iscomplexobj(fit.amplitudes) and (frame["phase"].any() or frame["phase_std"].any()):
        quantities["phase"] = Quantity("phase", "rad")
    if fit.shape_name:
        quantities[fit.shape_name] = Quantity(fit.shape_name, model.shape_unit)
    columns = {"#": [str(number + 1) for number in range(len(frame))]}
    for name, quantity in quantities.items():
        errors = frame[f"{name}_std"]
        if name in model.coordinates and quantity.unit == "degrees":
            errors = errors.mask(errors > 360, np.inf)  # As along an array's own line.
        title, cells = column(quantity.name, quantity.unit, frame[name], errors)
        title = title if quantity.origin is None else quantity.label
        columns[f"{name}: {title}" if title in columns else title] = cells
    if fit.harmonics is not None:
        present = harmonic_lines(fit)["harmonic_std"][frame.index]
        columns["harmonics"] = [_runs(np.flatnonzero(each) + 1) for each in present]
    texts = [name for name in frame if name.endswith(("date", "note"))]
    return columns | {name: list(frame[name]) for name in texts if any(frame[name])}


def signed_amplitudes(analysis: Analysis) -> np.ndarray:
    """The table's amplitudes, with the sign of those that are real."""
    frame, amplitudes = analysis.components, analysis.fit.amplitudes
    signed = amplitudes.ndim == 1 and not np.iscomplexobj(amplitudes)
    return amplitudes[frame.index] if signed else frame["amplitude"].to_numpy()


def _runs(numbers: np.ndarray) -> str:
    """Rising numbers as '1-3, 5'."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 1 else "".join(map(str, run)) for run in runs
    )


def harmonic_columns(analysis: Analysis) -> dict[str, list[str]]:
    """The table of each family's harmonics, by the titles of its columns."""
    fit, model, order = analysis.fit, analysis.model, analysis.components.index
    if fit.harmonics is None or not fit.count:
        return {}
    sizes, errors, phases = (values[order] for values in harmonic_lines(fit).values())
    rows, below = lines = np.nonzero(errors)
    frequencies = (
        values[order][rows] * (below + 1) for values in (fit.positions, fit.position_std)
    )
    columns = {
        "#": list(map(str, rows + 1)),
        "harmonic": list(map(str, below + 1)),
    }
    for title, cells in (
        column("frequency", model.position.unit, *frequencies),
        column(model.amplitude.name, model.amplitude.unit, sizes[lines], errors[lines]),
    ):
        columns[title] = cells
    if fit.amplitudes.ndim == 1:
        columns["phase (rad)"] = [f"{phase:z.3f}" for phase in phases[lines]]
    return columns


def headline(analysis: Analysis) -> str:
    """How many components the record holds."""
    found = counted(analysis.fit.count, "component") if analysis.fit.count else "No components"
    snapshots = f"{analysis.data.y.shape[-1]:,} snapshots of " * (analysis.data.y.ndim == 2)
    return f"{found} in {snapshots}{_samples(analysis)}."


def verdict(analysis: Analysis) -> str:
    """Whether the result can be trusted, and how the data's variance divides."""
    shares = analysis.fit.explained.items()
    parts = ", ".join(f"{_percent(share)} {name}" for name, share in shares if share > 1e-12)
    return f"Verdict: {analysis.fit.verdict}." + f" The data's variance is {parts}." * bool(parts)


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%" if share > 5e-4 else "under 0.1%"


def doubts(analysis: Analysis) -> list[str]:
    """The reasons for a doubtful verdict."""
    return [note.text for note in analysis.notes if note.kind in DOUBTS]


def remarks(analysis: Analysis) -> list[str]:
    """The other notes: how the record was read, and what was learnt."""
    return [note.text for note in analysis.notes if note.kind not in DOUBTS]


def _samples(analysis: Analysis) -> str:
    data = analysis.data
    sizes = " × ".join(f"{len(axis.values):,}" for axis in data.axes)
    return f"{sizes} samples" if data.is_frame else counted(len(data.y), "sample")


def explanations(analysis: Analysis) -> list[str]:
    """What the numbers in the table mean, and the rest of the model."""
    fit, data, model = analysis.fit, analysis.data, analysis.model
    searched = zip(model.coordinates.values(), np.reshape(fit.search, (-1, 2)), strict=True)
    ranges = (f"{quantity.name} {_span(quantity, *ends)}" for quantity, ends in searched)
    lines = [f"Searched: {', '.join(ranges)}."]
    if shared := shared_values(fit):
        terms = (_shared(model.shared[name], *estimate) for name, estimate in shared.items())
        lines.append(f"All components have: {'; '.join(terms)}.")
    if fit.count:
        source = "the noise that the residual shows" if fit.noise == "local" else "white noise"
        lines.append(f"± is one standard error, from {source}.")
        if fit.harmonics is not None:
            lines.append("An amplitude is the root sum of squares of the harmonics.")
        if data.y.ndim == 2:
            lines.append("Amplitudes are root mean squares over the snapshots.")
        elif origins := references(data, fit):
            subject = "Amplitudes and phases" if fit.shape_name == "damping" else "Phases"
            subject = subject if np.iscomplexobj(fit.amplitudes) else "Amplitudes"
            lines.append(f"{subject} refer to {_point(origins)}.")
    level = math.sqrt(fit.noise_variance)
    unit = data.y_axis.unit if data.errors is None else "times the stated errors"
    unit = "Poisson errors" if analysis.record.poisson else unit
    lines.append(f"Residual: {with_unit(level, unit, 3)} rms.")
    if analysis.background_names and data.y.ndim == 1:
        units = (data.y_axis.unit * (name == "offset") for name in analysis.background_names)
        values = map(_coefficient, fit.background, fit.background_std, units)
        named = map(" ".join, zip(analysis.background_names, values, strict=True))
        lines.append(f"Background: {'; '.join(named)}.")
    return lines


def _span(quantity: Quantity, low: float, high: float) -> str:
    """'from -50 to 950 ns', with the digits that tell the ends apart."""
    if quantity.origin is not None:
        return f"from {quantity.spell(low)} to {quantity.spell(high)}"
    size = max(abs(low), abs(high))
    factor, unit = prefixed(size, quantity.unit)
    digits = min(6 + int(math.log10(max(size / (high - low), 1))), 15) if high > low else 6
    return f"from {low / factor:z.{digits}g} to {high / factor:z.{digits}g} {unit}".rstrip()


def _shared(quantity: Quantity, value: float, error: float) -> str:
    if quantity.origin is not None:
        return f"{quantity.name} {quantity.spell(value)} ± {error:.2g} {quantity.unit}"
    name = "Lorentzian share" if quantity.name == "share" else quantity.name
    return f"{name} {with_error(value, error, quantity.unit)}"


def _point(origins: list[tuple[Quantity, float]]) -> str:
    """'time = 0.5 s', or for sensors 'place = (0.1, 0.2) m'."""
    words = []
    for _, group in groupby(origins, lambda origin: id(origin[0])):
        (axis, first), *others = group
        values = ", ".join(f"{value:z.6g}" for value in (first, *(v for _, v in others)))
        place = with_unit(first, axis.unit, 15) if axis.origin is None else axis.spell(first)
        place = f"({values}) {axis.unit}".rstrip() if others else place
        words.append(f"{axis.name} = {place}")
    return ", ".join(words)


def _coefficient(value: complex, error: float, unit: str) -> str:
    if np.iscomplexobj(value):
        return f"{value:.4g} ± {error:.2g} {unit}".rstrip()
    return with_error(value.real, error, unit)
