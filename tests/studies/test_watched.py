"""A change to a file that a user's function reads gives the result of a fresh folder."""

import hashlib
import os
import sys
from contextlib import chdir
from pathlib import Path

import h5py
import numpy as np
import pytest
from studies import helpers
from studies.helpers import small

import basis_mismatch as bm
from basis_mismatch.studies.trials.loading import run_file
from basis_mismatch.workflow.execute import execute
from basis_mismatch.workflow.planning import make_plan

HEAD = """
import os, subprocess, tempfile
from pathlib import Path
import h5py
import numpy as np

HERE = Path(__file__).parent
"""
# The name is put together, so that only the opening of the file can show it.
W = "'w' + os.extsep + 'txt'"
TINY = {"trials": 3, "sweep": {"snr_db": [80]}, "amplitudes": "sign"}


@pytest.fixture(autouse=True)
def each_job_as_in_its_own_process(monkeypatch):
    def job(spec, **paths):
        run_file.cache_clear()
        with chdir(Path.cwd()):
            execute(spec, **paths)

    monkeypatch.setattr(helpers, "execute", job)


def write(gain, before="", top="", file="mine.py"):
    """An estimator whose error is gain² + 1, but for its cross term with the truth."""
    body = f"def f(H, y, path=None):\n    {before}\n    return float({gain}) * np.eye(48)[0]\n"
    Path(file).write_text(f"{HEAD}{top}\n{body}")


def config(**entry):
    return small(estimators=[{"name": "mine.py:f", **entry}], **TINY)


def gains(study):
    """The gain with which each series of the study was run."""
    run_file.cache_clear()
    return np.sqrt(helpers.run(study)[0]["value"] - 1).round(6).tolist()


def solves(study):
    run_file.cache_clear()
    return [known for known, job in make_plan(study).jobs.items() if job.rule == "solve"]


def hashed(*names):
    return {name: hashlib.sha256(Path(name).read_bytes()).hexdigest()[:20] for name in names}


def recorded():
    tables = [f"results/s/{name}.parquet" for name in ("summary", "trials", "timings")]
    first, *others = (bm.read_metadata(table)["files"] for table in tables)
    assert others == [first] * 2
    return first


def save(gain):
    Path("w.txt").write_text(str(gain))
    np.save("w.npy", gain)
    with h5py.File("w.h5", "w") as file:
        file["gain"] = gain


@pytest.mark.parametrize(
    ("file", "gain", "top", "options"),
    [
        ("w.npy", "np.load('w' + os.extsep + 'npy')", "", {}),
        ("w.txt", f"(HERE / ({W})).read_text()", "", {}),
        ("w.txt", "GAIN", f"GAIN = np.loadtxt({W})", {}),
        ("w.txt", f"open({W}, 'r+').read()", "", {}),
        ("w.txt", f"os.read(os.open({W}, os.O_RDONLY), 9)", "", {}),
        ("w.txt", f"open('../' + {W}).read()", "os.chdir(HERE / 'sub')", {}),
        (
            "w.txt",
            f"Pool().submit(np.loadtxt, {W}).result()",
            "from concurrent.futures import ThreadPoolExecutor as Pool",
            {},
        ),
        ("w.h5", "h5py.File(HERE / 'w.h5')['gain'][()]", "", {}),
        ("w.h5", "h5py.File(path)['gain'][()]", "", {"path": "w.h5"}),
        ("w.txt", f"subprocess.check_output('cat ' + {W}, shell=True)", "", {}),
    ],
)
def test_a_file_is_watched_however_it_is_read(file, gain, top, options):
    Path("sub").mkdir()
    write(gain, top=top)
    study = config(options=options)
    save(2.0)
    first = solves(study)
    assert gains(study) == [2]
    assert recorded() == hashed(file)
    os.utime(file, (1, 1))
    assert solves(study) == first
    save(3.0)
    assert gains(study) == [3]
    assert recorded() == hashed(file)
    save(2.0)
    assert solves(study) == first
    assert gains(study) == [2]
    assert recorded() == hashed(file)


def test_a_file_that_comes_goes_or_is_linked_elsewhere():
    write("gain", f"try: gain = open({W}).read()\n    except OSError: gain = 5")
    assert gains(config()) == [5]
    for gain in (2, 3):
        Path(f"v{gain}").write_text(str(gain))
        Path("w.txt").symlink_to(f"v{gain}")
        assert gains(config()) == [gain]
        Path("w.txt").unlink()
    assert gains(config()) == [5]
    assert recorded() == {}


def test_weights_that_the_function_saved_itself_are_watched_too():
    train = f"try: gain = open({W}).read()\n    except OSError: gain = Path({W}).write_text('1')"
    write("gain", train)
    first = solves(config())
    assert gains(config()) == [1]
    assert solves(config()) == first
    save(3.0)
    assert gains(config()) == [3]


