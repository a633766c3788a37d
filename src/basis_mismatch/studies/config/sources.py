"""The user's files that a config names. Specs refer to them by content, not by path."""

from dataclasses import dataclass, field
from pathlib import Path

from basis_mismatch.files.arrays import SUFFIXES, choose_variable, read_matrix
from basis_mismatch.fingerprint import digest
from basis_mismatch.studies.trials.loading import run_file
from basis_mismatch.studies.trials.watching import (
    LateImports,
    content_hash,
    named_imports,
)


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
        results: The folder of results, where jobs note what they import.
        paths: Where each file is, by its hash.
        watched: By a file's hash, the content hash of each file that went into it.
        notes: By a Python file's hash, the folder with the notes on its late imports.
    """

    folders: list[Path]
    results: Path = Path("results")
    paths: dict[str, str] = field(default_factory=dict)
    watched: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    _hashes: dict[Path, str] = field(default_factory=dict)
    _code: dict[str, str] = field(default_factory=dict)
    _matrices: dict[str, MatrixFile] = field(default_factory=dict)

    def find(self, name: str | Path) -> Path:
        """The one file that `name` can mean."""
        tried = {(folder / Path(name).expanduser()).resolve(): None for folder in self.folders}
        found = [path for path in tried if path.is_file()]
        if not found:
            raise ValueError(f"there is no file {' or '.join(map(str, tried))}")
        if len(found) > 1:
            raise ValueError(f"{str(name)!r} could be {found[0]} or {found[1]}; give the full path")
        return found[0]

    def add(self, name: str | Path) -> str:
        """Remember a file of data, and return its hash."""
        path = self.find(name)
        if path not in self._hashes:
            known = content_hash(path)
            self._remember(path, known, {path: known})
        return self._hashes[path]

    def function(self, text: str) -> str:
        """`hash:function` for `file.py:function`. The hash covers the modules that it imports."""
        file, _, function = text.rpartition(":")
        if not file.endswith(".py") or not function.isidentifier():
            raise ValueError(f"write your own function as file.py:function, not {text!r}")
        path = self.find(file)
        if path not in self._hashes:
            hashes = named_imports(path)
            hashes |= {helper: content_hash(helper) for helper in run_file(path)[1]}
            code = digest(*sorted(hashes.values()))
            notes = self.results / ".imports" / code
            late, edits = LateImports(path, notes).read()
            known = digest(code, *edits)
            if known in self.paths:
                raise ValueError(
                    f"{self.paths[known]} holds the same code; use one file, with different options"
                )
            self._remember(path, known, hashes | late)
            self.notes[known] = str(notes)
        self._code[file] = self._hashes[path]
        return f"{self._hashes[path]}:{function}"

    def code(self) -> dict[str, str]:
        """The hash of each Python file with the modules that it imports, by its name as given."""
        return dict(self._code)

    def _remember(self, path: Path, known: str, parts: dict[Path, str]) -> None:
        self._hashes[path] = known
        self.paths.setdefault(known, str(path))
        self.watched.setdefault(known, {str(file): part for file, part in parts.items()})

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


def _parts(text: str) -> list[str]:
    return [text, ""] if text.lower().endswith(SUFFIXES) else text.rsplit(":", 1)


def names_matrix(text: str) -> bool:
    """Whether `text` has the form `FILE` or `FILE:VARIABLE`."""
    return text.lower().endswith(SUFFIXES) or text.rpartition(":")[0].lower().endswith(SUFFIXES)
