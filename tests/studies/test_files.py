"""Atomic writes and fingerprints."""

from pathlib import Path

import pytest

from basis_mismatch import fingerprint
from basis_mismatch.atomic import atomic
from basis_mismatch.studies.trials.watching import named_imports


def test_a_failed_write_leaves_the_old_files_and_nothing_else():
    Path("a").write_text("old")
    with pytest.raises(OSError, match="full"), atomic(Path("a"), Path("b")) as (a, _):
        a.write_text("new")
        raise OSError("full")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a", "old")]


def test_a_fingerprint_follows_imports_and_ignores_wording():
    def of(main, helper):
        Path("main.py").write_text(main)
        Path("package").mkdir(exist_ok=True)
        Path("package/__init__.py").write_text(helper)
        Path("package/helper.py").touch()
        return named_imports(Path("main.py"))

    first = of("from package.helper import x\n", "x = 1\n")
    assert of('"""Words."""\nfrom package.helper import (x)  # more\n', "\nx=1") == first
    assert of("from package.helper import x\n", "x = 2\n") != first


def test_an_installed_packages_fingerprint_leaves_out_the_libraries_beside_it(monkeypatch):
    package = Path("ours").resolve()
    package.mkdir()
    monkeypatch.setattr(fingerprint, "_ROOT", package)
    (package / "a.py").write_text("import library\nfrom ours.b import x\n")

    def of(library, own):
        Path("library.py").write_text(library)
        (package / "b.py").write_text(own)
        return fingerprint.fingerprint.__wrapped__("ours.a")

    assert of("x = 1", "x = 1") == of("x = 2", "x = 1") != of("x = 2", "x = 2")
