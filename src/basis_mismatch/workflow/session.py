"""The plan as the rules see it: each job's inputs, message and resources."""

import re
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from basis_mismatch.atomic import atomic, set_aside
from basis_mismatch.workflow import internals, server
from basis_mismatch.workflow.failures import Failures
from basis_mismatch.workflow.index import write_index
from basis_mismatch.workflow.leftovers import leftovers
from basis_mismatch.workflow.lock import lock
from basis_mismatch.workflow.outdated import is_published, outdated_files
from basis_mismatch.workflow.overrides import with_types
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.publish import foreign
from basis_mismatch.workflow.spec import Spec

PLAN = "results/.work/plan/{}.json"
InputFunction = Callable[[Any], Any]


class Session:
    """One reading of the Snakefile.

    The main process plans, and writes a spec for each job. A job on a cluster reads the Snakefile
    again, but takes all that it needs from its spec.
    """

    def __init__(self, workflow: Any, config: dict[str, Any], rules: Any) -> None:
        self._workflow, self._config, self._rules = workflow, config, rules
        if workflow.storage_settings.default_storage_provider:
            _refuse(
                "default-storage-provider is not supported, since the jobs share their plan and "
                "lock through the working folder; take it and shared-fs-usage out of your profile"
            )
        self._prefixed = internals.path_modifier(workflow)
        self._results = Path(self._prefixed("results/"))
        if not workflow.is_main_process:
            return
        try:
            plan = self.plan
            if not workflow.output_settings.dryrun:
                lock(self._results.resolve())
            self._write_plan()
        except (ValueError, OSError) as error:
            _refuse(str(error))
        # Snakemake applies this to the sum of the local jobs, and on a cluster to each submission.
        if plan.memory_limit and "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", plan.memory_limit)
        internals.before_deleting_outputs(workflow, self._keep_foreign_files)
        self.failures = Failures(plan, self._results)
        gone = ", ".join(map(str, leftovers(plan, self._results)))
        self.notes = [f"note: not in this config, and left as they are: {gone}"] if gone else []
        if self.failures.install():
            for note in self.notes:
                logger.warning(note)
        logger.info(f"Planned {len(plan.jobs):,} jobs.", extra={"session": self})

    @cached_property
    def plan(self) -> Plan:
        """The jobs that the config asks for."""
        from basis_mismatch.studies.config.reading import read_config
        from basis_mismatch.workflow.planning import make_plan

        files = [Path(path).absolute() for path in self._workflow.configfiles]
        for path in files:
            read_config(path)  # Snakemake lets a key that is given twice pass.
        config = with_types(self._config, self._workflow.config_settings.config_args)
        folders = [path.parent for path in files]
        return make_plan(config, folders, self._results, self._runs_jobs_here())

    def start(self) -> None:
        """Prepare the scheduler, which exists only once jobs are about to run, and the server."""
        internals.lift_default_rate_limit(self._workflow)
        hashes = internals.local_hashes(self._workflow) & self.plan.jobs.keys()
        server.start([self.plan.jobs[known] for known in hashes])

    def index(self) -> Path:
        """Write the page that shows all results."""
        return write_index(self.plan, self._published, self._results)

    def finish(self) -> None:
        """End a run with the path of that page."""
        logger.info(f"Results: {self.index()}")

    def names(self, rule: str) -> list[str]:
        """The studies or records that `rule` makes results for."""
        return [name for made_by, name in self.plan.results if made_by == rule]

    def any_name(self, rule: str) -> str:
        """A pattern for those names. Only the main process publishes, so others need none."""
        names = self.names(rule) if self._workflow.is_main_process else []
        return "|".join(map(re.escape, names)) or "(?!)"

    def results(self, wildcards: Any) -> list[str]:
        """Every file that the config asks for."""
        return [path for job in self.plan.results.values() for path in self._published(job)]

    def finished(self) -> list[str]:
        """The files of those results that are up to date."""
        jobs = [job for job in self.plan.results.values() if is_published(job, self._published)]
        return [str(path) for job in jobs for path in self._published(job)[:-1]]

    def job(self, wildcards: Any) -> Spec:
        """The job with the wildcard `hash`."""
        if not self._workflow.is_main_process:
            return Spec.read(Path(self._prefixed(PLAN.format(wildcards.hash))))
        if wildcards.hash not in self.plan.jobs:
            raise WorkflowError(f"the config has no job with the hash {wildcards.hash}")
        return self.plan.jobs[wildcards.hash]

    def result(self, rule: str, wildcards: Any) -> Spec:
        """The job of `rule` for the study or record with the wildcard `name`."""
        return self.plan.results[rule, wildcards.name]

    def spec(self, wildcards: Any) -> str:
        """The input with a job's settings."""
        return _spec_input(wildcards.hash)

    def spec_of(self, rule: str) -> InputFunction:
        """The spec of the job of `rule` whose outputs are to be published."""
        return lambda wildcards: _spec_input(self.result(rule, wildcards).hash)

    def points(self, wildcards: Any) -> str:
        """The input with the points of a job's sweep."""
        return PLAN.format(self.job(wildcards).settings["points"])

    def made_by(self, *rules: str) -> InputFunction:
        """The outputs of those jobs of some rules that a job reads from."""

        def inputs(wildcards: Any) -> list[str]:
            after = self.job(wildcards).after
            jobs = ((rule, known) for rule in rules for known in after.get(rule, []))
            return self._checked(
                [p for rule, known in jobs for p in self._outputs(rule, hash=known)]
            )

        return inputs

    def published(self, output: Any) -> InputFunction:
        """An output of a rule `publish_…`, for the study that a job belongs to."""
        return lambda wildcards: output.apply_wildcards({"name": self.job(wildcards).name})

    def published_before(self, output: Any) -> InputFunction:
        """The same, for each study that a job draws on."""
        return lambda wildcards: [
            output.apply_wildcards({"name": name}) for name in self.job(wildcards).settings["names"]
        ]

    def to_publish(self, rule: str) -> InputFunction:
        """The outputs of the job of `rule` for the study or record with the wildcard `name`."""

        def inputs(wildcards: Any) -> list[str]:
            job = self.result(rule, wildcards)
            self._checked(self._published(job))
            return self._checked(self._outputs(rule, hash=job.hash))

        return inputs

    def subject(self, wildcards: Any) -> str:
        """A job's study, estimator and block, or its record."""
        job = self.job(wildcards)
        return ", ".join(filter(None, (job.subject, job.part)))

    def command(self, module: str) -> Callable[[Any], list[str]]:
        """The command that runs a module of `basis_mismatch.workflow` in this environment."""
        return lambda _: [sys.executable, "-P", "-m", f"basis_mismatch.workflow.{module}"]

    def labels(self, rule: str, label: str) -> Callable[[Any], dict[str, str]]:
        """A result's labels in the report, which must not show old results with new captions."""

        def labels(wildcards: Any) -> dict[str, str]:
            job = self.result(rule, wildcards)
            if not is_published(job, self._published):
                _refuse(f"{job.subject} is out of date; run the workflow, then --report")
            return {label: job.name}

        return labels

    def priority(self, wildcards: Any) -> int:
        """A job's priority, by which studies finish in the order of the config."""
        return self._ranks[wildcards.hash] if self._workflow.is_main_process else 0

    def memory(self, wildcards: Any, attempt: int) -> int:
        """A job's memory in MB, doubled at each new attempt up to the limit."""
        wanted = self.job(wildcards).memory * 2 ** (attempt - 1)
        limit = self.plan.memory_limit if self._workflow.is_main_process else None
        return min(wanted, limit or wanted)

    def minutes(self, wildcards: Any, attempt: int) -> int:
        """A job's run time in minutes, doubled at each new attempt."""
        return self.job(wildcards).minutes * 2 ** (attempt - 1)

    def _runs_jobs_here(self) -> bool:
        """The executor is not known yet, but only a remote one leaves `--jobs` without cores."""
        given, dry = self._workflow.resource_settings, self._workflow.output_settings.dryrun
        remote = given.nodes is not None and (given.cores is None or dry)
        return self._workflow.is_main_process and not remote

    def _write_plan(self, afresh: bool = False) -> None:
        """With `afresh`, no job takes over the estimates of an earlier one."""
        jobs = [replace(job, family="") if afresh else job for job in self.plan.jobs.values()]
        texts = self.plan.points | {job.hash: job.text() for job in jobs}
        for known, text in texts.items():
            path = Path(self._prefixed(PLAN.format(known)))
            if not path.exists() or path.read_bytes() != text.encode():
                with atomic(path) as (temporary,):
                    temporary.write_text(text)

    def _keep_foreign_files(self) -> None:
        for job in self.plan.results.values():
            *results, stamp = map(Path, self._published(job))
            for path in foreign(results, stamp):
                set_aside(path)

    def _outputs(self, rule: str, **wildcards: str) -> list[str]:
        return [path.apply_wildcards(wildcards) for path in getattr(self._rules, rule).output]

    def _published(self, job: Spec) -> list[str]:
        return self._outputs(f"publish_{job.rule}", name=job.name)

    def _checked(self, paths: list[str]) -> list[str]:
        """Have Snakemake make the stale or damaged ones again."""
        if self._workflow.is_main_process:
            internals.force(self._workflow, self._outdated.intersection(paths))
        return paths

    @cached_property
    def _outdated(self) -> set[str]:
        asked = self._workflow.dag_settings  # It is not yet known when the plan is made.
        forced = bool(asked.forcerun or asked.forcetargets or asked.forceall)
        if forced and not self._workflow.output_settings.dryrun:
            self._write_plan(afresh=True)
        return outdated_files(
            self.plan,
            lambda job: self._outputs(job.rule, hash=job.hash),
            self._published,
            forced,
        )

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {known: -rank for rank, known in enumerate(self.plan.jobs)}


def _spec_input(job: str) -> str:
    return internals.judged_by_hash(PLAN.format(job))


def _refuse(reason: str) -> NoReturn:
    """Stop with one line. Snakemake would show an exception with its stack."""
    logger.error(f"error: {reason}", extra={"event": LogEvent.ERROR, "exception": "WorkflowError"})
    raise SystemExit(1)
