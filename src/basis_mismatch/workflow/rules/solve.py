"""The rule `solve`: one estimator on one block of trials."""

import warnings
from functools import partial
from pathlib import Path

from basis_mismatch.studies.trials import solving
from basis_mismatch.studies.trials.running import Earlier, store_estimates
from basis_mismatch.studies.trials.store import writing
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def solve(
    spec: Spec,
    points: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
) -> dict[str, str]:
    """Store the estimates, and return the hashes of the files behind any that were there before."""
    # Unsolved trials are counted in the tables.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=solving.__name__)
    relatives = out.parent.glob(f"{spec.family}*") if spec.family else ()
    with (
        work_of(spec, points, dictionary, mismatch) as work,
        Earlier(relatives, whole=spec.settings["call"] == "batch") as earlier,
        writing(out) as archive,
    ):
        store_estimates(work, partial(solving.estimated, how=spec.settings), archive, earlier.known)
        return earlier.files
