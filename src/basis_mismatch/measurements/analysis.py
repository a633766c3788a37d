"""A record fitted: the components as a table, and what the user should know about them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from basis_mismatch.measurements.components import component_table
from basis_mismatch.measurements.data import Axis, Measurement
from basis_mismatch.measurements.measurement import load_measurement
from basis_mismatch.measurements.model import Model, background_columns, build_model
from basis_mismatch.measurements.options import flag
from basis_mismatch.measurements.report.numbers import counted, with_unit
from basis_mismatch.measurements.settings import Record, listed
from basis_mismatch.pursuit.records import Interrupted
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


def analyse(
    record: Record, progress: Progress, preview: Callable[[Analysis], object] | None = None
) -> Analysis:
    """Read a record's files and fit its model.

    A caller who takes a `preview`, the plain fit, also gets the best fit so far on Ctrl-C.
    """
    progress("Reading")
    data = load_measurement(record)
    model = build_model(record, data)
    _check_request(record, data, model)
    columns = background_columns(record, data)
    plain = data.sensing is None and not np.iscomplexobj(data.y)
    background: list = [record.background or ("offset" if plain else "none"), *columns.values()]

    def analysed(fit: Recovery) -> Analysis:
        return _analysed(record, data, model, background, list(columns), fit)

    progress(f"Searching {len(data.y):,} samples")
    try:
        fit = recover(
            data.y,
            model.kernel,
            sensing=data.sensing,
            sparsity=record.sparsity,
            errors="poisson" if record.poisson else data.errors,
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
            positive=record.positive,
            uncorrelated=record.uncorrelated,
            progress=lambda _, count: progress(f"Searching: {counted(count, 'component')} so far"),
            preview=preview and (lambda fit: preview(analysed(fit))),
        )
    except Interrupted as interrupted:
        if not preview:
            raise
        fit = interrupted.result
    except ValueError as error:
        raise ValueError(f"{record.file}: {error}") from None
    if fit.stop_reason == "failed":
        raise ValueError(
            f"{record.file}: the fit broke down; try --sparsity or a narrower --search"
        )
    return analysed(fit)


def _analysed(
    record: Record,
    data: Measurement,
    model: Model,
    background: list,
    columns: list[str],
    fit: Recovery,
) -> Analysis:
    if any(note.kind == "clock" for note in fit.notes):
        data = replace(data, axes=[Axis(fit.samples, data.x_axis)])
        model = build_model(record, data)
    names = [*fit.background_names[: len(fit.background_names) - len(columns)], *columns]
    notes = [Note("input", text) for text in data.notes]
    notes += [_for_the_command(note, data, model) for note in fit.notes if note.kind != "outlier"]
    if len(fit.outliers):
        notes.append(_on_outliers(data.rows[fit.outliers]))
    components = component_table(data, model, fit)
    return Analysis(record, data, model, background, names, fit, components, notes)


def _check_request(record: Record, data: Measurement, model: Model) -> None:
    names, given = model.kernel.coordinates, len(listed(record.search))
    if given not in (0, len(names)):
        raise ValueError(
            f"give --search once for each coordinate ({', '.join(names)}): {len(names)}, "
            f"not {given}"
        )
    if record.uncorrelated and data.y.ndim == 1:
        raise ValueError(f"--uncorrelated needs several snapshots, and {record.file} gives one")


def _for_the_command(note: Note, data: Measurement, model: Model) -> Note:
    """A note in terms of the command's options, and of the file's rows and units."""
    text = re.sub(r"\b(sparsity|max_components)\b", lambda name: flag(name[0]), note.text)
    units = {"out of place by": data.x_axis.unit, "wanders by": model.position.unit}
    if model.position.origin is None:
        units |= dict.fromkeys(("component at", "alias at", "near"), model.position.unit)
    text = re.sub(
        rf"({'|'.join(units)}) (-?\d+(?:\.\d+)?(?:e[+-]\d+)?)",
        lambda found: f"{found[1]} {with_unit(float(found[2]), units[found[1]])}",
        text,
    )
    text = re.sub(r"[\d.]+e\+\d+(?=%)", lambda found: f"{float(found[0]):.0f}", text)
    if note.sample is not None:
        text += f" Check {'entry' if data.is_frame else 'row'} {_place(data.rows[note.sample])}."
    return replace(note, text=text)


def _place(row: np.ndarray) -> str:
    """A row's number, or an entry's subscripts."""
    return str(tuple(row.tolist()) if row.ndim else row)


def _on_outliers(rows: np.ndarray) -> Note:
    one, several = ("Row", "Rows") if rows.ndim == 1 else ("Entry", "Entries")
    places = ", ".join(map(_place, rows[:_LISTED_ROWS]))
    if len(rows) == 1:
        return Note("outlier", f"{one} {places} is an outlier, and was set aside.")
    if len(rows) > _LISTED_ROWS:
        places += f" and {len(rows) - _LISTED_ROWS:,} more"
    return Note("outlier", f"{several} {places} are outliers, and were set aside.")
