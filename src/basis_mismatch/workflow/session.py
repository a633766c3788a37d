"""The plan as Snakemake sees it: what is out of date, and what each rule takes as input.

Intermediate files are named by their job's hash, so one that exists is right. Results have fixed
names, so a stamp beside them holds the hash that made them. File times decide nothing: they are
set here so that Snakemake reaches the same verdict as the hashes.
"""

import fcntl
import json
import os
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from basis_mismatch.atomic import atomic, remove_partial_files
from basis_mismatch.studies.config.reading import read_config
from basis_mismatch.workflow.plan import RESULTS, WORK, Job
from basis_mismatch.workflow.planning import make_plan


class Session:
    """One reading of the Snakefile. Only the `main` process writes; cluster jobs read it too."""

    def __init__(self, config: dict[str, Any], config_files: Sequence[str], main: bool) -> None:
        self._lock: IO[str] | None = None
        try:
            for path in config_files:
                read_config(Path(path))
            self.plan = make_plan(config, [Path(path).absolute().parent for path in config_files])
            if main:
                self._check_report()
                self._write_plan()
                self._settle_times()
        except (ValueError, OSError) as error:
            raise WorkflowError(str(error)) from None

    def names(self, rule: str) -> list[str]:
        """The studies or records that a rule has a job for."""
        return [name for job_rule, name in self.plan.jobs if job_rule == rule]

    def results(self) -> list[str]:
        """Every file that the config asks for."""
        finals = [job for job in self.plan.jobs.values() if job.final]
        return [path for job in finals for path in job.spec.outputs.values()]

    def job(self, rule: str, wildcards: Any) -> Job:
        """The job that a rule's one wildcard stands for."""
        name = next(iter(wildcards), rule)
        if (rule, name) not in self.plan.jobs:
            raise WorkflowError(f"the config has no `{rule}` job for {name!r}")
        return self.plan.jobs[rule, name]

    def inputs(self, rule: str) -> Callable[[Any], dict[str, Any]]:
        """A rule's input function: `spec`, and all that the job comes `after`."""

        def inputs(wildcards: Any) -> dict[str, Any]:
            job = self.job(rule, wildcards)
            return {"spec": ancient(job.spec_path), "after": self._after(job)}

        return inputs

    def priority(self, rule: str) -> Callable[[Any], int]:
        """A rule's priority, by which studies finish in the order of the config."""
        ranks = {job.spec.hash: rank for rank, job in enumerate(reversed(self.plan.jobs.values()))}
        return lambda wildcards: ranks[self.job(rule, wildcards).spec.hash]

    def memory(self, rule: str) -> Callable[[Any, int], int]:
        """A rule's memory in MB, doubled at each new attempt up to the config's limit."""
        return lambda wildcards, attempt: min(
            self.job(rule, wildcards).cost.memory * 2 ** (attempt - 1), self.plan.memory_limit
        )

    def minutes(self, rule: str) -> Callable[[Any, int], int]:
        """A rule's run time in minutes, doubled at each new attempt."""
        return lambda wildcards, attempt: (
            self.job(rule, wildcards).cost.minutes * 2 ** (attempt - 1)
        )

    def start(self) -> None:
        """Lock the results. Unlike Snakemake's lock, this one ends with its process."""
        self._lock = (WORK / "lock").open("a")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WorkflowError(f"another run is at work in {RESULTS.resolve()}") from None
        remove_partial_files(RESULTS)

    def _check_report(self) -> None:
        """Snakemake would put outdated results into a report, beside today's captions."""
        if (
            "--report" in (a.partition("=")[0] for a in sys.argv)
            and "--report-after-run" not in sys.argv
        ):
            for job in self.plan.jobs.values():
                if not _is_current(job):
                    raise ValueError(
                        f"{job.spec.subject} is out of date; run the workflow, then --report"
                    )

    def _after(self, job: Job) -> list[str]:
        made = {path: None for path in job.spec.inputs.values() if path not in self.plan.texts}
        return [*made, _trigger(job)] if job.final else [*made]

    def _write_plan(self) -> None:
        texts = dict(self.plan.texts)
        for job in self.plan.jobs.values():
            texts[job.spec_path] = json.dumps(vars(job.spec), default=str)
            if job.final:  # New content and a new time make Snakemake run the job again.
                fresh = _is_current(job) and Path(_trigger(job)).exists()
                texts |= {} if fresh else {_trigger(job): uuid.uuid4().hex}
        for name, text in texts.items():
            if _text(name) != text:
                with atomic(Path(name)) as (temporary,):
                    temporary.write_text(text)

    def _settle_times(self) -> None:
        """Make current outputs no older than their inputs, and outdated ones older."""
        for job in self.plan.jobs.values():
            outputs = _times(list(job.spec.outputs.values()))
            newest = max(_times(self._after(job)).values(), default=0)
            current = _is_current(job)
            for path, time in outputs.items():
                if current and time < newest:
                    os.utime(path, ns=(newest, newest))
                elif not current and time >= newest:
                    os.utime(path, ns=(newest - 2 * 10**9,) * 2)


def _trigger(job: Job) -> str:
    return f"{WORK}/{job.rule}/{job.spec.hash}.trigger"


def _is_current(job: Job) -> bool:
    return not job.final or _text(job.spec.outputs["stamp"]) == job.spec.hash


def _text(name: str) -> str | None:
    path = Path(name)
    return path.read_text(errors="replace") if path.exists() else None


def _times(names: list[str]) -> dict[str, int]:
    return {name: Path(name).stat().st_mtime_ns for name in names if Path(name).exists()}
