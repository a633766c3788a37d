"""The documentation's configs are valid, and its estimator works in a study."""

from pathlib import Path

import yaml
from docs.blocks import blocks
from studies.helpers import ROOT, rows, run, small

from basis_mismatch.workflow.planning import make_plan


def written(page, language):
    return [block.code for block in blocks(ROOT / page) if block.language == language]


def test_the_example_studies_are_valid():
    configs = map(yaml.safe_load, written("docs/studies.md", "yaml"))
    for config, name in zip(configs, ["my-study", "delay-doppler"], strict=True):
        assert make_plan(config).results["figures", name]


def test_the_example_estimators_run():
    Path("my_file.py").write_text(written("docs/estimators.md", "python")[0])
    lists = [yaml.safe_load(text)["estimators"] for text in written("docs/estimators.md", "yaml")]
    summary, _ = run(small(estimators=lists[0] + lists[1], sparsity=1))
    assert rows(summary, "bice-mine")["value"][1] < rows(summary, "mine")["value"][1]
