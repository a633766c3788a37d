"""A record's hash covers every file that its reader opens."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from workflow.project import Project

from basis_mismatch.workflow.execute import execute
from basis_mismatch.workflow.planning import make_plan

HALVES = ("r.sigmf-meta", "r.sigmf-data")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(cycles=0.1, rate=1000):
    t = np.arange(64)
    (np.exp(2j * np.pi * cycles * t) + 0.01 * np.sin(t * t)).astype("<c8").tofile(HALVES[1])
    about = {"core:datatype": "cf32_le", "core:sample_rate": rate, "core:version": "1.2.0"}
    meta = {"global": about, "captures": [{"core:sample_start": 0}], "annotations": []}
    Path(HALVES[0]).write_text(json.dumps(meta))


def job(file):
    return make_plan({"records": {"r": {"file": file, "kernel": "tone"}}}).results["measure", "r"]


@pytest.mark.parametrize("file", HALVES)
@pytest.mark.parametrize("change", [{"cycles": 0.2}, {"rate": 2000}])
def test_either_file_of_a_recording_counts_whichever_is_named(file, change):
    write()
    first = job(file)
    write(**change)
    assert job(file).hash != first.hash
    with pytest.raises(ValueError, match=r"r\.sigmf-\w+ changed during the run"):
        execute(first, folder=Path("out"))
    write()
    assert job(file).hash == first.hash


def test_a_file_that_comes_later_counts():
    write()
    whole = job(HALVES[0]).hash
    Path(HALVES[1]).unlink()
    assert job(HALVES[0]).hash != whole


@pytest.mark.slow
def test_new_samples_give_the_new_frequency(tmp_path):
    project = Project(tmp_path)
    project.write_config(records={"r": {"file": HALVES[0], "kernel": "tone", "sparsity": 1}})
    for cycles in (0.1, 0.2):
        write(cycles)
        assert project.run() == {"measure": 1}
        found = pd.read_csv("results/records/r/components.csv")["position"]
        assert found.tolist() == pytest.approx([1000 * cycles], abs=0.1)
