"""A fork server for the jobs of a local run, which then need not load the libraries one by one."""

import atexit
import gc
import importlib
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from basis_mismatch.fingerprint import fingerprint
from basis_mismatch.workflow import execute
from basis_mismatch.workflow.client import ADDRESS, can_be_forked, is_ours
from basis_mismatch.workflow.spec import Spec

# Loading takes as long as a few jobs.
_FEWEST_JOBS = 6
# Snakemake sets these for each job, and libraries read them as they load.
_ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}


def start(jobs: list[Spec]) -> subprocess.Popen | None:
    """Start a server if it pays for these jobs. It ends with this process.

    Only on Linux is it safe to fork a process that has used the numerical libraries.
    """
    jobs = list(filter(can_be_forked, jobs))
    if len(jobs) < _FEWEST_JOBS or sys.platform != "linux":
        return None
    modules = sorted({module for job in jobs for module in job.modules})
    with suppress(OSError), socket.socket(socket.AF_UNIX) as listener:
        listener.bind("")  # Linux chooses an abstract address, which needs no file.
        listener.listen(socket.SOMAXCONN)  # The first jobs wait until it has loaded.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *modules],
            stdin=subprocess.PIPE,  # It is closed even if this process is killed.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # Without a server, each job reports the same fault.
            pass_fds=[listener.fileno()],
            env=os.environ | _ONE_THREAD,
        )
        atexit.register(server.send_signal, signal.SIGINT)  # It may still be loading.
        os.environ[ADDRESS] = listener.getsockname()[1:].decode()
        return server
    return None


def _load(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)
    fingerprint(*modules)
    fingerprint.cache_clear()  # A job reads the source again, and parses only what has changed.
    if execute.module_of("measure") in modules:
        _analyse_an_example()
    if numba := sys.modules.get("numba"):
        numba.core.registry.cpu_target.target_context.refresh()  # as the first compiled call does
    gc.freeze()


def _analyse_an_example() -> None:
    """It loads the readers, the compiled code, the fonts and all else that waits for its use."""
    from basis_mismatch.measurements.examples import tone
    from basis_mismatch.measurements.job import run_record
    from basis_mismatch.measurements.settings import Record

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "tone.csv")).write_bytes(tone().content)
        run_record(Record(file=file, kernel="sinusoid"), Path(folder))


def _next_job(listener: socket.socket) -> socket.socket:
    """Serve until the run ends. This returns only in a fork, with the connection to its client."""
    ended_children = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while 0 not in select.select([0, listener.fileno()], [], [])[0]:
        connection = listener.accept()[0]
        if is_ours(connection) and not os.fork():
            signal.signal(signal.SIGCHLD, ended_children)
            listener.close()
            return connection
        connection.close()
    sys.exit()


def _run(connection: socket.socket) -> None:
    """Take the client's streams, folder and environment, and tell it the job's exit code."""
    supervisor = os.getpid()
    for number, stream in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    connection.sendall(b"%d\n" % supervisor)
    words, folder, environment = json.loads(connection.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    try:
        execute.run(words)
    except SystemExit as end:
        if os.getpid() == supervisor:
            connection.sendall(f"{end.code or 0}\n".encode())
    finally:
        sys.stdout.flush()
        os._exit(0)  # The end of an interpreter would touch, and so copy, all that was loaded.


if __name__ == "__main__":
    _load(sys.argv[2:])
    _run(_next_job(socket.socket(fileno=int(sys.argv[1]))))
