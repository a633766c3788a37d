"""Moving finished results to their fixed names, with a stamp that says which job made them."""

import argparse
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from basis_mismatch.atomic import atomic, checksum, set_aside
from basis_mismatch.workflow.supervisor import fail


def publish(job: str, made: Sequence[Path], results: Sequence[Path], stamp: Path) -> None:
    """Replace each of `results` by the file, in the same order, that the job with this hash `made`.

    Any that we did not write, or that has changed since, is set aside.
    """
    theirs = foreign(results, stamp)
    old_lines = _lines(path for path in results if path.exists() and path not in theirs)
    new_lines = "".join(map(_line, made, results))
    # After a kill between two renames, the old files and the new are then both known to be ours.
    with atomic(stamp) as (interim,):
        interim.write_text(f"unfinished\n{old_lines}{new_lines}")
    with atomic(*results, stamp) as (*temporaries, new_stamp):
        new_stamp.write_text(f"{job}\n{new_lines}")
        for path, temporary in zip(made, temporaries, strict=True):
            shutil.move(path, temporary)
        for path, temporary in zip(results, temporaries, strict=True):
            if path in theirs:
                set_aside(path, temporary)


def is_current(job: str, results: Sequence[Path], stamp: Path) -> bool:
    """Whether `results` are what the job with this hash made, byte for byte."""
    found = _read(stamp)
    whole = found.startswith(job) and all(map(Path.is_file, results))
    return whole and found == f"{job}\n{_lines(results)}"


def foreign(results: Sequence[Path], stamp: Path) -> list[Path]:
    """Whatever lies at the paths of `results`, and cannot be shown to be as we wrote it.

    The stamp shows that. For a file that it does not list, a Parquet table of ours may.
    """
    lines = _read(stamp).splitlines(keepends=True)

    def is_ours(path: Path) -> bool:
        if any(line.endswith(f"  {path.name}\n") for line in lines):
            return _lines([path]) in lines
        from basis_mismatch.tables import vouches_for

        tables = [each for each in results if each.suffix == ".parquet"]
        return any(vouches_for(table, path.name, checksum(path)) for table in tables)

    present = filter(os.path.lexists, results)
    return [path for path in present if not (path.is_file() and is_ours(path))]


def _read(stamp: Path) -> str:
    return stamp.read_text(errors="replace") if stamp.is_file() else ""


def _lines(files: Iterable[Path]) -> str:
    return "".join(_line(path, path) for path in files)


def _line(content: Path, result: Path) -> str:
    return f"{checksum(content)}  {result.name}\n"


def main() -> None:
    """Publish one job's results. Standard error is for the user, and standard output is the log."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("spec", type=Path, help="the spec of the job that made them")
    parser.add_argument("--from", dest="made", nargs="+", type=Path, required=True)
    parser.add_argument("--to", nargs="+", type=Path, required=True, help="the stamp comes last")
    arguments = parser.parse_args()
    try:
        publish(arguments.spec.stem, arguments.made, arguments.to[:-1], arguments.to[-1])
    except OSError as error:
        fail(str(error))


if __name__ == "__main__":
    main()
