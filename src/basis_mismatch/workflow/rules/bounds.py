"""The rule `bounds`: every bound of a study, for each trial's own dictionary and signal."""

from importlib import import_module
from pathlib import Path
from typing import Any

from basis_mismatch.studies.scoring.tables import Scores, tabulate
from basis_mismatch.studies.trials.batch import Batch
from basis_mismatch.studies.trials.store import writing
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import work_of


def bounds(
    spec: Spec,
    points: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
) -> None:
    """Store a table for each bound and point."""
    formulas = import_module(spec.settings["formulas"])
    constant: dict[tuple[str, int], Any] = {}

    def score(batch: Batch) -> Scores:
        for number, (name, own) in enumerate(spec.settings["bounds"]):
            found = constant.get((name, batch.rows[0])) or formulas.bound_on(batch, name, own)
            if formulas.is_constant(name, batch):
                constant[name, batch.rows[0]] = found
            for level in range(len(batch.rows)):
                yield (
                    str(number),
                    level,
                    batch.slots,
                    {n: v[level % len(v)] for n, v in found.items()},
                )

    with work_of(spec, points, dictionary, mismatch) as work, writing(out) as archive:
        for rows in work.groups():
            tabulate(work, rows, score, archive)
