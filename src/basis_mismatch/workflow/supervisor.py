"""A job runs in a child process, so that its parent can say how it ended, and can end it."""

import faulthandler
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from basis_mismatch.studies.trials.progress import SharedText, whereabouts

# In a job's log, the reason for its failure follows this.
FAILED = "The job failed: "
_DONE = "done"
STOPS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_GRACE_SECONDS = 2.0


def supervise(job: Callable[[], object]) -> NoReturn:
    """Run `job`, and exit with 0 only if it returned."""
    outcome = SharedText()
    stops = {stop for stop in STOPS if signal.getsignal(stop) != signal.SIG_IGN}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    try:
        child = os.fork()
    except OSError as error:
        fail(str(error))
    if not child:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        outcome.write(_attempt(job))
        sys.exit()
    for stop in stops:
        signal.signal(stop, _stop)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if outcome.read() == _DONE:
        sys.exit()
    fail(outcome.read() or _death(code, whereabouts.read()))


def fail(reason: str) -> NoReturn:
    """End a job with its reason in the log, which is standard output."""
    line = f"\n{FAILED}{reason}\n".encode(errors="replace")
    with suppress(OSError):
        try:
            written = os.write(1, line)
        except OSError:
            written = 0
        if written < len(line):  # The disk is full, so the reason takes the place of the output.
            os.ftruncate(1, 0)
            os.pwrite(1, line, 0)
    sys.exit(1)


def _attempt(job: Callable[[], object]) -> str:
    faulthandler.enable()
    try:
        job()
    except (ValueError, TypeError, OSError, MemoryError) as error:
        return str(error) or "out of memory"
    except BaseException as error:
        with suppress(OSError):
            traceback.print_exc()
        return f"raised {type(error).__name__}: {error}".removesuffix(": ")
    return _DONE


def _death(code: int, where: str) -> str:
    """Why a child that left no reason has ended, from its exit code or its negative signal."""
    where = where and f" {where}"
    if code >= 0:
        return f"ended its process with exit code {code}{where}, without a result"
    if code == -signal.SIGKILL:
        return f"was killed (SIGKILL){where}, as happens when memory runs out"
    name = next((each.name for each in signal.Signals if each == -code), f"signal {-code}")
    meaning = (signal.strsignal(-code) or "").partition(":")[0].lower()
    return f"died of {name} ({meaning}){where}"


def _stop(number: int, _: object) -> None:
    """End the job and all that it started, by force if need be."""
    import psutil

    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    family = psutil.Process().children(recursive=True)

    def is_alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in family:
        with suppress(psutil.Error):
            process.kill()
    sys.exit(128 + number)
