"""A summary's rows, made ready to be drawn or printed."""

from typing import Any

import numpy as np
import pandas as pd

from basis_mismatch.studies.figures.statistics import Statistic
from basis_mismatch.studies.figures.text import SYMBOLS, fill, literal, written


def prepared(summary: pd.DataFrame, settings: dict[str, Any]) -> pd.DataFrame:
    """The summary less its baseline, with a column `skipped`, and with swept lists as text."""
    table = summary.assign(skipped=np.equal(summary.get("skipped", False), True))
    for key in settings["swept"]:
        if table[key].dtype.kind not in "if" or not np.isfinite(table[key]).all():
            table[key] = table[key].map(as_text)
    if not settings["baseline"]:
        return table
    base = table[table["series"] == settings["baseline"]]
    table = table[table["series"] != settings["baseline"]].copy()
    estimators = table["kind"] == "estimator"
    for column in ("value", "median"):  # Every series has the points in the same order.
        table.loc[estimators, column] -= np.resize(base[column], estimators.sum())
    return table


def statistics(settings: dict[str, Any]) -> list[Statistic]:
    """What the study shows."""
    return [Statistic(**entry) for entry in settings["show"]]


def lines_with_values(
    table: pd.DataFrame, shown: list[Statistic], settings: dict[str, Any]
) -> list[dict[str, Any]]:
    """The series to which any of `shown` applies, or all if there is none."""
    applies = table[[one.column for one in shown]].notna().any(axis=1)
    applies |= table["skipped"] & (table["kind"] == "estimator")
    names = set(table["series"][applies]) or set(table["series"])
    return [line for line in settings["lines"] if line["name"] in names]


def not_shown(own: pd.DataFrame, settings: dict[str, Any]) -> list[str]:
    """Remarks on the rows of one series for which a figure has no point."""
    values = own.loc[~own["skipped"], [one.column for one in statistics(settings)]].to_numpy(float)
    if np.isnan(values).all():
        return ["not shown: it has no such value"]
    infinite = np.isinf(values).any(axis=1).sum()
    return [f"infinite at {infinite} of {len(values)} points"] if infinite else []


def left_out(table: pd.DataFrame, settings: dict[str, Any]) -> list[str]:
    """The labels of the series to which nothing that is shown applies."""
    shown = lines_with_values(table, statistics(settings), settings)
    lines = (line for line in settings["lines"] if line["name"] != settings["baseline"])
    return [line["label"] for line in lines if line not in shown]


def along(table: pd.DataFrame, axis: str, settings: dict[str, Any]) -> tuple[pd.Series, str]:
    """Where each row lies along the axis `x` or `y`, and that axis' label."""
    keys = settings[axis]
    if len(keys) == 2:
        above, below = (table.get(key, settings["sizes"].get(key)) for key in keys)
        places, label = above / below, "/".join(SYMBOLS[key] for key in keys)
    elif keys:
        places, label = table[keys[0]], literal(settings["axis_labels"][keys[0]])
        if places.dtype.kind not in "if":
            places = places.map(literal)
    else:
        labels = {
            one["name"]: fill(written(one["label"], settings), 14) for one in settings["lines"]
        }
        places, label = table["series"].map(labels), ""
    own = settings[f"{axis}_label"]
    return places, written(own, settings) if own else label


def scaled(values: np.ndarray, statistic: Statistic) -> np.ndarray:
    """`values` in dB, if the statistic is shown so."""
    if not statistic.decibels:
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(statistic.decade * np.log10(values))


def axis_text(statistic: Statistic, settings: dict[str, Any]) -> str:
    """The label of a statistic's axis."""
    return written(statistic.label, settings) if statistic.label else literal(statistic.text)


def as_text(value: Any) -> str:
    """A swept value, as a config would give it."""
    if isinstance(value, list | np.ndarray):
        return f"[{', '.join(map(as_text, value))}]"
    return f"{value:g}" if isinstance(value, float) else str(value)


def key_text(key: str, settings: dict[str, Any]) -> str:
    """A swept key's shortest name."""
    return SYMBOLS.get(key) or str(settings["axis_labels"][key] if settings["scene"] else key)


def cases(
    table: pd.DataFrame, room: int, settings: dict[str, Any]
) -> tuple[list[tuple[str, pd.DataFrame]], list[str]]:
    """The title and rows for at most `room` values of the keys on no axis; and a note if more."""
    others = other_keys(settings)
    groups = list(table.groupby(others, sort=False)) if others else [((), table)]
    notes = []
    if len(groups) > (room := max(room, 1)):
        notes.append(f"{room} of {len(groups)} settings are shown")
        groups = [groups[index] for index in np.linspace(0, len(groups) - 1, room).astype(int)]

    def setting(key: str, value: Any) -> str:
        return literal(f"{key_text(key, settings)} = {as_text(value)}")

    return [(", ".join(map(setting, others, values)), rows) for values, rows in groups], notes


def other_keys(settings: dict[str, Any]) -> list[str]:
    """The swept keys that are on no axis."""
    return [key for key in settings["swept"] if key not in settings["x"] + settings["y"]]


def with_curves(
    table: pd.DataFrame, settings: dict[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The same, with a series of its own for each value of the keys in `curves`."""
    if not (keys := settings["curves"]):
        return table, settings

    def named(key: str) -> pd.Series:
        prefix = "" if key == "study" else f"{key_text(key, settings)} = "
        return table[key].map({value: prefix + as_text(value) for value in table[key].unique()})

    cases = named(keys[0]).str.cat(list(map(named, keys[1:])) or [""] * len(table), sep=", ")
    cases = cases.str.removesuffix(", ")
    table = table.assign(series=table["series"] + "\n" + cases)
    present, lines = set(table["series"]), []
    for line in settings["lines"]:
        for number, case in enumerate(cases.unique()):
            if (name := f"{line['name']}\n{case}") in present:
                label = f"{line['label']}, {literal(case) if settings['math'] else case}"
                lines.append(
                    line | {"name": name, "label": label, "of": line["name"], "case": number}
                )
    swept = [key for key in settings["swept"] if key not in keys]
    return table, settings | {"lines": lines, "swept": swept}
