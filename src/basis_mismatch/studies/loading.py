"""Loading a function by name, from the package or from a user's file."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from basis_mismatch.fingerprint import digest


def load(reference: str) -> Any:
    """The function or class `module:name`, or `file.py:name`."""
    source, _, name = reference.rpartition(":")
    module = _run_file(Path(source)) if source.endswith(".py") else importlib.import_module(source)
    if not callable(getattr(module, name, None)):
        raise ValueError(f"{Path(source).name} has no function {name!r}")
    return getattr(module, name)


@cache
def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"user_{digest(str(path))}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # As for a script, modules beside the file can be imported. Bytecode would go stale on an edit
    # that keeps the file's size and the second of its last change.
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise ValueError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}") from None
    return module
