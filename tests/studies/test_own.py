"""The user's own estimators and matrices."""

import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from studies.helpers import rows, run, small

from basis_mismatch.kernels.sinc import Sinc
from basis_mismatch.studies.trials.loading import run_file
from basis_mismatch.studies.trials.notes import LateFiles
from basis_mismatch.workflow.planning import make_plan

GREEDY = """
import numpy as np

def greedy(H, y, sparsity, scale=1.0):
    chosen, residual = [], y
    for _ in range(sparsity):
        chosen.append(np.argmax(abs(H.T @ residual) / np.linalg.norm(H, axis=0)))
        values = np.linalg.lstsq(H[:, chosen], y)[0]
        residual = y - H[:, chosen] @ values
    x = np.zeros(H.shape[1])
    x[chosen] = scale * values
    H[:], y[:] = 0, 0
    return x
"""


def write(text):
    Path("mine.py").write_text(text)


def test_an_own_estimator_sees_the_same_trials_and_gets_a_bice_form():
    write(GREEDY)
    halved = {"name": "mine.py:greedy", "label": "=$half$", "options": {"scale": "5e-1"}}
    names = ["omp", "bice-omp", "mine.py:greedy", "bice-mine.py:greedy", halved, "bice-=$half$"]
    summary, trials = run(small(estimators=names), figures=True)
    for own, ours in [(names[2], "omp"), (names[3], "bice-omp"), (names[5], "bice-omp")]:
        np.testing.assert_allclose(rows(trials, own)["value"], rows(trials, ours)["value"], 1e-6)
    assert (rows(summary, "=$half$")["value"] > 0.1).all()
    assert ",'=$half$," in Path("results/s/summary.csv").read_text()


