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

FAILS_ONCE = """
import pathlib

def f(H, y):
    if not pathlib.Path("tried").exists():
        pathlib.Path("tried").touch()
        raise MemoryError
    return 0.1 * H.T @ y
"""
THEN_LIST_JOBS = '"$@" && squeue --states all --noheader --format "granted %T %m"'


def test_slurm_gives_the_local_tables_and_retries_with_more_memory(tmp_path):
    estimators = ["omp", "bice-omp", "mine.py:f"]
    local, cluster = (Project(tmp_path / name, estimators=estimators) for name in ("a", "b"))
    for project in (local, cluster):
        (project.folder / "mine.py").write_text(FAILS_ONCE)
    (local.folder / "tried").touch()
    local.run()
    code, log = cluster.attempt(
        *("--profile", ROOT / "profiles/slurm"),
        *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
        prefix=[ROOT / ".ci/with-slurm", "sh", "-c", THEN_LIST_JOBS, "sh"],
    )
    assert code == 0, log
    assert_same(cluster.results(), local.results())
    # Eight jobs go in five submissions, and one is repeated.
    assert len(re.findall("has been submitted with SLURM jobid", log)) == 6
    (refused,) = re.findall(r"granted FAILED (\d+)M", log)
    retry = rf"rule solve:(\n {{8}}.*)*mem_mb={2 * int(refused)},"
    assert re.search(retry, log), log
    assert f"granted COMPLETED {2 * int(refused)}M" in log
