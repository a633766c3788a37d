"""The examples in the documentation run as they stand."""

import re
from pathlib import Path

import numpy as np
import yaml
from studies.helpers import ROOT, rows, run, small

from basis_mismatch.workflow.planning import make_plan


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_readmes_program_does_what_its_comments_say():
    names = {}
    exec(blocks("README.md", "python")[0], names)
    errors = [
        abs(amplitudes - [1, -0.5]).max()
        for amplitudes in (
            names["greedy"].values,
            names["corrected"].values,
            names["fit"].amplitudes,
        )
    ]
    assert errors[0] > errors[1] > errors[2]
    assert 3e-4 < errors[0] < 3e-3
    assert errors[2] < 3e-6
    np.testing.assert_allclose(names["fit"].positions, [40.03, 171.98], atol=1e-5)


def test_the_example_study_is_valid():
    assert make_plan(yaml.safe_load(blocks("docs/studies.md", "yaml")[0])).jobs[
        "figures", "my-study"
    ]


def test_the_example_estimators_run():
    Path("my_file.py").write_text(blocks("docs/estimators.md", "python")[0])
    lists = [yaml.safe_load(text)["estimators"] for text in blocks("docs/estimators.md", "yaml")]
    summary, _ = run(small(estimators=lists[0] + lists[1], sparsity=1))
    assert rows(summary, "bice-mine")["value"][1] < rows(summary, "mine")["value"][1]
