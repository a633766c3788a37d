"""Intermediate files: NPZ archives that are written, and read, one array at a time."""

import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from basis_mismatch.atomic import atomic

_FILES = "files.json"


def write_arrays(path: Path, arrays: Iterable[tuple[str, np.ndarray]]) -> None:
    """Store named arrays as they come, so that only one is in memory."""
    with atomic(path) as (temporary,), zipfile.ZipFile(temporary, "w") as archive:
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def add_files_behind(path: Path, hashes: dict[str, str]) -> None:
    """Record in an archive the hashes of the user's files that were read to make it, by name."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(_FILES, json.dumps(hashes))


def files_behind(paths: Iterable[Path]) -> dict[str, str]:
    """Those of several archives."""
    hashes: dict[str, str] = {}
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            if _FILES in archive.namelist():
                hashes |= json.loads(archive.read(_FILES))
    return hashes


def is_whole(path: Path) -> bool:
    """Whether an archive can be read, and each of its arrays has the checksum stored with it."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, OSError, EOFError, ValueError, RuntimeError):
        return False
