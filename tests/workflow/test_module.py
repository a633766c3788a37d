"""The workflow as a module of another, as docs/workflow.md shows it."""

import re

import pandas as pd
import pytest
from workflow.project import ROOT, Project

pytestmark = pytest.mark.slow
(EXAMPLE,) = re.findall(
    r"^```snakemake\n(.*?)^```", (ROOT / "docs/workflow.md").read_text("utf-8"), re.M | re.S
)
RENAMED = """
from basis_mismatch.workflow.project import SNAKEFILE

configfile: "study.yaml"

module sparse:
    snakefile: SNAKEFILE
    config: config
    prefix: "theirs"

use rule * from sparse as sparse_*

use rule bounds from sparse as sparse_bounds with:
    threads: 2
"""


def snakemake(project, *targets):
    done = project.start("snakemake", *targets, "--cores", "2").wait()
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_rule_of_the_users_follows_our_tables(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "Snakefile").write_text(EXAMPLE)
    for label in ("first", "second"):
        project.configure(estimators=[{"name": "oracle", "label": label}], bounds=[])
        snakemake(project)
        best = pd.read_csv(tmp_path / "best/s.csv")
        summary = pd.read_parquet(tmp_path / "results/s/summary.parquet")
        assert best["series"].tolist() == [label]
        assert best["value"].tolist() == pytest.approx([summary["value"].min()])
    assert "Nothing to be done" in snakemake(project)


def test_the_rules_can_be_renamed_changed_and_moved(tmp_path):
    project = Project(tmp_path, estimators=[])
    (tmp_path / "Snakefile").write_text(RENAMED)
    table = tmp_path / "theirs/results/s/summary.csv"
    for _ in range(2):
        snakemake(project, "sparse_all")
        assert "ecrb" in table.read_text()
        table.write_text("mine")
    assert table.with_name("summary.kept-1.csv").read_text() == "mine"
    assert not (tmp_path / "results").exists()
