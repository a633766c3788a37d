"""After any change only the affected jobs run, and the results are those of a run from nothing."""

import os
import random
import shutil
import time

import pytest
from workflow.project import ROOT, TABLES, Project, assert_same

from basis_mismatch.tables import read_metadata

pytestmark = pytest.mark.slow
ESTIMATORS = ["omp", "bice-omp", "mine.py:f"]
TABLE = {"aggregate": 1, "figures": 1}
SCORED = {"score": 1, **TABLE}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"), estimators=ESTIMATORS)
    (project.folder / "mine.py").write_text("def f(H, y):\n    return 0.1 * H.T @ y\n")
    project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "copy")
    return Project(tmp_path / "copy", estimators=ESTIMATORS)


def assert_as_from_nothing(project):
    assert_same(project.results(), project.results_from_nothing())


def test_touched_files_and_an_edited_docstring_rerun_nothing(project):
    project.edit("solvers/omp.py", '"""', '"""Reworded. ')
    paths = sorted(path for path in project.folder.rglob("*") if ".snakemake" not in path.parts)
    random.Random(0).shuffle(paths)
    for age, path in enumerate(paths):
        os.utime(path, (time.time() - age,) * 2)
    assert project.run() == {}
    project.source = ROOT  # The copy differs only in its wording.
    shutil.rmtree(project.folder / ".snakemake")
    assert project.run() == {}
    shutil.rmtree(project.folder / "results/.work")
    assert project.run() == {}


def test_style_labels_and_plotting_code_rerun_the_figure(project):
    pictures = [project.results()[1][1]]
    project.configure(estimators=ESTIMATORS, figure={"labels": {"omp": "Greedy"}})
    assert project.run() == {"figures": 1}
    pictures.append(project.results()[1][1])
    project.edit("studies/figures/style.py", "#0072B2", "#000080")
    assert project.run() == {"figures": 1}
    assert len({*pictures, project.results()[1][1]}) == 3
    assert_as_from_nothing(project)


def test_an_added_estimator_runs_alone(project):
    project.configure(estimators=["oracle", *ESTIMATORS])
    assert project.run() == {"solve": 1, **SCORED}
    assert_as_from_nothing(project)


def test_more_trials_rerun_the_partial_block_and_the_new_ones(project):
    project.configure(trials=2010)
    project.run(*TABLES)
    project.configure(trials=4010)
    new_block = {"dictionary": 1, "mismatch": 1}
    assert project.run() == {
        **new_block,
        "solve": 2,
        "correct": 2,
        "bounds": 2,
        "score": 2,
        **TABLE,
    }
    assert_as_from_nothing(project)


def test_a_solvers_source_reruns_it_and_what_follows(project):
    """This solver's module has no compiled code, which an edit would compile again."""
    project.configure(estimators=["oracle", "bice-oracle", *ESTIMATORS])
    project.run(*TABLES)
    before = project.results()[0][0]["value"]
    project.edit(
        "solvers/least_squares.py",
        "GivenSupport(problem, [problem.H], indices",
        "GivenSupport(problem, [problem.H], indices[:1]",
    )
    assert project.run() == {"solve": 1, "correct": 1, **SCORED}
    assert (project.results()[0][0]["value"] != before).tolist() == [True] * 4 + [False] * 8
    assert_as_from_nothing(project)


def test_the_users_file_reruns_its_estimator(project):
    (project.folder / "mine.py").write_text("def f(H, y):\n    return 0.2 * H.T @ y\n")
    assert project.run() == {"solve": 1, **SCORED}
    assert_as_from_nothing(project)


def test_two_swapped_values_rerun_what_they_affect(project):
    project.configure(estimators=ESTIMATORS, measurements=32, atoms=24)
    blocks = {"dictionary": 1, "mismatch": 1, "solve": 2, "correct": 1, "bounds": 1}
    assert project.run() == blocks | SCORED
    assert_as_from_nothing(project)


def test_a_config_changed_and_reverted_without_snakemakes_records(project):
    original = project.results()
    shutil.rmtree(project.folder / ".snakemake")
    project.configure(estimators=ESTIMATORS, sweep={"snr_db": [20, 70]})
    assert project.run() == {"solve": 2, "correct": 1, "bounds": 1, **SCORED}
    shutil.rmtree(project.folder / ".snakemake")
    project.configure(estimators=ESTIMATORS)
    assert project.run() == TABLE
    assert_same(project.results(), original)


def test_a_dry_run_of_another_config_changes_nothing(project):
    project.configure(seed=9)
    project.run("--dry-run")
    project.configure(estimators=ESTIMATORS)
    assert project.run() == {}


