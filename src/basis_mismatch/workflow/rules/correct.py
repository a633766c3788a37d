"""The rule `correct`: BiCE on the supports that one solver found."""

import time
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
            if support_name(batch) not in solved:
                raise ValueError("it returns positions, so BiCE has nothing to correct")
            support = solved[support_name(batch)]
            H, dH = (batch.dictionary(False, order, used=support) for order in (0, 1))
            y, start = batch.y, time.perf_counter()
            fit = bice(H, dH, y, support, on_failure="flag")
            scores.took(batch, time.perf_counter() - start)
            scores.on_grid(batch, fit, np.real(fit.offsets))
        scores.tables["failed"] = np.maximum(scores.tables["failed"], solved["failed"])
        scores.tables["seconds"] += solved["seconds"]
    write_arrays(out, scores.tables.items())
