"""Cells of text as numbers, in the notations that people and programs write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd

_MISSING = re.compile(
    r"|[-+]?nan|n/?a|n\.a\.|null|none|nat|missing|-+|[—–?.]|<na>|#(n/a|nv|[a-z/0]+[!?])", re.I
)
_UNSIGNED = r"(?:(?:\d+|\d{1,3}(?:[.,'’ ]\d{3})+)(?:\.\d*|,\d+)?|[.,]\d+)(?:[ed][-+]?\d+)?"
_NUMBER = re.compile(
    rf"[-+]?(?:{_UNSIGNED}|inf|infinity)"
    rf"|\(?(?:[-+]?{_UNSIGNED} ?(?=[-+]))?(?:\+?[-+] ?)?{_UNSIGNED}[ij]\)?"
)
_COMMENT = re.compile(r"\s#.*")
_ONLY_GROUPS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"([-+]?[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{3}})+)([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}

Place = Callable[[int], str]


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return bool(_MISSING.fullmatch(cell))


def is_number(cell: str) -> bool:
    """Whether a cell looks like a real or complex number, with either decimal mark."""
    return len(cell) < 200 and bool(_NUMBER.fullmatch(_tidied(cell)))


def _tidied(cell: str) -> str:
    """Without a trailing comment, and with plain digits, spaces and minus signs."""
    return _COMMENT.sub("", unicodedata.normalize("NFKC", cell)).strip().replace("−", "-").lower()


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read in only one way: 1,5 but not 1,500."""
    for cell in cells:
        if ("." in cell or "," in cell) and is_number(cell):
            mark = "." if cell.rfind(".") > cell.rfind(",") else ","
            if not _ONLY_GROUPS[mark].fullmatch(cell):
                return mark
            if cell.count(mark) > 1:
                return "." if mark == "," else ","
    return None


def decimal_mark(cells: Sequence[str], elsewhere: str | None, place: Place) -> str:
    """A column's decimal mark, given the one that the rest of its file uses."""
    if mark := proven_mark(cells):
        return mark
    usual = elsewhere or "."
    other = "," if usual == "." else "."
    # 1.503 is more likely a thousand and a half if it stands among numbers like 553.
    hundreds = any(re.fullmatch(r"[-+−]?\d{3}", cell) for cell in cells)
    for row, cell in enumerate(cells):
        if _ONLY_GROUPS[other].fullmatch(cell) or (
            hundreds and _ONLY_GROUPS[usual].fullmatch(cell)
        ):
            raise ValueError(
                f"{place(row)}: {cell!r} may mean {cell.replace(',', '.')} or "
                f"{re.sub('[.,]', '', cell)}; give the decimal mark with --decimal"
            )
    return usual


def numbers(cells: Sequence[str], mark: str, place: Place) -> np.ndarray:
    """The cells as floats, or complex if any is; NaN where missing."""
    plain = pd.Series(cells, dtype=object)
    plain = plain if mark == "." else plain.str.translate(str.maketrans(",.", ".,"))
    values = pd.to_numeric(plain, errors="coerce").to_numpy(float).tolist()
    for row in np.flatnonzero(np.isnan(values)).tolist():
        try:
            values[row] = _unusual(cells[row], mark)
        except ValueError:
            note = f" with the decimal mark {mark!r}" if is_number(cells[row]) else ""
            raise ValueError(f"{place(row)}: {cells[row][:60]!r} is not a number{note}") from None
    return np.array(values)


def _unusual(cell: str, mark: str) -> float | complex:
    """What pandas does not read: gaps, groups of digits, Fortran's and complex numbers."""
    cell = _tidied(cell)
    if is_missing(cell):
        return np.nan
    if grouped := _GROUPED[mark].fullmatch(cell):
        cell = re.sub(r"[^-\d]", "", grouped[1]) + (grouped[2] or "")
    if not is_number(cell) or ("," if mark == "." else ".") in cell:
        raise ValueError(cell)
    cell = cell.replace(",", ".").replace("d", "e")  # Fortran writes 1.0D+03.
    if cell.endswith(("i", "j", "i)", "j)")):
        return complex(cell.replace(" ", "").replace("+-", "-").replace("i", "j"))
    return float(cell)
