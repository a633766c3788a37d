"""The documentation's configs are valid, and its estimator works in a study."""

import runpy
from pathlib import Path

import pytest
import yaml
from docs.blocks import blocks
from studies.helpers import ROOT, rows, run, small

from basis_mismatch.workflow.planning import make_plan

REFERENCE = "docs/study-reference.md"


def written(page, language):
    return [block.code for block in blocks(ROOT / page) if block.language == language]


def test_the_references_example_studies_are_valid():
    Path("net.py").write_text(written(REFERENCE, "python")[1])
    configs = map(yaml.safe_load, written(REFERENCE, "yaml"))
    plans = [make_plan(config) for config in configs if "studies" in config]
    assert [len(plan.results) for plan in plans] == [2, 2, 2, 2]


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


def test_the_trained_example_comes_near_esprit():
    Path("net.py").write_text(written(REFERENCE, "python")[1])
    text = next(text for text in written(REFERENCE, "yaml") if "train:" in text)
    summary, _ = run(yaml.safe_load(text))
    assert (rows(summary, "net.py:estimate")["rmse"] < 2 * rows(summary, "esprit")["rmse"]).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", written("docs/papers.md", "yaml"), ids=lambda text: text.split()[1]
)
def test_a_papers_figure_comes_from_a_few_lines(text):
    config = yaml.safe_load(text)
    ((name, study),) = config["studies"].items()
    study["trials"] = 2
    summary, _ = run(config, figures=True)
    assert len(text.splitlines()) <= 25
    assert not summary["failures"].any()
    assert Path("results", name, "figure.png").stat().st_size > 10_000


def test_one_line_adds_an_estimator_to_all_of_the_benchmark():
    Path("mine.py").write_text("def f(y, kernel): ...")
    config = yaml.safe_load((ROOT / "config/benchmark.yaml").read_text(encoding="utf-8"))
    before, after = make_plan(config), make_plan(config | {"estimators": "mine.py:f"})
    new = [job for known, job in after.jobs.items() if known not in before.jobs]
    solved = [job.subject for job in new if job.rule == "solve"]
    assert solved == [f"study {name!r}: estimator 'mine.py:f'" for name in config["studies"]]
