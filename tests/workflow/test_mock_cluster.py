"""The SLURM profile against stand-ins for SLURM's commands."""

import os

import pytest
from workflow.project import Project

pytestmark = pytest.mark.slow
COMMANDS = {
    "sinfo": "echo 'main*'",
    "scontrol": "echo 'MinJobAge = 300 sec'",
    "sacctmgr": "true",
    "scancel": "true",
    "squeue": "true",  # It has forgotten every job.
    "sacct": """case "$*" in *--name*) echo '17|TIMEOUT';; esac""",
}


def submit(project, sbatch):
    folder = project.folder / "bin"
    folder.mkdir(exist_ok=True)
    for name, script in (COMMANDS | {"sbatch": sbatch}).items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    options = ("--slurm", "--retries", "0", "--slurm-init-seconds-before-status-checks", "1")
    return project.cli("run", "study.yaml", *options, PATH=f"{folder}:{os.environ['PATH']}")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), estimators="oracle", bounds=[])
    project.run()
    return project, project.results()[1]


@pytest.mark.parametrize(
    ("sbatch", "reason"),
    [("echo 'over your quota' >&2; exit 1", "over your quota"), ("echo 17", "TIMEOUT")],
)
def test_a_job_that_is_refused_or_that_squeue_forgets_ends_the_run(finished, sbatch, reason):
    project, before = finished
    project.configure(estimators=[{"name": "oracle", "label": "new"}], bounds=[])
    done = submit(project, sbatch)
    assert done.returncode == 1
    assert done.stderr.startswith("error: study 's': SLURM")
    assert reason in done.stderr
    assert project.results()[1] == before
