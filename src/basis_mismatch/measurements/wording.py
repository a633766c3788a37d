"""The result in words and rounded numbers, as the terminal and the report both show it."""

import math

import numpy as np

from basis_mismatch.measurements.analysis import Analysis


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
    titles = {"position": model.position.label}
    if "period" in frame and not model.position.unit.endswith("Hz"):
        titles["period"] = titled("period", analysis.data.x_axis.unit)
    titles["amplitude"] = titled("amplitude", frame["amplitude_unit"].iloc[0])
    if frame["phase"].any() or frame["phase_std"].any():
        titles["phase"] = "phase (rad)"
    if fit.shape_name:
        titles[fit.shape_name] = titled(fit.shape_name, model.shape_unit)
    columns = {"#": [str(number + 1) for number in range(len(frame))]}
    for name, title in titles.items():
        columns[title] = list(map(with_error, frame[name], frame[f"{name}_std"]))
    return columns | {n: list(frame[n]) for n in ("date", "note") if any(frame.get(n, ()))}


def headline(analysis: Analysis) -> str:
    """What was read, and how many components it holds."""
    data = analysis.data
    read = counted(len(data.y), "sample")
    if data.y.ndim == 2:
        read = f"{data.y.shape[1]:,} snapshots of {read}"
    left_out = [f"{counted(data.missing, 'row')} with missing values"] * bool(data.missing)
    left_out += [f"{counted(data.outside, 'row')} outside the range of x"] * bool(data.outside)
    found = counted(analysis.fit.count, "component") if analysis.fit.count else "No components"
    return f"{found} in {read}." + f" Left out: {' and '.join(left_out)}." * bool(left_out)


def explanations(analysis: Analysis) -> list[str]:
    """What the numbers in the table mean, and the rest of the model."""
    fit, data = analysis.fit, analysis.data
    position = analysis.model.position
    dated = position.origin is not None
    low, high = (position.spell(end) if dated else f"{end:.6g}" for end in fit.search)
    unit = "" if dated else f" {position.unit}".rstrip()
    lines = [f"Searched: {position.name} from {low} to {high}{unit}."]
    if fit.count:
        source = "the noise that the residual shows" if fit.noise == "local" else "white noise"
        lines.append(f"± is one standard error, from {source}.")
        if data.y.ndim == 2:
            lines.append("Amplitudes are root mean squares over the snapshots.")
        elif fit.origin is not None:
            subject = "Amplitudes and phases" if fit.shape_name == "damping" else "Phases"
            lines.append(
                f"{subject} refer to {data.x_axis.name} = {data.x_axis.spell(fit.origin)}."
            )
    level = math.sqrt(fit.noise_variance)
    unit = data.y_axis.unit if data.errors is None else "times the stated errors"
    lines.append(f"Residual: {level:.3g} {unit}".rstrip() + " rms.")
    if analysis.background_names and data.y.ndim == 1:
        values = map(_coefficient, fit.background, fit.background_std)
        terms = map(" ".join, zip(analysis.background_names, values, strict=True))
        lines.append(f"Background: {'; '.join(terms)}.")
    return lines


def _coefficient(value: complex, error: float) -> str:
    return f"{value:.4g} ± {error:.2g}" if np.iscomplexobj(value) else with_error(value.real, error)
