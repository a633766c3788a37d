"""The rule `figures`: a study's summary, drawn and typeset."""

from pathlib import Path

import matplotlib

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.figures.latex import latex_table
from basis_mismatch.studies.figures.study import read_table, save
from basis_mismatch.studies.figures.style import rc
from basis_mismatch.workflow.spec import Spec


def figures(spec: Spec, summary: Path, png: Path, pdf: Path, tex: Path) -> None:
    """Write `figure.png`, `figure.pdf` and `summary.tex`."""
    table = read_table(folders := [summary.parent], spec.settings)
    with (
        matplotlib.rc_context(rc(spec.settings)),
        atomic(png, pdf, tex) as (new_png, new_pdf, new_tex),
    ):
        save(table, folders, spec.settings, new_png, new_pdf)
        new_tex.write_text(latex_table(table, spec.settings), encoding="utf-8")
