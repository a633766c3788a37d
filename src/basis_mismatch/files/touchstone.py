"""Touchstone files, as network analysers write them."""

import io
import re
import warnings
from pathlib import Path

from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.cells import is_number
from basis_mismatch.files.text.delimited import read_text


def is_touchstone(path: Path) -> bool:
    """Whether the extension is one of Touchstone's: .s1p, .s2p, ... or .ts."""
    return bool(re.fullmatch(r"\.([syzgh]\d+p|ts)", path.suffix, re.I))


def read_touchstone(path: Path) -> Table:
    """Frequency in hertz, then S11, S12, ... by rows."""
    try:
        # Not skrf.Network, which first tries to unpickle the file.
        from skrf.io.touchstone import Touchstone
    except ImportError:
        raise ValueError(
            f"{path}: reading Touchstone needs scikit-rf (pip install scikit-rf)"
        ) from None
    text = read_text(path)
    if not re.search(r"^\s*#", text, re.M):
        raise ValueError(f"{path} has no option line such as '# GHz S RI R 50' to give its units")
    file = io.StringIO(text)
    file.name = path.name
    try:
        with warnings.catch_warnings(action="ignore"):
            network = Touchstone(file)
    except Exception as error:
        for row, line in enumerate(text.split("\n"), 1):
            words = [] if line.lstrip().startswith(("#", "[")) else line.split("!")[0].split()
            if word := next((w for w in words if "," in w or not is_number(w)), None):
                raise ValueError(f"{path}, row {row}: {word[:60]!r} is not a number") from error
        detail = " ".join(str(error).split())[:120]
        raise ValueError(
            f"{path} is truncated, or is not a valid Touchstone file ({detail})"
        ) from error
    if not len(network.f):
        raise ValueError(f"{path} has no rows of numbers")
    ports = range(network.rank)
    between = "_" if network.rank > 9 else ""
    headings = [Heading(f"S{i + 1}{between}{j + 1}") for i in ports for j in ports]
    columns = [Column(network.f, "Hz"), *(Column(network.s[:, i, j]) for i in ports for j in ports)]
    return Table(path, [Heading("frequency", "Hz"), *headings], lambda at: [columns[i] for i in at])
