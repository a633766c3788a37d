"""One record to analyse: its file and every option, for the command and the workflow alike."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

KernelName = Literal["sinusoid", "tone", "delay", "array", "gaussian", "sinc", "template"]
Background = Literal["none", "offset", "trend"]
Noise = Literal["local", "white"]
Positive = Annotated[float, Field(gt=0)]
ColumnName = int | str

_KERNEL_OPTIONS = {
    "width": ("gaussian", "sinc"),
    "free_width": ("gaussian",),
    "free_damping": ("sinusoid", "tone"),
    "wavelength": ("array",),
    "template": ("template",),
    "template_x": ("template",),
    "template_y": ("template",),
    "free_phase": ("template",),
}


def flag(field: str) -> str:
    """A field's name on the command line."""
    return "--" + field.replace("_", "-")


class Record(BaseModel):
    """A measurement file, and how to read and fit it. Columns go by name or by number from 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    file: Path = Field(description="Delimited text, NPY, NPZ, MAT or Touchstone.")
    kernel: KernelName = Field(description="The shape of one component.")

    x: ColumnName | None = Field(
        default=None, description="Column of times, dates, frequencies or sensor positions."
    )
    y: ColumnName | list[ColumnName] | None = Field(
        default=None,
        description="Column of values. Several, or a range such as 2-9, are snapshots that share "
        "their positions.",
    )
    imag: ColumnName | list[ColumnName] | None = Field(
        default=None, description="Column of imaginary parts, where y holds the real parts."
    )
    phase: ColumnName | list[ColumnName] | None = Field(
        default=None, description="Column of phases, where y holds the magnitudes."
    )
    errors: ColumnName | None = Field(
        default=None, description="Column with the standard deviation of each value."
    )
    step: Positive | None = Field(
        default=None, description="Spacing of evenly taken samples, in place of an x column."
    )
    samples: Path | None = Field(
        default=None, description="File with one column of x, in place of an x column."
    )
    x_range: tuple[float | str, float | str] | None = Field(
        default=None, description="Use only the rows from this x to that: numbers or ISO dates."
    )
    x_unit: str | None = Field(default=None, description="Unit of x, if the header has none.")
    y_unit: str | None = Field(default=None, description="Unit of y, if the header has none.")

    variable: str | None = Field(
        default=None, description="The matrix of an NPZ or MAT file whose columns are the table."
    )
    delimiter: Literal[",", ";", "|", "tab", "space"] | None = Field(
        default=None, description="What separates the columns. Default: found from the file."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark. Default: found from the file."
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        default=None, description="Order of day, month and year, where the dates leave it open."
    )
    skip: int = Field(default=0, ge=0, description="Lines to ignore at the top of the file.")
    missing: float | None = Field(
        default=None, description="A number that marks a missing value, such as -9999."
    )

    sparsity: int | None = Field(
        default=None, ge=1, description="Number of components. Default: chosen from the data."
    )
    max_components: int = Field(
        default=100, ge=1, le=500, description="The most components to choose from the data."
    )
    false_alarm: float = Field(
        default=0.01, gt=0, lt=1, description="Chance that noise alone yields a component."
    )
    search: tuple[float, float] | None = Field(
        default=None, description="Lowest and highest position to search, in the result's unit."
    )
    noise: Noise = Field(
        default="local",
        description="Take the noise level from the residual near each component, or assume that "
        "it is white.",
    )
    background: Background | None = Field(
        default=None,
        description="Fitted with the components. Default: an offset for real data without a "
        "sensing matrix, otherwise none.",
    )
    background_column: ColumnName | list[ColumnName] | None = Field(
        default=None, description="Column to add to the background, with a free coefficient."
    )
    background_period: Positive | list[Positive] | None = Field(
        default=None, description="Period of a known cycle to add to the background, in units of x."
    )
    sensing: Path | None = Field(
        default=None, description="File with a sensing matrix: a row per value, a column per x."
    )
    sensing_variable: str | None = Field(
        default=None, description="Name of the sensing matrix in an NPZ or MAT file."
    )

    width: Positive | None = Field(
        default=None,
        description="gaussian: standard deviation of the pulse (default: fitted). sinc: distance "
        "from the peak to the first zero (default: the sample spacing). In units of x.",
    )
    free_width: bool = Field(
        default=False, description="gaussian: fit each pulse's width, starting from the given one."
    )
    free_damping: bool = Field(
        default=False, description="sinusoid, tone: fit each component's rate of decay."
    )
    wavelength: Positive | None = Field(
        default=None, description="array: the wavelength, in units of x. Default: 1."
    )
    template: Path | None = Field(default=None, description="template: file with the pulse.")
    template_x: ColumnName | None = Field(
        default=None, description="template: the x column of that file."
    )
    template_y: ColumnName | None = Field(
        default=None, description="template: the y column of that file."
    )
    free_phase: bool = Field(
        default=False, description="template: fit each echo's carrier phase too."
    )

    def input_files(self) -> list[Path]:
        """Every file that the analysis reads."""
        files = (self.file, self.samples, self.sensing, self.template)
        return list(dict.fromkeys(file for file in files if file is not None))

    @field_validator("x_range", mode="before")
    @classmethod
    def _dates_as_text(cls, ends: object) -> object:
        """YAML hands over unquoted dates as objects."""
        if not isinstance(ends, list | tuple):
            return ends
        return [end.isoformat() if isinstance(end, date) else end for end in ends]

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        for field, kernels in _KERNEL_OPTIONS.items():
            if getattr(self, field) and self.kernel not in kernels:
                raise ValueError(
                    f"{flag(field)} is for the {' or '.join(kernels)} kernel, not {self.kernel}"
                )
        for group in (("x", "step", "samples"), ("imag", "phase"), ("sensing", "x_range")):
            given = [flag(field) for field in group if getattr(self, field) is not None]
            if len(given) > 1:
                raise ValueError(f"{' and '.join(given)} cannot be used together")
        if self.kernel == "template" and self.template is None:
            raise ValueError("the template kernel needs --template, the file with the pulse")
        if self.sensing_variable and self.sensing is None:
            raise ValueError("--sensing-variable needs --sensing, the file that holds it")
        if self.search and self.search[0] >= self.search[1]:
            raise ValueError(f"--search must run from low to high, and is {self.search}")
        return self


def listed(value: object) -> list:
    """An option that takes one value or several, as a list."""
    return [] if value is None else value if isinstance(value, list) else [value]
