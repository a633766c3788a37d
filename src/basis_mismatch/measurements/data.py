"""What is read from a record's files: the values, their axes, and what each is called."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Quantity:
    """What a quantity is called. For dates, values are days since `origin`.

    Numbers with more digits than a float holds are counted from `zero`.
    """

    name: str
    unit: str
    origin: np.datetime64 | None = None
    zero: int = 0

    @property
    def label(self) -> str:
        """The name with its unit."""
        if self.origin is not None:
            return f"days since {self.spell(0.0)}"
        name = f"{self.name} from {self.zero}" if self.zero else self.name
        return f"{name} ({self.unit})" if self.unit else name

    @property
    def notes(self) -> list[str]:
        """What the reader of its values must know."""
        zero = f"{self.zero} {self.unit}".strip()
        return [f"To keep all its digits, x is counted from {zero}."] * bool(self.zero)

    def spell(self, value: float) -> str:
        """A point of the axis: an ISO date, or a number with its unit."""
        if self.origin is None:
            return f"{value:.15g} {self.unit}".strip()
        if self.origin.dtype == "M8[ns]":
            stamp = self.origin + np.timedelta64(round(value * 86_400e9), "ns")
            return str(stamp).removesuffix("000").removesuffix(".000000")
        stamp = self.origin + np.timedelta64(round(value * 86_400e6), "us")
        return np.datetime_as_string(stamp, "us").removesuffix(".000000")


@dataclass(frozen=True)
class Axis:
    """The samples of one kernel: (M,), or (M, d) for sensors with d coordinates."""

    values: np.ndarray
    quantity: Quantity


@dataclass(frozen=True)
class Measurement:
    """A record's values, (N,) or (N, B). Those of a frame lie in one row, in C order.

    Attributes:
        axes: One for each kernel. With `sensing`, it has an entry for each column of that.
        rows: Where in the file each value stands, from 1: its row, or in a frame its subscripts.
        kept: Which of the file's values of x are in the first axis.
        missing, outside: How many rows were left out for missing values, and for their x.
        x_source, y_source: Where x and y came from, such as "column 1, 'Time'".
    """

    axes: list[Axis]
    y: np.ndarray
    y_axis: Quantity
    errors: np.ndarray | None
    background: dict[str, np.ndarray]
    sensing: np.ndarray | None
    rows: np.ndarray
    kept: np.ndarray
    missing: int
    outside: int
    notes: list[str]
    x_source: str = ""
    y_source: str = ""

    @property
    def x(self) -> np.ndarray:
        """The first axis, which is the only one but in a frame."""
        return self.axes[0].values

    @property
    def x_axis(self) -> Quantity:
        """What that is called."""
        return self.axes[0].quantity

    @property
    def is_frame(self) -> bool:
        """Whether the values have several axes, each with a kernel."""
        return len(self.axes) > 1
