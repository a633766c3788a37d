"""One run at a time in a folder of results. Unlike Snakemake's, this lock ends with its process."""

import fcntl
import os
from functools import cache
from pathlib import Path

from basis_mismatch.atomic import remove_partial_files


@cache  # Snakemake reads a module's Snakefile again at each `use rule`.
def lock(results: Path) -> None:
    """Hold `results` from now on, and clear away what a killed run left half written."""
    (results / ".work").mkdir(parents=True, exist_ok=True)
    descriptor = os.open(results / ".work/lock", os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise ValueError(f"another run is at work in {results}") from None
    remove_partial_files(results)
