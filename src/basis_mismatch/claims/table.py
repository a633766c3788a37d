"""Run every claim's simulation, and write the table of verdicts."""

from pathlib import Path

import pandas as pd

from basis_mismatch.claims.bernoulli import claims as bernoulli_claims
from basis_mismatch.claims.claim import STANDARD_ERRORS
from basis_mismatch.claims.cost import claims as cost_claims
from basis_mismatch.claims.grid import claims as grid_claims
from basis_mismatch.claims.page import render
from basis_mismatch.claims.unstructured import claims as unstructured_claims
from basis_mismatch.simulation.streams import stream
from basis_mismatch.tables import write_table
from basis_mismatch.threads import single_threaded_blas

_MISMATCH = "Bernhardt, Boyer, Marcos and Larzabal (2016), Compressed Sensing with Basis Mismatch"
_ORACLE = (
    "Boyer, Larzabal and Fleury (2016), "
    "Oracle performance estimation of Bernoulli-distributed sparse vectors"
)
_SOURCES = (
    (_MISMATCH, unstructured_claims),
    (_MISMATCH, grid_claims),
    (_MISMATCH, cost_claims),
    (_ORACLE, bernoulli_claims),
)


def claims_table(seed: int = 1) -> pd.DataFrame:
    """A row for each claim: its printed, corrected and simulated values, and the verdict."""
    with single_threaded_blas:
        return pd.DataFrame(
            {
                "paper": paper,
                "reference": claim.reference,
                "quantity": claim.quantity,
                "setting": claim.setting,
                "relation": claim.relation,
                "printed": float(claim.printed),
                "corrected": float(claim.corrected),
                "simulated": claim.simulated.value,
                "stderr": claim.simulated.stderr,
                "tolerance": claim.tolerance,
                "verdict": claim.verdict,
            }
            for index, (paper, claims) in enumerate(_SOURCES)
            for claim in claims(stream(seed, "claims", index))
        )


def write_claims(parquet: Path, markdown: Path, html: Path, seed: int = 1) -> None:
    """Write the table as data, as Markdown and as a self-contained page."""
    claims = claims_table(seed)
    write_table(claims, parquet, {"seed": seed, "standard_errors": STANDARD_ERRORS})
    markdown.write_text(render(claims, html=False), encoding="utf-8")
    html.write_text(render(claims, html=True), encoding="utf-8")
