"""A run that is killed, or runs out of disk, resumes with the command that started it."""

import fcntl
import os
import random
import re
import shutil
import signal

import pytest
from workflow.project import Project, assert_same

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The results of a whole run."""
    return Project(tmp_path_factory.mktemp("unbroken")).results_from_nothing()


def test_twenty_kills(unbroken, tmp_path):
    """Each run is killed at a random one of its next few changes on disk, and the next resumes."""

    def files():
        return {(folder, name) for folder, _, names in os.walk(results) for name in names}

    project, rng, kills = Project(tmp_path), random.Random(0), 0
    results = tmp_path / "results"
    while kills < 20:
        seen, changes = files(), rng.randint(1, 8)
        run = project.start(*project.command())
        while changes and not run.has_ended(0.005):
            changes -= seen != (seen := files())
        if not run.has_ended():
            # Every other time the jobs live on, and race with the run that resumes.
            (os.killpg if kills % 2 else os.kill)(run.pid, signal.SIGKILL)
            kills += 1
        done = run.wait()
        if done.returncode != -signal.SIGKILL or kills == 20:
            assert done.returncode in (0, -signal.SIGKILL), done.stderr
            project.run()
            assert_same(project.results(), unbroken)
            assert not list(results.rglob("*.kept-*"))
            shutil.rmtree(results, ignore_errors=True)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("kilobytes", [40, 160, 250])
def test_a_full_disk(unbroken, tmp_path, kilobytes):
    project = Project(tmp_path / "run")
    script = f"""
        mount -t tmpfs -o size={kilobytes}k none "$PWD" && cd "$PWD" && cp ../study.yaml .
        "$@" 2> ../said && exit 9
        mount -o remount,size=50m "$PWD" && "$@" && cp -r results ..
    """
    shutil.copy(project.folder / "study.yaml", tmp_path)
    done = project.cli("run", "study.yaml", prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    assert done.returncode == 0, done.stderr
    (tmp_path / "results").rename(project.folder / "results")
    assert_same(project.results(), unbroken)
    said = (tmp_path / "said").read_text()
    errors = [line for line in said.splitlines() if line.startswith("error:")]
    # The plan refuses what plainly has no room.
    assert errors and all(
        re.search("No space left on device|disk has room for", e) for e in errors
    ), said
    assert "Traceback" not in said


@pytest.mark.parametrize("arguments", [(), ("--delete-all-output",)])
def test_a_second_run_in_the_same_folder_is_refused(tmp_path, arguments):
    project = Project(tmp_path)
    for name in (".work/lock", "s/summary.csv"):
        (tmp_path / "results" / name).parent.mkdir(parents=True)
        (tmp_path / "results" / name).touch()
    with (tmp_path / "results/.work/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        code, log = project.attempt(*arguments)
        assert project.attempt("--dry-run")[0] == 0
    assert code == 1
    assert "another run is at work" in log
    assert "Traceback" not in log
    assert (tmp_path / "results/s/summary.csv").exists()
