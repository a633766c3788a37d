"""Heat maps: a panel for each statistic, series, and value of the keys on neither axis."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, StrMethodFormatter

from basis_mismatch.studies.figures import page, rows
from basis_mismatch.studies.figures.statistics import Statistic
from basis_mismatch.studies.figures.style import FAILED_CELL, SKIPPED_CELL
from basis_mismatch.studies.figures.text import written


def draw_heat_map(table: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    """The figure of a prepared table. Each statistic has its own rows, and one colour bar."""
    (x, x_label), (y, y_label) = (rows.along(table, axis, settings) for axis in "xy")
    table, show = table.assign(x=x, y=y), rows.statistics(settings)
    if len(settings["y"]) == 2:  # Impossible ratios would take up most of the axis.
        table = table[table["y"] <= table["y"][~table["skipped"]].max()]
    lines = [rows.lines_with_values(table, [statistic], settings) for statistic in show]
    cases, notes = rows.cases(table, page.MOST_PANELS // sum(map(len, lines)), settings)
    if absent := rows.left_out(table, settings):
        notes.append(f"no such value for {', '.join(absent)}")
    most = max(map(len, lines)) * len(cases)
    printed = settings["width"]
    columns = min(most, 2 if most == 4 else 3, max(1, int(printed / 1.7)) if printed else 3)
    counts = [math.ceil(len(group) * len(cases) / columns) for group in lines]
    width = printed or max(5.2, 1.4 + 2.9 * columns)
    wide = (width - 1.2) / columns
    tall = min(0.9 * wide, 2.8) + 0.3
    figure = Figure(figsize=(width, tall * sum(counts)), layout="constrained")
    grid = figure.add_gridspec(sum(counts), columns)

    for block, (statistic, group) in enumerate(zip(show, lines, strict=True)):
        drawn = table[table["series"].isin([line["name"] for line in group])]
        norm, panels = _norm(drawn, statistic), []
        pairs = [(line, *case) for case in cases for line in group]
        for number, (line, title, case) in enumerate(pairs):
            axes = figure.add_subplot(grid[sum(counts[:block]) * columns + number])
            own = case[case["series"] == line["name"]]
            colours = _draw_cells(axes, own, statistic, norm, settings)
            parts = (written(line["label"], settings), title)
            axes.set_title("\n".join(page.fitted(part, wide + 0.1) for part in parts if part))
            if number % columns == 0:
                axes.set_ylabel(page.fitted(y_label, tall))
            else:
                axes.tick_params(which="both", labelleft=False)
            if number + columns >= len(pairs):
                axes.set_xlabel(page.fitted(x_label, wide + 0.1))
            panels.append(axes)
        for number in range(len(pairs), counts[block] * columns):  # These align the colour bars.
            panels.append(figure.add_subplot(grid[sum(counts[:block]) * columns + number]))
            panels[-1].set_axis_off()
        label = page.fitted(rows.axis_text(statistic, settings), tall * counts[block] + 0.2)
        bar = figure.colorbar(colours, ax=panels, label=label, aspect=20 * counts[block], pad=0.03)
        low, high = bar.ax.get_ylim()
        if isinstance(norm, LogNorm) and high < 100 * low:
            bar.locator = LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(4)
            bar.formatter = StrMethodFormatter("{x:g}")
            bar.minorticks_off()

    handles: list[Artist] = []
    if table["failures"].any():
        handles.append(Line2D([], [], label="Has unsolved trials", **FAILED_CELL))
    if table["skipped"].any():
        handles.append(Patch(label="Skipped: impossible", **SKIPPED_CELL))
    margins = page.add_heading(figure, notes, settings) + 0.35 * len(show)
    margins += page.add_legend(figure, handles) if handles else 0
    figure.set_figheight(tall * sum(counts) + margins)
    page.thin_ticks(figure)
    return figure


def _norm(table: pd.DataFrame, statistic: Statistic) -> Normalize:
    """One colour scale for all of a statistic's panels."""
    values = rows.scaled(table[statistic.column].to_numpy(float), statistic)
    values = values[np.isfinite(values) & ((values > 0) | (not statistic.logarithmic))]
    if statistic.kind == "rate" or not values.size:
        return Normalize(*(statistic.limits or (0, 1)))
    low, high = statistic.limits or (values.min(), values.max())
    return LogNorm(low, high) if statistic.logarithmic else Normalize(low, high)


def _draw_cells(
    axes: Axes, table: pd.DataFrame, statistic: Statistic, norm: Normalize, settings: dict[str, Any]
) -> PolyCollection:
    """A cell around each row's place. Where y is a ratio, each column has cells of its own."""
    x, y = (_places(axes, name, table[name], settings) for name in "xy")
    left, right = _edges(axes.xaxis, x)
    bottom, top = np.empty((2, len(y)))
    for place in np.unique(x):
        bottom[x == place], top[x == place] = _edges(axes.yaxis, y[x == place])
    cells = np.transpose([[left, bottom], [right, bottom], [right, top], [left, top]], (2, 0, 1))

    values = table[statistic.column].to_numpy(float)
    values = rows.scaled(values.clip(0) if statistic.is_error else values, statistic)
    skipped = table["skipped"].to_numpy()
    colours = PolyCollection(
        list(cells[~skipped]),
        array=values[~skipped].clip(norm.vmin, norm.vmax),  # An error of zero has a colour too.
        norm=norm,
        cmap="viridis",
        edgecolors="face",
        linewidths=0.2,
    )
    axes.add_collection(colours)
    axes.add_collection(PolyCollection(list(cells[skipped]), **SKIPPED_CELL))
    failed = table["failures"].to_numpy() > 0
    axes.plot(x[failed], y[failed], **FAILED_CELL)
    axes.set(xlim=(left.min(), right.max()), ylim=(bottom.min(), top.max()))
    axes.grid(visible=False)
    return colours


def _places(axes: Axes, name: str, values: pd.Series, settings: dict[str, Any]) -> np.ndarray:
    """Set up the axis `x` or `y`, and return the values' places on it."""
    if pd.api.types.is_numeric_dtype(values):
        page.scale_axis(axes, name, np.unique(values), settings)
        return np.asarray(values, float)
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.update_units(list(values))
    return np.asarray(axis.convert_units(list(values)), float)


def _edges(axis: Axis, places: np.ndarray) -> np.ndarray:
    """The lower and upper edge of each place's cell: halfway to the next, on the axis' scale."""
    scale = axis.get_transform()
    centres, index = np.unique(scale.transform(places), return_inverse=True)
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2 if len(centres) > 1 else centres + np.array([-0.5, 0.5])
    return np.asarray(scale.inverted().transform(edges)[[index, index + 1]])
