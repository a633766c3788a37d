"""Fingerprints of source code: they change with what a module does, not with how it is worded."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parent
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def digest(*parts: str) -> str:
    """A short hash of some strings."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


@cache
def fingerprint(*modules: str) -> str:
    """Hash the named modules of this package, those that they import, and their templates."""
    files = [file for name in modules for file in _files(_ROOT.parent, name)]
    # Once installed, the package lies among the libraries, which count by their versions instead.
    hashes = closure(_ROOT.parent, files, only=_ROOT.name)
    for package in [file.parent for file in hashes if file.name == "__init__.py"]:
        for template in package.glob("templates/*.*"):
            hashes[template] = digest(template.name, template.read_bytes().hex())
    return digest(*sorted(hashes.values()))


def closure(root: Path, files: list[Path], only: str | None = None) -> dict[Path, str]:
    """The `syntax_hash` of `files`, and of each module below `root` that their imports name."""
    hashes: dict[Path, str] = {}
    while files:
        file = files.pop()
        if file not in hashes:
            hashes[file], imports = _parse(file, file.read_bytes())
            for level, name in imports:
                if level or only in (None, name.partition(".")[0]):
                    files += _files(file.parents[level - 1] if level else root, name)
    return hashes


def syntax_hash(file: Path) -> str:
    """Hash one Python file, without its comments and docstrings."""
    return _parse(file, file.read_bytes())[0]


def _files(root: Path, module: str) -> list[Path]:
    """What importing `module` runs: its own file, and that of each package on the way."""
    parts = module.split(".")
    packages = [root.joinpath(*parts[: n + 1], "__init__.py") for n in range(len(parts))]
    return [
        file
        for file in (*packages, root.joinpath(*parts[:-1], f"{parts[-1]}.py"))
        if file.is_file()
    ]


@cache
def _parse(file: Path, source: bytes) -> tuple[str, list[tuple[int, str]]]:
    """The hash of a file's syntax tree without docstrings, and its (level, module) imports."""
    tree = ast.parse(source, file.name)
    imports = []
    for node in _statements(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
        elif isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            imports.append((node.level, node.module or ""))
            imports += [(node.level, prefix + alias.name) for alias in node.names]
    return digest(file.name, ast.dump(tree)), imports


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`node` and every statement inside it. `ast.walk` would visit each expression too."""
    yield node
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, block, ()):
            yield from _statements(child)
