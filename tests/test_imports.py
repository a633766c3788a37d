"""import-linter, with the contracts in pyproject.toml, refuses what the layout forbids."""

import pytest
from checkout import Checkout

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "line", "complaint"),
    [
        (
            "files/table.py",
            "from basis_mismatch.measurements.settings import Record",
            "basis_mismatch.files is not allowed to import basis_mismatch.measurements",
        ),
        (
            "studies/trials/grid.py",
            "def f(): import basis_mismatch.workflow.plan",
            "basis_mismatch.studies is not allowed to import basis_mismatch.workflow",
        ),
        ("kernels/sinc.py", "import pandas", "kernels is not allowed to import pandas"),
        ("bounds/joint.py", "import matplotlib.pyplot", "is not allowed to import matplotlib"),
        ("checks.py", "import snakemake", "solvers is not allowed to import snakemake"),
        ("stray.py", "", "are not listed as layers: - basis_mismatch.stray"),
    ],
)
def test_a_wrong_import_fails(tmp_path, file, line, complaint):
    copy = Checkout(tmp_path / "copy")
    with (copy.folder / "src/basis_mismatch" / file).open("a") as source:
        source.write(f"{line}\n")
    code, output = copy.attempt("lint-imports")
    assert code == 1
    assert complaint in " ".join(output.split())
