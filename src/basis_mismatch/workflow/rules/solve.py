"""The rule `solve`: one estimator on one block of trials."""

import warnings
from functools import partial
from pathlib import Path

from basis_mismatch.studies.trials import solving
from basis_mismatch.studies.trials.running import Earlier, store_estimates
from basis_mismatch.studies.trials.store import files_behind, writing
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import listed, work_of


def solve(
    spec: Spec,
    points: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
    train: Path | None = None,
) -> dict[str, str]:
    """Store the estimates, and return the hashes of the files behind any that were there before."""
    # Unsolved trials are counted in the tables.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=solving.__name__)
    relatives = out.parent.glob(f"{spec.family}*") if spec.family else ()
    trained = list(listed(train).values()) if train else []
    call, estimate = spec.settings["call"], partial(solving.estimated, how=spec.settings)
    with (
        work_of(spec, points, dictionary, mismatch, *trained) as work,
        Earlier(relatives, whole=call in ("batch", "stack")) as earlier,
        writing(out) as archive,
    ):
        store_estimates(work, estimate, archive, earlier.known, call == "stack")
        return earlier.files | files_behind(trained)
