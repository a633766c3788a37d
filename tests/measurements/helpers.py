"""Files for the tests, and the command run in this process."""

import os
from pathlib import Path

import pytest

from basis_mismatch.measurements.measurement import load_measurement
from basis_mismatch.measurements.settings import Record


def write(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def load(path, kernel="sinusoid", **options):
    return load_measurement(Record(file=path, kernel=kernel, **options))


def measured(name):
    """A measured record, which the project does not ship."""
    path = Path(os.environ.get("BASIS_MISMATCH_DATA", "/nonexistent")) / name
    if not path.is_file():
        pytest.skip(f"BASIS_MISMATCH_DATA does not name a folder with {name}")
    return path
