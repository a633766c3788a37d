"""The result in words and rounded numbers, as the terminal and the report both show it."""

import math
from itertools import groupby

import numpy as np

from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.components import harmonic_lines, references, shared_values
from basis_mismatch.measurements.data import Quantity


def with_error(value: float, error: float) -> str:
    """A value to the second digit of its error: '49.831 ± 0.012' or '(688.3 ± 1.2)e-12'."""
    if not 0 < error < math.inf:
        return f"{value:.6g}" + (" ± inf" if error > 0 else "")
    size = max(abs(value), error)
    exponent = 0 if 1e-3 <= size < 1e7 else 3 * math.floor(math.log10(size) / 3)
    value, error, size = (number / 10.0**exponent for number in (value, error, size))
    decimals = max(min(1 - math.floor(math.log10(error)), 14 - math.floor(math.log10(size))), 0)
    text = f"{value:z.{decimals}f} ± {max(error, 10.0**-decimals):.{decimals}f}"
    return f"({text})e{exponent}" if exponent else text


def counted(count: int, noun: str) -> str:
    """'1 row' or '2 rows'."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def titled(name: str, unit: str) -> str:
    """A quantity with its unit, if it has one."""
    return f"{name} ({unit})" if unit else name


def component_columns(analysis: Analysis) -> dict[str, list[str]]:
    """The table of components, by the titles of its columns."""
    frame, fit, model = analysis.components, analysis.fit, analysis.model
    if frame.empty:
        return {}
    titles = {name: coordinate.label for name, coordinate in model.coordinates.items()}
    if model.reciprocal and not model.position.unit.endswith("Hz"):
        titles[model.reciprocal] = titled(model.reciprocal, analysis.data.x_axis.unit)
    titles["amplitude"] = model.amplitude.label
    if frame["phase"].any() or frame["phase_std"].any():
        titles["phase"] = "phase (rad)"
    if fit.shape_name:
        titles[fit.shape_name] = titled(fit.shape_name, model.shape_unit)
    columns = {"#": [str(number + 1) for number in range(len(frame))]}
    for name, title in titles.items():
        title = f"{name}: {title}" if title in columns else title
        columns[title] = list(map(with_error, frame[name], frame[f"{name}_std"]))
    if fit.harmonics is not None:
        present = harmonic_lines(fit)["harmonic_std"][frame.index]
        columns["harmonics"] = [_runs(np.flatnonzero(each) + 1) for each in present]
    texts = [name for name in frame if name.endswith(("date", "note"))]
    return columns | {name: list(frame[name]) for name in texts if any(frame[name])}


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
        titled("frequency", model.position.unit): list(map(with_error, *frequencies)),
        model.amplitude.label: list(map(with_error, sizes[lines], errors[lines])),
    }
    if fit.amplitudes.ndim == 1:
        columns["phase (rad)"] = [f"{phase:z.3f}" for phase in phases[lines]]
    return columns


def headline(analysis: Analysis) -> str:
    """What was read, and how many components it holds."""
    data = analysis.data
    read = " × ".join(f"{len(axis.values):,}" for axis in data.axes) + " samples"
    read = read if data.is_frame else counted(len(data.y), "sample")
    if data.y.ndim == 2:
        read = f"{data.y.shape[1]:,} snapshots of {read}"
    left_out = [f"{counted(data.missing, 'row')} with missing values"] * bool(data.missing)
    left_out += [f"{counted(data.outside, 'row')} outside the range of x"] * bool(data.outside)
    found = counted(analysis.fit.count, "component") if analysis.fit.count else "No components"
    return f"{found} in {read}." + f" Left out: {' and '.join(left_out)}." * bool(left_out)


def explanations(analysis: Analysis) -> list[str]:
    """What the numbers in the table mean, and the rest of the model."""
    fit, data, model = analysis.fit, analysis.data, analysis.model
    ranges = map(_range, model.coordinates.values(), np.reshape(fit.search, (-1, 2)))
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
    lines.append(f"Residual: {level:.3g} {unit}".rstrip() + " rms.")
    if analysis.background_names and data.y.ndim == 1:
        values = map(_coefficient, fit.background, fit.background_std)
        named = map(" ".join, zip(analysis.background_names, values, strict=True))
        lines.append(f"Background: {'; '.join(named)}.")
    return lines


def _range(coordinate: Quantity, ends: np.ndarray) -> str:
    dated = coordinate.origin is not None
    low, high = (coordinate.spell(end) if dated else f"{end:.6g}" for end in ends)
    return f"{coordinate.name} from {low} to {high} {'' if dated else coordinate.unit}".rstrip()


def _shared(quantity: Quantity, value: float, error: float) -> str:
    if quantity.origin is not None:
        return f"{quantity.name} {quantity.spell(value)} ± {error:.2g} {quantity.unit}"
    name = "Lorentzian share" if quantity.name == "share" else quantity.name
    return f"{name} {with_error(value, error)} {quantity.unit}".rstrip()


def _point(origins: list[tuple[Quantity, float]]) -> str:
    """'time = 0.5 s', or for sensors 'place = (0.1, 0.2) m'."""
    words = []
    for _, group in groupby(origins, lambda origin: id(origin[0])):
        (axis, first), *others = group
        values = ", ".join(f"{value:z.6g}" for value in (first, *(v for _, v in others)))
        place = f"({values}) {axis.unit}".rstrip() if others else axis.spell(first)
        words.append(f"{axis.name} = {place}")
    return ", ".join(words)


def _coefficient(value: complex, error: float) -> str:
    return f"{value:.4g} ± {error:.2g}" if np.iscomplexobj(value) else with_error(value.real, error)
