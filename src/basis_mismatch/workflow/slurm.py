"""How the SLURM profile learns the states of its jobs."""

import shutil
import subprocess


def status_command() -> str:
    """`sacct` if it answers, and otherwise `squeue`.

    The plugin waits for ever for a job that `squeue` has forgotten. Left to itself it takes `sacct`
    wherever that is installed, and without accounting then waits for ever too.
    """
    question = ["sacct", "--clusters", "all", "--allocations", "--name", "basis-mismatch"]
    works = shutil.which("sacct") and subprocess.run(question, capture_output=True).returncode == 0
    return "sacct" if works else "squeue"
