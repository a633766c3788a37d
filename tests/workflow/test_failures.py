"""However a job ends, the run names the cause; and a signal ends a run whose job hangs."""

import logging
import os
import re
import signal
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import psutil
import pytest
from snakemake_interface_logger_plugins.common import LogEvent
from workflow.project import SCENE, TABLES, Project

from basis_mismatch.workflow.failures import Failures
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.supervisor import FAILED

ENDINGS = {
    "crashes": ("ctypes.string_at(0)", r"died of SIGSEGV \(segmentation fault\) on trial 1 "),
    "aborts": ("os.abort()", r"died of SIGABRT .* on trial 1 "),
    "killed": ("os.kill(os.getpid(), 9)", r"was killed \(SIGKILL\) on trial 1 .*memory"),
    "leaves": ("os._exit(0)", "ended its process with exit code 0 on trial 1 "),
    "interrupts": ("raise KeyboardInterrupt", "raised KeyboardInterrupt"),
    "writes": ("os.write(os.open('/dev/full', 1), b'0')", "raised OSError .*No space left"),
}
ESTIMATOR = """
import ctypes, os, resource
calls = []

def {name}(y):
    print("error: not the cause", end="", flush=True)
    calls.append(y)
    if len(calls) == 2:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        {ending}
    return float("nan")
"""
HANGS = """
import os, signal, subprocess, time

def f(y):
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"])
    os.symlink(f"{os.getpid()} {child.pid}", "hanging")
    time.sleep(600)
"""
MODULE = """
from basis_mismatch.workflow.project import SNAKEFILE
configfile: "study.yaml"
module sparse:
    snakefile: SNAKEFILE
    config: config
use rule * from sparse as sparse_*
"""


@pytest.mark.slow
def test_each_way_to_end_is_listed_with_its_cause_and_a_change_of_folder_does_no_harm(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "away").mkdir()
    (tmp_path / "mine.py").write_text(
        "".join(ESTIMATOR.format(name=name, ending=text) for name, (text, _) in ENDINGS.items())
    )
    moves = ESTIMATOR.format(name="f", ending="os.chdir('..'); os.chdir('away'); os.chdir('/')")
    (tmp_path / "moves.py").write_text(f"{moves}os.chdir('away')")
    failing = SCENE | {"estimators": [f"mine.py:{name}" for name in ENDINGS]}
    project.write_config(studies={"t": SCENE | {"estimators": "moves.py:f"}, "s": failing})
    done = project.cli("run", "study.yaml", *TABLES)
    assert (done.returncode, done.stdout) == (1, "results/t/summary.csv\n"), done.stderr
    assert not list((tmp_path / "away").iterdir())
    pattern = r"^error: study 's': estimator 'mine.py:(\w+)': (.*)\n  log: (.*)"
    listed = {name: rest for name, *rest in re.findall(pattern, done.stderr, re.M)}
    assert listed.keys() == ENDINGS.keys(), done.stderr
    for name, (_, cause) in ENDINGS.items():
        assert re.match(cause, listed[name][0]), done.stderr
    assert "not the cause" not in done.stderr
    assert re.search(
        r'mine.py", line \d+ in crashes', (tmp_path / listed["crashes"][1]).read_text()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "number"),
    [
        (["basis-mismatch", "run", "study.yaml"], signal.SIGTERM),
        (["basis-mismatch", "run", "study.yaml"], signal.SIGINT),
        (["snakemake", "--cores", "1", "sparse_all"], signal.SIGTERM),
    ],
)
def test_a_signal_ends_a_job_that_hangs_with_its_children_and_frees_the_lock(
    tmp_path, words, number
):
    project = Project(tmp_path)
    project.write_config(studies={"s": SCENE | {"estimators": "mine.py:f"}})
    (tmp_path / "mine.py").write_text(HANGS)
    (tmp_path / "Snakefile").write_text(MODULE)
    run = project.start(*words)
    while not (tmp_path / "hanging").is_symlink():
        assert not run.has_ended(0.05), run.wait().stderr
    family = [psutil.Process(int(pid)) for pid in (tmp_path / "hanging").readlink().name.split()]
    os.kill(run.pid, number)
    done = run.wait(120)
    assert done.returncode == 1
    if words[0] == "basis-mismatch":
        assert done.stderr == "error: the run was stopped; the same command resumes it\n"
    deadline = time.monotonic() + 60
    while any(each.is_running() and each.status() != "zombie" for each in family):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    (tmp_path / "Snakefile").unlink()
    assert project.attempt("--delete-all-output")[0] == 0


@pytest.mark.slow
def test_snakemake_shows_the_reason_and_not_the_whole_log(tmp_path):
    project = Project(tmp_path)
    project.write_config(studies={"s": SCENE | {"estimators": "mine.py:f"}})
    (tmp_path / "mine.py").write_text("def f(y):\n    print('chatter\\n' * 10**5)\n    1 / 0")
    code, log = project.attempt()
    assert code == 1
    assert "error: study 's': estimator 'mine.py:f': raised ZeroDivisionError on trial 0" in log
    assert "chatter" not in log


def reasons(results, *events):
    """For a job whose log is `results/.work/job.log`, after these events."""
    failures = Failures(Plan(None), results)
    job = {"jobid": 1, "log": [str(results / ".work/job.log")], "wildcards": {}, "rule_msg": None}
    for event in ({"event": LogEvent.JOB_INFO, "rule_msg": "job"}, *events):
        failures.filter(logging.makeLogRecord(job | event))
    return [reason.partition("\n")[0] for reason in failures.reasons(Path())]


def test_only_the_end_of_a_huge_log_is_read(tmp_path):
    (tmp_path / ".work").mkdir()
    with (tmp_path / ".work/job.log").open("wb") as log:
        log.seek(300 * 10**6)
        log.write(f"{FAILED}this".encode())
    tracemalloc.start()
    try:
        assert reasons(tmp_path, {"event": LogEvent.JOB_ERROR}) == ["job: this"]
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_job_without_a_reason_is_not_given_one(tmp_path):
    (tmp_path / ".work").mkdir()
    (tmp_path / ".work/job.log").write_text("error: my last words")
    (reason,) = reasons(tmp_path, {"event": LogEvent.JOB_ERROR})
    assert reason.startswith("job: the job ended without giving a reason")
    missing = {"event": LogEvent.ERROR, "msg": 'MissingOutputException in x:\nGone\n  File "y"'}
    assert reasons(tmp_path, missing) == ["job: Gone"]


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_log_that_fills_the_disk_still_gets_the_reason(tmp_path):
    program = (
        "from basis_mismatch.workflow.supervisor import supervise\n"
        "supervise(lambda: print('chatter' * 10**5, flush=True))"
    )
    script = 'mount -t tmpfs -o size=16k none "$0"; "$@" > "$0/log" 2>&1; tail -c 200 "$0/log"'
    command = ["unshare", "--mount", "sh", "-c", script, tmp_path, sys.executable, "-c", program]
    assert f"{FAILED}[Errno 28] No space left" in subprocess.check_output(command, text=True)
