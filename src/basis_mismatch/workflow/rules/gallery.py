"""Figures with their captions: for the documentation's gallery, and for Snakemake's report."""

import re
import shutil
from pathlib import Path

from basis_mismatch.workflow.spec import Spec


def plain(text: str) -> str:
    """`text` on one line, with all that Markdown or reStructuredText could act on escaped."""
    return re.sub(r"([\\`*_|<>\[\]:@#&]|^\W|^\w+[.)])", _escape, " ".join(text.split()))


def _escape(match: re.Match[str]) -> str:
    return f"{match[0][:-1]}\\{match[0][-1]}"


def gallery(figures: dict[str, Spec], claims: Path, docs: Path) -> None:
    """Copy the figures, by study, and the claims table into `docs`, and write `gallery.md`."""
    (docs / "images").mkdir(parents=True, exist_ok=True)
    page = [
        "# Gallery",
        "Each figure is a study of `config/config.yaml`. `snakemake --cores 2 gallery` rebuilds "
        "this page and the [claims table](claims.md).",
    ]
    for name, spec in figures.items():
        shutil.copyfile(spec.output("png"), docs / "images" / f"{name}.png")
        title, caption = plain(spec.settings["title"]), plain(spec.settings["caption"])
        page += [f"## {name}", f"![{title}](images/{name}.png)", caption]
    (docs / "gallery.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    shutil.copyfile(claims, docs / "claims.md")
