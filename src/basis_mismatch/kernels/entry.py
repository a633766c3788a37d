"""What a kernel's file tells the command, the config and studies, as its `ENTRY`."""

from dataclasses import dataclass, field
from typing import Any, Literal

# The power of the unit of x in each unit that follows from it. Any other unit is a plain name.
# "time" is the reciprocal of a frequency, so that GHz gives ns.
POWERS = {"x": 1, "1/x": -1, "cycles/x": -1, "time": -1}


@dataclass(frozen=True)
class KernelOption:
    """An argument of a kernel that the command and a config's records can set.

    Attributes:
        kind: What it takes. A "range" is two numbers, and "ranges" are two for each coordinate.
            A "curve" is a file with columns of x and y, which the options NAME-x and NAME-y
            choose. A "table" is such a file with a y for each sample, and stands for the samples.
        help: What it is, for `--help`.
        unit: Its unit, where that is one of `POWERS`.
        required: Whether the kernel needs it.
        settled: Whether its default depends on the samples. The kernel then keeps the value as an
            attribute of the same name, so that the fit can be drawn between the samples.
        arguments: For a curve or a table, the kernel's two arguments that get its x and its y.
    """

    kind: Literal["positive", "number", "count", "range", "ranges", "switch", "curve", "table"]
    help: str
    unit: str = ""
    required: bool = False
    settled: bool = False
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class KernelEntry:
    """A kernel as the command, records and studies know it. The defaults suit a pulse.

    Attributes:
        name: Its name in `--kernel` and in a config.
        aliases: Further names that mean the same.
        options: Its options, by the name of the argument. Kernels may share a name and its kind.
        data: The values that it fits.
        counterpart: The kernel to suggest for the other kind of values.
        sensors: Whether x is the places of sensors, which are often fewer than the snapshots.
        position: What a position is called.
        position_unit: One of `POWERS`, or a unit such as "degrees".
        shape_unit: The same for a free shape.
        amplitude_unit: The unit of an amplitude, if it is not that of the values. "y·x" makes it
            an area.
        periods: Whether the table gives each position's reciprocal too, as its period.
        study_step: The spacing of a study's samples, where it gives only their number.
        study_options: The arguments that a study passes unless it is told otherwise.
    """

    name: str
    aliases: tuple[str, ...] = ()
    options: dict[str, KernelOption] = field(default_factory=dict)
    data: Literal["real", "complex", "either"] = "either"
    counterpart: str = ""
    sensors: bool = False
    position: str = "position"
    position_unit: str = "x"
    shape_unit: str = "x"
    amplitude_unit: str = ""
    periods: bool = False
    study_step: float = 1.0
    study_options: dict[str, Any] = field(default_factory=dict)

    @property
    def has_samples(self) -> bool:
        """Whether the kernel's first argument is its samples, for which no table stands."""
        return all(option.kind != "table" for option in self.options.values())

    @property
    def has_places(self) -> bool:
        """Whether those samples are the places of sensors, with up to three coordinates."""
        return self.sensors and self.has_samples
