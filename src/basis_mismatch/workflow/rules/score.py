"""The rule `score`: the stored estimates of one block of trials, against the truth."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from basis_mismatch.studies.scoring.tables import Scores, own_measure, tabulate
from basis_mismatch.studies.trials.batch import Batch
from basis_mismatch.studies.trials.estimates import Found
from basis_mismatch.studies.trials.loading import load
from basis_mismatch.studies.trials.running import Timed, read_estimates
from basis_mismatch.studies.trials.store import Archive, writing
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.work import listed, work_of


def score(
    spec: Spec,
    points: Path,
    estimates: Path,
    out: Path,
    dictionary: Path | None = None,
    mismatch: Path | None = None,
) -> None:
    """Store a table for each job of `estimates` and each point."""
    with ExitStack() as stack:
        work = stack.enter_context(work_of(spec, points, dictionary, mismatch))
        archive = stack.enter_context(writing(out))
        stored = {job: stack.enter_context(Archive(p)) for job, p in listed(estimates).items()}
        keys = {job: each.noted("keys") for job, each in stored.items()}
        for rows in work.groups():
            found = {
                (job, level): read_estimates(stored[job], key)
                for job in stored
                for level, row in enumerate(rows)
                if (key := keys[job][row])
            }
            tabulate(work, rows, partial(_scores, spec.settings, found), archive)


def _scores(settings: dict[str, Any], stored: dict[tuple[str, int], Timed], whole: Batch) -> Scores:
    measures, batches = load(settings["scoring"]), {len(whole.slots): whole}
    for (job, level), (estimates, seconds) in stored.items():
        # An estimator may have run on the first trials only.
        if not len(slots := whole.slots[whole.slots * whole.vectors < len(estimates)]):
            continue
        batch = batches.setdefault(len(slots), replace(whole, slots=slots))
        estimates = estimates[batch.places]
        found = Found.of(batch, estimates)
        scores = measures(batch, estimates, found)
        scores |= {
            n: own_measure(batch, level, found, n, f) for n, f in settings["measures"].items()
        }
        yield (
            job,
            level,
            slots,
            scores | {"failed": estimates["failed"], "seconds": seconds[batch.places]},
        )
