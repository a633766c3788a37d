"""The rule `correct`: BiCE on the supports that one solver found."""

from pathlib import Path

import numpy as np

from basis_mismatch.solvers.bice import bice
from basis_mismatch.studies.trials.scores import Scores
from basis_mismatch.studies.trials.store import write_arrays
from basis_mismatch.workflow.rules.solve import support_name
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def correct(
    spec: Spec, points: Path, dictionary: Path, mismatch: Path, solve: Path, out: Path
) -> None:
    """Store BiCE's scores. A trial fails if the solver failed on it, or if BiCE does."""
    work = work_of(spec, points, dictionary, mismatch)
    scores = Scores(work)
    with np.load(solve) as solved:
        for batch in work.batches():
            support = solved[support_name(batch)]
            H, dH = (batch.dictionary(False, order, used=support) for order in (0, 1))
            fit = bice(H, dH, batch.y, support, on_failure="flag")
            scores.on_grid(batch, fit, np.real(fit.offsets))
        scores.tables["failed"] = np.maximum(scores.tables["failed"], solved["failed"])
    write_arrays(out, scores.tables.items())
