import math
import os
import re
import shutil

import pytest
import yaml
from workflow.project import ROOT, STUDY, Project, assert_same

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
SOON = ("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2")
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
        *SOON,
        prefix=[ROOT / ".ci/with-slurm", "sh", "-c", THEN_LIST_JOBS, "sh"],
    )
    assert code == 0, log
    assert_same(cluster.results(), local.results())
    # There are eight jobs, and one is repeated.
    assert len(re.findall("has been submitted with SLURM jobid", log)) == 9
    (refused,) = re.findall(r"granted FAILED (\d+)M", log)
    assert f"granted COMPLETED {2 * int(refused)}M" in log


def test_a_refused_or_failed_job_keeps_the_results_and_says_why(tmp_path):
    def record(rows):
        lines = (f"{t},{math.cos(t) + 0.01 * math.sin(t * t)}" for t in range(rows))
        (tmp_path / "r.csv").write_text("t,v\n" + "\n".join(lines))

    def configure(label):
        study = STUDY | {"estimators": [{"name": "oracle", "label": label}], "bounds": []}
        records = {"r": {"file": "r.csv", "kernel": "sinusoid", "x": "t", "y": "v"}}
        config = {"studies": {"s": study}, "records": records}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))

    def results():
        return {path: path.read_bytes() for path in tmp_path.glob("results/[!.]*/**/*.*")}

    def submit(*options):
        arguments = ("run", "study.yaml", "--slurm", "--retries", "0", *SOON, *options)
        done = project.cli(*arguments, prefix=[ROOT / ".ci/with-slurm"])
        assert done.returncode == 1
        assert results() == before
        return done.stderr

    project = Project(tmp_path)
    record(100)
    configure("old")
    project.run()
    before = results()
    assert len(before) == 13

    configure("new")
    said = submit("--set-resources", "aggregate:mem_mb=900000000")
    assert re.search("error: study 's': SLURM sbatch failed.*Memory specification", said), said

    configure("old")
    record(1)
    said = submit()
    assert re.search(r"error: record 'r': .*\n  log: results/.work/measure/", said), said
    assert "SLURM-job" not in said
