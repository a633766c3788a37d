"""How a job's process hands its work to the run's fork server, and stands in for it."""

import json
import os
import signal
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.supervisor import STOPS

# The variable of the environment that holds the server's address, if there is a server.
ADDRESS = "BASIS_MISMATCH_FORK_SERVER"


def can_be_forked(spec: Spec) -> bool:
    """A user's code gets a Python of its own, since it may set up libraries as it loads them."""
    return not any(file.path.endswith((".py", ".m")) for file in spec.user_files.values())


def is_ours(connection: socket.socket) -> bool:
    """Whether the other end belongs to this user. An abstract socket has no permissions."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def hand_over(words: list[str]) -> None:
    """Exit as the server's run of this command line does. Return if no server takes it."""
    if ADDRESS not in os.environ or os.environ.get("OMP_NUM_THREADS") != "1":
        return
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile() as answers:
        try:
            connection.connect(f"\0{os.environ[ADDRESS]}")
            if not is_ours(connection):
                return
            socket.send_fds(connection, [b"\0"], [0, 1, 2])
            job = int(answers.readline())
        except (OSError, ValueError):  # It has ended.
            return

        def forward(number: int, _: object) -> None:
            with suppress(ProcessLookupError):
                os.kill(job, number)

        for stop in STOPS:
            if signal.getsignal(stop) != signal.SIG_IGN:
                signal.signal(stop, forward)
        request = json.dumps([words, str(Path.cwd()), dict(os.environ)])
        connection.sendall(f"{request}\n".encode())
        sys.exit(int(answers.readline() or 1))
