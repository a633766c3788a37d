"""Every Python and shell block of the README and the docs runs, as it stands.

A page's blocks run in order in one folder, and its Python blocks share their names. A block whose
first line is a comment with a file's name, such as `# my_file.py`, is saved as that file first.
"""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from checkout import ROOT
from docs.blocks import PAGES, blocks, execute
from docs.small_project import small_project

RUN = ("python", "sh")
SHOWN = ("text", "yaml", "json", "toml", "snakemake", "latex", "")
_ON_SLURM = re.compile(r"^(?=(snakemake|basis-mismatch) [^#\n]*slurm)", re.M)
# `bash -e` goes on after `a && b` if it is `a` that fails.
_CHAIN = re.compile(r"^.*&&.*[^\\&\n]$", re.M)


def code_of(page):
    return "\n".join(block.code for block in blocks(page) if block.language in RUN)


def needs_the_project(page):
    return any(block.language == "sh" for block in blocks(page)) or "results/" in code_of(page)


def run_page(page, folder, monkeypatch):
    code = code_of(page)
    on_slurm = _ON_SLURM.search(code) or "with-slurm" in code
    if on_slurm and (os.geteuid() or not shutil.which("slurmctld")):
        pytest.skip("needs root and SLURM")
    environment = folder.parent / "examples-environment"  # one for all pages
    copy = small_project(folder / "copy", code, environment) if needs_the_project(page) else None
    monkeypatch.chdir(copy.folder if copy else folder)
    names = {"__name__": "__main__"}
    for block in blocks(page):
        if file := re.match(r"# ([\w-]+\.(py|yaml))\n", block.code):
            Path(file[1]).write_text(block.code, encoding="utf-8")
        if block.language == "python":
            execute(block, page, names)
        elif block.language == "sh":
            script = _ON_SLURM.sub(".ci/with-slurm ", block.code)
            copy.run(_CHAIN.sub(r"\g<0>\n(exit $?)", script))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * needs_the_project(page))
        for page in PAGES
        if code_of(page)
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    run_page(page, tmp_path, monkeypatch)


def test_no_example_escapes_under_another_language():
    found = [(page.name, block) for page in PAGES for block in blocks(page)]
    assert [one for one in found if one[1].language not in (*RUN, *SHOWN)] == []
    commands = re.compile(r"^(\$ |import |basis-mismatch |snakemake |uv |pip |python3? )", re.M)
    assert [one for one in found if not one[1].language and commands.search(one[1].code)] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```python\nx = 1\n```\n\n- Then:\n\n  ```python\n  x / 0\n  ```\n", "division by zero"),
        ("```sh\nbasis-mismatch example nothing | cat\ntrue\n```\n", "'nothing' is not one of"),
        ("```sh\ncat absent && true\ntrue\n```\n", "No such file"),
    ],
    ids=["python", "pipe", "chain"],
)
def test_a_broken_example_fails(text, message, tmp_path, monkeypatch):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises((AssertionError, ZeroDivisionError), match=message):
        run_page(page, tmp_path, monkeypatch)


def test_the_readmes_program_does_what_its_comments_say():
    page, names = ROOT / "README.md", {}
    execute(next(block for block in blocks(page) if block.language == "python"), page, names)
    found = names["greedy"].values, names["corrected"].values, names["fit"].amplitudes
    errors = [abs(amplitudes - [1, -0.5]).max() for amplitudes in found]
    assert errors[0] > errors[1] > errors[2]
    assert 3e-4 < errors[0] < 3e-3
    assert errors[2] < 3e-6
    np.testing.assert_allclose(names["fit"].positions, [40.03, 171.98], atol=1e-5)
