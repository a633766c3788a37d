"""A study's summary as a LaTeX table, with the statistics that its figure shows."""

import math
import re
import unicodedata
from typing import Any

import pandas as pd

from basis_mismatch.studies.figures import rows
from basis_mismatch.studies.figures.statistics import Statistic
from basis_mismatch.studies.figures.text import MATH

_ESCAPES = {
    **{letter: f"\\{letter}" for letter in "#$%&_{}"},
    # After the end of a row, LaTeX would read [ or * as part of that command.
    **{letter: f"{{{letter}}}" for letter in "[]*`"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "ℓ": r"$\ell$",
}
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "
            "tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)
# What Matplotlib accepts in a formula without reading it, and LaTeX would act on.
_ACTIVE = re.compile(r"\^\^|(?<!\\)[%#&]|\\\\|\\text\s*\{[^}]*[\\{$]")


def latex_table(summary: pd.DataFrame, settings: dict[str, Any]) -> str:
    """A `tabular` with a row for each point and series."""
    table, show, keys = (
        rows.prepared(summary, settings),
        rows.statistics(settings),
        settings["swept"],
    )
    labels = {
        line["name"]: _label(line["label"], settings)
        for line in rows.lines_with_values(table, show, settings)
    }
    table = table[table["series"].isin(list(labels))]
    counts = ["trials"] if table["trials"][~table["skipped"]].nunique() > 1 else []
    counts += ["failures"] if table["failures"].any() else []
    head = [
        *(escape(rows.key_text(key, settings)) for key in keys),
        "Series",
        *(_label(one.label, settings) if one.label else escape(one.text) for one in show),
        *({"trials": "Trials", "failures": "Unsolved"}[count] for count in counts),
    ]
    body = [" & ".join(head) + r" \\"]
    for _, point in table.groupby(table.groupby("series").cumcount()):
        body.append(r"\hline")
        for number, row in enumerate(point.to_dict("records")):
            cells = ["" if number else _swept(row[key]) for key in keys]
            cells.append(labels[row["series"]])
            cells += ["skipped" if row["skipped"] else _value(row, one) for one in show]
            cells += [f"{row[count]:,}" for count in counts]
            body.append(" & ".join(cells) + r" \\")
    columns = "l" * (len(keys) + 1) + "r" * (len(show) + len(counts))
    start = ["% After \\pm comes one standard error.", rf"\begin{{tabular}}{{{columns}}}"]
    return "\n".join([*start, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def escape(text: str) -> str:
    """`text` on one line, in the form that LaTeX prints letter for letter."""
    return "".join(map(_letter, re.sub(r"\s+", " ", text)))


def _letter(letter: str) -> str:
    if letter in _GREEK:
        return f"$\\{_GREEK[letter]}$"
    form = unicodedata.decomposition(letter).partition(" ")[0]
    if form in ("<sub>", "<super>"):
        command = r"\textsubscript" if form == "<sub>" else r"\textsuperscript"
        return f"{command}{{{escape(unicodedata.normalize('NFKC', letter))}}}"
    return _ESCAPES.get(letter, letter if letter.isprintable() else "")


def _label(text: str, settings: dict[str, Any]) -> str:
    """The user's text. Its formulas, if it may have any, passed `check_math` in planning."""
    if not settings["math"]:
        return escape(text)
    parts = MATH.split(text)
    if any(map(_ACTIVE.search, parts[1::2])):
        return escape(text)
    return "".join(
        f"${part}$" if number % 2 else escape(part.replace(r"\$", "$"))
        for number, part in enumerate(parts)
    )


def _swept(value: Any) -> str:
    if isinstance(value, str):
        return escape(value)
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
