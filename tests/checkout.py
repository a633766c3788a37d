"""A copy of the project, for tests that edit it or run in it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Without bytecode, each process of a test would compile every module that it imports.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


class Checkout:
    """The project in `folder`. Its commands use the copy's source and this environment."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT, folder, ignore=_generated)
        _share_compiled_code(folder)
        self.environment = os.environ | {
            **BYTECODE,
            "PYTHONPATH": str(folder / "src"),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }

    def attempt(self, script):
        """The exit code of a shell script, and all that it printed."""
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.environment,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=1500,
        )
        return done.returncode, done.stdout

    def run(self, script):
        code, output = self.attempt(script)
        assert code == 0, f"{script}\n{output}"
        return output

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def append(self, name, text):
        self.write(name, (self.folder / name).read_text(encoding="utf-8") + text)


def _generated(folder, names):
    """Environments, results and caches."""
    if Path(folder) != ROOT:
        return ["__pycache__"]
    hidden = [name for name in names if name.startswith(".") and name not in (".ci", ".gitignore")]
    return [*hidden, "results", "site", "dist", "uv.lock"]


def _share_compiled_code(copy):
    """Let numba compile each function once, for the project and all its copies.

    An edit in a copy does no harm: a function's name in the cache holds its source's fingerprint.
    """
    for package in (copy / "src").rglob("__init__.py"):
        cache = package.with_name("__pycache__")
        shared = ROOT / cache.relative_to(copy)
        shared.mkdir(exist_ok=True)
        cache.symlink_to(shared)
