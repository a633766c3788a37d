"""What a panel can show, by its name in `figure.show`."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

Kind = Literal["squared", "root", "rate", "number"]


@dataclass(frozen=True)
class Statistic:
    """A column of the summary, and its axis.

    Attributes:
        column: Its name in the summary.
        error: The column of its standard error, if it has one.
        name: What its axis calls it.
        kind: A `squared` error, the `root` of one, a `rate` from 0 to 1, or any `number`.
        unit: That of the column.
        decibels: Whether it is shown in dB.
        label: The user's text for its axis.
        limits: The user's ends of its axis.
    """

    column: str
    error: str | None
    name: str
    kind: Kind
    unit: str = ""
    decibels: bool = False
    label: str | None = None
    limits: tuple[float, float] | None = None

    @property
    def is_error(self) -> bool:
        """Whether it belongs on a logarithmic axis, or one in dB."""
        return self.kind in ("squared", "root")

    @property
    def logarithmic(self) -> bool:
        """Whether its axis is logarithmic."""
        return self.is_error and not self.decibels

    @property
    def decade(self) -> int:
        """The dB in a factor of ten."""
        return 20 if self.kind == "root" else 10

    @property
    def axis(self) -> str:
        """Panels with the same `axis` share their scale."""
        return "value" if self.column == "median" else self.column

    @property
    def text(self) -> str:
        """The name with its unit."""
        unit = self.unit
        if self.decibels:
            space = "" if unit == "°" else " "
            unit = f"dB re 1{space}{unit.replace('cells', 'cell')}" if unit else "dB"
        return f"{self.name} ({unit})" if unit else self.name


_POSITION = "squared position error"
GRID_STATISTICS = {
    "mean": Statistic("value", "stderr", "Mean squared error", "squared"),
    "median": Statistic("median", None, "Median squared error", "squared"),
    "position-error": Statistic(
        "position_error", "position_stderr", f"Mean {_POSITION}", "squared", "cells²"
    ),
    "median-position-error": Statistic(
        "position_median", None, f"Median {_POSITION}", "squared", "cells²"
    ),
    "support-rate": Statistic("support_rate", None, "Share of supports found", "rate"),
    "gross-failure-rate": Statistic("gross_failure_rate", None, "Share of gross failures", "rate"),
}


def _measure(column: str, name: str, kind: Kind) -> Statistic:
    return Statistic(column, f"{column}_stderr", name, kind)


SCENE_STATISTICS = {
    "nmse": replace(_measure("nmse", "NMSE", "squared"), decibels=True),
    "count-rate": _measure("count_rate", "Share of correct counts", "rate"),
    "detection-rate": _measure("detection_rate", "Detection rate", "rate"),
    "false-alarms": _measure("false_alarms", "False alarms per trial", "number"),
    "resolution-rate": _measure("resolution_rate", "Resolution rate", "rate"),
    "coverage": _measure("coverage", "Coverage of the error bars", "rate"),
}


OSPA = replace(_measure("ospa", "OSPA distance", "number"), unit="cells")
Choices = dict[str, list[Statistic]]


def _with_median(one: Statistic) -> Choices:
    name = one.name if one.name[:2].isupper() else one.name[:1].lower() + one.name[1:]
    median = replace(one, column=f"{one.column}_median", error=None, name=f"Median {name}")
    key = one.column.lower().replace("_", "-")
    return {key: [one], f"median-{key}": [median]}


def shared_statistics(measures: list[str]) -> Choices:
    """The run time, the OSPA distance and the user's measures, which both kinds of study have."""
    own = [_measure(name, name.replace("_", " "), "number") for name in measures]
    choices = {key: shown for one in (OSPA, *own) for key, shown in _with_median(one).items()}
    return {"run-time": [Statistic("seconds", None, "Median run time", "root", "s")]} | choices


def scene_statistics(position_units: dict[str, str], sources: int) -> Choices:
    """All that only a scene has. A position's error has a panel for each coordinate."""
    choices: Choices = {}
    for column, unit in position_units.items():
        coordinate = column.removeprefix("rmse")
        subject = f" of{coordinate.replace('_', ' ')}" if coordinate else ""
        own = _with_median(replace(_measure(column, f"RMSE{subject}", "root"), unit=unit))
        for key, shown in zip(("rmse", "median-rmse"), own.values(), strict=True):
            choices[key] = choices.get(key, []) + shown
        choices |= own
        for source, (kind, name) in product(
            range(sources), {"rmse": "RMSE", "bias": "Bias"}.items()
        ):
            column, name = f"{kind}{coordinate}_source{source}", f"{name}{subject}, source {source}"
            one = replace(_measure(column, name, "root" if kind == "rmse" else "number"), unit=unit)
            choices.setdefault(f"{kind}-source{source}", []).append(one)
    known = {key: [one] for key, one in SCENE_STATISTICS.items()}
    return choices | known | _with_median(SCENE_STATISTICS["nmse"])
