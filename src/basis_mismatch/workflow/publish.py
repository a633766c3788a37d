"""Moving finished results to their fixed names, with a stamp that says which job made them."""

import argparse
import hashlib
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from basis_mismatch.atomic import atomic


def publish(job: str, made: Sequence[Path], results: Sequence[Path], stamp: Path) -> None:
    """Replace each of `results` by the file of its name that the job with this hash has `made`."""
    by_name = {path.name: path for path in made}
    with atomic(*results, stamp) as (*temporaries, new_stamp):
        new_stamp.write_text(_stamp(job, [by_name[path.name] for path in results]))
        for path, temporary in zip(results, temporaries, strict=True):
            shutil.move(by_name[path.name], temporary)


def is_current(job: str, results: Sequence[Path], stamp: Path) -> bool:
    """Whether `results` are what the job with this hash made, byte for byte."""
    try:
        found = stamp.read_text(errors="replace")
        return found.startswith(job) and found == _stamp(job, results)
    except FileNotFoundError:
        return False


def _stamp(job: str, files: Sequence[Path]) -> str:
    lines = [job]
    for path in files:
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}")
    return "\n".join(lines) + "\n"


def main() -> None:
    """Publish one job's results."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("spec", type=Path, help="the spec of the job that made them")
    parser.add_argument("--from", dest="made", nargs="+", type=Path, required=True)
    parser.add_argument("--to", nargs="+", type=Path, required=True, help="the stamp comes last")
    arguments = parser.parse_args()
    try:
        publish(arguments.spec.stem, arguments.made, arguments.to[:-1], arguments.to[-1])
    except OSError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
