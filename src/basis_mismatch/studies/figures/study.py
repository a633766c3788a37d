"""A figure of one or more finished studies, of the kind that it asks for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from basis_mismatch.studies.figures.distribution import draw_distribution
from basis_mismatch.studies.figures.heat_map import draw_heat_map
from basis_mismatch.studies.figures.lines import draw_lines
from basis_mismatch.studies.figures.rows import prepared


def read_table(
    folders: Sequence[Path], settings: dict[str, Any], name: str = "summary", **how: Any
) -> pd.DataFrame:
    """The studies' tables of this name, one below the other, with each row's `study`."""
    tables = []
    for folder in folders:
        table = pd.read_parquet(folder / f"{name}.parquet", **how)
        if name == "summary" and any(one["column"] == "seconds" for one in settings["show"]):
            # Estimators come first, and in the same order.
            table["seconds"] = pd.read_parquet(folder / "timings.parquet")["seconds"]
        tables.append(table.assign(study=folder.name))
    return pd.concat(tables, ignore_index=True)


def draw(summary: pd.DataFrame, settings: dict[str, Any], folders: Sequence[Path] = ()) -> Figure:
    """The figure that `studies.config.drawing` describes. Some kinds also read the `folders`."""
    match settings["kind"]:
        case "trial":
            from basis_mismatch.studies.figures.trial import draw_trial  # It is slow to load.

            return draw_trial(summary, folders, settings)
        case "distribution":
            keys = [key for key in settings["swept"] if key != "study"]
            columns = [*keys, "series", *(one["column"] for one in settings["show"])]
            trials = read_table(folders, settings, "trials", columns=columns)
            return draw_distribution(prepared(trials, settings), settings)
    of_kind = draw_heat_map if settings["kind"] == "heat-map" else draw_lines
    return of_kind(prepared(summary, settings), settings)


def save(
    summary: pd.DataFrame, folders: Sequence[Path], settings: dict[str, Any], png: Path, pdf: Path
) -> None:
    """Draw the figure into two files."""
    figure = draw(summary, settings, folders)
    figure.savefig(png)
    figure.set_layout_engine("none")
    figure.savefig(pdf, metadata={"CreationDate": None})
