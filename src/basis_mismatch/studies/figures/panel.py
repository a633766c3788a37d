"""One panel: one statistic of every series, against x."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator

FAILURE: dict[str, Any] = {"color": "black", "marker": "x", "markersize": 9, "linestyle": "none"}

# A statistic's column in the summary, that of its standard error, and its axis label.
_STATISTICS = {
    "mean": ("value", "stderr", "Mean squared error"),
    "median": ("median", None, "Median squared error"),
    "position-error": ("position_error", "position_stderr", "Mean squared position error (cells²)"),
    "median-position-error": ("position_median", None, "Median squared position error (cells²)"),
    "support-rate": ("support_rate", None, "Share of supports found"),
    "gross-failure-rate": ("gross_failure_rate", None, "Share of gross failures"),
}


def y_label(statistic: str, settings: dict[str, Any]) -> str:
    """The text of a panel's y axis."""
    label = _STATISTICS[statistic][2]
    if statistic not in ("mean", "median"):
        return label
    label += " / N" if settings["per_measurement"] else ""
    label += f" above {settings['baseline'].upper()}" if settings["baseline"] else ""
    return settings["y_label"] or label


def draw_panel(
    axes: Axes, table: pd.DataFrame, statistic: str, style: dict[str, Any], settings: dict[str, Any]
) -> None:
    """Draw the rows of `table`. What a logarithmic axis cannot show leaves a gap in its line."""
    column, error_column, _ = _STATISTICS[statistic]
    rate = statistic.endswith("rate")
    numeric = pd.api.types.is_numeric_dtype(table["x"])
    if rate:
        axes.set_ylim(-0.03, 1.03)
    elif (table[column].between(0, np.inf, inclusive="neither")).any():
        axes.set_yscale("log")
    for name, look in style.items():
        rows = table[table["series"] == name]
        rows = rows.sort_values("x") if numeric else rows
        x, y = rows["x"].to_numpy(), rows[column].to_numpy()
        y = np.where(np.isfinite(y) & ((y > 0) | rate), y, np.nan)
        alone = np.count_nonzero(np.isfinite(y)) == 1
        axes.plot(x, y, **{"marker": "_" if alone else "", "markersize": 16} | look)
        if error_column:
            error = 2 * rows[error_column].to_numpy()
            # A band that reaches zero is cut a decade down, so as not to swamp the axis.
            low, high = np.maximum(y - error, y / 10), y + error
            if alone:
                axes.vlines(x, low, high, color=look["color"])
            else:
                axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
        failed = rows["failures"].to_numpy() > 0
        axes.plot(x[failed], y[failed], **FAILURE)
    if numeric:
        _scale_x(axes, np.unique(table["x"]), settings)


def _scale_x(axes: Axes, x: np.ndarray, settings: dict[str, Any]) -> None:
    wide = x[0] > 0 and x[-1] > 30 * x[0] and settings["x"] != ["snr_db"]
    if settings["x_scale"] == "log" or (wide and not settings["x_scale"]):
        if x[0] > 0:
            axes.set_xscale("log")
            if not wide:
                axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
                axes.xaxis.set_major_formatter("{x:g}")
                axes.tick_params(axis="x", which="minor", labelbottom=False)
        else:
            axes.set_xscale("symlog", linthresh=min(np.abs(x[x != 0]), default=1))
    elif 2 < len(x) < 10 and np.allclose(np.diff(x), x[1] - x[0]):
        axes.set_xticks(x)
    elif x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
