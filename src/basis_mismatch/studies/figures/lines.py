"""Curves: a panel for each statistic, and for each value of the keys that are not x."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from basis_mismatch.studies.figures import page, rows
from basis_mismatch.studies.figures.panel import draw_panel
from basis_mismatch.studies.figures.style import FAILURE, SKIPPED, styles
from basis_mismatch.studies.figures.text import length, written


def draw_lines(table: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    """The figure of a prepared table."""
    table, settings = rows.with_curves(table, settings)
    x, x_label = rows.along(table, "x", settings)
    table, show = table.assign(x=x), rows.statistics(settings)
    cases, notes = rows.cases(table, page.MOST_PANELS // len(show), settings)
    panels = [(statistic, *case) for statistic in show for case in cases]
    others = rows.other_keys(settings)
    columns = _columns(len(cases), len(show), table[others[-1]].nunique() if others else 0)
    if printed := settings["width"]:
        most = max(1, int(printed / 1.75) if printed > 4.5 else 1)
        columns = max(n for n in range(1, min(columns, most) + 1) if columns % n == 0)
    count = math.ceil(len(panels) / columns)
    width = printed or max(6.4, 1 + (3.9 if columns < 3 else 3.1) * columns)
    tall = min(max(0.68 * width / columns, 1.8), 3.2) * (1 if count == 1 else 0.85)
    figure = Figure(figsize=(width, tall * count), layout="constrained")

    lines = [line for line in settings["lines"] if line["name"] != settings["baseline"]]
    style = styles(lines, settings)

    def fitted(text: str, inches: float) -> str:
        return page.fitted(text, inches) if printed else text

    shared: dict[str, Axes] = {}
    for number, (statistic, title, case) in enumerate(panels):
        axes = figure.add_subplot(count, columns, number + 1, sharey=shared.get(statistic.axis))
        shared.setdefault(statistic.axis, axes)
        draw_panel(axes, case, statistic, style, settings)
        axes.set_title(fitted(title, width / columns - 0.4))
        if number % columns == 0 or statistic != panels[number - 1][0]:
            axes.set_ylabel(fitted(rows.axis_text(statistic, settings), tall - 0.2))
        if number + columns >= len(panels):
            axes.set_xlabel(fitted(x_label, width / columns - 0.4))
    for statistic in show:
        if statistic.limits:
            shared[statistic.axis].set_ylim(statistic.limits)

    banded = [one.error for one in show if one.error and (settings["scene"] or one.axis == "value")]
    if (table[banded] > 0).any(axis=None):
        notes.append("bands: ±2 standard errors")
    heading = page.add_heading(figure, notes, settings)
    handles = _legend(table, lines, style, settings)
    if printed:
        figure.set_figheight(tall * count + heading + page.add_legend(figure, handles))
        page.thin_ticks(figure)
    else:
        longest = max(length(str(handle.get_label())) for handle in handles)
        across = max(1, min(len(handles), int(width / (0.85 + 0.068 * longest))))
        page.add_legend(figure, handles, across)
        height = (3.7 if count == 1 else 2.8) * count + 0.7
        figure.set_figheight(height + 0.2 * math.ceil(len(handles) / across))
    return figure


def _columns(cases: int, statistics: int, last: int) -> int:
    """Statistics side by side for a single case; otherwise rows that follow the last swept key."""
    if cases == 1:
        return statistics if statistics < 4 else 2
    if cases <= 4 and (statistics > 1 or cases < 4):
        return cases
    return last if 2 <= last <= 4 and cases % last == 0 else 3


def _legend(
    table: pd.DataFrame,
    lines: list[dict[str, Any]],
    style: dict[str, Any],
    settings: dict[str, Any],
) -> list[Line2D]:
    """An entry for each series, which also gives what its line does not show."""
    handles = []
    skipped = table.groupby("series")["skipped"].sum()
    for line in lines:
        own = table[table["series"] == line["name"]]
        remarks = rows.not_shown(own, settings)
        if 0 < own["trials"].max() < table["trials"].max():
            remarks.append(f"{own['trials'].max():,} trials")
        if failures := own["failures"].sum():
            remarks.append(f"{failures:,} unsolved")
        if skipped[line["name"]] > skipped.min():
            remarks.append(f"{skipped[line['name']]:,} skipped")
        label = written(line["label"], settings) + (f" ({', '.join(remarks)})" if remarks else "")
        handles.append(Line2D([], [], label=label, **style[line["name"]]))
    if table["failures"].any():
        handles.append(Line2D([], [], label="Has unsolved trials", **FAILURE))
    if skipped.any():
        handles.append(Line2D([], [], label="Skipped: impossible", **SKIPPED))
    return handles
