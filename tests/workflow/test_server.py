"""Jobs that are forked from the run's server behave as those with a Python of their own."""

import os
import signal
import sys
import time

import psutil
import pytest
from workflow.project import SCENE, Project, assert_same

from basis_mismatch.workflow import execute, server

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]
LONG = SCENE | {"snapshots": 50, "snr_db": -10, "trials": 20_000, "estimators": "sparse-bayesian"}


def logs(project, rule):
    return [log.read_text() for log in project.folder.glob(f"results/.work/{rule}/*.log")]


def test_no_job_loads_numpy_and_the_results_are_the_same(tmp_path):
    project = Project(tmp_path)
    project.run(PYTHONPROFILEIMPORTTIME="1")
    (log,) = logs(project, "solve")
    assert " basis_mismatch.workflow.client\n" in log and " numpy\n" not in log
    assert_same(project.results(), project.results_from_nothing())


def test_a_users_code_is_the_first_to_load_its_libraries(tmp_path):
    (tmp_path / "own.py").write_text(
        "import sys\n"
        "def zeros(H, y):\n"
        "    assert 'matplotlib' not in sys.modules\n"
        "    return 0 * H[0]\n"
    )
    project = Project(tmp_path, estimators=["omp", "bice-omp", "own.py:zeros"])
    assert project.run()["solve"] == 2


def test_jobs_run_on_their_own_if_the_server_cannot_load(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import os, sys\nif {server.__name__!r} in sys.orig_argv:\n    os._exit(1)\n"
    )
    project = Project(tmp_path / "run")
    project.run(PYTHONPATH=str(tmp_path), PYTHONPROFILEIMPORTTIME="1")
    assert " numpy\n" in logs(project, "solve")[0]


@pytest.mark.parametrize("whom", ["the run", "the job"])
def test_nothing_outlives_a_run_that_is_ended(whom, tmp_path):
    project = Project(tmp_path)
    project.write_config(studies={"s": LONG})
    run, deadline = project.start("basis-mismatch", "run", "study.yaml"), time.monotonic() + 120
    try:
        family, forks = [], []
        while not forks and time.monotonic() < deadline and not run.has_ended(0.2):
            family = psutil.Process(run.pid).children(recursive=True)
            forks = [each for each in family if _is_a_busy_fork(each)]
        assert forks
        if whom == "the run":
            os.kill(run.pid, signal.SIGTERM)
        else:
            forks[0].kill()
            clients = [each for each in family if execute.__name__ in each.cmdline()]
            assert psutil.wait_procs(clients, 1)[0]
            os.kill(run.pid, signal.SIGTERM)
    finally:
        done = run.wait(60)
    assert done.returncode
    assert whom == "the run" or "was killed (SIGKILL)" in "".join(logs(project, "solve"))
    left = psutil.wait_procs(family, 5)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in left)


def _is_a_busy_fork(process):
    try:
        is_fork = server.__name__ in process.cmdline() and not process.children()
        is_fork &= server.__name__ in process.parent().cmdline()
        return is_fork and process.cpu_times().user > 1
    except psutil.Error:
        return False
