"""Figures with their captions: for the documentation's gallery, and for Snakemake's report."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any


def plain(text: str) -> str:
    """`text` on one line, with all that Markdown or reStructuredText could act on escaped."""
    return re.sub(r"([\\`*_|<>\[\]:@#&]|^\W|^\w+[.)](?!\d))", _escape, " ".join(text.split()))


def _escape(match: re.Match[str]) -> str:
    return f"{match[0][:-1]}\\{match[0][-1]}"


def gallery(
    figures: Iterable[str], settings: dict[str, dict[str, Any]], claims: Path, docs: Path
) -> None:
    """Copy the claims table, and a figure for each study in `settings`, into `docs`."""
    (docs / "images").mkdir(parents=True, exist_ok=True)
    page = [
        "# Gallery",
        "Each figure is a study of `config/config.yaml`. `snakemake --cores 2 gallery` rebuilds "
        "this page and the [claims table](claims.md).",
    ]
    for figure, (name, drawing) in zip(figures, settings.items(), strict=True):
        shutil.copyfile(figure, docs / "images" / f"{name}.png")
        title, caption = plain(drawing["title"]), plain(drawing["caption"])
        page += [f"## {name}", f"![{title}](images/{name}.png)", caption]
    (docs / "gallery.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    shutil.copyfile(claims, docs / "claims.md")
