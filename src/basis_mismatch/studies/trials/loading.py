"""Loading a function by name, from the package or from a user's file."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from basis_mismatch.fingerprint import digest

_folders: set[Path] = set()


def load(reference: str) -> Any:
    """The function or class `module:name`, or `file.py:name`."""
    source, _, name = reference.rpartition(":")
    module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    if not callable(getattr(module, name, None)):
        raise ValueError(f"{Path(source).name} has no function {name!r}")
    return getattr(module, name)


def located(reference: str, files: dict[str, str]) -> str:
    """`path:name` for the `hash:name` of a user's file; any other reference as it is."""
    source, _, name = reference.rpartition(":")
    return f"{files.get(source, source)}:{name}"


def call(function: Callable[..., Any], where: str, /, *arguments: Any, **options: Any) -> Any:
    """Call a user's function. Whatever it raises becomes one line that says where."""
    try:
        return function(*arguments, **options)
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = frames[min(1, len(frames) - 1)]
        raise ValueError(
            f"raised {type(error).__name__} {where}, at {Path(frame.filename).name} "
            f"line {frame.lineno}: {error}"
        ) from None


def _import_from(folder: Path) -> None:
    """Let modules in `folder` be imported, as for a script, and no longer those of another file."""
    for other in _folders - {folder}:
        sys.path.remove(str(other))
        for name, module in list(sys.modules.items()):
            own, file = (
                other / name.partition(".")[0],
                Path(getattr(module, "__file__", None) or ""),
            )
            if own in file.parents or file == own.with_suffix(".py"):
                del sys.modules[name]
    if folder not in _folders:
        sys.path.append(str(folder))
    _folders.clear()
    _folders.add(folder)


@cache
def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"user_{digest(str(path))}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    _import_from(path.parent)
    # Bytecode would go stale on an edit that keeps the file's size and the second of its change.
    sys.dont_write_bytecode = True
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from None
    return module
