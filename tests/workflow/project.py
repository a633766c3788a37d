"""A scratch folder in which the real workflow runs.

Importing Snakemake and parsing our source take longer than most of these runs, so a run is forked
from this process, which has done both. Its jobs are new processes, as always.
"""

import math
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import warnings
from collections import Counter
from functools import cache, partial
from pathlib import Path
from subprocess import CompletedProcess

import pandas as pd
import yaml
from checkout import BYTECODE, ROOT
from studies import helpers

STUDY = {
    "measurements": 24,
    "atoms": 32,
    "sparsity": 2,
    "kernel": "sinc",
    "mismatch": {"model": "grid", "variance": "1e-4"},
    "sweep": {"snr_db": [20, 60]},
    "estimators": ["omp", "bice-omp"],
    "bounds": ["ecrb"],
    "trials": 40,
    "realisations": 4,
    "seed": 2,
}
# It needs no jobs for draws.
SCENE = {
    "kernel": {"name": "line-array", "samples": 8},
    "sources": {"positions": [-20, 10]},
    "snr_db": 20,
    "trials": 4,
}
TABLES = ("--cores", "2", "--until", "publish_aggregate")
_ENTRIES = {"snakemake": "snakemake.cli", "basis-mismatch": "basis_mismatch.cli.app"}


class Process:
    """`function` in a fork of this process, with a session of its own for signals."""

    def __init__(self, function, folder, variables=(), terminal=None):
        self._streams = [tempfile.TemporaryFile() for _ in "12"]  # noqa: SIM115

        def child():
            os.setsid()
            os.chdir(folder)
            os.environ.update(BYTECODE | dict(variables))
            signal.signal(signal.SIGINT, signal.default_int_handler)
            os.dup2(self._streams[0].fileno(), 1)
            os.dup2(terminal or self._streams[1].fileno(), 2)
            sys.stdout, sys.stderr = (open(n, "w", 1, closefd=False) for n in (1, 2))  # noqa: SIM115
            function()

        self._process = multiprocessing.get_context("fork").Process(target=child)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process.start()
        self.pid = self._process.pid

    def has_ended(self, seconds=0):
        self._process.join(seconds)
        return self._process.exitcode is not None

    def wait(self, seconds=1500):
        if not self.has_ended(seconds):
            os.killpg(self.pid, signal.SIGKILL)
            raise TimeoutError(self.wait().stderr)
        texts = []
        for stream in self._streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read().decode())
        return CompletedProcess((), self._process.exitcode, *texts)


@cache
def _load():
    import matplotlib.figure  # noqa: F401
    from snakemake import cli

    import basis_mismatch.cli.app
    import basis_mismatch.cli.runner  # noqa: F401
    from basis_mismatch.workflow.planning import make_plan

    cli.get_argument_parser()
    make_plan({"studies": {"s": STUDY, "t": SCENE | {"estimators": "esprit"}}})


def _main(words):
    sys.argv = words
    __import__(_ENTRIES[words[0]], fromlist=["main"]).main()


class Project:
    """A folder with `study.yaml`, whose study `s` is `STUDY` with some `changes`."""

    def __init__(self, folder, **changes):
        self.folder, self.source = folder, ROOT
        folder.mkdir(exist_ok=True)
        self.configure(**changes)

    def configure(self, **changes):
        self.write_config(studies={"s": STUDY | changes})

    def write_config(self, **config):
        (self.folder / "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def start(self, *words, prefix=(), fresh=False, terminal=None, **variables):
        """Start `snakemake` or `basis-mismatch`: if need be, or if asked, in a `fresh` Python."""
        words = [str(word) for word in words]
        variables["PYTHONPATH"] = os.pathsep.join(
            filter(None, (str(self.source / "src"), variables.get("PYTHONPATH")))
        )
        if prefix or fresh or self.source != ROOT:
            program = f"from {_ENTRIES[words[0]]} import main; main()"
            command = [*map(str, prefix), sys.executable, "-c", program, *words[1:]]
            return Process(
                partial(os.execvp, command[0], command), self.folder, variables, terminal
            )
        _load()
        return Process(partial(_main, words), self.folder, variables, terminal)

    def command(self, *arguments):
        snakemake = ["snakemake", "-s", self.source / "Snakefile"]
        return [*snakemake, *(arguments or ("--cores", "2")), "--configfile", "study.yaml"]

    def attempt(self, *arguments, **how):
        """Snakemake's exit code, and all that it printed."""
        done = self.start(*self.command(*arguments), **how).wait()
        return done.returncode, done.stdout + done.stderr

    def run(self, *arguments, **how):
        """Run to the end, and count the jobs by rule."""
        code, log = self.attempt(*arguments, **how)
        assert code == 0, log
        return _counted(re.findall(r"^Finished jobid: \d+ \(Rule: (\w+)\)", log, re.M), log)

    def jobs(self, *arguments):
        """Count the jobs that Snakemake would run."""
        code, log = self.attempt("--dry-run", *arguments)
        assert code == 0, log
        table = log.rpartition("Job stats:")[2].partition("\ntotal")[0]
        rows = re.findall(r"^(\w+) +(\d+)$", table, re.M)
        return _counted({rule: int(count) for rule, count in rows}, log)

    def cli(self, *arguments, **how):
        """`basis-mismatch` with these arguments."""
        return self.start("basis-mismatch", *arguments, **how).wait()

    def edit(self, name, old, new):
        """Edit the package's source, of which the folder then has a copy."""
        if self.source == ROOT:
            self.source = self.folder
            for part in ("src", "workflow", "profiles"):
                shutil.copytree(ROOT / part, self.folder / part)
            shutil.copy(ROOT / "Snakefile", self.folder)
        path = self.folder / "src/basis_mismatch" / name
        text = path.read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new, 1), encoding="utf-8")

    def results(self, figure=True):
        folder = self.folder / "results/s"
        tables = [pd.read_parquet(folder / f"{name}.parquet") for name in ("summary", "trials")]
        names = ("summary.csv", "figure.png")[: 1 + figure]
        return tables, [(folder / name).read_bytes() for name in names]

    def results_from_nothing(self, figure=True):
        """Delete the results, and make them again: every job in one process, without Snakemake."""
        shutil.rmtree(self.folder / "results", ignore_errors=True)
        if self.source == ROOT:
            job = partial(run_directly, figure)
        else:
            program = f"from workflow.project import run_directly; run_directly({figure})"
            job = partial(os.execv, sys.executable, [sys.executable, "-Pc", program])
        paths = os.pathsep.join([str(self.source / "src"), str(ROOT / "tests")])
        _load()
        done = Process(job, self.folder, {"PYTHONPATH": paths}).wait()
        assert done.returncode == 0, done.stderr
        return self.results(figure)


def _counted(rules, log):
    jobs = Counter(rules)
    del jobs["all"]
    for rule in ("aggregate", "figures", "measure", "claims"):
        assert jobs.pop(f"publish_{rule}", 0) == jobs[rule], log
    return jobs


def write_record(path, rows=100, frequency=1.0):
    """A tone of this angular frequency, and the record that reads it."""
    lines = (f"{t},{math.cos(frequency * t) + 0.01 * math.sin(t * t)}" for t in range(rows))
    path.write_text("t,v\n" + "\n".join(lines))
    return {"file": path.name, "kernel": "sinusoid", "x": "t", "y": "v"}


def run_directly(figure):
    helpers.run(yaml.safe_load(Path("study.yaml").read_bytes()), figure)


def assert_same(first, second):
    for a, b in zip(first[0], second[0], strict=True):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    assert first[1] == second[1]
