"""The user's files that a config names. Specs refer to them by content, not by path."""

import os
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path

from basis_mismatch.files.arrays import SUFFIXES, choose_variable, read_matrix
from basis_mismatch.fingerprint import digest
from basis_mismatch.studies.trials.loading import run_file
from basis_mismatch.studies.trials.notes import LateFiles
from basis_mismatch.studies.trials.octave import files_behind
from basis_mismatch.studies.trials.watching import content_hash, named_imports


@dataclass(frozen=True)
class MatrixFile:
    """A matrix in a file: its `hash:variable`, shape and kind."""

    reference: str
    shape: tuple[int, ...]
    is_complex: bool


@dataclass
class Sources:
    """Finds files beside the config or in the working folder, and remembers them by hash.

    Attributes:
        folders: Where to look.
        results: The folder of results, where jobs note what they import and read.
        paths: Where each file is, by its hash.
        watched: By a file's hash, the content hash of each file that went into it.
        notes: By a Python file's hash, the folder with the notes on its late files.
        late: By a Python file's hash, the content hash of each of those.
        code: By its name as given, the hash of a Python file with the modules that it loads.
        data: By its name as given, the content hash of any other file.
    """

    folders: list[Path]
    results: Path = Path("results")
    paths: dict[str, str] = field(default_factory=dict)
    watched: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    late: dict[str, dict[str, str]] = field(default_factory=dict)
    code: dict[str, str] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)
    _hashes: dict[Path, str] = field(default_factory=dict)
    _code: dict[Path, str] = field(default_factory=dict)
    _matrices: dict[str, MatrixFile] = field(default_factory=dict)

    def find(self, name: str | Path, exists: Callable[[Path], bool] = Path.is_file) -> Path:
        """The one file that `name` can mean."""
        tried = {(folder / Path(name).expanduser()).resolve(): None for folder in self.folders}
        found = [path for path in tried if exists(path)]
        if not found:
            raise ValueError(f"there is no file {' or '.join(map(str, tried))}")
        if len(found) > 1:
            raise ValueError(f"{str(name)!r} could be {found[0]} or {found[1]}; give the full path")
        return found[0]

    def add(self, name: str | Path, files_read: Callable[[Path], list[Path]] | None = None) -> str:
        """Remember a file of data, and return its hash, which covers all `files_read` for it."""
        path = self.find(name)
        if path not in self._hashes:
            files = files_read(path) if files_read else [path]
            parts = {file: content_hash(file) for file in files}
            self._hashes[path] = self._remember(path, digest(*parts.values()), parts)
        self.data[str(name)] = self.watched[self._hashes[path]][self.paths[self._hashes[path]]]
        return self._hashes[path]

    def listed(self, names: list[str]) -> str:
        """Remember files, or all those in folders. Return one hash of their names and contents."""
        files: dict[str, Path] = {}
        for name in names:
            place = self.find(name, Path.exists)
            if self.results.resolve().is_relative_to(place):
                raise ValueError(f"{name!r} holds the results, which change with every run")
            files |= {str(name / file.relative_to(place)): file for file in _files_in(place)}
        parts = {file: content_hash(file) for file in files.values()}
        hashes = {name: parts[files[name]] for name in sorted(files)}
        self.data |= hashes
        return self._remember(place, digest(ascii(hashes)), parts)

    def function(self, text: str) -> str:
        """`hash:function` for `file.py:function`. The hash covers the modules that it imports."""
        file, _, function = text.rpartition(":")
        if not file.endswith(".py") or not function.isidentifier():
            raise ValueError(f"write your own function as file.py:function, not {text!r}")
        path = self.find(file)
        if path not in self._hashes:
            hashes = named_imports(path)
            with chdir(Path.cwd()):  # The file may change the working folder.
                hashes |= {helper: content_hash(helper) for helper in run_file(path)[1]}
            code = self._code[path] = digest(*sorted(hashes.values()))
            # The same code in another folder may find other files beside it.
            script = digest(code, ascii(os.path.relpath(path)))
            notes = self.results / ".imports" / script
            late, edits = LateFiles(path, notes, Path.cwd()).read()
            known = digest(script, *edits)
            self._hashes[path] = self._remember(path, known, hashes)
            self.late[known] = {str(file): part for file, part in late.items()}
            self.notes[known] = str(notes)
        self.code[file] = self._code[path]
        return f"{self._hashes[path]}:{function}"

    def octave_function(self, file: str) -> str:
        """`hash:name` for `name.m`. The hash covers the files that it calls or names."""
        path = self.find(file)
        parts = {each: content_hash(each) for each in sorted(files_behind(path))}
        known = digest(ascii([path.name, *((each.name, parts[each]) for each in parts)]))
        self.code[file] = self._remember(path, known, parts)
        return f"{known}:{path.stem}"

    def _remember(self, path: Path, known: str, parts: dict[Path, str]) -> str:
        self.paths.setdefault(known, str(path))
        self.watched.setdefault(known, {str(file): part for file, part in parts.items()})
        return known

    def matrix(self, text: str) -> MatrixFile:
        """The matrix `FILE` or `FILE:VARIABLE`, checked in full."""
        if text not in self._matrices:
            file, variable = _parts(text)
            values = read_matrix(self.find(file), variable or None)
            if not values.any():
                raise ValueError(f"{text} holds only zeros")
            reference = f"{self.add(file)}:{variable}"
            self._matrices[text] = MatrixFile(reference, values.shape, values.dtype.kind == "c")
        return self._matrices[text]

    def array(self, text: str) -> str:
        """`hash:variable` for the array `FILE` or `FILE:VARIABLE`, of any shape."""
        file, variable = _parts(text)
        return f"{self.add(file)}:{choose_variable(self.find(file), variable or None)}"


def _files_in(place: Path) -> Iterator[Path]:
    """A file itself, or those below a folder, without hidden ones and Python's bytecode."""
    if place.is_file():
        yield place
    elif place.is_dir():
        for entry in place.iterdir():
            if not entry.name.startswith(".") and entry.name != "__pycache__":
                yield from _files_in(entry)


def _parts(text: str) -> list[str]:
    return [text, ""] if text.lower().endswith(SUFFIXES) else text.rsplit(":", 1)


def names_matrix(text: str) -> bool:
    """Whether `text` has the form `FILE` or `FILE:VARIABLE`."""
    return text.lower().endswith(SUFFIXES) or text.rpartition(":")[0].lower().endswith(SUFFIXES)
