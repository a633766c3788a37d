"""`results/index.html`: one page with every figure, table and record that is up to date."""

import csv
import tempfile
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from basis_mismatch.fingerprint import digest
from basis_mismatch.workflow.outdated import Paths, is_published
from basis_mismatch.workflow.pages import rendered
from basis_mismatch.workflow.plan import Plan
from basis_mismatch.workflow.publish import is_current, publish

_MOST_ROWS = 200


@dataclass
class _Section:
    whole: bool = True
    caption: str = ""
    files: list[Path] = field(default_factory=list)
    rows: list[list[str]] = field(default_factory=list)


def write_index(plan: Plan, published: Paths, results: Path) -> Path:
    """Write the page unless it is as it should be, and return its path."""
    sections: dict[str, _Section] = {}
    for job in plan.results.values():
        section = sections.setdefault(job.subject[0].upper() + job.subject[1:], _Section())
        if not is_published(job, published):
            section.whole = False
            continue
        section.caption = job.settings.get("caption", "")
        for path in map(Path, published(job)[:-1]):
            section.files.append(path.relative_to(results))
            if path.suffix == ".csv":
                with path.open(encoding="utf-8-sig", newline="") as file:
                    section.rows = list(islice(csv.reader(file), _MOST_ROWS + 1))
    text = rendered("index.html", sections=sections, most_rows=_MOST_ROWS)
    page, stamp = results / "index.html", results / ".index.stamp"
    if not is_current(digest(text), [page], stamp):
        with tempfile.TemporaryDirectory(dir=results / ".work") as folder:
            (new := Path(folder, page.name)).write_text(text, encoding="utf-8")
            publish(digest(text), [new], [page], stamp)
    return page
