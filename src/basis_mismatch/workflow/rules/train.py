"""The rule `train`: a learnt estimator's arrays, for one point of a sweep."""

from pathlib import Path

from basis_mismatch.studies.trials.store import writing
from basis_mismatch.studies.trials.training import store_trained
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def train(
    spec: Spec,
    points: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
) -> None:
    """Call the user's function on a block of trials that no study is scored on."""
    with work_of(spec, points, dictionary, mismatch) as work, writing(out) as archive:
        store_trained(work, spec.settings["training"], archive)
