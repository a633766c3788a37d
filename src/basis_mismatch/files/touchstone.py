"""Touchstone files, as network analysers write them.

scikit-rf misreads or refuses several forms that the specification allows, and accepts some damage.
So a file is checked here, and handed to it in one plain form: version 2, a frequency to a line.
"""

import io
import re
import warnings
from pathlib import Path

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table
from basis_mismatch.files.text.decoding import read_lines

_OPTIONS = (("ghz", "hz", "khz", "mhz"), ("s", "y", "z", "h", "g"), ("ma", "db", "ri"))
# The keywords whose arguments may go on in the lines below. Those of the last two are not used.
_BLOCKS = ("reference", "mixed-mode order", "noise data", "end")
_KEYWORDS = (
    *_BLOCKS,
    *("version", "number of ports", "two-port data order", "matrix format", "network data"),
    *("number of frequencies", "number of noise frequencies", "end information"),
)
_NOISE_NUMBERS = 5

Keywords = dict[str, list[str]]


def is_touchstone(path: Path) -> bool:
    """Whether the extension is one of Touchstone's: .s1p, .s2p, ... or .ts."""
    return bool(re.fullmatch(r"\.([syzgh]\d+p|ts)", path.suffix, re.I))


def read_touchstone(path: Path, options: ReadOptions) -> Table:
    """Frequency in hertz, then S11, S12, ... by rows."""
    try:
        # Not skrf.Network, which first tries to unpickle the file.
        from skrf.io.touchstone import Touchstone
    except ImportError:
        raise ValueError("is Touchstone, which needs scikit-rf (pip install scikit-rf)") from None
    keywords, lines = _sections(read_lines(path))
    unit, kind, form, resistances = _option_line(keywords["#"])
    is_first = not keywords.get("version", ["1"])[0].startswith("2")
    stated = path.suffix[2:-1] if is_first else "".join(keywords.get("number of ports", []))
    if not stated.isdecimal() or not (ports := int(stated)):
        raise ValueError("needs [Version] 2.0 and [Number of Ports], or an extension such as .s2p")
    matrix, order = _arrangement(keywords, ports, is_first)
    rows = _rows(lines, keywords, ports, matrix, is_first)
    if not options.in_part:
        limits.check_rows(len(rows))
    names, notes = _names(keywords.get("mixed-mode order"), ports)

    references = keywords.get("reference", resistances)
    if kind != "s":
        if "mixed-mode order" in keywords or (is_first and len(set(references)) > 1):
            raise ValueError(
                f"has {kind.upper()} parameters with mixed-mode ports, or normalised to several "
                "resistances; save it as S parameters"
            )
        notes.append(f"The file's {kind.upper()} parameters are converted to S parameters.")
        # Version 1 holds them normalised, which makes them those of a network referred to 1 ohm.
        references = ["1"] if is_first else references
    if len(references) not in (1, ports):
        raise ValueError(f"has {len(references)} reference resistances for {ports} ports")
    file = io.StringIO(
        f"[Version] 2.0\n# {unit} {kind} {form} R 50\n[Number of Ports] {ports}\n"
        f"[Reference] {' '.join(references * (ports // len(references)))}\n"
        f"[Two-Port Data Order] {order}\n[Matrix Format] {matrix}\n[Network Data]\n"
        + "\n".join(rows)
    )
    file.name = "network.ts"
    with parsing("Touchstone"), warnings.catch_warnings(action="ignore"):
        network = Touchstone(file)
    if kind != "s" and not np.isfinite(network.s).all():
        raise ValueError(f"has {kind.upper()} parameters that scikit-rf cannot convert; save S")
    if (np.diff(network.f) <= 0).any():
        notes.append("The frequencies do not only rise. The rows of all sweeps are used.")
    columns = [Column(network.f, "Hz", notes=tuple(notes))]
    columns += map(Column, network.s.reshape(len(rows), -1).T)
    headings = [Heading("frequency", "Hz"), *map(Heading, names)]
    return Table(headings, lambda indices: [columns[index] for index in indices])


def _sections(lines: list[str]) -> tuple[Keywords, list[list[str]]]:
    """The words after each keyword and after '#', and those of each line of network data."""
    keywords: Keywords = {}
    data, section = list[list[str]](), ""
    for row, line in enumerate(lines, 1):
        line = line.partition("!")[0].strip()
        match = re.fullmatch(r"\[(.*?)\](.*)", line)
        name = " ".join(match[1].lower().split()) if match else None
        if not line or (section == "begin information" and name != "end information"):
            continue
        if match and name:
            if name not in (*_KEYWORDS, "begin information"):
                raise ValueError(f"row {row}: the keyword [{match[1][:60]}] is not read")
            if name in keywords:
                raise ValueError(f"row {row}: [{match[1]}] comes again; save one network to a file")
            section, keywords[name] = name, match[2].lower().split()
        elif line.startswith("#"):
            words = line[1:].lower().split()
            if keywords.setdefault("#", words) != words and data:
                raise ValueError(f"row {row}: a second option line differs from the first")
        elif section in _BLOCKS:
            keywords[section] += line.lower().split()
        else:
            if word := next((word for word in line.split() if not _is_float(word)), None):
                raise ValueError(f"row {row}: {word[:60]!r} is not a number")
            data.append(line.split())
    if "#" not in keywords:
        raise ValueError("has no option line such as '# GHz S RI R 50' to give its units")
    if keywords.get("version") == []:
        raise ValueError("has no number after [Version]")
    if "version" in keywords and "end" not in keywords and lines[-1].strip():
        raise ValueError("is truncated: it stops within a line, before [End]")
    return keywords, data


