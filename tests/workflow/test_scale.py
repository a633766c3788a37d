"""The memory that jobs take: flat in the trials, and near what the plan expects."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from studies import helpers
from studies.helpers import scene, small

from basis_mismatch.workflow.planning import make_plan

pytestmark = pytest.mark.slow

# The peak memory of the largest process in a tree of them.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peaks(config, *rules):
    """For the last job of each rule, its MB in a process of its own, and the plan's estimate."""
    helpers.run(config)
    jobs, found = {job.rule: job for job in make_plan(config).jobs.values()}, []
    for job in map(jobs.get, rules):
        Path("spec").write_text(replace(job, family="").text())
        paths = [f"{name}={path}" for name, path in helpers.paths(job).items()]
        command = [sys.executable, "-m", "basis_mismatch.workflow.execute", "spec", *paths]
        used = int(subprocess.check_output([sys.executable, "-c", PEAK, *command])) / 1000
        found.append((used, job.memory))
    return found


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_ten_times_the_trials_take_no_more_memory():
    study = {"sweep": {"snr_db": list(range(40))}, "realisations": 2, "bounds": ["ecrb"]}
    study |= {"estimators": ["oracle"], "kernel": None, "mismatch": None}
    few, many = (peaks(small(**study, trials=n), "score", "aggregate") for n in (2000, 20_000))
    for (before, _), (after, expected) in zip(few, many, strict=True):
        assert after < 1.2 * before
        assert 1 / 3 < after / expected < 3


LONG = {"kernel": {"name": "tone", "samples": 1500}, "trials": 1}
SENSORS = {"model": "sensors", "gain_std": 0.1, "phase_std": 0.1}


@pytest.mark.parametrize(
    ("config", "rule"),
    [
        (scene(**LONG, snapshots=3), "solve"),
        (scene(**LONG, estimators=[{"name": "omp", "oversampling": 6}]), "solve"),
        (scene(**LONG, estimators=[], bounds=["joint-crb"], mismatch=SENSORS), "bounds"),
    ],
    ids=["esprit", "omp", "hybrid bound"],
)
def test_the_plan_knows_a_jobs_memory_within_a_factor_of_three(config, rule):
    ((used, expected),) = peaks(config, rule)
    assert 1 / 3 < used / expected < 1.2
