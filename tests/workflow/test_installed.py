import os
import subprocess
import sys

import pandas as pd
import pytest
from checkout import BYTECODE, ROOT
from workflow.project import SCENE, Project


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "my env"
    uv("venv", "--python", sys.executable, folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_study_in_a_folder_with_a_space(source, environment, tmp_path):
    project, series = Project(tmp_path / "my work"), ["omp", "bice-omp", "ecrb"]
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)
        package = next(tmp_path.glob("*.whl"))
    else:  # The solvers would be compiled once more.
        package, series = f"git+{ROOT.as_uri()}", ["esprit", "joint-crb"]
        scene = SCENE | {"snapshots": 10, "estimators": series[:1], "bounds": series[1:]}
        project.write_config(studies={"s": scene})
    uv("pip", "install", "--python", environment, "--reinstall-package", "basis-mismatch", package)

    place = {"cwd": project.folder, "env": os.environ | BYTECODE | {"PYTHONPATH": ""}, "text": True}
    command = environment / "bin/basis-mismatch"
    subprocess.run([command, "init", "starter.yaml"], **place, check=True)
    printed = subprocess.check_output([command, "run", "study.yaml", "--cores", "2"], **place)
    assert printed.splitlines()[-1] == "results/s/figure.png"
    summary = pd.read_parquet(project.folder / "results/s/summary.parquet")
    assert list(summary["series"].unique()) == series
