"""The site builds with every public name in its reference, and a fault stops the build."""

import re

import pytest
from checkout import Checkout
from docs.blocks import PAGES

import basis_mismatch as bm


def test_links_lead_somewhere_in_the_repository_too():
    for page in PAGES:
        for target in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


@pytest.mark.slow
def test_the_reference_has_every_public_name_with_its_docstring(tmp_path):
    copy = Checkout(tmp_path / "copy")
    copy.run("mkdocs build --strict")
    pages = "".join(p.read_text(encoding="utf-8") for p in copy.folder.glob("site/reference/*"))
    for module in bm, bm.kernels, bm.bounds:
        for name in set(module.__all__) - {"bounds", "kernels"}:
            value = getattr(module, name)
            assert value.__doc__, name
            assert pages.count(f' id="{value.__module__}.{name}"') == 1, name
    assert "A Gaussian pulse of unit height" in pages


@pytest.mark.slow
def test_a_broken_link_an_unlisted_page_and_a_stale_docstring_stop_the_build(tmp_path):
    copy = Checkout(tmp_path / "copy")
    copy.append("README.md", "\n[a](docs/kernels.md#no-such-heading)\n")
    copy.write("docs/unlisted.md", "# Unlisted\n")
    stale = 'def read_metadata():\n    """A.\n\n    Args:\n        gone: B.\n    """\n'
    copy.append("src/basis_mismatch/tables.py", stale)
    code, output = copy.attempt("mkdocs build --strict")
    assert code == 1
    for fault in "no-such-heading", "not included in the", "'gone'":
        assert re.search(f"^WARNING .*{fault}", output, re.M)
