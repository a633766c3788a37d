"""`basis-mismatch run`."""

import json
import os
import pty
import re
import shutil
from pathlib import Path

import pytest
import yaml
from workflow.project import ROOT, STUDY, Project, write_record

from basis_mismatch.tables import read_metadata
from basis_mismatch.workflow.overrides import with_types

pytestmark = pytest.mark.slow
TELLS = """
import os

with open("loaded", "a") as file:
    print(os.getpid(), file=file)

def f(H, y, **options):
    print("a line for the log")
    raise ValueError(options)
"""


def test_it_finishes_what_it_can_and_lists_the_rest(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "mine.py").write_text(TELLS)
    record = write_record(tmp_path / "good.csv")
    (tmp_path / "short.csv").write_text("t,v\n1,2\n")
    config = {
        "studies": {"s": STUDY | {"estimators": "mine.py:f", "bounds": [], "trials": 2001}},
        "records": {name: record | {"file": f"{name}.csv"} for name in ("absent", "short", "good")},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    released = ROOT / "tests/released/format-1/summary.parquet"
    (tmp_path / "results/s").mkdir(parents=True)
    earlier = Path(shutil.copy(released, tmp_path / "results/s"))
    (tmp_path / "results/s/.aggregate.stamp").write_text("0123456789abcdef0123")
    options = "{name: mine.py:f, options: {a: false, b: 'false', c: 3, d: null}}"
    override = f"studies={{s: {{estimators: [{options}]}}}}"
    done = project.cli("run", "study.yaml", "--cores", "1", "--config", override)

    assert done.returncode == 1
    assert done.stdout.split() == [
        *("results/records/good/components.csv", "results/records/good/report.html")
    ]
    study, absent, short = re.findall(r"^error: .*(?:\n  .*)*", done.stderr, re.MULTILINE)
    assert study.startswith("error: study 's': estimator 'mine.py:f': raised ValueError on trial 0")
    assert "{'a': False, 'b': 'false', 'c': 3, 'd': None}" in study
    assert study.endswith("and 1 more of its jobs")
    assert "a line for the log" in (tmp_path / re.search("log: (.*)", study)[1]).read_text()
    assert absent.startswith("error: record 'absent': there is no file")
    assert short.startswith("error: record 'short': ")
    assert len(done.stderr.splitlines()) < 20
    assert earlier.read_bytes() == released.read_bytes()
    assert len((tmp_path / "loaded").read_text().split()) == 3  # the plan, and two jobs


def test_several_configs_under_a_profile_of_the_users_and_without_a_home(tmp_path):
    project = Project(tmp_path)
    study = STUDY | {"estimators": []}
    (tmp_path / "a.json").write_text(json.dumps({"studies": {"s": study}}, indent="\t"))
    (tmp_path / "b.yaml").write_text("studies: {s: {seed: 7, trials: 8}}")
    (tmp_path / "c.yaml").write_text("studies: {s: {trials: 9}}")
    (tmp_path / "profiles/default").mkdir(parents=True)
    (tmp_path / "profiles/default/config.yaml").write_text("until: [publish_aggregate]")
    # What a killed run of Snakemake leaves, and our profile passes over.
    (tmp_path / ".snakemake/locks").mkdir(parents=True)
    (tmp_path / ".snakemake/locks/0.output.lock").write_text("results/s/summary.csv\n")

    no_home = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "a.json"))
    more = ("--configfile", "b.yaml", "--configfile", "c.yaml")
    done = project.cli("run", "a.json", *more, fresh=True, **no_home)
    assert (done.returncode, done.stdout) == (0, "results/s/summary.csv\n"), done.stderr
    settings = read_metadata(tmp_path / "results/s/summary.parquet")["settings"]
    assert (settings["seed"], settings["trials"], settings["atoms"]) == (7, 9, 32)


def test_a_module_that_gets_one_section_of_the_config_gets_its_types_too():
    ours = {"studies": {"s": {"seed": "3", "title": "no"}}}
    typed = with_types(ours, ["ours={studies: {s: {seed: 3}}}", "theirs={studies: {s: {x: 1}}}"])
    assert typed == {"studies": {"s": {"seed": 3, "title": "no"}}}


def test_a_terminal_gets_a_bar_in_which_labels_stay_text(tmp_path):
    project = Project(tmp_path, estimators=[{"name": "oracle", "label": "[/b] {x}"}], bounds=[])
    screen, terminal = pty.openpty()
    arguments = ("run", "study.yaml", "--until", "solve")
    run = project.start(
        "basis-mismatch", *arguments, terminal=terminal, TERM="xterm", COLUMNS="120"
    )
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError):  # which is how a terminal ends
        while chunk := os.read(screen, 4096):
            shown += chunk
    assert run.wait().returncode == 0
    assert re.search(r"2/3.*Solving study 's': estimator '\[/b\] \{x\}', block 1", shown.decode())


def test_an_interrupt_is_not_blamed_on_the_estimator(tmp_path):
    project = Project(tmp_path, estimators="mine.py:f", bounds=[])
    (tmp_path / "mine.py").write_text(
        "import os, signal\ndef f(H, y):\n    os.killpg(0, signal.SIGINT)\n"
    )
    done = project.cli("run", "study.yaml")
    assert done.returncode == 1
    assert done.stderr.endswith("error: the run was stopped; the same command resumes it\n")
    assert "mine.py" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["study.yaml", "--cors", "2"], "unrecognized arguments: --cors"),
        (["study.yaml", "--configfile", "absent.yaml"], "absent.yaml"),
        (["--configfile", "study.yaml"], "name the config file"),
        (["study.yaml", "--dry-run", "--config", "clames=True"], "did you mean 'claims'"),
        (["study.yaml", "results/t/figure.png"], "No rule to produce results/t/figure.png"),
        (["study.yaml", "-n", "--config", "studies={s: {kernel: sinx}}"], "did you mean 'sinc'"),
        (["study.yaml", "-n", "results/t/figure.png"], "No rule to produce results/t/figure.png"),
        (["study.yaml", "-n", "--forcerun", "solv"], "solv"),
    ],
)
def test_a_wrong_argument_gets_one_line(tmp_path, arguments, message):
    done = Project(tmp_path).cli("run", *arguments)
    assert done.returncode == 1
    assert re.fullmatch(f"error: .*{message}.*\n", done.stderr), done.stderr
    assert not re.search('File "|rror|Exception', done.stdout)


STORAGE = """
from snakemake_interface_storage_plugins.storage_object import StorageObjectRead, StorageObjectWrite
from snakemake_interface_storage_plugins.storage_provider import StorageProviderBase

class StorageProvider(StorageProviderBase): pass
class StorageObject(StorageObjectRead, StorageObjectWrite): pass
StorageProvider.__abstractmethods__ = StorageObject.__abstractmethods__ = frozenset()
"""


def test_a_default_storage_provider_is_refused_before_anything_is_written(tmp_path):
    project = Project(tmp_path)
    for name, text in {
        "plugins/snakemake_storage_plugin_mock/__init__.py": STORAGE,
        "site/config.yaml": "default-storage-provider: mock",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    plugins = str(tmp_path / "plugins")
    done = project.cli("run", "study.yaml", "--profile", "site", fresh=True, PYTHONPATH=plugins)
    assert done.returncode == 1
    assert re.fullmatch("error: default-storage-provider is not supported.*\n", done.stderr)
    assert not list(tmp_path.rglob("results"))
