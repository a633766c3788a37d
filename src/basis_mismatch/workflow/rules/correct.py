"""The rule `correct`: BiCE on the supports that one solver found."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from basis_mismatch.studies.trials.batch import MOST_LEVELS
from basis_mismatch.studies.trials.correcting import corrected
from basis_mismatch.studies.trials.running import Asked, read_estimates, store_estimates
from basis_mismatch.studies.trials.store import Archive, writing
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def correct(
    spec: Spec,
    points: Path,
    solve: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
) -> dict[str, str]:
    """Store BiCE's estimates, and return the hashes of the files behind the solver's."""
    with (
        work_of(spec, points, dictionary, mismatch) as work,
        Archive(solve) as solved,
        writing(out) as archive,
    ):
        keys = solved.noted("keys")
        found = lru_cache(MOST_LEVELS)(lambda row: read_estimates(solved, keys[row]))

        def estimate(asked: Asked, level: int) -> tuple[np.ndarray, float]:
            [(batch, _)] = asked
            estimates, seconds = (each[batch.places] for each in found(batch.rows[level]))
            estimates, more = corrected(batch, level, estimates)
            return estimates, seconds.sum() + more

        store_estimates(work, estimate, archive)
        return solved.files_behind
