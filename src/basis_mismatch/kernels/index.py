"""The registry, read without importing it.

Importing a kernel loads NumPy, which `--help` does without. Importing all of them would also put
each into the fingerprint of every study, so that editing one kernel would rerun them all.
"""

import ast
from functools import cache
from pathlib import Path
from typing import NamedTuple

from basis_mismatch.kernels.entry import KernelEntry, KernelOption

_FOLDER = Path(__file__).parent


class Registered(NamedTuple):
    """A kernel's entry, and where its class is."""

    entry: KernelEntry
    module: str
    class_name: str


def exports() -> dict[str, list[str]]:
    """The classes that the registry lists, by the name of their file."""
    return {
        str(node.module).rpartition(".")[2]: [alias.name for alias in node.names]
        for node in _statements("registry")
        if isinstance(node, ast.ImportFrom)
    }


@cache
def named_kernels() -> dict[str, Registered]:
    """Every kernel that has an entry, by each of its names, in the registry's order."""
    kernels: dict[str, Registered] = {}
    for file, classes in exports().items():
        if entry := _entry(file):
            for name in (entry.name, *entry.aliases):
                if name in kernels:
                    raise ValueError(f"kernels/{file}.py: another kernel is called {name!r} too")
                kernels[name] = Registered(entry, f"{__package__}.{file}", classes[0])
    return kernels


def _entry(file: str) -> KernelEntry | None:
    """Run the one statement of a kernel's file that sets `ENTRY`."""
    for node in _statements(file):
        match node:
            case ast.Assign([ast.Name("ENTRY")], value):
                code = compile(ast.Expression(value), _FOLDER / f"{file}.py", "eval")
                try:
                    return eval(code, {"KernelEntry": KernelEntry, "KernelOption": KernelOption})
                except NameError as error:
                    raise ValueError(
                        f"kernels/{file}.py: ENTRY is read without the rest of the file, so it "
                        f"cannot use {error.name}"
                    ) from None
    return None


def _statements(file: str) -> list[ast.stmt]:
    path = _FOLDER / f"{file}.py"
    return ast.parse(path.read_bytes(), path).body
