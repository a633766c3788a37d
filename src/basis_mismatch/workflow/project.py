"""Where the Snakefile is: in the checkout that this code is in, or in the wheel's copy of it."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
PROJECT = _PACKAGE.parents[1] if _PACKAGE.parent.name == "src" else _PACKAGE / "project"
SNAKEFILE = str(PROJECT / "Snakefile")
