"""A copy of the project, for tests that edit it or run in it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Checkout:
    """The project in `folder`. Its commands use the copy's source and this environment."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(ROOT, folder, ignore=_generated)
        self.environment = os.environ | {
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
    """Environments, results and caches, apart from compiled code, which is slow to make again."""
    if Path(folder) != ROOT:
        return []
    hidden = [name for name in names if name.startswith(".") and name not in (".ci", ".gitignore")]
    return [*hidden, "results", "site", "dist", "uv.lock"]
