"""The rule `claims`: a verdict on each claim of the two papers."""

from basis_mismatch.atomic import atomic
from basis_mismatch.claims.table import write_claims
from basis_mismatch.workflow.spec import Spec


def claims(spec: Spec) -> None:
    """Write the table as Parquet, Markdown and HTML."""
    with atomic(*map(spec.output, ("parquet", "md", "html"))) as (parquet, markdown, html):
        write_claims(parquet, markdown, html)