def test_one_solver_can_appear_twice():
    twice = [{"name": "lasso", "label": f"λ={p}", "options": {"penalty": p}} for p in (1e-3, 1e3)]
    summary, _ = run(small(estimators=twice, amplitudes="sign"))
    assert (rows(summary, "λ=0.001")["value"] < 0.1).all()
    np.testing.assert_allclose(rows(summary, "λ=1000.0")["value"], 1)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"raised ZeroDivisionError on trial 0 .*mine.py line 2"),
        ("raise SystemExit", "raised SystemExit on trial 0"),
        ("return y", r"returned shape \(30,\) on trial 0 .*\(48,\)"),
        ("return None", "returned NoneType on trial 0"),
        ("return H[0], 3", "returned tuple on trial 0"),
    ],
)
def test_a_broken_estimator_is_reported_with_its_trial(body, message):
    write(f"def f(H, y):\n    {body}\n")
    with pytest.raises(ValueError, match=message):
        run(small(estimators=["mine.py:f"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(H, y:\n", "line 1"),
        ("import absent_module\n", "cannot be loaded: ModuleNotFoundError"),
        ("def g(H, y): pass\n", "has no function 'f'"),
        ("def f(H, y, support): pass\n", "missing a required argument: 'support'"),
    ],
)
def test_an_estimator_that_cannot_be_called_is_refused_in_the_plan(text, message):
    write(text)
    with pytest.raises(ValueError, match=f"estimators: mine.py:f: .*{message}"):
        make_plan(small(estimators=["mine.py:f"]))


@pytest.mark.parametrize("leak", ["sensing", "dH", "kernel"])
def test_nothing_that_gives_away_the_true_dictionary_is_handed_over(leak):
    write(f"def f(H, y, {leak}): pass\n")
    with pytest.raises(ValueError, match="needs no unstructured mismatch"):
        make_plan(small(estimators="mine.py:f", mismatch={"model": "unstructured", "variance": 1}))


def test_files_in_two_folders_each_import_their_own_helpers():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "utils.py").write_text(f"{folder} = 0\n")
        Path(folder, "e.py").write_text(f"from utils import {folder}\ndef f(H, y): return H[0]\n")
    assert make_plan(small(estimators=["a/e.py:f", "b/e.py:f"])).jobs


def test_a_broken_kernel_is_reported_in_the_plan():
    write("def f(t, p):\n    return absent\n")
    with pytest.raises(ValueError, match=r"study 's': kernel: raised NameError .*mine.py line 2"):
        make_plan(small(kernel="mine.py:f"))


def test_an_answer_of_nan_is_an_unsolved_trial():
    write("def f(H, y):\n    return H[0] * float('nan')\n")
    summary, _ = run(small(estimators=["mine.py:f", "bice-mine.py:f"], amplitudes="sign"))
    assert (summary["failures"] == 24).all()
    np.testing.assert_allclose(summary["value"], 1)


def test_a_job_refuses_a_file_that_changed_after_the_plan():
    np.save("psi.npy", np.eye(30, 48))
    write("import numpy\nnumpy.save('psi.npy', numpy.ones((30, 48)))\ndef f(H, y): return H[0]\n")
    with pytest.raises(ValueError, match=r"psi\.npy changed during the run"):
        run(small(estimators=["mine.py:f"], sensing="psi.npy"))


def test_own_matrices_are_used_as_they_are():
    psi = 3 * np.random.default_rng(0).standard_normal((30, 48))
    slope = psi @ Sinc(np.arange(48)).derivative(np.arange(48))
    np.save("psi.npy", psi)
    scipy.io.savemat("both.mat", {"H": psi, "dH": slope})
    common = {"support": [4, 17, 30], "estimators": ["oracle", "bice-oracle"], "bounds": ["ecrb"]}
    sizes = {"measurements": None, "atoms": None}
    sensed, _ = run(small(**common, **sizes, sensing="psi.npy"))
    given, _ = run(
        small(**common, **sizes, kernel=None, dictionary="both.mat:H", derivative="both.mat:dH")
    )
    atoms = psi[:, common["support"]]
    expected = np.trace(np.linalg.inv(atoms.T @ atoms)) / 30 / np.array([1e2, 1e8])
    for summary in (sensed, given):
        np.testing.assert_allclose(rows(summary, "ecrb")["value"], expected)
        assert rows(summary, "bice-oracle")["value"][1] < rows(summary, "oracle")["value"][1] / 50


def solves(config):
    """The hashes of the solves, as a new process would plan them."""
    run_file.cache_clear()
    return [known for known, job in make_plan(config).jobs.items() if job.rule == "solve"]


@pytest.mark.parametrize("when", ["gain = {}\ndef f(H, y):\n", "def f(H, y):\n    gain = {}\n"])
@pytest.mark.parametrize(
    "how",
    [
        "sys.path.append(os.path.abspath('lib')) or __import__('tuning').gain",
        "runpy.run_path('lib/tuning.py')['gain']",
    ],
)
def test_a_module_counts_however_and_whenever_it_is_imported(when, how):
    helper = Path("lib/tuning.py")
    helper.parent.mkdir()
    helper.write_text("gain = 1")
    write(f"import os, runpy, sys\n{when.format(how)}    return gain * H.T @ y\n")
    config = small(estimators=["omp", "mine.py:f"])
    first = solves(config)
    run(config)
    sys.modules.pop("tuning", None)
    helper.write_text("gain = 1  # as before")
    assert solves(config) == first
    helper.write_text("gain = 2")
    assert [a == b for a, b in zip(solves(config), first, strict=True)] == [True, False]
    helper.write_text("gain = 1")
    assert solves(config) == first


def test_a_helper_of_two_estimators_counts_for_both_and_in_any_order():
    Path("lib").mkdir()
    Path("lib/both.py").write_text("gain = 1")
    head = "import os, sys\nsys.path.append(os.path.abspath('lib'))\nimport both\n"
    for name in "ab":
        Path(f"{name}.py").write_text(f"{head}def {name}(H, y): pass\n")
    names = ["a.py:a", "b.py:b"]
    first = solves(small(estimators=names))
    assert solves(small(estimators=names[::-1])) == first[::-1]
    Path("lib/both.py").write_text("gain = 2")
    assert not set(solves(small(estimators=names))) & set(first)


def test_a_late_import_that_changes_between_two_jobs_is_refused():
    late, module = LateFiles(Path("mine.py").resolve(), Path("notes"), Path.cwd()), Path("late.py")
    assert late.note(module.resolve(), "first")
    assert late.note(module.resolve(), "first")
    assert not late.note(module.resolve(), "second")


ARRAY = {
    "kernel": {"name": "line-array", "samples": 8},
    "sources": {"positions": [-20, 10]},
    "snr_db": 20,
    "trials": 4,
}
FRAME = ARRAY | {
    "kernel": {"name": "product", "factors": [{"name": "tone", "samples": 4}] * 2},
    "sources": {"positions": [[0.1, 0.2]]},
}


@pytest.mark.parametrize(
    "answer",
    [
        "bm.Components([nan])",
        "bm.Components([1, 2], [1, inf])",
        "bm.Components([nan], [nan])",
        "[nan]",
    ],
)
@pytest.mark.parametrize(
    "study", [small(trials=4)["studies"]["s"], ARRAY | {"snapshots": 3}, FRAME], ids=range(3)
)
def test_components_that_are_not_finite_give_up_one_trial(study, answer):
    write(
        "from math import inf, nan\nimport basis_mismatch as bm\ncalls = []\n"
        f"def f(y):\n    calls.append(y)\n"
        f"    return {answer} if len(calls) == 2 else bm.Components([])"
    )
    summary, trials = run({"studies": {"s": study | {"estimators": "mine.py:f"}}})
    assert summary["failures"].sum() == trials["failed"].sum() == 1
