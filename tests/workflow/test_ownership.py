"""A run replaces only what it wrote and that is unchanged, and keeps all else under a new name."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from workflow.project import ROOT, STUDY, Project, write_record

from basis_mismatch.atomic import atomic, remove_partial_files
from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.settings import Record
from basis_mismatch.tables import write_csv
from basis_mismatch.workflow.publish import foreign, is_current, publish

RELEASED = ROOT / "tests/released/format-1"
NAMES = ("summary.parquet", "summary.csv", "figure.png")
RESULTS, STAMP = [Path("s", name) for name in NAMES], Path("s/.stamp")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s").mkdir()


def publish_job(job):
    for name in NAMES:
        Path(name).write_text(f"{name} of {job}")
    publish(job, [*map(Path, NAMES)], RESULTS, STAMP)
    assert is_current(job, RESULTS, STAMP)


def kept(folder="s"):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.kept-*")}


def test_own_and_edited_files_are_kept_each_under_a_new_name_that_is_printed(capsys):
    Path("s/summary.csv").write_text("mine")
    publish_job("a")
    publish_job("b")
    Path("s/summary.csv").write_text("edited")
    Path("s/figure.png").write_text("retouched")
    publish_job("b")
    assert kept() == {
        "summary.kept-1.csv": b"mine",
        "summary.kept-2.csv": b"edited",
        "figure.kept-1.png": b"retouched",
    }
    assert sorted(re.findall(r"kept as s/(.*)", capsys.readouterr().err)) == sorted(kept())


def test_a_folder_and_a_link_are_kept_too():
    Path("s/summary.csv").mkdir()
    Path("s/summary.csv/notes").write_text("mine")
    Path("s/figure.png").symlink_to("nowhere")
    publish_job("a")
    assert Path("s/summary.kept-1.csv/notes").read_text() == "mine"
    assert Path("s/figure.kept-1.png").readlink() == Path("nowhere")


@pytest.mark.parametrize("stamp", [None, "0123456789abcdef0123"])
def test_released_tables_are_ours_unless_a_cell_has_changed(stamp):
    if stamp:
        STAMP.write_text(stamp)
    table = pd.read_parquet(shutil.copy(RELEASED / "summary.parquet", "s"))
    write_csv(table, Path("s/summary.csv"))
    assert foreign(RESULTS, STAMP) == []
    write_csv(table.assign(trials=table["trials"] + 1), Path("s/summary.csv"))
    assert foreign(RESULTS, STAMP) == [Path("s/summary.csv")]
    pd.DataFrame({"mine": [1]}).to_parquet("s/summary.parquet")
    assert foreign(RESULTS, STAMP) == RESULTS[:2]


@pytest.mark.parametrize("renames", range(5))
def test_a_kill_between_two_renames_leaves_nothing_to_keep(renames, monkeypatch):
    def replace(path, target):
        if len(done) == renames:
            raise KeyboardInterrupt
        done.append(os.replace(path, target))  # noqa: PTH105

    publish_job("a")
    done = []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        publish_job("b")
    assert not is_current("b", RESULTS, STAMP)
    publish_job("c")
    assert kept() == {}


def test_only_the_temporaries_of_dead_writers_are_cleared_away():
    theirs = [Path("s", name) for name in (".partial-notes", ".partial-99999999-summary.csv")]
    for path in theirs:
        path.touch()
    killed = (
        "import os, pathlib; from basis_mismatch.atomic import atomic\n"
        "with atomic(pathlib.Path('s/a')) as (path,): path.touch(); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", killed], check=True)
    with atomic(Path("s/b")) as (alive,):
        alive.touch()
        assert len(list(Path("s").iterdir())) == 4
        remove_partial_files(Path())
        assert set(Path("s").iterdir()) == {alive, *theirs}


@pytest.mark.slow
def test_the_command_recover_keeps_edited_results(capsys):
    def recover(frequency):
        run_record(Record(**write_record(Path("r.csv"), frequency=frequency)), Path("s"))

    recover(1)
    recover(2)
    assert kept() == {}
    edited = {}
    for name, old, new in (
        ("components.csv", b"\n0.3", b"\n0.4"),
        ("report.html", b"</h1>", b"!</h1>"),
    ):
        text = Path("s", name).read_bytes()
        assert old in text
        edited[name.replace(".", ".kept-1.")] = text.replace(old, new, 1)
        Path("s", name).write_bytes(text.replace(old, new, 1))
    table = pq.read_table("s/components.parquet")
    pq.write_table(table.set_column(0, table.field(0), [[0.4]]), "s/components.parquet")
    edited["components.kept-1.parquet"] = Path("s/components.parquet").read_bytes()
    recover(2)
    assert kept() == edited
    assert sorted(re.findall(r"kept as s/(.*)", capsys.readouterr().err)) == sorted(edited)


@pytest.mark.slow
def test_a_run_keeps_the_users_files_and_names_what_the_config_has_lost(tmp_path):
    project = Project(tmp_path)
    record = write_record(Path("r.csv"))
    project.write_config(studies={"s": STUDY | {"estimators": []}}, records={"r": record})
    theirs = ("s/summary.csv", "s/figure.png", "records/r/report.html", "notes/.partial-1-draft")
    for name in (*theirs, "other/summary.parquet"):
        Path("results", name).parent.mkdir(parents=True, exist_ok=True)
        Path("results", name).write_text(name)
    shutil.copy(RELEASED / "trials.parquet", "results/s")
    assert project.cli("run", "study.yaml", "--dry-run").returncode == 0
    assert not list(Path("results").rglob("*.kept-*"))

    done = project.cli("run", "study.yaml")
    assert done.returncode == 0, done.stderr
    moves = re.findall(r"^note: results/(\S+) .* kept as (\S+)$", done.stderr, re.M)
    assert sorted(name for name, _ in moves) == sorted(theirs[:3])
    assert all(Path(new).read_text() == name for name, new in moves)
    assert Path("results", theirs[3]).exists()
    assert "not in this config" not in done.stderr
    assert project.jobs() == {}

    Path("results/s/summary.csv").write_text("edited")
    assert project.jobs() == {"aggregate": 1, "figures": 1}
    project.write_config(records={"r": record})
    note = "note: not in this config, and left as they are: results/s\n"
    assert project.cli("run", "study.yaml").stderr == note
    project.configure(estimators=[])
    code, log = project.attempt("--delete-all-output")
    assert code == 0
    assert "left as they are: results/records/r\n" in log
    assert kept("results/s")["summary.kept-2.csv"] == b"edited"
    assert {path.name for path in Path("results/s").iterdir()} == set(kept("results/s"))
    assert len(kept("results/s")) == 3
