"""The rule `claims`: a verdict on each claim of the two papers."""

from pathlib import Path

from basis_mismatch.atomic import atomic
from basis_mismatch.claims.table import write_claims
from basis_mismatch.workflow.spec import Spec


def claims(spec: Spec, parquet: Path, md: Path, html: Path) -> None:
    """Write the table as Parquet, Markdown and HTML."""
    with atomic(parquet, md, html) as (new_parquet, new_md, new_html):
        write_claims(new_parquet, new_md, new_html)
