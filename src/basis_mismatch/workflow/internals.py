"""Every use of a member of Snakemake that is not public.

`pyproject.toml` allows only the minor releases with which these are tested.
"""

from collections.abc import Callable, Iterable
from typing import Any

from snakemake.io import checkpoint_target


def judged_by_hash(path: str) -> str:
    """An input, marked so that hashes decide whether its job runs, and not file times.

    For a job with such an input, Snakemake compares neither times nor its own records, but still
    runs it after any job that it reads from. (Its log shows the input as <TBD>.) `ancient` would
    not do: behind an ancient input, Snakemake overlooks even a job that is forced.
    """
    return checkpoint_target(path)


def force(workflow: Any, paths: Iterable[str]) -> None:
    """Have Snakemake make these files again, as it does with incomplete ones."""
    workflow.dag.forcefiles.update(paths)


def lift_default_rate_limit(workflow: Any) -> None:
    """Lift the limit of 100 jobs a second, which our jobs never reach.

    Under any limit, each job that ends leaves a timer that wakes the scheduler once a second for
    the rest of the run. A thousand of them take a whole core.
    """
    scheduler = workflow.scheduler
    if (limit := scheduler.job_rate_limiter) and (limit.max_jobs, limit.timespan) == (100, 1):
        scheduler.job_rate_limiter = None


def local_hashes(workflow: Any) -> set[str]:
    """The wildcard `hash` of each job that is about to run, unless they run on a cluster."""
    jobs = workflow.dag.needrun_jobs() if workflow.local_exec else ()
    return {job.wildcards_dict.get("hash") for job in jobs}


def path_modifier(workflow: Any) -> Callable[[str], str]:
    """What puts a module's `prefix` before a path."""
    return workflow.modifier.modify_path


def before_deleting_outputs(workflow: Any, prepare: Callable[[], None]) -> None:
    """Call `prepare` before `--delete-all-output` deletes anything."""
    delete = workflow.delete_output

    def delete_output(only_temp: bool = False, dryrun: bool = False) -> None:
        if not (only_temp or dryrun):
            prepare()
        delete(only_temp=only_temp, dryrun=dryrun)

    workflow.delete_output = delete_output
