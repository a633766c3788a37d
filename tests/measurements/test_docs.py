"""The pages' commands run, and print what the pages say."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from measurements.helpers import run

from basis_mismatch.files import limits
from basis_mismatch.measurements.examples import EXAMPLES
from basis_mismatch.measurements.options import flag
from basis_mismatch.measurements.settings import Record

DOCS = Path(__file__).parents[2] / "docs"
SECTIONS = (DOCS / "walkthrough.md").read_text(encoding="utf-8").split("\n## ")[1:]


def estimates(text):
    return np.array(re.findall(r"(-?[\d.]+) ± (\d+\.?\d*)", text), float).T


@pytest.mark.parametrize(
    ("name", "section"), list(zip(EXAMPLES, SECTIONS, strict=True)), ids=EXAMPLES
)
def test_the_walkthrough(tmp_path, monkeypatch, name, section):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```\s+```text\n(.*?)```", section, re.S)
    assert len(blocks) == section.count("```sh") > 0
    for commands, shown in blocks:
        for line in commands.splitlines():
            output, failure = run(line.removeprefix("basis-mismatch"))
            assert failure is None
            if " example " in line:
                assert output.splitlines()[-1].strip() in commands.splitlines()
        assert output.splitlines()[0] == shown.splitlines()[0]
        (values, errors), (printed, printed_errors) = estimates(output), estimates(shown)
        assert (np.abs(values - printed) < errors / 2).all()
        np.testing.assert_allclose(errors, printed_errors, rtol=0.25)

    table, truth = pd.read_csv(f"{name}/components.csv"), EXAMPLES[name]()
    for k, positions in enumerate(np.atleast_2d(truth.positions.T)):
        found, errors = table.iloc[:, 2 * k], table.iloc[:, 2 * k + 1]
        assert (np.abs(found - positions) < 3.5 * errors).all()
    assert (np.abs(table.amplitude - truth.amplitudes) < 3.5 * table.amplitude_std).all()


def test_the_reference_has_every_option_and_limit():
    page = (DOCS / "measurements.md").read_text(encoding="utf-8")
    options = {flag(name) for name in Record.model_fields if name != "file"}
    options |= {"--out", "--no-positive"}
    assert set(re.findall(r"--[a-z][a-z-]*", page)) == options
    for name in ("SAMPLES", "VALUES", "TEXT_LINES", "TEXT_LINE_LENGTH", "ARRAY_ENTRIES"):
        assert f"{getattr(limits, name):,}" in page
