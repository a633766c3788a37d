"""Why jobs failed, from Snakemake's events and the ends of the jobs' logs."""

import errno
import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.stopping import stop_on_signals
from basis_mismatch.workflow.supervisor import FAILED

_TAIL_BYTES = 2**16
_SILENT = "the job ended without giving a reason, as when it is killed from outside"
# Around an error's message, Snakemake says where in the code it was raised.
_WHERE = re.compile(r'\A\w+(Error|Exception)\b.*:\n|\n  File ".*')


def without_stack(message: str) -> str:
    """An error in Snakemake's log, without the places in the code."""
    if re.match(r"[\s+]*(Exception Group )?Traceback", message):
        return re.findall(r"^[\s|]*\w[\w.]*(?::.*)?$", message, re.M)[-1].strip("| \n")
    return _WHERE.sub("", message).strip()


class Failures(logging.Filter):
    """Follows the jobs of `plan` in Snakemake's log, and adds the reason for each failure to it.

    It is a filter because Snakemake removes other handlers, and calls no hooks of a module.
    """

    def __init__(self, plan: Plan, results: Path) -> None:
        super().__init__()
        self._plan, self._work = plan, results / ".work"
        self._running: dict[int, tuple[str, Path]] = {}
        self._failed: dict[int, tuple[str, str, list[Path]]] = {}
        self._error = _SILENT

    def install(self) -> bool:
        """Start to follow the log. False if this replaces another for the same results.

        Snakemake reads a module's Snakefile again at each `use rule`.
        """
        earlier = [f for f in logger.filters if isinstance(f, Failures) and f._work == self._work]
        for each in earlier:
            logger.removeFilter(each)
        logger.addFilter(self)
        return not earlier

    def filter(self, record: Any) -> bool:
        match getattr(record, "event", None):
            case LogEvent.JOB_STARTED:
                stop_on_signals()  # Snakemake has set its own handler by now.
            case LogEvent.JOB_INFO if record.log and Path(record.log[0]).is_relative_to(self._work):
                job = self._plan.jobs.get(record.wildcards.get("hash"))
                subject = job.subject if job else record.rule_msg
                self._running[record.jobid] = subject, Path(record.log[0])
            case LogEvent.JOB_FINISHED:
                self._running.pop(record.job_id, None)
                self._failed.pop(record.job_id, None)
            case LogEvent.JOB_ERROR:
                self._add(record.jobid, record.rule_msg, record.log[1:])
            case LogEvent.GROUP_ERROR:
                for member in record.job_error_info:
                    self._add(member["jobid"], None, record.aux_logs, in_group=True)
            case LogEvent.ERROR:
                self._error = without_stack(str(record.msg))
        return True

    def reasons(self, folder: Path) -> list[str]:
        """One for each estimator, study or record that failed, in a run in `folder` that is over.

        Snakemake reports no failure of a job whose command succeeded but left no output.
        """
        lost = {job: (subject, self._error, [log]) for job, (subject, log) in self._running.items()}
        by_subject: dict[str, list[str]] = {}
        for subject, reason, logs in (self._failed | lost).values():
            by_subject.setdefault(subject, []).append(_text(subject, reason, logs, folder))
        return [
            first + (f"\n  and {len(more):,} more of its jobs" if more else "")
            for first, *more in by_subject.values()
        ]

    def _add(
        self, job: int, said: str | None, cluster_logs: list[str], in_group: bool = False
    ) -> None:
        """`said` is what a cluster said about the job."""
        if job not in self._running:
            return
        subject, log = self._running.pop(job)
        said = (said or "").partition("\n    sbatch call:")[0].strip()
        # A cluster adds its own log to those of a job that it took. Otherwise ours is an old one.
        taken = not said or cluster_logs
        reason = _logged_reason(log) if taken else None
        if in_group and not reason:
            reason = "its group of jobs failed"
        logs = [path for path in (log, *map(Path, cluster_logs)) if taken and path.exists()]
        failure = subject, reason or said or _full_disk(self._work) or _SILENT, logs
        self._failed[job] = failure
        logger.error(f"error: {_text(*failure, Path())}")


def _text(subject: str, reason: str, logs: list[Path], folder: Path) -> str:
    return f"{subject}: {reason}" + "".join(f"\n  log: {folder / path}" for path in logs)


def _logged_reason(log: Path) -> str | None:
    """The reason that a job gave. Its log may be huge."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
            _, found, reason = file.read(_TAIL_BYTES).decode(errors="replace").rpartition(FAILED)
    except OSError:
        return None
    return reason.strip() if found else None


def _full_disk(folder: Path) -> str | None:
    """The system's words for it, if there is no room for a job's log."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(bytes(_TAIL_BYTES))
            file.write(b"0")  # The first write may stop short without an error.
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return os.strerror(error.errno)
    return None
