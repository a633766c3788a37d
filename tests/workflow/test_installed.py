import os
import subprocess
import sys

import pandas as pd
import pytest
from checkout import BYTECODE, ROOT
from workflow.project import Project


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_study_in_a_folder_with_a_space(source, tmp_path):
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    environment = tmp_path / "my env"
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, package)

    project = Project(tmp_path / "my work")
    place = {"cwd": project.folder, "env": os.environ | BYTECODE | {"PYTHONPATH": ""}, "text": True}
    command = environment / "bin/basis-mismatch"
    subprocess.run([command, "init", "starter.yaml"], **place, check=True)
    printed = subprocess.check_output([command, "run", "study.yaml", "--cores", "2"], **place)
    assert printed.splitlines()[-1] == "results/s/figure.png"
    summary = pd.read_parquet(project.folder / "results/s/summary.parquet")
    assert list(summary["series"].unique()) == ["omp", "bice-omp", "ecrb"]