def _is_float(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _option_line(words: list[str]) -> tuple[str, str, str, list[str]]:
    """The unit, kind of parameter, number format and resistances, which may come in any order."""
    resistances = [word for word in words if _is_float(word)]
    chosen = [next((word for word in words if word in group), group[0]) for group in _OPTIONS]
    if others := [word for word in words if word not in (*chosen, "r", *resistances)]:
        raise ValueError(f"has {others[0][:60]!r} in its option line, where it has no meaning")
    return chosen[0], chosen[1], chosen[2], resistances or ["50"]


def _arrangement(keywords: Keywords, ports: int, is_first: bool) -> tuple[str, str]:
    """The part of the matrix that is stored, and the order of a two-port's entries."""
    matrix = "".join(keywords.get("matrix format", ["full"]))
    if matrix not in ("full", "lower", "upper"):
        raise ValueError(f"has [Matrix Format] {matrix[:60]!r}, and not Full, Lower or Upper")
    if ports != 2 or matrix != "full":
        return matrix, "12_21"  # A triangle is of a symmetric matrix, so the order says nothing.
    order = "21_12" if is_first else "".join(keywords.get("two-port data order", []))
    if order not in ("12_21", "21_12"):
        raise ValueError("needs [Two-Port Data Order] 12_21 or 21_12, to tell S21 from S12")
    return matrix, order


def _rows(
    lines: list[list[str]], keywords: Keywords, ports: int, matrix: str, is_first: bool
) -> list[str]:
    """The numbers of each frequency, without the noise data that may end a version 1 two-port."""
    width = 1 + (2 * ports**2 if matrix == "full" else ports * (ports + 1))
    rows: list[str] = []
    row: list[str] = []
    for at, line in enumerate(lines):
        if is_first and ports == 2 and rows and not row and len(line) == _NOISE_NUMBERS:
            goes_back = float(line[0]) <= float(rows[-1].split()[0])
            if goes_back and all(len(rest) == _NOISE_NUMBERS for rest in lines[at:]):
                break
        # In version 1 a line holds whole pairs, after the frequency if it is the first.
        is_whole = not is_first or len(line) % 2 == (not row)
        row += line
        if len(row) > width or not is_whole:
            break
        if len(row) == width:
            rows.append(" ".join(row))
            row = []
    if row:
        raise ValueError(
            f"is truncated, or is not of {ports} port{'s' * (ports > 1)}: the frequency {row[0]} "
            f"does not have {width - 1} numbers"
        )
    if not rows:
        raise ValueError("has no rows of numbers")
    stated = "".join(keywords.get("number of frequencies", [str(len(rows))]))
    if stated.lstrip("0") != str(len(rows)):
        raise ValueError(
            f"is truncated or altered: it has {len(rows)} frequencies, and "
            f"[Number of Frequencies] says {stated[:60]}"
        )
    return rows


def _names(modes: list[str] | None, ports: int) -> tuple[list[str], list[str]]:
    """S11, S12, ..., or for mixed-mode ports Sdd11, Sdc11, ... and a note on their numbers."""
    labels, notes = [("", n + 1) for n in range(ports)], []
    if modes is not None:
        if len(modes) != ports or not all(re.fullmatch(r"s\d+|[dc]\d+,\d+", m) for m in modes):
            raise ValueError(
                f"needs {ports} entries such as D1,2, C1,2 or S3 in [Mixed-Mode Order]"
            )
        ends = [sorted(map(int, mode[1:].split(","))) for mode in modes]
        pairs = sorted(map(list, set(map(tuple, ends))))
        labels = [(mode[0], pairs.index(end) + 1) for mode, end in zip(modes, ends, strict=True)]
        each = (f"{n} is {' and '.join(map(str, pair))}" for n, pair in enumerate(pairs, 1))
        notes.append(f"The ports are mixed-mode. In the file's numbers, {'; '.join(each)}.")
    between = "_" * (max(number for _, number in labels) > 9)
    return [f"S{a}{b}{i}{between}{j}" for a, i in labels for b, j in labels], notes
