"""The table of components, and what else of a fit is given in numbers."""

import numpy as np
import pandas as pd

from basis_mismatch.measurements.data import Measurement, Quantity
from basis_mismatch.measurements.model import Model
from basis_mismatch.pursuit.result import Recovery


def component_table(data: Measurement, model: Model, fit: Recovery) -> pd.DataFrame:
    """A row for each component, strongest first. The index is its place in `fit`."""
    table: dict[str, object] = {}
    units: dict[str, str] = {}

    def add(name: str, values: np.ndarray, errors: np.ndarray, unit: str | None) -> None:
        table.update({name: values, f"{name}_std": errors})
        if unit is not None:
            units[f"{name}_unit"] = unit

    points, spreads = by_coordinate(fit)
    for k, (name, coordinate) in enumerate(model.coordinates.items()):
        add(name, points[k], spreads[k], coordinate.unit)
    add("amplitude", *_amplitudes(fit), model.amplitude.unit)
    if fit.amplitudes.ndim == 1:
        add("phase", fit.phases, fit.phase_std, "rad")
    else:
        add("phase", unknown := np.full(fit.count, np.nan), unknown, "rad")
    if fit.powers is not None and fit.power_std is not None:
        add(
            "power",
            fit.powers,
            fit.power_std,
            model.amplitude.unit and f"({model.amplitude.unit})²",
        )
    if fit.shape_name:
        add(fit.shape_name, fit.shapes, fit.shape_std, model.shape_unit)
    if model.reciprocal:
        add(model.reciprocal, 1 / fit.positions, fit.position_std / fit.positions**2, None)
    for k, (name, coordinate) in enumerate(model.coordinates.items()):
        if coordinate.origin is not None:
            dates = [coordinate.spell(position) for position in points[k]]
            table["date" if len(points) == 1 else f"{name}_date"] = dates
    origins = references(data, fit)
    for number, (axis, origin) in enumerate(origins, 1):
        name = "phase_reference" + f"_{number}" * (len(origins) > 1)
        table[name] = origin if axis.origin is None else axis.spell(origin)
    table |= units
    if not data.is_frame:
        table.setdefault("x_unit", data.x_axis.unit)
    table["note"] = [
        "; ".join(dict.fromkeys(note.kind for note in fit.notes if note.component == index))
        for index in range(fit.count)
    ]
    frame = pd.DataFrame(table, index=range(fit.count)).astype({"note": "string"})
    return frame.sort_values("amplitude", ascending=False, kind="stable")


def by_coordinate(fit: Recovery) -> np.ndarray:
    """The positions and their standard errors, as (2, D, S)."""
    shape = 2, fit.count, len(fit.coordinates)
    return np.reshape([fit.positions, fit.position_std], shape).swapaxes(1, 2)


def references(data: Measurement, fit: Recovery) -> list[tuple[Quantity, float]]:
    """Each coordinate of the point that phases refer to, with its axis."""
    origins = fit.origin if data.is_frame else [fit.origin]
    return [
        (axis.quantity, float(value))
        for axis, origin in zip(data.axes, origins, strict=True)
        if origin is not None
        for value in np.ravel(origin)
    ]


def shared_values(fit: Recovery) -> dict[str, tuple[float, float]]:
    """What the components have in common, with its standard error, if there are any."""
    return {name: (value, fit.shared_std[name]) for name, value in fit.shared.items() if fit.count}


def harmonic_lines(fit: Recovery) -> dict[str, np.ndarray]:
    """Each family's harmonics from 1 to H, as (S, H). One that is absent has amplitude 0."""
    lines, errors = np.asarray(fit.harmonics), np.asarray(fit.harmonic_std)
    sizes, phases = np.abs(lines), np.where(lines == 0, np.nan, np.angle(lines))
    if lines.ndim == 3:
        (sizes, errors), phases = _root_mean_square(lines, errors), np.full(lines.shape[:2], np.nan)
    return {"harmonic_amplitudes": sizes, "harmonic_std": errors, "harmonic_phases": phases}


def _amplitudes(fit: Recovery) -> tuple[np.ndarray, np.ndarray]:
    if fit.powers is not None and fit.power_std is not None:
        return np.sqrt(fit.powers), fit.power_std / (2 * np.sqrt(fit.powers.clip(fit.power_std)))
    if fit.amplitudes.ndim == 1:
        return np.abs(fit.amplitudes), fit.amplitude_std
    return _root_mean_square(fit.amplitudes, fit.amplitude_std)


def _root_mean_square(amplitudes: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Amplitudes over the snapshots, less the power that noise adds to each, and their errors."""
    size, variance = np.abs(amplitudes), errors**2
    noise = variance * (2 if np.iscomplexobj(amplitudes) else 1)
    power = np.maximum((size**2 - noise).mean(axis=-1), 0)
    spread = (size**2 * variance).mean(axis=-1) / size.shape[-1]
    return np.sqrt(power), np.sqrt(spread / np.maximum(power, np.sqrt(spread)).clip(1e-300))
