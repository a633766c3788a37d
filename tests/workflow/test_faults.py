"""A run that is killed, or runs out of disk, resumes with the command that started it."""

import contextlib
import fcntl
import os
import random
import signal
import subprocess
import time

import pytest
from workflow.project import Project, assert_same

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The results of a whole run, and how long one takes once all is compiled."""
    for _ in range(2):
        project = Project(tmp_path_factory.mktemp("unbroken"))
        start = time.monotonic()
        project.run()
    return project.results(), time.monotonic() - start


def test_twenty_kills(unbroken, tmp_path):
    results, duration = unbroken
    rng, kills = random.Random(0), 0
    while kills < 20:
        project = Project(tmp_path / str(rng.random()))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        run = subprocess.Popen(project.command(), **project.place, **quiet, start_new_session=True)
        with contextlib.suppress(subprocess.TimeoutExpired):
            run.wait(rng.uniform(0, duration))
        if run.returncode is None:
            # Every other time the jobs live on, and race with the run that resumes.
            (os.killpg if kills % 2 else os.kill)(run.pid, signal.SIGKILL)
            run.wait()
            kills += 1
        project.run()
        assert_same(project.results(), results)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("kilobytes", [40, 160, 250])
def test_a_full_disk(unbroken, tmp_path, kilobytes):
    project = Project(tmp_path)
    script = f"""
        mv study.yaml /dev/shm/$$.yaml && mount -t tmpfs -o size={kilobytes}k none "$PWD"
        cd "$PWD" && mv /dev/shm/$$.yaml study.yaml
        "$@" && exit 9
        mount -o remount,size=50m "$PWD" && "$@" && cp -r results "$OLDPWD.out"
    """
    project.run(prefix=("unshare", "--mount", "sh", "-c", script, "sh"))
    tmp_path.with_name(tmp_path.name + ".out").rename(tmp_path / "results")
    assert_same(project.results(), unbroken[0])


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