def test_a_failing_estimator_is_named_and_leaves_the_results_whole(project):
    original = project.results()
    (project.folder / "mine.py").write_text("def f(H, y):\n    return y\n")
    code, log = project.attempt()
    assert code == 1
    assert "error: study 's': estimator 'mine.py:f': returned shape (24,) on trial 0" in log
    assert "Traceback" not in log
    assert_same(project.results(), original)


def test_an_estimators_label_reruns_the_table_and_the_figure(project):
    labelled = {"name": "mine.py:f", "label": """it's {mine} "$HOME" 100%s"""}
    project.configure(estimators=[*ESTIMATORS[:2], labelled])
    assert project.run() == TABLE
    assert labelled["label"] in set(project.results()[0][0]["series"])
    code, log = project.attempt("--dry-run", "--forceall")
    assert code == 0
    assert f"Solving study 's': estimator {labelled['label']!r}, block 1 of 1" in log


def test_a_helper_or_data_in_a_subfolder_reruns_the_estimator_however_it_is_reached(project):
    library = project.folder / "lib"
    library.mkdir()
    (project.folder / "mine.py").write_text(
        "import pathlib, sys\n"
        "sys.path.insert(0, str(pathlib.Path(__file__).parent / 'lib'))\n"
        "import early\n"
        "def f(H, y):\n"
        "    import late\n"
        "    return early.gain * late.gain * float(open('lib/w.txt').read()) * H.T @ y\n"
    )
    for name in ("early", "late"):
        (library / f"{name}.py").write_text("gain = 1")
    (library / "w.txt").write_text("1")
    project.run()
    assert project.run() == {}
    for name, text in ("early.py", "gain = 0.5"), ("late.py", "gain = 0.5"), ("w.txt", "0.5"):
        before = project.results()[1][0]
        (library / name).write_text(text)
        assert project.jobs() == {"solve": 1, **SCORED}
        assert project.run(*TABLES) == {"solve": 1, "score": 1, "aggregate": 1}
        assert project.results()[1][0] != before
    incremental = read_metadata(project.folder / "results/s/summary.parquet")
    assert_same(project.results(figure=False), project.results_from_nothing(figure=False))
    assert sorted(incremental["files"]) == ["lib/late.py", "lib/w.txt"]
    fresh = read_metadata(project.folder / "results/s/summary.parquet")
    assert incremental["code"] == fresh["code"]
    assert incremental["files"] == fresh["files"]


def test_damaged_files_are_made_again(project):
    original = project.results()
    results = project.folder / "results"
    (results / "s/summary.csv").write_bytes(b"")
    assert project.jobs() == TABLE

    (results / "s/trials.parquet").write_bytes(b"PAR1")
    (results / "s/figure.png").write_bytes(b"")
    for path in (*results.glob(".work/plan/*"), *results.glob(".work/bounds/*.npz")):
        path.write_bytes(b"")
    (matrices,) = results.glob(".work/dictionary/*.npz")
    with matrices.open("r+b") as file:
        file.seek(1000)
        file.write(b"flipped")
    assert project.run() == {"dictionary": 1, "solve": 2, "correct": 1, "bounds": 1, **SCORED}
    assert_same(project.results(), original)


def test_a_forced_rule_reruns_what_follows_it(project):
    assert project.jobs("--forcerun", "correct") == {"correct": 1, **SCORED}


def test_stale_results_from_the_future_are_replaced_and_no_other_time_is_changed(project):
    project.configure(estimators=ESTIMATORS, figure={"title": "New"})
    shutil.rmtree(project.folder / ".snakemake")
    figure, table = (project.folder / "results/s" / name for name in ("figure.png", "summary.csv"))
    times = {figure: 2**32, table: 1}
    for path, seconds in times.items():
        os.utime(path, (seconds, seconds))
    project.run("--dry-run")
    assert {path: path.stat().st_mtime for path in times} == times
    assert project.run("results/s/figure.png", "--cores", "1") == {"figures": 1}
    assert table.stat().st_mtime == 1


def test_a_new_measure_and_a_new_sweep_value_solve_nothing_twice(project):
    def calls(*arguments):
        (project.folder / "calls").write_text("")
        project.run(*arguments, *TABLES)
        return len((project.folder / "calls").read_text())

    (project.folder / "mine.py").write_text(
        "def f(H, y):\n    open('calls', 'a').write('.')\n    return H[0]"
    )
    (project.folder / "more.py").write_text("def size(estimate): return len(estimate.positions)")
    assert calls() == 2 * 40
    project.configure(estimators=ESTIMATORS, measures=["more.py:size"])
    assert project.jobs() == SCORED
    project.configure(estimators=ESTIMATORS, sweep={"snr_db": [20, 40, 60]})
    assert calls() == 40
    assert calls("--forcerun", "solve") == 3 * 40
