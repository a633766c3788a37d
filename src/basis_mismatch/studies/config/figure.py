"""The `figure` section of a study, as a model."""

from typing import Annotated, Literal

from pydantic import Field

from basis_mismatch.studies.config.fields import LIST, WORD, Positive, Section

Statistic = Literal[
    "mean",
    "median",
    "position-error",
    "median-position-error",
    "support-rate",
    "gross-failure-rate",
]


class Figure(Section):
    """How a study is drawn. No change here reruns a solver."""

    title: str | None = Field(None, description="Default: the study's name.")
    caption: str | None = Field(None, description="Shown in the report and the gallery.")
    x: str | None = Field(None, description="A swept key, or a ratio: measurements/sparsity.")
    x_scale: Annotated[Literal["linear", "log"], WORD] | None = Field(
        None, description="Default: log if the values span more than a decade and a half."
    )
    x_label: str | None = Field(None, description="Text of the x axis.")
    y_label: str | None = Field(None, description="Text of the error axis.")
    y_range: tuple[Positive, Positive] | None = Field(None, description="Ends of the error axis.")
    show: Annotated[list[Annotated[Statistic, WORD]], LIST] = Field(
        [], description="A panel for each. Default: the mean, and with BiCE the median."
    )
    labels: dict[str, str] = Field({}, description="Legend text, by series.")
    baseline: Annotated[str, WORD] | None = Field(
        None, description="A bound to subtract from each estimator's mean."
    )
