"""What a job's fingerprint covers beside Python code."""

import shutil
from pathlib import Path

import basis_mismatch
from basis_mismatch import fingerprint as module


def test_an_edited_template_changes_the_report_and_not_the_solvers(tmp_path, monkeypatch):
    root = tmp_path / "basis_mismatch"
    source = Path(basis_mismatch.__file__).parent
    shutil.copytree(source, root, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(module, "_ROOT", root)

    def hashes():
        names = "workflow.rules.measure", "solvers.omp"
        return [module.fingerprint.__wrapped__(f"basis_mismatch.{name}") for name in names]

    before = hashes()
    template = min(root.glob("measurements/report/templates/*.*"))
    template.write_text(template.read_text() + " ")
    after = hashes()
    assert after[0] != before[0]
    assert after[1] == before[1]
