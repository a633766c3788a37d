"""Files for the tests, and the command run in this process."""

import os
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from basis_mismatch.cli.app import main
from basis_mismatch.measurements.job import run_record
from basis_mismatch.measurements.measurement import load_measurement
from basis_mismatch.measurements.settings import Record


def write(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(path, kernel="sinusoid", **options):
    return load_measurement(Record(file=path, kernel=kernel, **options))


def saved(folder, name="data.csv", **columns):
    pd.DataFrame(columns).to_csv(folder / name, index=False)
    return folder / name


def analysed(path, kernel, out=None, **options):
    return run_record(Record(file=path, kernel=kernel, **options), out)


def assert_finds(analysis, **truth):
    """Every true value within four of the stated standard errors, which must be small."""
    for name, values in truth.items():
        found, errors = analysis.components[name], analysis.components[f"{name}_std"]
        assert len(found) == len(values)
        assert (np.abs(found - values) < 4 * errors).all(), analysis.components
        assert (errors < 0.1 * np.abs(values)).all()


def measured(name):
    """A measured record, which the project does not ship."""
    path = Path(os.environ.get("BASIS_MISMATCH_DATA", "/nonexistent")) / name
    if not path.is_file():
        pytest.skip(f"BASIS_MISMATCH_DATA does not name a folder with {name}")
    return path


def run(line):
    """Run `basis-mismatch LINE`. Returns the output, and the exit message or None on success."""
    output = StringIO()
    with (
        patch.object(sys, "argv", ["basis-mismatch", *shlex.split(line)]),
        redirect_stdout(output),
        redirect_stderr(StringIO()),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return output.getvalue(), ended.value.code or None


def recovered(path, options, out):
    """The components that the command writes."""
    _, failure = run(f"recover {shlex.quote(str(path))} {options} --out {shlex.quote(str(out))}")
    assert failure is None
    return pd.read_csv(out / "components.csv")
