"""Small runs of the real workflow."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
import yaml
from workflow.project import STUDY, Project, assert_same

CHAIN = ("dictionary", "mismatch", "solve", "correct", "bounds", "score", "aggregate", "figures")


def test_a_study_runs_alone_and_a_second_run_does_nothing(tmp_path):
    project = Project(tmp_path / "with a space")
    assert project.run(fresh=True) == dict.fromkeys(CHAIN, 1)
    assert {path.name for path in (project.folder / "results").glob("[!.]*/[!.]*")} == {
        *("summary.parquet", "summary.csv", "trials.parquet", "timings.parquet"),
        "estimates.npz",
        *("figure.png", "figure.pdf", "summary.tex"),
    }
    assert project.run() == {}
    again = project.cli("run", "--cores", "1", "study.yaml")
    assert (again.stderr, again.stdout) == ("", "results/s/summary.csv\nresults/s/figure.png\n")


def test_a_bad_config_stops_before_any_job(tmp_path):
    project = Project(tmp_path, estimators=["opm"])
    code, log = project.attempt()
    message = "study 's': estimators: unknown estimator 'opm'; did you mean 'omp'?"
    assert code == 1
    assert message in log
    assert "Traceback" not in log and 'File "' not in log
    assert not (tmp_path / "results").exists()
    done = project.cli("run", "study.yaml")
    assert (done.returncode, done.stderr) == (1, f"error: {message}\n")


def test_init_writes_a_study_and_never_overwrites_one(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "study.yaml").unlink()
    assert project.cli("init").returncode == 0
    schema = re.search(r"\$schema=(\S+)", (tmp_path / "study.yaml").read_text())[1]
    assert (tmp_path / schema).exists()
    (tmp_path / "study.yaml").write_text("mine")
    assert project.cli("init").returncode == 1
    assert (tmp_path / "study.yaml").read_text() == "mine"


@pytest.mark.slow
def test_the_scheduler_wakes_only_when_a_job_ends_unless_a_rate_is_given(tmp_path):
    code, log = Project(tmp_path / "free").attempt(
        "--cores", "2", "--verbose", "--until", "correct"
    )
    assert code == 0
    assert 0 < log.count("Resources before job selection") <= 1 + log.count("Finished jobid")
    code, log = Project(tmp_path / "held").attempt(
        "--cores", "2", "--max-jobs-per-timespan", "1/1s", "--until", "dictionary", "mismatch"
    )
    assert code == 0 and "Job rate limit reached" in log


@pytest.mark.slow
def test_results_do_not_depend_on_the_cores(tmp_path):
    estimators = ["omp", "bice-cosamp", "bp", "lasso", "refined-pursuit", "message-passing"]
    projects = [Project(tmp_path / cores, estimators=estimators) for cores in "12"]
    for project in projects:
        project.run("--cores", project.folder.name)
    assert_same(*(project.results() for project in projects))


@pytest.mark.slow
def test_records_rerun_one_by_one_and_the_report_holds_everything(tmp_path):
    def write(name, frequency):
        lines = (f"{t},{np.cos(frequency * t) + 0.01 * rng.standard_normal()}" for t in range(200))
        (tmp_path / "data" / name).write_text("t,v\n" + "\n".join(lines))

    rng = np.random.default_rng(0)
    project = Project(tmp_path)
    (tmp_path / "data").mkdir()
    write("a {b}.csv", 0.5)
    write("c.csv", 0.9)
    files = {"a": "data/a {b}.csv", "c": "data/c.csv"}
    records = {n: {"file": f, "kernel": "sinusoid", "x": "t", "y": "v"} for n, f in files.items()}
    study = STUDY | {"figure": {"caption": "Mine <b>{{ 7 * 7 }}"}}
    config = {"studies": {"s": study}, "records": records, "claims": True}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config))
    assert project.run()["measure"] == 2
    write("c.csv", 1.3)
    assert project.run() == {"measure": 1}
    table = tmp_path / "results/records/c/components.csv"
    assert pd.read_csv(table)["position"][0] == pytest.approx(1.3 / 2 / np.pi, abs=1e-4)

    project.run("--report", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for name in ("s/figure.png", "claims.html", "records/a/report.html"):
        assert base64.b64encode((tmp_path / "results" / name).read_bytes()).decode() in page
    assert "Mine &lt;b&gt;{{ 7 * 7 }}" in page
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=[\"']https?:", page)

    before = table.read_bytes()
    (tmp_path / "data/c.csv").write_text("t,v\n1,2\n")
    done = project.cli("run", "study.yaml", "--report", "report.html")
    message = "error: record 'c' is out of date; run the workflow, then --report\n"
    assert (done.returncode, done.stderr) == (1, message)
    code, log = project.attempt()
    assert code == 1
    assert "error: record 'c': " in log
    assert table.read_bytes() == before


@pytest.mark.slow
def test_one_page_shows_every_result_and_a_study_may_be_called_figures(tmp_path):
    project, figures = Project(tmp_path), {"both": {"studies": ["figures"], "caption": "<i>"}}
    project.write_config(studies={"figures": STUDY}, figures=figures, ranking=True)
    (tmp_path / "results").mkdir()
    (tmp_path / "results/index.html").write_text("mine")
    code, log = project.attempt()
    assert code == 0, log
    assert "Results: results/index.html" in log
    assert (tmp_path / "results/index.kept-1.html").read_text() == "mine"
    page = (tmp_path / "results/index.html").read_text()
    links = set(re.findall(r'(?:href|src)="([^#"]+)"', page))
    assert {"figures/figure.png", "figures/both.pdf", "figures/summary.csv", "ranking.html"} < links
    assert all((tmp_path / "results" / link).is_file() for link in links)
    assert "&lt;i&gt;" in page
    assert project.jobs() == {}
