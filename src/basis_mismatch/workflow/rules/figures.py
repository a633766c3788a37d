"""The rule `figures`: a study's summary, drawn."""

import matplotlib
import pandas as pd

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.figures.study import draw
from basis_mismatch.studies.figures.style import RC
from basis_mismatch.workflow.spec import Spec


def figures(spec: Spec) -> None:
    """Write `figure.png` and `figure.pdf`."""
    with matplotlib.rc_context(RC), atomic(spec.output("png"), spec.output("pdf")) as (png, pdf):
        figure = draw(pd.read_parquet(spec.inputs["summary"]), spec.settings)
        figure.savefig(png)
        figure.set_layout_engine("none")
        figure.savefig(pdf, metadata={"CreationDate": None})
