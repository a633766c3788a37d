"""The command: its errors, its outputs, and what a failure leaves behind."""

import base64
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

import numba
import numpy as np
import pandas as pd
import pytest
from measurements.helpers import recovered, run, write
from typer.main import get_command

from basis_mismatch.cli import terminal
from basis_mismatch.cli.app import app
from basis_mismatch.measurements import job
from basis_mismatch.measurements.examples import tone
from basis_mismatch.measurements.report.render import command_line
from basis_mismatch.measurements.settings import Record
from basis_mismatch.measurements.wording import with_error
from basis_mismatch.pursuit.search import strategy
from basis_mismatch.tables import read_metadata

TONE = tone().content.decode()
ROWS = TONE.split("\n", 1)[1]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, TONE, "tone.csv")
    return tmp_path


def test_the_command_has_every_setting_with_the_same_default():
    options = {option.name: option for option in get_command(app).commands["recover"].params}
    assert options.pop("out").help.startswith("Folder for")
    assert options.keys() == Record.model_fields.keys()
    for name, field in Record.model_fields.items():
        default = None if field.is_required() else field.default
        assert (options[name].required, options[name].default) == (field.is_required(), default)
        assert options[name].help == field.description


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("empty.csv", "empty.csv is empty"),
        ("absent.csv", "absent.csv does not exist"),
        (".", "is not a file"),
        ("book.xlsx", "book.xlsx is truncated, or is not a valid Excel file"),
        ("book.ods", "save it as CSV"),
        ("tone.csv --sheet 1", "is not a workbook"),
        ("tone.csv --y volts", "no column 'volts'; its columns are 1 'time_s', 2 'voltage_V'"),
        ("tone.csv --y 3", "no column '3'"),
        ("tone.csv --x 1 --y 1", "chosen twice"),
        ("text.csv", "row 302, column 'voltage_V': 'overload' is not a number"),
        ("short.csv", "too few rows: 2"),
        ("tone.csv --sparsity 200", "300 measurements"),
        ("tone.csv --sparsity 0", "--sparsity: .*1"),
        ("tone.csv --step nan", "--step: .*finite"),
        ("shapes.npz --x t --y y", "'y' has 9 rows, but column 't' has 10"),
        ("shapes.npz --y y --step 1 --sensing sensing.npy", "9 rows, but the sensing .* 5 rows"),
        ("shapes.npz --x t --y few --sensing sensing.npy", "10 rows, but the sensing .* 7 col"),
        ("cut.npy", "truncated"),
        ("tone.csv --x-range 5 6", "holds no row: x runs from 0.00"),
        ("tone.csv --search 9 3", "low to high"),
        ("tone.csv --search 0 1e12", "limit"),
        ("tone.csv --errors 2 --y 1 --step 1", "errors must be above zero"),
        ("tone.csv --width 2", "--width is for the gaussian or sinc or peak kernel"),
        ("tone.csv --kernel tone", "needs complex values"),
        ("tone.csv --kernel template", "needs --template"),
        ("tone.csv --kernel template --template ms.csv", "unit ms in ms.csv, but s in tone.csv"),
        ("tone.csv --out tone.csv/results", "needs a folder"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(here, line, message):
    write(here, "", "empty.csv")
    write(here, "PK", "book.xlsx")
    write(here, "PK", "book.ods")
    write(here, TONE + "2,overload\n", "text.csv")
    write(here, "t,y\n0,1\n1,2\n", "short.csv")
    write(here, "t (ms),y\n" + ROWS, "ms.csv")
    np.savez("shapes.npz", t=np.arange(10), y=np.ones(9), few=np.ones(5))
    np.save("sensing.npy", np.ones((5, 7)))
    write(here, Path("sensing.npy").read_bytes()[:-20], "cut.npy")
    kernel = "" if "--kernel" in line else "--kernel sinusoid"
    output, failure = run(f"recover {kernel} --out results {line}")
    assert re.fullmatch(f"error: .*{message}.*", failure)
    assert output == ""
    assert not Path("results").exists()


@pytest.mark.slow
def test_a_real_process_fails_with_code_1_and_prints_in_an_ascii_locale(here):
    write(here, "t (µs),Größe (°C)\n" + ROWS)
    start = [sys.executable, "-c", "from basis_mismatch.cli.app import main; main()", "recover"]
    start += ["data.csv", "--kernel", "sinusoid"]
    failed = subprocess.run([*start, "--y", "z"], capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    narrow = {**os.environ, "PYTHONIOENCODING": "ascii", "COLUMNS": "20"}
    done = subprocess.run(start, capture_output=True, text=True, env=narrow, check=True)
    assert re.search(r"49\.8\d+ \+/- 0\.00\d\d", done.stdout)


def test_the_tables_agree_and_rebuild_the_signal(here):
    table = recovered("tone.csv", "--kernel sinusoid", here / "out")
    names = ["position", "position_std", "amplitude", "amplitude_std", "phase", "phase_std"]
    assert list(table.columns[:6]) == names
    np.testing.assert_allclose(pd.read_parquet("out/components.parquet")[names], table[names])
    assert table.loc[0, ["position_unit", "amplitude_unit", "x_unit"]].tolist() == ["Hz", "V", "s"]
    assert read_metadata("out/components.parquet")["settings"]["kernel"] == "sinusoid"

    t, y = np.loadtxt("tone.csv", delimiter=",", skiprows=1).T
    waves = [
        row.amplitude * np.cos(2 * np.pi * row.position * (t - row.phase_reference) + row.phase)
        for row in table.itertuples()
    ]
    assert np.std(y - sum(waves)) == pytest.approx(0.2, rel=0.15)

    page = Path("out/report.html").read_text(encoding="utf-8")
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    for words in ("Data and fit", "Residual", "49.8"):
        assert words in page


def test_names_stay_text_in_every_output(here):
    x, y = "<script>alert(1)</script> (=1+1)", r"=cmd|' /C x'!A0 $\bad$ [/red] 寸" + "\x1b (@<b>)"
    write(here, f'"{x}","{y}"\n{ROWS}', "<i>.csv")
    output, failure = run("recover '<i>.csv' --kernel sinusoid --x 1 --y 2 --out out")
    assert failure is None
    assert "<script>alert(1)</script>" in output
    assert "\x1b" not in output
    cells = pd.read_csv("out/components.csv")
    assert (cells.x_unit[0], cells.amplitude_unit[0]) == ("'=1+1", "'@<b>")
    assert pd.read_parquet("out/components.parquet").x_unit[0] == "=1+1"
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert not re.search("<script|<b>|<i>", page)
    assert "&lt;script&gt;" in page
    figures = map(base64.b64decode, re.findall('base64,([^"]*)', page))
    texts = [text for figure in figures for text in ElementTree.fromstring(figure).itertext()]
    assert x in texts
    assert any(r"$\bad$ [/red]" in text for text in texts)


def test_a_failed_run_leaves_earlier_results_whole(here, monkeypatch):
    recovered("tone.csv", "--kernel sinusoid", here / "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}

    def full_disk(frame, path, settings, **_):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(job, "write_table", full_disk)
    assert "No space" in run("recover tone.csv --kernel sinusoid --sparsity 1 --out out")[1]
    assert "overwrite the input" in run("recover out/components.csv --kernel sinc --out out")[1]
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


def test_a_constant_record_has_no_components_and_still_a_report(here):
    write(here, "".join(f"{n},5\n" for n in range(50)))
    assert recovered("data.csv", "--kernel sinusoid", here / "out").empty
    assert "No components" in Path("out/report.html").read_text(encoding="utf-8")


def test_long_work_logs_its_progress(here, monkeypatch, capsys):
    monkeypatch.setattr(terminal, "LOG_SECONDS", 0)
    with terminal.progress_line() as progress:
        job.run_record(Record(file="tone.csv", kernel="sinusoid"), None, progress)
    assert "3 components so far" in capsys.readouterr().err


def test_compiling_is_announced_once_and_only_if_it_happens(capsys):
    functions = numba.njit(lambda x: x + 1), numba.njit(lambda x: x + 2)
    for notices in 1, 0:
        with terminal.progress_line():
            assert [function(1) for function in functions] == [2, 3]
        assert capsys.readouterr().err.count("Compiling") == notices


def test_the_reports_command_repeats_the_run(here):
    write(here, TONE, "a b;c.csv")
    options = {"y": ["voltage_V"], "search": (-1, 100), "free_damping": True, "x_range": (0, 0.9)}
    record = Record(file="a b;c.csv", kernel="sinusoid", **options)
    output, _ = run(command_line(record).removeprefix("basis-mismatch"))
    best = job.run_record(record, None).components.iloc[0]
    assert with_error(best.damping, best.damping_std).split()[0] in output
    assert "\n2 components" in output


def test_an_example_never_replaces_a_users_file(here):
    assert run("example tone")[1] is None
    write(here, "mine", "tone.csv")
    assert "is not the example" in run("example tone")[1]
    assert Path("tone.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (49.83126, 0.0123, "49.831 ± 0.012"),
        (6.8834e-10, 1.2e-12, "(688.3 ± 1.2)e-12"),
        (-0.00001, 0.5, "0.00 ± 0.50"),
        (475475.2, 17905, "475475 ± 17905"),
        (2.5, 1e-30, "2.50000000000000 ± 0.00000000000001"),
        (3.0, np.inf, "3 ± inf"),
    ],
)
def test_values_are_rounded_to_their_errors(value, error, text):
    assert with_error(value, error) == text


@pytest.fixture
def drifting(here):
    t = np.arange(400)
    y = np.cos(0.4 * t) + np.cumsum(np.random.default_rng(0).normal(0, 0.02, 400))
    pd.DataFrame({"t": t, "y": y}).to_csv("drift.csv", index=False)
    return "recover drift.csv --kernel sinusoid --out out"


@pytest.mark.parametrize(("patience", "shown"), [(0, True), (1e3, False)])
def test_only_a_long_fit_shows_its_first_answer(drifting, monkeypatch, capsys, patience, shown):
    monkeypatch.setattr(terminal, "PATIENCE_SECONDS", patience)
    with terminal.early_answer(lambda _: None) as (progress, preview):
        job.run_record(Record(file="drift.csv", kernel="sinusoid"), None, progress, preview)
    assert bool(re.search(r"A first fit.*0\.063", capsys.readouterr().err, re.DOTALL)) == shown


def test_ctrl_c_keeps_the_best_fit_and_the_earlier_results(drifting, monkeypatch):
    assert run(drifting)[1] is None
    finished = Path("out/components.csv").read_bytes()
    monkeypatch.setattr(strategy, "polished", mock.Mock(side_effect=KeyboardInterrupt))
    output, code = run(drifting)
    assert code == 130
    assert "Verdict: doubtful" in output and "before Ctrl-C" in output and "0.063" in output
    result = read_metadata(Path("out/components.parquet"))["settings"]["result"]
    assert (result["stop_reason"], result["verdict"]) == ("unfinished", "doubtful")
    assert Path("out/components.kept-1.csv").read_bytes() == finished
    with pytest.raises(KeyboardInterrupt):  # A workflow must not take it for a finished job.
        job.run_record(Record(file="drift.csv", kernel="sinusoid"), Path("other"))
    assert not list(Path().glob("other/*"))
