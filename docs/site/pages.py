"""The site's pages that are not files in docs/: the README, the changelog and the API reference."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

import basis_mismatch as bm
from basis_mismatch.measurements.analysis import Analysis
from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.settings import Record

ROOT = Path(__file__).parents[2]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the pages to those that MkDocs found."""
    for name, text in _pages():
        files.append(File.generated(config, name, content=text))
    return files


def _pages() -> Iterator[tuple[str, str]]:
    for name, source in ("index.md", "README.md"), ("CHANGELOG.md", "CHANGELOG.md"):
        text = (ROOT / source).read_text(encoding="utf-8")
        yield name, text.replace("](docs/", "](").replace("](LICENSE)", "](LICENSE.txt)")
    yield "LICENSE.txt", (ROOT / "LICENSE").read_text(encoding="utf-8")
    for name, module in ("estimators", bm), ("kernels", bm.kernels), ("bounds", bm.bounds):
        lead = f"These are in `{module.__name__}`."
        yield f"reference/{name}.md", _reference(name.title(), lead, _public(module))
    lead = (
        "`run_record` is in `basis_mismatch.measurements.job`, and `Record` in "
        "`basis_mismatch.measurements.settings`."
    )
    records = _reference("Records", lead, [run_record, Analysis, Record])
    yield "reference/records.md", records + _fields()


def _public(module: ModuleType) -> list[Any]:
    """A module's functions, then its classes. Those that `bounds` has too are on its page."""
    names = set(module.__all__) - set(bm.bounds.__all__ if module is bm else ())
    values = [getattr(module, name) for name in sorted(names)]
    return [*filter(inspect.isfunction, values), *filter(inspect.isclass, values)]


def _reference(title: str, lead: str, values: list[Any]) -> str:
    entries = [f"::: {value.__module__}.{value.__name__}" for value in values]
    return "\n\n".join([f"# {title}", lead, *entries])


def _fields() -> str:
    """A record's fields, some of which come from the kernels and so are not in its source."""
    rows = ["", "", "### Fields", "", "| Field | Default | Meaning |", "|---|---|---|"]
    for name, field in Record.model_fields.items():
        default = "required" if field.is_required() else f"`{field.default!r}`"
        rows.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(rows)
