"""The rule `figures`: a study's summary, drawn."""

from pathlib import Path

import matplotlib
import pandas as pd

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.figures.study import draw
from basis_mismatch.studies.figures.style import RC
from basis_mismatch.workflow.spec import Spec


def figures(spec: Spec, summary: Path, png: Path, pdf: Path) -> None:
    """Write `figure.png` and `figure.pdf`."""
    with matplotlib.rc_context(RC), atomic(png, pdf) as (new_png, new_pdf):
        figure = draw(pd.read_parquet(summary), spec.settings)
        figure.savefig(new_png)
        figure.set_layout_engine("none")
        figure.savefig(new_pdf, metadata={"CreationDate": None})
