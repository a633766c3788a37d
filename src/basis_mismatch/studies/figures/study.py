"""A study's figure, of the kind that it asks for."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from basis_mismatch.studies.figures.heat_map import draw_heat_map
from basis_mismatch.studies.figures.lines import draw_lines
from basis_mismatch.studies.figures.rows import prepared


def draw(summary: pd.DataFrame, settings: dict[str, Any]) -> Figure:
    """The figure of a summary table, as `studies.config.drawing` describes it."""
    of_kind = draw_heat_map if settings["kind"] == "heat-map" else draw_lines
    return of_kind(prepared(summary, settings), settings)
