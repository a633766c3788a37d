"""Which files must be made again although they exist. File times play no part in it."""

from collections.abc import Callable
from pathlib import Path

from basis_mismatch.studies.trials.store import is_whole
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.publish import is_current
from basis_mismatch.workflow.spec import Spec

Paths = Callable[[Spec], list[str]]


def is_published(job: Spec, published: Paths) -> bool:
    """Whether a job's results are in place. `published` gives their paths, the stamp last."""
    *results, stamp = map(Path, published(job))
    return is_current(job.hash, results, stamp)


def outdated_files(plan: Plan, outputs: Paths, published: Paths, forced: bool) -> set[str]:
    """Results that are stale or damaged, and the damaged intermediates that they need.

    An intermediate is named by its job's hash, so it is right if it is whole. What a killed run
    left unpublished has no checksum to show that, and is made again. If the user has
    `forced` some jobs to run, any intermediate may be needed.
    """
    needed = [job for job in plan.results.values() if not is_published(job, published)]
    files = {path for job in needed for path in (*published(job), *outputs(job))}
    needed = list(plan.jobs.values()) if forced else needed
    seen = {job.hash for job in plan.results.values()}
    while needed:
        earlier = {known for hashes in needed.pop().after.values() for known in hashes}
        for job in map(plan.jobs.__getitem__, earlier - seen):
            if not all(is_whole(Path(path)) for path in outputs(job)):
                files.update(outputs(job))
                needed.append(job)
        seen |= earlier
    return {path for path in files if Path(path).exists()}
