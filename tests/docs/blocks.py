"""The fenced blocks of the README and the docs."""

import re
import textwrap
from typing import NamedTuple

from checkout import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[ \t]*(\S*).*\n((?:.*\n)*?)[ \t]*\1[ \t]*$", re.M)


class Block(NamedTuple):
    language: str
    code: str
    line: int  # of the opening fence


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(found[2], textwrap.dedent(found[3]), text.count("\n", 0, found.start()) + 1)
        for found in _FENCED.finditer(text)
    ]


def execute(block, page, names):
    """Run a Python block, so that a traceback shows its lines in the page."""
    exec(compile("\n" * block.line + block.code, str(page), "exec"), names)
