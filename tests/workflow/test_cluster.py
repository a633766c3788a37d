import os
import re
import shutil

import pytest
from workflow.project import ROOT, Project, assert_same

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() or not shutil.which("slurmctld"), reason="needs root and SLURM"
    ),
]

# Stands in for a job that outgrows its first allocation.
HUNGRY = """
import os, pathlib

def f(H, y):
    if granted := os.environ.get("SLURM_MEM_PER_NODE"):
        note = pathlib.Path("granted")
        if not note.exists():
            note.write_text(granted)
        if int(granted) <= int(note.read_text()):
            raise MemoryError
    return 0.1 * H.T @ y
"""


def test_slurm_gives_the_local_tables_and_retries_with_more_memory(tmp_path):
    estimators = ["omp", "bice-omp", "mine.py:f"]
    local, cluster = (Project(tmp_path / name, estimators=estimators) for name in ("a", "b"))
    for project in (local, cluster):
        (project.folder / "mine.py").write_text(HUNGRY)
    local.run()
    code, log = cluster.attempt(
        *("--profile", ROOT / "profiles/slurm"),
        *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
        prefix=[ROOT / ".ci/with-slurm"],
    )
    assert code == 0, log
    assert (cluster.folder / "granted").exists()
    # Eight jobs go in five submissions, and one is repeated.
    assert len(re.findall("has been submitted with SLURM jobid", log)) == 6
    assert_same(cluster.results(), local.results())
