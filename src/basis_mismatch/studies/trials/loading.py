"""Loading a function by name, from the package or from a user's file."""

import copy
import importlib
import importlib.util
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from basis_mismatch.fingerprint import digest
from basis_mismatch.studies.trials.octave import OctaveError, OctaveFunction
from basis_mismatch.studies.trials.progress import whereabouts
from basis_mismatch.studies.trials.watching import Use, users_code, watching

# What the user's last file has added to the search path, its own folder first, and has imported.
_folders: list[str] = []
_helpers: set[Path] = set()
_octave_function = cache(OctaveFunction)


def load(reference: str) -> Any:
    """The function or class `module:name`, `file.py:name` or `name.m:name`."""
    source, _, name = reference.rpartition(":")
    if source.endswith(".m"):
        return _octave_function(Path(source))
    is_file = source.endswith(".py")
    module = run_file(Path(source))[0] if is_file else importlib.import_module(source)
    if not callable(getattr(module, name, None)):
        raise ValueError(f"{Path(source).name} has no function {name!r}")
    return getattr(module, name)


def located(reference: str, files: dict[str, str]) -> str:
    """`path:name` for the `hash:name` of a user's file; any other reference as it is."""
    source, _, name = reference.rpartition(":")
    return f"{files.get(source, source)}:{name}"


def call(function: Callable[..., Any], where: str, /, *arguments: Any, **options: Any) -> Any:
    """Call a user's function. Whatever it raises becomes one line that says where."""
    script = getattr(function, "__globals__", {}).get("__file__")
    try:
        with whereabouts.during(where), users_code(script, options.values()):
            return function(*arguments, **options)
    except OctaveError as error:
        raise ValueError(f"failed {where}: {error}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        frame = frames[min(1, len(frames) - 1)]
        raise ValueError(
            f"raised {type(error).__name__} {where}, at {Path(frame.filename).name} "
            f"line {frame.lineno}: {error}"
        ) from None


def call_with(
    function: Callable[..., Any],
    where: str,
    seed: list[int],
    first: tuple[Any, ...],
    named: dict[str, Any],
) -> Any:
    """`call`, with NumPy's global generator seeded, and arguments that may be overwritten."""

    def own(value: Any) -> Any:
        return copy.deepcopy(value) if isinstance(value, dict | list) else copy.copy(value)

    np.random.seed([part % 2**32 for part in seed])  # noqa: NPY002
    return call(function, where, *map(own, first), **{n: own(v) for n, v in named.items()})


def _import_from(folder: Path) -> None:
    """Let modules in `folder` be imported, as for a script, and no longer those of another file."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if file and _helpers and Path(file).resolve() in _helpers:
            del sys.modules[name]
    _helpers.clear()
    if _folders[:1] != [str(folder)]:
        for entry in _folders:
            with suppress(ValueError):  # The last copy is the one that was added.
                del sys.path[-1 - sys.path[::-1].index(entry)]
        _folders[:] = [str(folder)]
        sys.path.append(str(folder))


@cache
def run_file(path: Path) -> tuple[ModuleType, set[Path]]:
    """A user's file as a module, and their other files that loading it has run."""
    spec = importlib.util.spec_from_file_location(f"user_{digest(str(path))}", path)
    assert spec and spec.loader
    _import_from(path.parent)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Bytecode would go stale on an edit that keeps the file's size and the second of its change.
    sys.dont_write_bytecode = True
    searched = Counter(sys.path)

    def collect(use: Use, file: Path) -> None:
        if use is Use.RUN:
            _helpers.add(file.resolve())

    try:
        with watching(collect), users_code(str(path)):
            spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from None
    finally:
        _helpers.discard(path)
        _folders.extend((Counter(sys.path) - searched).elements())
    return module, set(_helpers)
