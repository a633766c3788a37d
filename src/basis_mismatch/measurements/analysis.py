"""A record fitted: the components as a table, and what the user should know about them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basis_mismatch.measurements.measurement import Measurement, load_measurement
from basis_mismatch.measurements.model import Model, background_columns, build_model
from basis_mismatch.measurements.options import flag
from basis_mismatch.measurements.settings import Record
from basis_mismatch.pursuit.recover import recover
from basis_mismatch.pursuit.result import Note, Recovery

Progress = Callable[[str], object]

_LISTED_ROWS = 20


@dataclass(frozen=True)
class Analysis:
    """`components` has the strongest first; its index is each one's place in `fit`."""

    record: Record
    data: Measurement
    model: Model
    background: list
    background_names: list[str]
    fit: Recovery
    components: pd.DataFrame
    notes: list[Note]


def analyse(record: Record, progress: Progress) -> Analysis:
    """Read a record's files and fit its model."""
    progress("Reading")
    data = load_measurement(record)
    model = build_model(record, data)
    columns = background_columns(record, data)
    plain = data.sensing is None and not np.iscomplexobj(data.y)
    background: list = [record.background or ("offset" if plain else "none"), *columns.values()]
    progress(f"Searching {len(data.y):,} samples")
    try:
        fit = recover(
            data.y,
            model.kernel,
            sensing=data.sensing,
            sparsity=record.sparsity,
            errors=data.errors,
            search=record.search,
            background=background,
            noise=record.noise,
            mismatch=record.mismatch,
            gain_std=record.gain_std,
            phase_std=record.phase_std,
            sample_std=record.sample_std,
            false_alarm=record.false_alarm,
            max_components=record.max_components,
            snapshots=data.y.ndim == 2,
            progress=lambda _, count: progress(f"Searching: {count} components so far"),
        )
    except ValueError as error:
        raise ValueError(f"{record.file}: {error}") from None
    if fit.stop_reason == "failed":
        raise ValueError(
            f"{record.file}: the fit broke down; try --sparsity or a narrower --search"
        )
    if not np.array_equal(fit.samples, data.x):  # They were read as a regular clock.
        data = replace(data, x=fit.samples)
        model = build_model(record, data)
    names = [*fit.background_names[: len(fit.background_names) - len(columns)], *columns]
    notes = [Note("input", text) for text in data.notes]
    notes += [_for_the_command(note, data, model) for note in fit.notes if note.kind != "outlier"]
    if len(fit.outliers):
        notes.append(_on_outliers(data.rows[fit.outliers]))
    components = _components(record, data, model, fit)
    return Analysis(record, data, model, background, names, fit, components, notes)


def _for_the_command(note: Note, data: Measurement, model: Model) -> Note:
    """A note in terms of the command's options, and of the file's rows and units."""
    text = re.sub(r"\b(sparsity|max_components)\b", lambda name: flag(name[0]), note.text)
    for verb, unit in ("wanders", model.position.unit), ("out of place", data.x_axis.unit):
        text = re.sub(rf"{verb} by [\d.e+-]+", lambda size, u=unit: f"{size[0]} {u}".rstrip(), text)  # type: ignore[misc]
    if note.sample is not None:
        text += f" Check row {data.rows[note.sample]}."
    return replace(note, text=text)


def _on_outliers(rows: np.ndarray) -> Note:
    listed = ", ".join(map(str, np.sort(rows)[:_LISTED_ROWS]))
    if len(rows) == 1:
        return Note("outlier", f"Row {listed} is an outlier, and was set aside.")
    if len(rows) > _LISTED_ROWS:
        listed += f" and {len(rows) - _LISTED_ROWS:,} more"
    return Note("outlier", f"Rows {listed} are outliers, and were set aside.")


def _components(record: Record, data: Measurement, model: Model, fit: Recovery) -> pd.DataFrame:
    table: dict[str, object] = {"position": fit.positions, "position_std": fit.position_std}
    if fit.amplitudes.ndim == 1:
        table |= {"amplitude": np.abs(fit.amplitudes), "amplitude_std": fit.amplitude_std}
        table |= {"phase": fit.phases, "phase_std": fit.phase_std}
    else:
        table["amplitude"], table["amplitude_std"] = _root_mean_square(fit)
        table["phase"] = table["phase_std"] = np.full(fit.count, np.nan)
    units = {
        "position_unit": model.position.unit,
        "amplitude_unit": record.entry.amplitude_unit or data.y_axis.unit,
        "phase_unit": "rad",
    }
    if fit.shape_name:
        table |= {fit.shape_name: fit.shapes, f"{fit.shape_name}_std": fit.shape_std}
        units[f"{fit.shape_name}_unit"] = model.shape_unit
    if record.entry.periods:
        table |= {"period": 1 / fit.positions, "period_std": fit.position_std / fit.positions**2}
    if model.position.origin is not None:
        table["date"] = [model.position.spell(position) for position in fit.positions]
    axis = data.x_axis
    if fit.origin is not None:
        table["phase_reference"] = fit.origin if axis.origin is None else axis.spell(fit.origin)
    table |= units | {"x_unit": axis.unit}
    table["note"] = [
        "; ".join(dict.fromkeys(note.kind for note in fit.notes if note.component == index))
        for index in range(fit.count)
    ]
    frame = pd.DataFrame(table, index=range(fit.count)).astype({"note": "string"})
    return frame.sort_values("amplitude", ascending=False, kind="stable")


def _root_mean_square(fit: Recovery) -> tuple[np.ndarray, np.ndarray]:
    """Amplitudes over the snapshots, less the power that noise adds to each, and their errors."""
    size, variance = np.abs(fit.amplitudes), fit.amplitude_std**2
    noise = variance * (2 if np.iscomplexobj(fit.amplitudes) else 1)
    power = np.maximum((size**2 - noise).mean(axis=1), 0)
    spread = (size**2 * variance).mean(axis=1) / size.shape[1]
    return np.sqrt(power), np.sqrt(spread / np.maximum(power, np.sqrt(spread)))
