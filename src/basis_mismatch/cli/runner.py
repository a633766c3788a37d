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
from basis_mismatch.workflow.failures import without_stack
from basis_mismatch.workflow.session import Session


@dataclass(frozen=True)
class Outcome:
    """How a run ended: what to know, what went wrong, and the results that are up to date."""

    success: bool
    notes: list[str]
    faults: list[str]
    results: list[Path]
    index: Path | None


def run_snakemake(arguments: list[str]) -> Outcome:
    """Run Snakemake with these arguments. Its log is shown if they ask for more than a run."""
    parser, args = _parsed(arguments)
    shown = args.dryrun or args.verbose or args.printshellcmds or args.logger
    held, folder = io.StringIO(), args.directory or Path()
    with Bar(hidden=bool(shown) or args.quiet is not None) as bar:
        events = _Events(bar, hide_errors=bool(shown) and not args.verbose)
        logger.addFilter(events)
        success = False
        with redirect_stderr(sys.stderr if shown else held), suppress(SystemExit):
            success = cli.args_to_api(args, parser)
        logger.removeFilter(events)
    if success and not events.started:  # such as --report or --delete-all-output
        print(held.getvalue(), end="", file=sys.stderr)
    notes, results, index = [], [], None
    if events.session and events.started and not args.dryrun:
        notes = [] if shown else events.session.notes
        with chdir(folder):
            results = [Path(folder, path) for path in events.session.finished()]
            with suppress(OSError):  # A job has reported a full disk.
                index = Path(folder, events.session.index()) if results else None
    return Outcome(success, notes, [] if success else events.faults(folder), results, index)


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
    """Follows a run in Snakemake's log. It is a filter because Snakemake removes other handlers.

    `hide_errors` keeps Snakemake's own account of an error, with its stack, out of the log.
    """

    def __init__(self, bar: Bar, hide_errors: bool) -> None:
        super().__init__()
        self.session: Session | None = None
        self.started = False
        self._bar, self._hide_errors = bar, hide_errors
        self._stopped = False
        self._running: dict[int, str] = {}
        self._failed: set[int] = set()
        self._errors: list[str] = []

    def filter(self, record: Any) -> bool:
        self.session = getattr(record, "session", self.session)
        match event := getattr(record, "event", None):
            case LogEvent.WORKFLOW_STARTED:
                self.started = True
            case LogEvent.RUN_INFO:
                self._bar.start(record.stats["total"])
            case LogEvent.JOB_INFO:
                self._running[record.jobid] = record.rule_msg or ""
            case LogEvent.JOB_FINISHED:
                self._running.pop(record.job_id, None)
                self._failed.discard(record.job_id)
                self._bar.advance()
            case LogEvent.JOB_ERROR:
                self._running.pop(record.jobid, None)
                self._failed.add(record.jobid)
            case None if str(record.msg).startswith("Terminating processes on user request"):
                self._stopped = True
            case _ if record.levelno >= logging.ERROR:
                self._errors.append(without_stack(str(record.msg)).removeprefix("error: "))
        self._bar.describe(next(iter(self._running.values()), ""), len(self._failed))
        return not (self._hide_errors and event == LogEvent.ERROR)

    def faults(self, folder: Path) -> list[str]:
        """A reason for each estimator, study or record that failed; or else Snakemake's error."""
        failures = self.session.failures.reasons(folder) if self.session else []
        faults = [] if self._stopped else failures or self._errors[:1]
        return faults or ["the run was stopped; the same command resumes it"]
