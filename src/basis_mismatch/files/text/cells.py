"""Cells of text as numbers, in the notations that people and programs write them."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal, InvalidOperation

import numpy as np

from basis_mismatch.files.table import Column

_MISSING = re.compile(
    r"|[-+]?nan|n/?a|n\.a\.|null|none|nat|missing|-+|[—–?.]|<na>|#(n/a|nv|[a-z/0]+[!?])", re.I
)
_UNSIGNED = r"(?:(?:\d+|\d{1,3}(?:[.,'’ ]\d{3})+)(?:\.\d*|,\d+)?|[.,]\d+)(?:[ed][-+]?\d+)?"
_NUMBER = re.compile(
    rf"[-+]?(?:{_UNSIGNED}|inf|infinity)"
    rf"|\(?(?:[-+]?{_UNSIGNED} ?(?=[-+]))?(?:\+?[-+] ?)?{_UNSIGNED}[ij]\)?"
)
_BOUND = re.compile(rf"(?:[<>]=?|[≤≥]) ?[-+−]?{_UNSIGNED}", re.I)
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
# Circuit simulators write (-6.02dB,45°), and C++ and Fortran (0.35,0.35).
_PAIR = re.compile(rf"\( *({_PLAIN}) ?(db)?, *({_PLAIN}) ?(°)?\)", re.I)
_COMMENT = re.compile(r"\s#.*")
_ONLY_GROUPS = {mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+") for mark in ".,"}
_GROUPED = {
    mark: re.compile(rf"([-+]?[1-9]\d{{0,2}}(?:[{other}'’ ]\d{{3}})+)([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}

# No clock or counter has more than 64 bits.
_LARGEST_COUNT = 2.0**64

Place = Callable[[int], str]


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, says that it has no value, or gives only a bound such as <0.5."""
    return bool(_MISSING.fullmatch(cell) or _BOUND.fullmatch(cell))


def is_pair(cell: str) -> bool:
    """Whether a cell is a complex number in brackets, as its parts or in polar form."""
    match = len(cell) < 200 and _PAIR.fullmatch(cell)
    # (12,5) is how an accountant with a decimal comma writes -12.5.
    return bool(match and (match[4] or (not match[2] and "." in cell)))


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


def number_column(cells: Sequence[str], mark: str, unit: str, place: Place) -> Column:
    """The cells as a column, with a note on any that are bounds."""
    values = numbers(cells, mark, place)
    gaps = np.flatnonzero(np.isnan(values)).tolist()
    bounds = [cells[row] for row in gaps if _BOUND.match(cells[row])]
    notes = [f"Values like {cell!r} are only bounds, and are left out." for cell in bounds[:1]]
    return Column(values, unit, notes=tuple(notes), rounding=_rounding(cells, mark, values))


def numbers(cells: Sequence[str], mark: str, place: Place) -> np.ndarray:
    """The cells as floats, or complex if any is; NaN where missing."""
    values = []
    for row, cell in enumerate(cells):
        try:
            values.append(_number(cell, mark))
        except (ValueError, OverflowError):
            note = f" with the decimal mark {mark!r}" if is_number(cell) else ""
            raise ValueError(f"{place(row)}: {cell[:60]!r} is not a number{note}") from None
    return np.array(values)


def _rounding(cells: Sequence[str], mark: str, values: np.ndarray) -> np.ndarray | None:
    """What floats lose of numbers like 1700000000.123456789, which differ in their last digits."""
    known = np.abs(values) < _LARGEST_COUNT
    if np.iscomplexobj(values) or not known.any() or max(map(len, cells)) <= sys.float_info.dig:
        return None
    if np.spacing(np.abs(values[known]).max()) < 1e-6 * np.ptp(values[known]) / len(values):
        return None
    try:
        pairs = [
            (Decimal(cells[row].replace(mark, ".")), float(values[row]))
            for row in known.nonzero()[0]
        ]
    except InvalidOperation:
        return None
    if all(written == Decimal(repr(value)) for written, value in pairs):
        return None  # They were floats before they were written.
    rounding = np.zeros(len(values))
    rounding[known] = [written - Decimal(value) for written, value in pairs]
    return rounding


def _number(cell: str, mark: str) -> float | complex:
    # Python reads 1_2 as twelve.
    if "_" in cell or (mark == "," and "." in cell):
        return _unusual(cell, mark)
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return _unusual(cell, mark)


def _unusual(cell: str, mark: str) -> float | complex:
    """Gaps, groups of digits, Fortran's and complex numbers."""
    if is_pair(cell) and (pair := _PAIR.fullmatch(cell)):
        first, second = float(pair[1]), float(pair[3])
        size = 10 ** (first / 20) if pair[2] else first
        return size * np.exp(1j * np.radians(second)) if pair[4] else complex(first, second)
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
