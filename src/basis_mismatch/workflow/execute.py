"""How a rule calls the function of its name, in `basis_mismatch.workflow.rules`."""

import argparse
import importlib
import sys
from contextlib import nullcontext
from pathlib import Path

from basis_mismatch.fingerprint import fingerprint
from basis_mismatch.startup import spare_the_collector
from basis_mismatch.studies.trials.watching import LateImports, content_hash, watching
from basis_mismatch.workflow.spec import Spec


def module_of(rule: str) -> str:
    """The module with a rule's function."""
    return f"basis_mismatch.workflow.rules.{rule}"


def execute(spec: Spec, **paths: Path) -> None:
    """Run one job. Work done by other code or data than was planned would carry the wrong hash."""
    files = spec.user_files.values()
    planned = {Path(path): known for file in files for path, known in file.watched.items()}
    late = [LateImports(Path(file.path), Path(file.notes)) for file in files if file.notes]

    def check(path: Path) -> None:
        if path in planned:
            same = content_hash(path) == planned[path]
        else:
            same = all(imports.note(path) for imports in late)
        if not same:
            raise ValueError(f"{path} changed during the run; start it again")

    for path in planned:
        check(path)
    if fingerprint(*spec.modules) != spec.code:
        raise ValueError("the source changed during the run; start it again")
    function = getattr(importlib.import_module(module_of(spec.rule)), spec.rule)
    with watching(check) if late else nullcontext():
        function(spec, **paths)


def main() -> None:
    """Run the job of a spec; a fault ends in one line that names the job."""
    spare_the_collector()
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("spec", type=Path)
    parser.add_argument("paths", nargs="*", metavar="NAME=PATH", help="its inputs and outputs")
    arguments = parser.parse_args()
    spec = Spec.read(arguments.spec)
    pairs = (text.split("=", 1) for text in arguments.paths)
    try:
        execute(spec, **{name: Path(path) for name, path in pairs})
    except (ValueError, TypeError, OSError, MemoryError) as error:
        sys.stdout.flush()  # so that the log ends with the reason
        sys.exit(f"error: {spec.subject}: {str(error) or 'out of memory'}")


if __name__ == "__main__":
    main()
