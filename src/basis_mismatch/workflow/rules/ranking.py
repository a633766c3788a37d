"""The rule `ranking`: one page that ranks the estimators of each study."""

from pathlib import Path

from basis_mismatch.atomic import atomic
from basis_mismatch.studies.scoring.ranking import SIGNIFICANT, ranking_of
from basis_mismatch.workflow.pages import rendered
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import folders_of


def ranking(spec: Spec, summaries: Path, md: Path, html: Path) -> None:
    """Write it as Markdown and as HTML."""
    studies = [
        ranking_of(folder, drawing)
        for folder, drawing in zip(folders_of(summaries), spec.settings["studies"], strict=True)
    ]
    with atomic(md, html) as pages:
        for page, kind in zip(pages, ("md", "html"), strict=True):
            text = rendered(f"ranking.{kind}", studies=studies, significant=SIGNIFICANT)
            page.write_text(text, encoding="utf-8")
