"""Ending a run on a signal. On SIGTERM, Snakemake would wait for its jobs, even one that hangs."""

import signal
import threading
import time
from contextlib import suppress

import psutil

from basis_mismatch.workflow import execute


def stop_on_signals() -> None:
    """From now on, SIGTERM and SIGINT end our jobs, and interrupt Snakemake as Ctrl-C does."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGINT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, _stop)


def _stop(*_: object) -> None:
    threading.Thread(target=_end_jobs, daemon=True).start()
    raise KeyboardInterrupt  # on which Snakemake cancels a cluster's jobs


def _end_jobs() -> None:
    """It goes on until the run is over, since a job may be just about to start."""
    while True:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if execute.__name__ in process.cmdline():
                    process.terminate()
        time.sleep(0.2)
