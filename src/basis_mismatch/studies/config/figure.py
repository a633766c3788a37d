"""The `figure` section of a study, as a model."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from basis_mismatch.studies.config.fields import LIST, WORD, Index, Number, Section, word
from basis_mismatch.studies.figures.statistics import GRID_STATISTICS, SCENE_STATISTICS

# In mm: a column and the text of a two-column IEEE journal.
WIDTHS = {"column": 88.9, "page": 181.9}
_NAMES = [
    *GRID_STATISTICS,
    "rmse",
    *SCENE_STATISTICS,
    "median-rmse",
    "median-nmse",
    "ospa",
    "run-time",
]


def _width(value: Any) -> Any:
    if word(value) in list(WIDTHS) or (type(value) in (int, float) and 60 <= value <= 600):
        return word(value)
    raise ValueError(f"must be column, page, or a number of mm from 60 to 600, not {value!r}")


class Style(Section):
    """How one series is drawn."""

    colour: str | None = Field(None, description="A name such as crimson, or '#0072B2' in quotes.")
    marker: Literal["o", "s", "^", "v", "<", ">", "D", "P", "X", "*", "+", "x", "none"] | None = (
        Field(None, description="One of o, s, ^, v, <, >, D, P, X, *, + and x, or none.")
    )
    dashes: Annotated[Literal["solid", "dashed", "dotted", "dashdot", "none"], WORD] | None = Field(
        None, description="solid, dashed, dotted, dashdot or none."
    )


class Figure(Section):
    """How a study is drawn. No change here reruns a solver."""

    kind: Annotated[Literal["lines", "heat-map", "distribution", "trial"], WORD] = Field(
        "lines",
        description="lines against x, a heat-map of each series over x and y, the distribution of "
        "an error over the trials, or one trial over its spectrum.",
    )
    trial: Index = Field(0, description="For kind: trial, its number.")
    curves: Annotated[list[str], LIST] = Field(
        [], description="Swept keys whose values get a curve each, in place of a panel."
    )
    title: str | bool | None = Field(
        None, description="Text, or false for no heading at all. Default: the study's name."
    )
    caption: str | None = Field(
        None, description="For the report and the gallery. Default: the series."
    )
    x: str | None = Field(
        None,
        description="A swept key. In a grid study, also a ratio of two of measurements, atoms and "
        "sparsity. Default: snr_db, or else the key with the most values.",
    )
    y: str | None = Field(None, description="For a heat map: another swept key, or a ratio.")
    x_scale: Annotated[Literal["linear", "log"], WORD] | None = Field(
        None, description="linear or log. Default: log if the values span a factor of over 30."
    )
    y_scale: Annotated[Literal["linear", "log"], WORD] | None = Field(
        None, description="For a heat map: as x_scale."
    )
    x_label: str | None = Field(None, description="Text of the x axis.")
    y_label: str | None = Field(None, description="Text of the error axis, or of a heat map's y.")
    y_range: tuple[Number, Number] | None = Field(
        None, description="Ends of the error axis, in dB if it is in dB."
    )
    colour_label: str | None = Field(None, description="For a heat map: text of the colour bar.")
    colour_range: tuple[Number, Number] | None = Field(
        None, description="For a heat map: ends of the colour bar, in dB if it is in dB."
    )
    show: Annotated[list[Annotated[str, Field(examples=_NAMES), WORD]], LIST] = Field(
        [],
        description="A panel for each. Default: rmse for a scene; otherwise the mean, and with "
        "BiCE the median.",
    )
    labels: dict[str, str] = Field({}, description="Legend text by series, such as {omp: Greedy}.")
    styles: dict[str, Style] = Field({}, description="By series, such as {omp: {colour: red}}.")
    baseline: Annotated[str, WORD] | None = Field(
        None, description="Grid study: a bound to subtract from the estimators' errors."
    )
    decibels: bool | None = Field(None, description="Show errors in dB. Default: only nmse.")
    width: Annotated[Literal["column", "page"] | float, BeforeValidator(_width)] | None = Field(
        None, description="For print: column (88.9 mm), page (181.9 mm), or 60 to 600 mm."
    )
    math: bool = Field(False, description="Set $...$ in the title and labels as mathematics.")


class JointFigure(Figure):
    """A figure of one or more studies."""

    studies: Annotated[list[str], LIST] = Field(min_length=1, description="Their names.")
