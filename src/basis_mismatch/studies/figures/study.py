"""A study's figure: a panel for each statistic, and for each value of the keys that are not x."""

import math
import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from basis_mismatch.studies.figures.panel import FAILURE, draw_panel, y_label
from basis_mismatch.studies.figures.style import AXIS_LABELS, SYMBOLS, styles

MOST_PANELS = 12


def draw(summary: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    """The figure of a summary table, as `studies.config.drawing` describes it."""
    table, x_label = _with_x(_less_baseline(summary, settings), settings)
    others = [key for key in settings["swept"] if key not in settings["x"]]
    cases = list(table.groupby(others, sort=False)) if others else [((), table)]
    notes = [settings["subtitle"]]
    show = settings["show"]
    if len(cases) > (room := MOST_PANELS // len(show)):
        notes.append(f"{room} of {len(cases)} settings are shown")
        cases = [cases[index] for index in np.linspace(0, len(cases) - 1, room).astype(int)]

    panels = [(statistic, case) for statistic in show for case in cases]
    last = table[others[-1]].nunique() if others else 0
    columns = _columns(len(cases), len(show), last)
    rows = math.ceil(len(panels) / columns)
    width = max(6.4, 1 + (3.9 if columns < 3 else 3.1) * columns)
    lines = [line for line in settings["lines"] if line["name"] != settings["baseline"]]
    style = styles(lines)
    handles = _legend(table, lines, style)
    longest = max(len(str(handle.get_label())) for handle in handles)
    legend_columns = max(1, min(len(handles), int(width / (0.85 + 0.068 * longest))))
    height = (
        (3.7 if rows == 1 else 2.8) * rows + 0.7 + 0.2 * math.ceil(len(handles) / legend_columns)
    )
    figure = Figure(figsize=(width, height), layout="constrained")

    shared: dict[str, Any] = {}
    for number, (statistic, (values, rows_of_case)) in enumerate(panels):
        scale = "error" if statistic in ("mean", "median") else statistic
        axes = figure.add_subplot(rows, columns, number + 1, sharey=shared.get(scale))
        shared.setdefault(scale, axes)
        draw_panel(axes, rows_of_case, statistic, style, settings)
        axes.set_title(", ".join(map(_setting, others, values)))
        if number % columns == 0 or statistic != panels[number - 1][0]:
            axes.set_ylabel(y_label(statistic, settings))
        if number + columns >= len(panels):
            axes.set_xlabel(settings["x_label"] or x_label)
    if settings["y_range"] and "error" in shared:
        shared["error"].set_ylim(settings["y_range"])

    if (table["stderr"] > 0).any() and "mean" in show:
        notes.append("bands: ±2 standard errors")
    letters = int(14 * width)
    heading = [
        settings["title"],
        *(notes if len("; ".join(notes)) > letters else ["; ".join(notes)]),
    ]
    heading = [textwrap.fill(text, letters) for text in heading]
    figure.suptitle("\n".join(heading), fontsize=9.5)
    figure.legend(
        handles,
        [str(h.get_label()) for h in handles],
        loc="outside lower center",
        ncols=legend_columns,
    )
    for text in figure.findobj(Text):  # Users' labels stay text, even with dollar signs in them.
        if "$" in text.get_text() and "mathdefault" not in text.get_text():
            text.set_parse_math(False)
    return figure


def _columns(cases: int, statistics: int, last: int) -> int:
    """Statistics side by side for a single case; otherwise rows that follow the last swept key."""
    if cases == 1:
        return statistics if statistics < 4 else 2
    if cases <= 4 and (statistics > 1 or cases < 4):
        return cases
    return last if 2 <= last <= 4 and cases % last == 0 else 3


def _less_baseline(summary: pd.DataFrame, settings: dict[str, Any]) -> pd.DataFrame:
    """Subtract the baseline from the estimators. Every series has the points in the same order."""
    if not settings["baseline"]:
        return summary
    base = summary[summary["series"] == settings["baseline"]]
    table = summary[summary["series"] != settings["baseline"]].copy()
    estimators = table["kind"] == "estimator"
    for column in ("value", "median"):
        table.loc[estimators, column] -= np.resize(base[column], estimators.sum())
    return table


def _with_x(table: pd.DataFrame, settings: dict[str, Any]) -> tuple[pd.DataFrame, str]:
    """The table with a column `x`, and that column's label."""
    keys = settings["x"]
    if len(keys) == 2:
        above, below = (table.get(key, settings["sizes"][key]) for key in keys)
        return table.assign(x=above / below), "/".join(SYMBOLS[key] for key in keys)
    if not keys:
        labels = {line["name"]: textwrap.fill(line["label"], 14) for line in settings["lines"]}
        return table.assign(x=table["series"].map(labels)), ""
    x = table[keys[0]]
    if x.dtype.kind not in "if" or not np.isfinite(x).all():
        x = x.map(_value)
    return table.assign(x=x), AXIS_LABELS.get(keys[0], keys[0])


def _value(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _setting(key: str, value: Any) -> str:
    return f"{SYMBOLS.get(key, key)} = {_value(value)}"


def _legend(
    table: pd.DataFrame, lines: list[dict[str, Any]], style: dict[str, Any]
) -> list[Line2D]:
    """An entry for each series, which also gives its unsolved trials and any lower trial count."""
    handles = []
    for line in lines:
        rows = table[table["series"] == line["name"]]
        remarks = []
        if rows["trials"].max() < table["trials"].max():
            remarks.append(f"{rows['trials'].max():,} trials")
        if failures := rows["failures"].sum():
            remarks.append(f"{failures:,} unsolved")
        label = line["label"] + (f" ({', '.join(remarks)})" if remarks else "")
        handles.append(Line2D([], [], label=label, **style[line["name"]]))
    if table["failures"].any():
        handles.append(Line2D([], [], label="Has unsolved trials", **FAILURE))
    return handles
