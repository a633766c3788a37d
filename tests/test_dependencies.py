"""The requirements admit what is tested, refuse what is harmful, and resolve to wheels."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
from checkout import ROOT
from packaging.requirements import Requirement
from packaging.version import Version

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ON_LINUX = {
    one.name: one.specifier
    for one in map(Requirement, PROJECT["dependencies"])
    if not one.marker or one.marker.evaluate({"sys_platform": "linux"})
}
TESTED = dict(
    line.split("==")
    for line in (ROOT / "tested-versions.txt").read_text(encoding="utf-8").splitlines()
    if not line.startswith("#")
)


def test_every_requirement_admits_its_tested_version():
    assert [name for name, allowed in ON_LINUX.items() if TESTED[name] not in allowed] == []


def test_scipy_is_no_release_that_corrupts_the_heap():
    assert list(ON_LINUX["scipy"].filter(["1.15.0", "1.15.1", "1.15.2", "1.15.3"])) == ["1.15.3"]


def test_numba_is_no_newer_than_the_tested_release():
    tested = Version(TESTED["numba"])
    assert f"{tested.major}.{tested.minor + 1}.0" not in ON_LINUX["numba"]


def uv(folder, *arguments):
    done = subprocess.run(
        [sys.executable, "-m", "uv", *arguments, "--python", sys.executable],
        cwd=folder,
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A folder with the versions that the README's commands would choose in a new clone."""
    folder = tmp_path_factory.mktemp("locked")
    shutil.copy(ROOT / "pyproject.toml", folder)
    options = "--group", "test", "--all-extras", "--no-emit-project", "--no-hashes"
    uv(folder, "export", *options, "--output-file", "chosen.txt")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("system", ["apple-darwin", "manylinux_2_28"])
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_the_readmes_commands_need_no_compiler(locked, processor, system, python):
    target = "--python-platform", f"{processor}-{system}", "--python-version", python
    # connection-pool, which Snakemake needs, is plain Python without a wheel.
    wheels = "--only-binary", ":all:", "--no-binary", "connection-pool"
    assert "numba==" in uv(locked, "pip", "compile", "--no-deps", "chosen.txt", *target, *wheels)
