"""Snakemake in this process. A progress bar and the reasons for failure replace its log."""

import io
import logging
import re
import sys
from contextlib import chdir, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake import cli
from snakemake.logging import logger
from snakemake.settings.types import SharedFSUsage
from snakemake.utils import available_cpu_count
from snakemake_interface_logger_plugins.common import LogEvent

from basis_mismatch.cli.bar import Bar
from basis_mismatch.workflow.session import Session

# Around an error's message, Snakemake says where in the code it was raised.
_WHERE = re.compile(r'\A\w+(Error|Exception)\b.*:\n|\n  File ".*')

_SILENT = "the job left no message, as when it is killed for lack of memory"


@dataclass(frozen=True)
class Outcome:
    """How a run ended: what went wrong, and the results that are up to date."""

    success: bool
    faults: list[str]
    results: list[Path]


def run_snakemake(arguments: list[str]) -> Outcome:
    """Run Snakemake with these arguments. Its log is shown if they ask for more than a run."""
    parser, args = _parsed(arguments)
    shown = args.dryrun or args.verbose or args.printshellcmds or args.logger
    held, folder = io.StringIO(), args.directory or Path()
    with Bar(hidden=bool(shown) or args.quiet is not None) as bar:
        events = _Events(bar, folder)
        logger.addFilter(events)
        success = False
        with redirect_stderr(sys.stderr if shown else held), suppress(SystemExit):
            success = cli.args_to_api(args, parser)
        logger.removeFilter(events)
    if success and not events.started:  # such as --report or --delete-all-output
        print(held.getvalue(), end="", file=sys.stderr)
    results = []
    if events.session and events.started and not args.dryrun:
        with chdir(folder):
            results = [Path(folder, path) for path in events.session.finished()]
    return Outcome(success, [] if success else events.faults(), results)


def _parsed(arguments: list[str]) -> tuple[Any, Any]:
    held = io.StringIO()
    try:
        with redirect_stderr(held):
            parser, args = cli.parse_args(arguments)
    except SystemExit as stop:
        if not stop.code:
            raise
        # The complaint follows a page of usage.
        raise ValueError(re.split("[Ee]rror: ", held.getvalue(), maxsplit=1)[-1].strip()) from None
    if args.executor in (None, "local") and not (args.cores or args.jobs):
        args.cores = available_cpu_count()
    # Snakemake then keeps its cache in a temporary folder, and needs no home that it can write to.
    args.shared_fs_usage = set(args.shared_fs_usage) - {SharedFSUsage.SOURCE_CACHE}
    return parser, args


class _Events(logging.Filter):
    """Follows a run in Snakemake's log. It is a filter because Snakemake removes other handlers."""

    def __init__(self, bar: Bar, folder: Path) -> None:
        super().__init__()
        self.session: Session | None = None
        self.started = False
        self._bar, self._folder = bar, folder
        self._stopped = False
        self._subjects: dict[int, str] = {}
        self._running: dict[int, str] = {}
        self._failed: dict[int, str] = {}
        self._errors: list[str] = []

    def filter(self, record: Any) -> bool:
        self.session = getattr(record, "session", self.session)
        match getattr(record, "event", None):
            case LogEvent.WORKFLOW_STARTED:
                self.started = True
            case LogEvent.RUN_INFO:
                self._bar.start(record.stats["total"])
            case LogEvent.JOB_INFO:
                self._running[record.jobid] = record.rule_msg or ""
                self._subjects[record.jobid] = self._subject(record)
            case LogEvent.JOB_FINISHED:
                self._running.pop(record.job_id, None)
                self._failed.pop(record.job_id, None)
                self._bar.advance()
            case LogEvent.JOB_ERROR:
                self._running.pop(record.jobid, None)
                subject = self._subjects[record.jobid]
                self._failed[record.jobid] = _reason(record, subject, self._folder)
            case None if str(record.msg).startswith("Terminating processes on user request"):
                self._stopped = True
            case _ if record.levelno >= logging.ERROR:
                self._errors.append(_WHERE.sub("", str(record.msg)).strip())
        self._bar.describe(next(iter(self._running.values()), ""), len(self._failed))
        return True

    def faults(self) -> list[str]:
        """A reason for each estimator, study or record that failed; or else Snakemake's errors."""
        by_subject: dict[str, list[str]] = {}
        for job, reason in self._failed.items():
            by_subject.setdefault(self._subjects[job], []).append(reason)
        failures = [
            f"{subject}: {first}" + (f"\n  and {len(more):,} more of its jobs" if more else "")
            for subject, (first, *more) in by_subject.items()
        ]
        faults = [] if self._stopped else failures or self._errors[:1]
        return faults or ["the run was stopped; the same command resumes it"]

    def _subject(self, record: Any) -> str:
        if self.session and "hash" in record.wildcards:
            return self.session.plan.jobs[record.wildcards["hash"]].subject
        return record.rule_msg or f"rule {record.rule_name}"


def _reason(record: Any, subject: str, folder: Path) -> str:
    """What the job's log ends with, and what a cluster said about the job."""
    said = (record.rule_msg or "").partition("\n    sbatch call:")[0].strip()
    # A cluster adds its own log to those of a job that it took. Any other log is an earlier run's.
    logs = [Path(path) for path in record.log] if not said or len(record.log) > 1 else []
    text = logs[0].read_text(errors="replace").strip() if logs and logs[0].exists() else ""
    _, explained, ending = text.rpartition(f"error: {subject}: ")
    if not explained:
        last = text.rpartition("\n")[2]
        ending = " ".join(filter(None, (said, last))) or _SILENT
    return ending + "".join(f"\n  log: {folder / path}" for path in logs if path.exists())
