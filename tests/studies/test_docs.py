"""The documentation's configs are valid, and its estimator works in a study."""

import runpy
from pathlib import Path

import yaml
from docs.blocks import blocks
from studies.helpers import ROOT, rows, run, small

from basis_mismatch.workflow.planning import make_plan

REFERENCE = "docs/study-reference.md"


def written(page, language):
    return [block.code for block in blocks(ROOT / page) if block.language == language]


def test_the_references_example_studies_are_valid():
    configs = map(yaml.safe_load, written(REFERENCE, "yaml"))
    plans = [make_plan(config) for config in configs if "studies" in config]
    assert [len(plan.results) for plan in plans] == [2, 2, 2]


def test_the_tables_of_keys_are_those_of_the_models():
    page = (ROOT / REFERENCE).read_text(encoding="utf-8")
    renewed = runpy.run_path(str(ROOT / "docs/site/keys.py"))["renewed"]
    assert renewed(page) == page != renewed(page.replace("keys: Study", "keys: Config"))


def test_the_example_estimators_run():
    Path("my_file.py").write_text(written(REFERENCE, "python")[0])
    configs = map(yaml.safe_load, written(REFERENCE, "yaml"))
    lists = [config["estimators"] for config in configs if "estimators" in config]
    summary, _ = run(small(estimators=lists[0] + lists[1], sparsity=1))
    assert rows(summary, "bice-mine")["value"][1] < rows(summary, "mine")["value"][1]
