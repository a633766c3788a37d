"""Which of the user's files their code runs, and the hashes by which an edit shows."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from basis_mismatch.atomic import atomic
from basis_mismatch.fingerprint import closure, digest, syntax_hash

_INSTALLED = (Path(__file__).resolve().parents[2], Path(sysconfig.get_path("stdlib")).resolve())
_listeners: list[Callable[[Path], None]] = []


def content_hash(path: Path) -> str:
    """Hash a user's file. In Python files, comments and docstrings do not count."""
    if path.suffix == ".py":
        with _syntax_errors():
            return syntax_hash(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:20]


def named_imports(script: Path) -> dict[Path, str]:
    """The hashes of a Python file, and of each module beside it that its imports name."""
    with _syntax_errors():
        return {file.resolve(): known for file, known in closure(script.parent, [script]).items()}


@contextmanager
def _syntax_errors() -> Iterator[None]:
    try:
        yield
    except SyntaxError as error:
        raise ValueError(f"{error.filename}, line {error.lineno}: {error.msg}") from None


@contextmanager
def watching(listener: Callable[[Path], None]) -> Iterator[None]:
    """Call `listener` just before any file from outside the installed packages is run."""
    _add_hook()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


@cache
def _add_hook() -> None:
    """Python's audit events show each way to run a file: `import`, importlib and runpy."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in ("exec", "import"):  # `import` names extension modules' files.
            name = arguments[1] if event == "import" else getattr(arguments[0], "co_filename", "")
            if name and _is_own(path := Path(name).resolve()):
                for listener in _listeners:
                    listener(path)

    sys.addaudithook(hook)


def _is_own(path: Path) -> bool:
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    return not (in_library or any(map(path.is_relative_to, _INSTALLED))) and path.is_file()


@dataclass(frozen=True)
class LateImports:
    """The modules that a user's `script` imports only once its functions are called.

    No plan can see those, so jobs leave a note on each in `folder`. A note holds the module's path
    from the script, and its name holds the hash that the module had at first. Only a change from
    that hash counts, so that taking the note is no reason to run again.
    """

    script: Path
    folder: Path

    def read(self) -> tuple[dict[Path, str], list[str]]:
        """The hash of each noted module, and a text for each that has changed or is gone."""
        hashes, edits = {}, []
        for note in sorted(self.folder.glob("[!.]*")):
            path = (self.script.parent / os.fsdecode(note.read_bytes())).resolve()
            if path.is_file():
                hashes[path] = content_hash(path)
            if hashes.get(path) != note.suffix[1:]:
                edits.append(f"{note.stem} {hashes.get(path)}")
        return hashes, edits

    def note(self, module: Path) -> bool:
        """Note a module that the plan did not know. False if another job saw it different."""
        relative, now = os.path.relpath(module, self.script.parent), content_hash(module)
        name = digest(ascii(relative))
        note = next(self.folder.glob(f"{name}.*"), self.folder / f"{name}.{now}")
        if note.exists() and note.read_bytes() == os.fsencode(relative):
            return note.suffix[1:] == now
        with atomic(note) as (temporary,):
            temporary.write_bytes(os.fsencode(relative))
        return True
