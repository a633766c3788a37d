"""One record to analyse: its file and every option, for the command and the workflow alike."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from basis_mismatch.kernels.entry import KernelEntry
from basis_mismatch.kernels.index import named_kernels
from basis_mismatch.measurements.options import (
    COLUMNS,
    FORMAT,
    MODEL,
    ColumnName,
    Columns,
    Positive,
    Ranges,
    Shown,
    flag,
    kernel_fields,
    with_kernel_fields,
)

if TYPE_CHECKING:
    KernelName = str
else:
    KernelName = Literal[*named_kernels()]
Background = Literal["none", "offset", "trend"]
Noise = Literal["local", "white"]
OUTPUTS = ("components.csv", "components.parquet", "report.html")
# What a frame has no use for: its values stand in no rows or columns.
_FOR_TABLES = ("phase", "x_range", "missing", "background_column", "background_period", "sensing")


@with_kernel_fields
class Record(BaseModel):
    """A measurement file, and how to read and fit it. Columns go by name or by number from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    file: Path = Field(
        description="Delimited text, Excel, Parquet, NPY, NPZ, MAT, WAV, SigMF or Touchstone."
    )
    kernel: KernelName | list[KernelName] = Field(
        description="The shape of one component. For a frame, give one for each axis."
    )

    x: Annotated[Columns, Shown(COLUMNS, "COLUMN")] = Field(
        default=None,
        description="Column of times, dates, frequencies or sensor positions. Give one for each "
        "coordinate of the sensors, or for each axis of a frame.",
    )
    y: Annotated[Columns, Shown(COLUMNS, "COLUMN")] = Field(
        default=None,
        description="Column of values. Several, or a range such as 2-9, are snapshots that share "
        "their positions.",
    )
    imag: Annotated[Columns, Shown(COLUMNS, "COLUMN")] = Field(
        default=None, description="Column of imaginary parts, where y holds the real parts."
    )
    phase: Annotated[Columns, Shown(COLUMNS, "COLUMN")] = Field(
        default=None, description="Column of phases, where y holds the magnitudes."
    )
    errors: Annotated[ColumnName | None, Shown(COLUMNS, "COLUMN")] = Field(
        default=None,
        description="Column with the standard deviation of each value, or 'poisson' for counts.",
    )
    step: Annotated[Positive | list[Positive] | None, Shown(COLUMNS)] = Field(
        default=None,
        description="Spacing of evenly taken samples, in place of an x column. For a frame, give "
        "one for each axis.",
    )
    samples: Annotated[Path | None, Shown(COLUMNS, "FILE")] = Field(
        default=None, description="File with x, or the sensors' coordinates, in place of columns."
    )
    samples_column: Annotated[Columns, Shown(COLUMNS, "COLUMN")] = Field(
        default=None, description="Column of that file. Give one for each coordinate."
    )
    x_range: Annotated[tuple[float | str, float | str] | None, Shown(COLUMNS, "FROM TO")] = Field(
        default=None, description="Use only the rows from this x to that: numbers or ISO dates."
    )
    x_unit: Annotated[str | list[str] | None, Shown(COLUMNS, "UNIT")] = Field(
        default=None,
        description="Unit of x, if the header has none. For a frame, give one for each axis.",
    )
    y_unit: Annotated[str | None, Shown(COLUMNS, "UNIT")] = Field(
        default=None, description="Unit of y, if the header has none."
    )

    variable: Annotated[str | None, Shown(FORMAT, "NAME")] = Field(
        default=None, description="The matrix of an NPZ or MAT file whose columns are the table."
    )
    sheet: Annotated[str | None, Shown(FORMAT, "NAME")] = Field(
        default=None, description="The sheet of a workbook, if several hold data."
    )
    delimiter: Annotated[Literal[",", ";", "|", "tab", "space"] | None, Shown(FORMAT, "MARK")] = (
        Field(default=None, description="What separates the columns. Default: found from the file.")
    )
    decimal: Annotated[Literal[".", ","] | None, Shown(FORMAT, "MARK")] = Field(
        default=None, description="The decimal mark. Default: found from the file."
    )
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Shown(FORMAT)] = Field(
        default=None, description="Order of day, month and year, where the dates leave it open."
    )
    skip: Annotated[int, Shown(FORMAT)] = Field(
        default=0, ge=0, description="Lines to ignore at the top of the file."
    )
    missing: Annotated[float | None, Shown(FORMAT)] = Field(
        default=None, description="A number that marks a missing value, such as -9999."
    )

    sparsity: Annotated[int | None, Shown(MODEL)] = Field(
        default=None, ge=1, description="Number of components. Default: chosen from the data."
    )
    max_components: Annotated[int, Shown(MODEL)] = Field(
        default=100, ge=1, le=500, description="The most components to choose from the data."
    )
    false_alarm: Annotated[float, Shown(MODEL)] = Field(
        default=0.01, gt=0, lt=1, description="Chance that noise alone yields a component."
    )
    search: Annotated[Ranges, Shown(MODEL, "FROM TO")] = Field(
        default=None,
        description="Lowest and highest position to search, in the result's unit. Give a range "
        "for each coordinate.",
    )
    positive: Annotated[bool | None, Shown(MODEL)] = Field(
        default=None, description="Real amplitudes are not negative. Default: peaks share one sign."
    )
    uncorrelated: Annotated[bool, Shown(MODEL)] = Field(
        default=False,
        description="The snapshots' sources are uncorrelated, so there may be more than sensors.",
    )
    noise: Annotated[Noise, Shown(MODEL)] = Field(
        default="local",
        description="Learn the noise, with any drift and outliers, or assert that it is white.",
    )
    mismatch: Annotated[Literal["learn", "none"], Shown(MODEL)] = Field(
        default="learn",
        description="Learn the kernel's own errors, or assert that it has none but those given.",
    )
    gain_std: Annotated[float | None, Shown(MODEL)] = Field(
        default=None, ge=0, description="Known spread of the samples' gains, such as 0.05."
    )
    phase_std: Annotated[float | None, Shown(MODEL)] = Field(
        default=None, ge=0, description="Known spread of the samples' phases, in radians."
    )
    sample_std: Annotated[float | None, Shown(MODEL)] = Field(
        default=None,
        ge=0,
        description="Known spread of the samples' places or times, in units of x.",
    )
    background: Annotated[Background | None, Shown(MODEL)] = Field(
        default=None,
        description="Fitted with the components. Default: an offset for real data without a "
        "sensing matrix, otherwise none.",
    )
    background_column: Annotated[Columns, Shown(MODEL, "COLUMN")] = Field(
        default=None, description="Column to add to the background, with a free coefficient."
    )
    background_period: Annotated[Positive | list[Positive] | None, Shown(MODEL)] = Field(
        default=None, description="Period of a known cycle to add to the background, in units of x."
    )
    sensing: Annotated[Path | None, Shown(MODEL, "FILE")] = Field(
        default=None, description="File with a sensing matrix: a row per value, a column per x."
    )
    sensing_variable: Annotated[str | None, Shown(MODEL, "NAME")] = Field(
        default=None, description="Name of the sensing matrix in an NPZ or MAT file."
    )
    compare: Annotated[bool, Shown(MODEL)] = Field(
        default=False, description="Show grid OMP and BiCE beside the result in the report."
    )

    @property
    def entries(self) -> list[KernelEntry]:
        """What the registry says of the kernel of each axis."""
        return [named_kernels()[name].entry for name in listed(self.kernel)]

    @property
    def entry(self) -> KernelEntry:
        """That of the first axis, which is the only one but in a frame."""
        return self.entries[0]

    @property
    def poisson(self) -> bool:
        """Whether the values are counts."""
        return self.errors == "poisson"

    @property
    def errors_column(self) -> ColumnName | None:
        """The column of errors, if there is one."""
        return None if self.poisson else self.errors

    def input_files(self) -> list[Path]:
        """Every file that the analysis reads."""
        from basis_mismatch.files.readers import files_read  # Too slow to import for --help.

        named = [value for _, value in self if isinstance(value, Path)]
        return list(dict.fromkeys(file for path in named for file in files_read(path)))

    @field_validator("x_range", mode="before")
    @classmethod
    def _dates_as_text(cls, ends: object) -> object:
        """YAML hands over unquoted dates as objects."""
        if not isinstance(ends, list | tuple):
            return ends
        return [end.isoformat() if isinstance(end, date) else end for end in ends]

    @field_validator("kernel", "x", "step", "x_unit", "search")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        """A list of one is that one."""
        if value == []:
            raise ValueError("the list is empty")
        return value[0] if isinstance(value, list) and len(value) == 1 else value

    @model_validator(mode="after")
    def _options_suit_the_axes(self) -> Self:
        count = len(self.entries)
        if count > 1:
            for name in _FOR_TABLES:
                if getattr(self, name) is not None:
                    raise ValueError(f"{flag(name)} cannot be used with several kernels")
            if self.samples and sum(entry.has_places for entry in self.entries) != 1:
                raise ValueError(
                    "in a frame, --samples is for its one axis of sensors; give --x or --step"
                )
        others = count - (count > 1 and self.samples is not None)
        wanted = {"step": others, "x_unit": count} | ({"x": others} if count > 1 else {})
        for name, needed in wanted.items():
            if (given := len(listed(getattr(self, name)))) not in (0, needed):
                axes = "each --kernel" + " but that of --samples" * (needed < count)
                raise ValueError(f"give {flag(name)} once for {axes}: {needed}, not {given}")
        return self

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        for name, field in kernel_fields().items():
            given = getattr(self, name) is not type(self).model_fields[name].default
            if given and not any(entry.name in field.help for entry in self.entries):
                raise ValueError(
                    f"{flag(name)} is for the {' or '.join(field.help)} kernel, not "
                    f"{' or '.join(dict.fromkeys(listed(self.kernel)))}"
                )
        sources = ("x", "step") if len(self.entries) > 1 else ("x", "step", "samples")
        for group in (sources, ("imag", "phase"), ("sensing", "x_range")):
            used = [flag(name) for name in group if getattr(self, name) is not None]
            if len(used) > 1:
                raise ValueError(f"{' and '.join(used)} cannot be used together")
        for entry in self.entries:
            for name, option in entry.options.items():
                if option.required and getattr(self, name) is None:
                    what = option.help.removeprefix("the ").removesuffix(".")
                    raise ValueError(f"the {entry.name} kernel needs {flag(name)}, the {what}")
        if self.samples_column and self.samples is None:
            raise ValueError("--samples-column needs --samples, the file that holds it")
        if self.sensing_variable and self.sensing is None:
            raise ValueError("--sensing-variable needs --sensing, the file that holds it")
        for low, high in listed(self.search):
            if low >= high:
                raise ValueError(f"--search must run from low to high, and is {low, high}")
        return self


def listed(value: object) -> list:
    """An option that takes one value or several, as a list."""
    return [] if value is None else value if isinstance(value, list) else [value]