@pytest.mark.parametrize(
    "scratch",
    [
        "np.save('in.npy', y); np.load('in.npy')",
        "np.save('in.npy', y); os.system('cp in.npy out.npy'); np.load('out.npy')",
        "with tempfile.TemporaryDirectory() as d: np.save(d + '/y', y); np.load(d + '/y.npy')",
        "print(y, file=open('log.txt', 'a'))",
        "Path('w.txt').write_text(Path('w.txt').read_text() + '0')",
        "open('/proc/self/stat').read()",
    ],
)
def test_scratch_files_neither_fail_a_job_nor_rerun_it(scratch):
    save(2.0)
    write(2, scratch)
    study = small(
        estimators=[{"name": "mine.py:f", "label": n, "options": {"path": n}} for n in "ab"], **TINY
    )
    first = solves(study)
    assert gains(study) == [2, 2]
    assert solves(study) == first
    assert recorded() == {}


def test_a_file_that_someone_else_changes_under_a_job_fails_it(monkeypatch):
    """The function cannot see this editor, and starts a child of its own as well."""
    save(2.0)
    with Path("w.txt").open("w", buffering=1) as editor:
        editor.write("2\n")
        monkeypatch.setattr(sys, "editor", editor, raising=False)
        write(2, f"open({W}).read(); os.system(':'); print(3, file=sys.editor)", "import sys")
        with pytest.raises(ValueError, match=r"w\.txt changed during the run"):
            gains(config())
    assert not set(solves(config())) & {path.name for path in helpers.WORK.iterdir()}


def test_the_same_code_in_two_folders_has_the_weights_of_each():
    for folder, gain in ("a", "2"), ("b", "3"):
        Path(folder).mkdir()
        Path(folder, "w.txt").write_text(gain)
        write(f"(HERE / ({W})).read_text()", file=f"{folder}/mine.py")
    assert gains(small(estimators=["a/mine.py:f", "b/mine.py:f"], **TINY)) == [2, 3]


def test_a_path_from_the_working_folder_moves_with_it():
    write(f"open({W}).read()")
    study = config(name=f"{Path.cwd()}/mine.py:f")
    Path("a").mkdir()
    with chdir("a"):
        save(2.0)
        assert gains(study) == [2]
    with chdir(Path("a").rename("b")):
        first = solves(study)
        save(3.0)
        assert solves(study) != first
        assert gains(study) == [3]


def test_the_bice_form_alone_records_the_weights():
    save(2.0)
    write(f"open({W}).read()")
    helpers.run(config(name="bice-mine.py:f"))
    assert recorded() == hashed("w.txt")


def test_a_measures_file_and_an_estimators_rerun_only_what_uses_them():
    save(2.0)
    Path("mine.py").write_text(f"{HEAD}def f(y): return np.load('w.npy') * np.nan")
    Path("score.py").write_text(f"{HEAD}def weight(y): return np.loadtxt({W})")
    scene = {"kernel": {"name": "tone", "samples": 8}, "sources": {"positions": [0.1]}}
    scene |= {"snr_db": 20, "trials": 2, "estimators": ["mine.py:f", "esprit"]}
    study = {"studies": {"s": scene | {"measures": "score.py:weight"}}}
    first = solves(study)
    helpers.run(study)
    np.save("w.npy", 3.0)
    assert [a == b for a, b in zip(solves(study), first, strict=True)] == [False, True]
    Path("w.txt").write_text("4")
    assert helpers.run(study)[0]["weight"].tolist() == [4, 4]


def test_listed_files_and_folders_count_by_name_and_content():
    Path("model/deep").mkdir(parents=True)
    Path("model/deep/a").write_text("2")
    Path("b").write_text("3")
    write("subprocess.check_output('cat model/*/* | tail -c 1', shell=True)")
    study = config(files=["model", "b"])
    assert gains(study) == [2]
    assert recorded() == hashed("model/deep/a", "b")
    Path("model/deep/a").write_text("3")
    Path("b").write_text("2")
    assert gains(study) == [3]
    Path("model/deep/z").write_text("4")
    assert gains(study) == [4]
    first = solves(study)
    Path("model/.swap").write_text("5")
    assert solves(study) == first


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"files": "absent.mat"}, r"mine.py:f: files: there is no file .*absent\.mat"),
        ({"files": ["."]}, "holds the results"),
        ({"name": "omp", "files": ["mine.py"]}, "omp: files: are for an estimator of your own"),
    ],
)
def test_files_that_cannot_be_watched_are_refused(entry, message):
    write(1)
    with pytest.raises(ValueError, match=message):
        make_plan(config(**entry))
