"""What a panel can show, by its name in `figure.show`."""

from dataclasses import dataclass, replace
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


def scene_statistics(position_units: dict[str, str], measures: list[str]) -> list[Statistic]:
    """All that a scene has: an RMSE for each coordinate, and the user's measures at the end."""
    errors = []
    for column, unit in position_units.items():
        coordinate = column.removeprefix("rmse").replace("_", " ")
        name = f"RMSE of{coordinate}" if coordinate else "RMSE"
        errors.append(replace(_measure(column, name, "root"), unit=unit))
    own = [_measure(name, name.replace("_", " "), "number") for name in measures]
    return [*errors, *SCENE_STATISTICS.values(), *own]
