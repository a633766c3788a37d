"""How a rule calls the function of its name, in `basis_mismatch.workflow.rules`."""

import argparse
import importlib
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from basis_mismatch.atomic import atomic
from basis_mismatch.fingerprint import fingerprint
from basis_mismatch.startup import spare_the_collector
from basis_mismatch.studies.trials.notes import LateFiles, Reads
from basis_mismatch.studies.trials.watching import watching
from basis_mismatch.workflow.client import can_be_forked, hand_over
from basis_mismatch.workflow.spec import Spec
from basis_mismatch.workflow.supervisor import supervise


def module_of(rule: str) -> str:
    """The module with a rule's function."""
    return f"basis_mismatch.workflow.rules.{rule}"


def execute(spec: Spec, **paths: Path) -> None:
    """Run one job. Work done by other code or data than was planned would carry the wrong hash."""
    paths = {name: path.absolute() for name, path in paths.items()}  # A user's code may `chdir`.
    reads = _reads(spec)
    if fingerprint(*spec.modules) != spec.code:
        raise ValueError("the source changed during the run; start it again")
    function = getattr(importlib.import_module(module_of(spec.rule)), spec.rule)
    if "out" not in paths:  # Only jobs on trials run the user's code.
        function(spec, **paths)
        reads.settle()
        return
    from basis_mismatch.studies.trials.store import add_files_behind

    # The notes are taken before the output appears, so that a kill cannot lose them alone.
    with atomic(paths["out"]) as (out,):
        with watching(reads.listen):
            inherited = function(spec, **paths | {"out": out}) or {}
        add_files_behind(out, inherited | reads.settle())


def _reads(spec: Spec) -> Reads:
    working, files = Path.cwd(), spec.user_files.values()
    fixed = {Path(path): known for file in files for path, known in file.watched.items()}
    scripts = {
        LateFiles(Path(file.path), Path(file.notes), working): {
            Path(path): known for path, known in file.late.items()
        }
        for file in files
        if file.notes
    }
    return Reads(working, fixed, scripts)


def run(words: list[str], may_hand_over: bool = False) -> NoReturn:
    """Run the job of a spec. If it fails, its last line says why."""
    parser = argparse.ArgumentParser(description=run.__doc__)
    parser.add_argument("spec", type=Path)
    parser.add_argument("paths", nargs="*", metavar="NAME=PATH", help="its inputs and outputs")
    arguments = parser.parse_args(words)
    pairs = (text.split("=", 1) for text in arguments.paths)
    paths = {name: Path(path) for name, path in pairs if path}
    with suppress(OSError, ValueError):  # The job reports a spec that cannot be read.
        if may_hand_over and can_be_forked(Spec.read(arguments.spec)):
            hand_over(words)
    supervise(lambda: execute(Spec.read(arguments.spec), **paths))


if __name__ == "__main__":
    spare_the_collector()
    run(sys.argv[1:], may_hand_over=True)
