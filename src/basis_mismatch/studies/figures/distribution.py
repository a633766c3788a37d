"""The distribution of an error over the trials."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from basis_mismatch.studies.figures import page, rows
from basis_mismatch.studies.figures.style import styles
from basis_mismatch.studies.figures.text import written

_MOST_STEPS = 2000


def draw_distribution(trials: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    """For each series, the share of trials with at most a given error."""
    trials, settings = rows.with_curves(trials, settings)
    show = rows.statistics(settings)
    cases, notes = rows.cases(trials, page.MOST_PANELS // len(show), settings)
    panels = [(statistic, *case) for statistic in show for case in cases]
    figure, all_axes = page.panels(len(panels), settings)
    style, handles = styles(settings["lines"], settings), {}
    firsts: dict[str, Axes] = {}
    for axes, (statistic, title, case) in zip(all_axes, panels, strict=True):
        for line in settings["lines"]:
            errors = case.loc[case["series"] == line["name"], statistic.column].dropna()
            if len(errors):
                shares = np.linspace(0, 1, min(len(errors), _MOST_STEPS) + 1)
                places = rows.scaled(np.quantile(errors, shares, method="inverted_cdf"), statistic)
                look = style[line["name"]]
                axes.step(places, shares, where="post", markevery=0.15, **look)
                label = written(line["label"], settings)
                handles[line["name"]] = Line2D([], [], label=label, **look)
        if statistic.logarithmic and (sizes := trials[statistic.column]).gt(0).any():
            axes.set_xscale("log")
            if sizes.max() < 100 * sizes[sizes > 0].min():
                axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}")
                axes.tick_params("x", which="minor", labelbottom=False)
        if axes is not (first := firsts.setdefault(statistic.column, axes)):
            axes.sharex(first)
            first.autoscale(axis="x")
        own = settings["x_label"] and written(settings["x_label"], settings)
        axes.set(title=title, ylim=(0, 1.02), ylabel="Share of trials")
        if statistic.limits:
            axes.set_xlim(statistic.limits)
        axes.set_xlabel(own or rows.axis_text(statistic, settings).replace("Mean s", "S"))
    return page.finished(figure, notes, list(handles.values()), settings)
