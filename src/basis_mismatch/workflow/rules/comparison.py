"""The rule `comparison`: a figure of the top-level section `figures`."""

from pathlib import Path

import matplotlib

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.figures.study import read_table, save
from basis_mismatch.studies.figures.style import rc
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import folders_of


def comparison(spec: Spec, summaries: Path, png: Path, pdf: Path) -> None:
    """Draw the studies whose summaries are listed."""
    folders = folders_of(summaries)
    with matplotlib.rc_context(rc(spec.settings)), atomic(png, pdf) as pictures:
        save(read_table(folders, spec.settings), folders, spec.settings, *pictures)
