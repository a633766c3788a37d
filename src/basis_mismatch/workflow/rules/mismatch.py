"""The rule `mismatch`: what sets the true atoms apart from the estimator's."""

from pathlib import Path

from basis_mismatch.workflow.rules.dictionary import dictionary
from basis_mismatch.workflow.spec import Spec


def mismatch(spec: Spec, out: Path) -> None:
    """Store the errors, or the true atoms, for every realisation of a block.

    A user's mismatch and generator of sources run here alone, so all estimators meet one truth.
    """
    dictionary(spec, out)
