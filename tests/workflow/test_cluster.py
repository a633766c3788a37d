import os
import re
import shutil

import pandas as pd
import pytest
from studies.helpers import IN_OCTAVE
from workflow.project import ROOT, SCENE, STUDY, Project, assert_same, write_record

from basis_mismatch.tables import read_metadata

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
LEARNT = """
import basis_mismatch as bm

def learn(positions): return {"mean": positions.mean(0)}
def prior(y, trained): return bm.Components(trained["mean"])
"""
BEAM = """
import numpy as np
import basis_mismatch as bm

def beam(y, kernel, grid, sparsity):
    taper = np.loadtxt("taper.txt") + 0.01 * np.random.standard_normal(len(y))
    power = (abs(kernel.atoms(grid).conj().T * taper @ y) ** 2).sum(axis=1)
    peaks = np.flatnonzero((power > np.roll(power, 1)) & (power > np.roll(power, -1)))
    return bm.Components(grid[peaks[np.argsort(-power[peaks])[:sparsity]]])
"""
SOON = ("--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1")
THEN_LIST_JOBS = '"$@" && squeue --states all --noheader --format "granted %T %m"'


def test_slurm_gives_the_local_tables_and_retries_with_more_memory(tmp_path):
    estimators = ["omp", "bice-omp", "mine.py:f"]
    local, cluster = (Project(tmp_path / name, estimators=estimators) for name in ("a", "b"))
    for project in (local, cluster):
        (project.folder / "mine.py").write_text(FAILS_ONCE)
    (local.folder / "tried").touch()
    code, log = cluster.attempt(
        *("--profile", ROOT / "profiles/slurm"),
        *SOON,
        prefix=[ROOT / ".ci/with-slurm", "sh", "-c", THEN_LIST_JOBS, "sh"],
    )
    assert code == 0, log
    assert_same(cluster.results(), local.results_from_nothing())
    # There are nine jobs, and one is repeated.
    assert len(re.findall("has been submitted with SLURM jobid", log)) == 10
    (refused,) = re.findall(r"granted FAILED (\d+)M", log)
    assert f"granted COMPLETED {2 * int(refused)}M" in log


def test_a_scene_with_the_users_estimator_equals_the_local_run(tmp_path):
    estimators = [{"name": "mine.py:beam", "oversampling": 8}, "esprit"]
    scene = SCENE | {"snapshots": 10, "trials": 20, "estimators": estimators}
    scene |= {"snr_db": None, "sweep": {"snr_db": [0, 20]}, "bounds": ["stochastic-crb"]}
    local, cluster = (Project(tmp_path / name) for name in "ab")
    for project in (local, cluster):
        project.write_config(studies={"s": scene})
        (project.folder / "mine.py").write_text(BEAM)
        (project.folder / "taper.txt").write_text("1 2 3 3 3 3 2 1")
    local.run()
    arguments = ("run", "study.yaml", "--slurm", *SOON)
    done = cluster.cli(
        *arguments, prefix=[ROOT / ".ci/with-slurm", "sh", "-c", THEN_LIST_JOBS, "sh"]
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("granted COMPLETED") == 6
    assert_same(cluster.results(), local.results())
    tables = [project.folder / "results/s/summary.parquet" for project in (local, cluster)]
    assert read_metadata(tables[0]) == read_metadata(tables[1])
    assert list(read_metadata(tables[1])["files"]) == ["taper.txt"]
    assert (pd.read_parquet(tables[1])["rmse"] < 3).all()
    # What the nodes read is known on the login node.
    assert cluster.jobs() == {}
    (cluster.folder / "taper.txt").write_text("1 " * 8)
    assert cluster.jobs() == {"solve": 1, "score": 1, "aggregate": 1, "figures": 1}


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_octave_and_a_trained_method_score_as_they_do_locally(tmp_path):
    trained = {"name": "mine.py:prior", "train": {"function": "mine.py:learn", "trials": 5}}
    scene = SCENE | {"trials": 6, "estimators": ["strongest.m", trained], "bounds": []}
    local, cluster = (Project(tmp_path / name) for name in "ab")
    for project in (local, cluster):
        project.write_config(studies={"s": scene})
        (project.folder / "strongest.m").write_text(IN_OCTAVE)
        (project.folder / "mine.py").write_text(LEARNT)
    expected = local.results_from_nothing()
    done = cluster.cli("run", "study.yaml", "--slurm", *SOON, prefix=[ROOT / ".ci/with-slurm"])
    assert done.returncode == 0, done.stderr
    assert_same(cluster.results(), expected)


def test_a_refused_or_failed_job_keeps_the_results_and_says_why(tmp_path):
    def configure(label, rows=100):
        study = STUDY | {"estimators": [{"name": "oracle", "label": label}], "bounds": []}
        records = {"r": write_record(tmp_path / "r.csv", rows)}
        project.write_config(studies={"s": study}, records=records)

    def results():
        return {path: path.read_bytes() for path in tmp_path.glob("results/[!.]*/**/*.*")}

    def submit(*options):
        arguments = ("run", "study.yaml", "--slurm", "--retries", "0", *SOON, *options)
        done = project.cli(*arguments, prefix=[ROOT / ".ci/with-slurm"])
        assert done.returncode == 1
        assert results() == before
        return done.stderr

    project = Project(tmp_path)
    configure("old")
    project.run()
    before = results()
    assert len(before) == 14

    configure("new")
    said = submit("--set-resources", "aggregate:mem_mb=900000000")
    assert re.search("error: study 's': SLURM sbatch failed.*Memory specification", said), said

    configure("old", rows=1)
    said = submit()
    assert re.search(r"error: record 'r': .*\n  log: results/.work/measure/", said), said
    assert "SLURM-job" not in said
