"""Snakemake's private members are used in one place, and only in the releases that are tested."""

import re
import tomllib
from importlib.metadata import version

from checkout import ROOT
from packaging.requirements import Requirement
from packaging.version import Version

PRIVATE = "checkpoint_target|forcefiles|job_rate_limiter|modify_path|delete_output|needrun_jobs"


def test_only_the_adapter_names_them():
    files = [ROOT / "Snakefile", *ROOT.glob("workflow/rules/*"), *ROOT.glob("src/**/*.py")]
    users = [path.name for path in files if re.search(PRIVATE, path.read_text(encoding="utf-8"))]
    assert users == ["internals.py"]


def test_the_next_minor_release_is_not_allowed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    allowed = {one.name: one.specifier for one in map(Requirement, project["dependencies"])}
    tested = Version(version("snakemake"))
    assert tested in allowed["snakemake"]
    assert f"{tested.major}.{tested.minor + 1}.0" not in allowed["snakemake"]
