"""A study's summary as a LaTeX table, with the statistics that its figure shows."""

import math
import re
from typing import Any

import pandas as pd

from basis_mismatch.studies.figures import rows
from basis_mismatch.studies.figures.latex_outlines import with_outlines
from basis_mismatch.studies.figures.latex_text import Typesetter
from basis_mismatch.studies.figures.statistics import Statistic


def latex_table(summary: pd.DataFrame, settings: dict[str, Any]) -> str:
    """A `tabular` with a row for each point and series."""
    table, show, keys = (
        rows.prepared(summary, settings),
        rows.statistics(settings),
        settings["swept"],
    )
    tex = Typesetter(settings["math"])
    labels = {
        line["name"]: tex.label(line["label"])
        for line in rows.lines_with_values(table, show, settings)
    }
    table_in_full, table = table, table[table["series"].isin(list(labels))]
    counts = ["trials"] if table["trials"][~table["skipped"]].nunique() > 1 else []
    counts += ["failures"] if table["failures"].any() else []
    head = [
        *(tex.text(rows.key_text(key, settings)) for key in keys),
        "Series",
        *(tex.label(one.label) if one.label else tex.text(one.text) for one in show),
        *({"trials": "Trials", "failures": "Unsolved"}[count] for count in counts),
    ]
    body = [" & ".join(head) + r" \\"]
    for _, point in table.groupby(table.groupby("series").cumcount()):
        body.append(r"\hline")
        for number, row in enumerate(point.to_dict("records")):
            cells = ["" if number else _swept(row[key], tex) for key in keys]
            cells.append(labels[row["series"]])
            cells += ["skipped" if row["skipped"] else _value(row, one) for one in show]
            cells += [f"{row[count]:,}" for count in counts]
            body.append(" & ".join(cells) + r" \\")
    columns = "l" * (len(keys) + 1) + "r" * (len(show) + len(counts))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", *body, r"\hline", r"\end{tabular}"]
    table_text = with_outlines("\n".join(lines), tex.doubtful, settings["fonts"])
    if absent := rows.left_out(table_in_full, settings):
        table_text = f"% No such value for {', '.join(map(ascii, absent))}.\n{table_text}"
    return f"% After \\pm comes one standard error.\n{table_text}\n"


def _swept(value: Any, tex: Typesetter) -> str:
    if isinstance(value, str):
        return tex.text(value)
    return "$" + re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", rows.as_text(value)) + "$"


def _value(row: dict[Any, Any], statistic: Statistic) -> str:
    """Three digits, or tenths of a dB, and the standard error to the same place."""
    value, error = row[statistic.column], row[statistic.error] if statistic.error else math.nan
    if math.isnan(value) or (statistic.decibels and value < 0):
        return "--"
    if statistic.decibels:
        error *= statistic.decade / math.log(10) / (value or math.nan)
        value = float(rows.scaled(value, statistic))
    if math.isinf(value):
        return r"$\infty$" if value > 0 else r"$-\infty$"
    power = int(f"{value:.2e}".partition("e")[2])
    if statistic.decibels or statistic.kind == "rate":
        power, places = 0, 1 if statistic.decibels else 3
    else:
        power, places = (0, 2 - power) if -2 <= power <= 2 else (power, 2)
    text, error = f"{value / 10.0**power:.{places}f}", round(error / 10.0**power, places)
    if 0 < error < math.inf:
        text += rf" \pm {error:.{places}f}"
        text = f"({text})" if power else text
    return rf"${text} \times 10^{{{power}}}$" if power else f"${text}$"
