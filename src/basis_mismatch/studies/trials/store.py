"""Intermediate files: NPZ archives that are written, and read, one array at a time."""

import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from basis_mismatch.atomic import atomic

_FILES = "files"
DAMAGE = (zipfile.BadZipFile, OSError, EOFError, ValueError, RuntimeError)


class Archive(zipfile.ZipFile):
    """Named arrays, and JSON beside them. Equal contents give equal bytes."""

    def __contains__(self, name: str) -> bool:
        return f"{name}.npy" in self.NameToInfo

    def __getitem__(self, name: str) -> np.ndarray:
        with self.open(f"{name}.npy") as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    def __setitem__(self, name: str, array: np.ndarray) -> None:
        with self._new(f"{name}.npy") as file:
            np.lib.format.write_array(file, array, allow_pickle=False)

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self.namelist() if name.endswith(".npy"))

    def note(self, name: str, value: Any) -> None:
        """Store a value as JSON."""
        with self._new(f"{name}.json") as file:
            file.write(json.dumps(value).encode())

    def noted(self, name: str) -> Any:
        """That value, or None."""
        member = f"{name}.json"
        return json.loads(self.read(member)) if member in self.NameToInfo else None

    @property
    def files_behind(self) -> dict[str, str]:
        """The hashes of the user's files that were read to make it, by name."""
        return self.noted(_FILES) or {}

    def _new(self, name: str) -> IO[bytes]:
        return self.open(zipfile.ZipInfo(name), "w", force_zip64=True)


@contextmanager
def writing(path: Path) -> Iterator[Archive]:
    """An archive that appears at `path` once it is whole."""
    with atomic(path) as (temporary,), Archive(temporary, "w") as archive:
        yield archive


def add_files_behind(path: Path, hashes: dict[str, str]) -> None:
    """Record them in an archive."""
    with Archive(path, "a") as archive:
        archive.note(_FILES, hashes)


def files_behind(paths: Iterable[Path]) -> dict[str, str]:
    """Those of several archives."""
    hashes: dict[str, str] = {}
    for path in paths:
        with Archive(path) as archive:
            hashes |= archive.files_behind
    return hashes


def is_whole(path: Path) -> bool:
    """Whether an archive can be read, and each of its arrays has the checksum stored with it."""
    try:
        with Archive(path) as archive:
            return archive.testzip() is None
    except DAMAGE:
        return False


def table(count: int, **fields: Any) -> np.ndarray:
    """A structured array of `count` rows. A field has that first axis, or is a scalar or None."""
    arrays = {name: np.asarray(value) for name, value in fields.items() if value is not None}
    rows = np.empty(count, [(name, each.dtype, each.shape[1:]) for name, each in arrays.items()])
    for name, each in arrays.items():
        rows[name] = each
    return rows


def merged(count: int, pieces: list[tuple[Any, np.ndarray]]) -> np.ndarray:
    """One table from some that each fill some places. What a piece lacks is NaN, −1 or false."""
    kinds: dict[str, list[np.dtype]] = {}
    for dtype in dict.fromkeys(piece.dtype for _, piece in pieces):
        for name in dtype.names or ():
            kinds.setdefault(name, []).append(dtype[name])
    fields = {}
    for name, each in kinds.items():
        dtype = np.result_type(*(kind.base for kind in each))
        shape = map(max, zip(*(kind.shape for kind in each), strict=True))
        fields[name] = np.full(
            (count, *shape), {"b": False, "i": -1}.get(dtype.kind, np.nan), dtype
        )
    for places, piece in pieces:
        for name in piece.dtype.names or ():
            fields[name][places, *map(slice, piece.dtype[name].shape)] = piece[name]
    return table(count, **fields)
