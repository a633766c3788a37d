"""Replacing files so that a reader sees old or new ones, never half, and no user's file is lost."""

import hashlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL = ".basis-mismatch-partial"


@contextmanager
def atomic(*paths: Path) -> Iterator[list[Path]]:
    """Yield a temporary path beside each target; rename them all, in order, on success.

    A temporary keeps its target's suffix, for writers that choose a format by it.
    """
    temporaries = []
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporaries.append(path.with_name(f"{_PARTIAL}-{os.getpid()}-{path.name}"))
    try:
        yield temporaries
        for temporary, path in zip(temporaries, paths, strict=True):
            temporary.replace(path)
    finally:
        for temporary in temporaries:
            temporary.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Delete the temporaries below `folder` whose writer is no longer alive on this machine."""
    from psutil import pid_exists

    for path in folder.rglob(f"{_PARTIAL}-*"):
        writer = re.match(rf"{_PARTIAL}-(\d{{1,9}})-", path.name)
        if writer and not pid_exists(int(writer[1])) and path.is_file():
            path.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def set_aside(
    path: Path, replacement: Path | None = None, why: str = "is not as basis-mismatch wrote it"
) -> None:
    """Give a user's file a free name beside its own, and say so on standard error.

    One that is empty, or equals its `replacement`, has nothing to lose and stays.
    """
    if path.is_file() and not path.is_symlink():
        same = replacement and checksum(path) == checksum(replacement)
        if same or not path.stat().st_size:
            return
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    clear_line = "\r\x1b[K" * sys.stderr.isatty()  # A progress bar may be on it.
    print(f"{clear_line}note: {path} {why}, and is kept as {kept}", file=sys.stderr)
