"""Numba's cache: renewed by an edit to a callee, and not needed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src/basis_mismatch"
HEAD = "from basis_mismatch.compiled import compiled\n"
CALLER = "from basis_mismatch.callee import g\n@compiled()\ndef f(): return g()"
PROGRAM = "from basis_mismatch.caller import f; print(f(), len(f.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "basis_mismatch"
    folder.mkdir()
    for name in ("compiled.py", "fingerprint.py"):
        shutil.copy(PACKAGE / name, folder)
    (folder / "__init__.py").touch()
    (folder / "caller.py").write_text(HEAD + CALLER)
    return folder


def answer(package, value, **variables):
    (package / "callee.py").write_text(f"{HEAD}@compiled()\ndef g(): return {value}")
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.check_output(command, cwd=package.parent, env=environment, text=True).strip()


@pytest.mark.slow
def test_the_cache_serves_until_a_callee_in_another_file_changes(package):
    assert [answer(package, value) for value in (1, 1, 2)] == ["1 0", "1 1", "2 0"]


@pytest.mark.slow
def test_nothing_needs_to_be_writable(package):
    blocked = package / "__pycache__"
    blocked.touch()  # Not even root can make a folder of it.
    assert answer(package, 1, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "1 0"


def test_a_callee_is_not_compiled_again_for_each_constant(package):
    source = "@compiled()\ndef g(n): return n\n@compiled()\ndef f(n): return g(0) + g(1) + g(n)"
    (package / "caller.py").write_text(HEAD + source)
    program = "from basis_mismatch.caller import f, g; print(f(2), len(g.signatures))"
    command = [sys.executable, "-B", "-c", program]
    assert subprocess.check_output(command, cwd=package.parent, text=True).strip() == "3 1"
