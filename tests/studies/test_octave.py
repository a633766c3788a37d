"""An estimator in an `.m` file."""

import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from studies.helpers import IN_OCTAVE, rows, run, scene, small, write

from basis_mismatch.workflow.planning import make_plan

pytestmark = pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
IN_PYTHON = """
def strongest(y, H, grid, sparsity):
    chosen = np.argsort(-np.linalg.norm(H.conj().T @ y.reshape(len(y), -1), axis=1))[:sparsity]
    return bm.Components(grid[chosen], np.linalg.lstsq(H[:, chosen], y)[0])
"""


@pytest.mark.parametrize(
    ("config", "measure"),
    [
        (scene(), "nmse"),
        (scene(snapshots=3), "nmse"),
        (scene(snapshots=3, sources={"count": 1}), "nmse"),
        (small(trials=6), "value"),
    ],
)
def test_it_scores_as_its_python_twin(config, measure):
    write(IN_PYTHON)
    Path("strongest.m").write_text(IN_OCTAVE)
    config["studies"]["s"]["estimators"] = ["strongest.m", "mine.py:strongest"]
    _, trials = run(config)
    for name in measure, "ospa":
        expected = rows(trials, "mine.py:strongest")[name]
        assert_allclose(rows(trials, "strongest.m")[name], expected, rtol=1e-9)


def test_one_process_serves_a_job_whatever_the_function_closes():
    Path("f.m").write_text(
        "function coefficients = f(H, y, lambda, kind)\n"
        "  file = fopen('processes', 'a'); fprintf(file, '%d\\n', getpid()); fclose all;\n"
        "  assert(strcmp(kind, 'a''b')); disp(lambda); coefficients = sparse(lambda * y' * H);\n"
    )
    run(small(estimators=[{"name": "f.m", "options": {"lambda_": 1, "kind": "a'b"}}], trials=6))
    numbers = Path("processes").read_text().split()
    assert (len(numbers), len(set(numbers))) == (12, 1)


def test_what_it_calls_and_loads_is_watched():
    Path("lib").mkdir()
    Path("f.m").write_text("function positions = f(y)\naddpath('lib'); positions = near(y');")
    Path("near.m").write_text("function p = near(y)\np = far() * y(1)' + load('w.txt');")
    for name in "lib/far.m", "w.txt", "unused.m":
        Path(name).write_text("1")
    for name in "f.m", "near.m", "lib/far.m", "w.txt", "unused.m":
        before = make_plan(scene(estimators=["f.m"])).jobs.keys()
        Path(name).write_text(Path(name).read_text() + " ")
        assert (make_plan(scene(estimators=["f.m"])).jobs.keys() == before) == (name == "unused.m")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1;", "must start with a function"),
        ("function x = f(y)\nx = 1;", "either positions or coefficients"),
        ("function positions = f(y, order)\npositions = 1;", "missing a required .* 'order'"),
        ("function positions = f(y)\n\nerror('no luck');", "trial 0.*f, line 3: no luck"),
        ("function positions = f(y)\npositions = (;", "parse error"),
        ("function positions = f(y)\nexit(0);", "Octave has ended"),
        ("function positions = f(y)\npositions = 1i;", "must be real"),
    ],
)
def test_a_fault_is_named(code, message):
    Path("f.m").write_text(code)
    with pytest.raises(ValueError, match=message):
        run(scene(estimators=["f.m"]))


def test_without_octave_the_plan_is_refused(monkeypatch):
    Path("strongest.m").write_text(IN_OCTAVE)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ValueError, match="needs Octave"):
        make_plan(scene(estimators=["strongest.m"]))
