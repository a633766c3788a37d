"""One panel: one statistic of every series, against x."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from basis_mismatch.studies.figures.page import scale_axis
from basis_mismatch.studies.figures.rows import scaled
from basis_mismatch.studies.figures.statistics import Statistic
from basis_mismatch.studies.figures.style import FAILURE, SKIPPED


def draw_panel(
    axes: Axes,
    table: pd.DataFrame,
    statistic: Statistic,
    style: dict[str, Any],
    settings: dict[str, Any],
) -> None:
    """Draw the rows of `table`. What a logarithmic axis cannot show leaves a gap in its line."""
    numeric = pd.api.types.is_numeric_dtype(table["x"])
    if statistic.kind == "rate":
        axes.set_ylim(-0.03, 1.03)
    elif statistic.logarithmic and table[statistic.column].between(0, np.inf, "neither").any():
        axes.set_yscale("log")
    for name, look in style.items():
        rows = table[table["series"] == name]
        _draw_series(axes, rows.sort_values("x") if numeric else rows, statistic, look)
    if len(skipped := table["x"][table["skipped"]].unique()):
        on_axis = axes.get_xaxis_transform()
        axes.plot(list(skipped), np.zeros(len(skipped)), transform=on_axis, **SKIPPED)
    if numeric:
        scale_axis(axes, "x", np.unique(table["x"]), settings)


def _draw_series(
    axes: Axes, rows: pd.DataFrame, statistic: Statistic, look: dict[str, Any]
) -> None:
    x, y = rows["x"].to_numpy(), rows[statistic.column].to_numpy(float)
    y = np.where(np.isfinite(y) & ((y > 0) | (not statistic.is_error)), y, np.nan)
    alone = np.count_nonzero(np.isfinite(y)) == 1
    look = {"marker": "_" if alone else "", "markersize": 16} | look
    axes.plot(x, scaled(y, statistic), **look)
    if statistic.error:
        error = 2 * rows[statistic.error].to_numpy(float)
        band = np.array([y - error, y + error])
        if statistic.is_error:
            # A band that reaches zero is cut a decade down, so as not to swamp the axis.
            band = scaled(np.maximum(band, y / 10), statistic)
        elif statistic.kind == "rate":
            band = band.clip(0, 1)
        elif statistic.column == "false_alarms":
            band = band.clip(0)
        if alone:
            axes.vlines(x, *band, color=look["color"])
        else:
            axes.fill_between(x, *band, color=look["color"], alpha=0.15, linewidth=0)
    failed = rows["failures"].to_numpy() > 0
    axes.plot(x[failed], scaled(y[failed], statistic), **FAILURE)
