"""Where the table is in a text file: its delimiter, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from basis_mismatch.files.table import Heading
from basis_mismatch.files.text.cells import is_missing, is_number, is_pair, proven_mark
from basis_mismatch.files.text.dates import date_and_time, is_clock, is_date, is_duration
from basis_mismatch.files.units import is_unit, spelled, split_unit

# In order of preference where two explain a file equally well.
DELIMITERS = {"tab": "\t", ";": ";", "|": "|", "space": " ", ",": ","}
_COMMENT = re.compile(r"\s*(#(?!N/A|NV\b|[A-Z/0]+[!?])|%|!|//|```)[#%!]*")
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_HEADER_ROWS = 3
_KINDS = (
    ("empty", is_missing),
    ("number", is_number),
    ("number", is_pair),
    ("date", is_date),
    ("clock", is_clock),
    ("duration", is_duration),
)

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    """`kinds` has 'number', 'date', 'clock', 'duration', 'text' or 'empty' for each column."""

    delimiter: str
    kinds: list[str]
    headings: list[Heading]
    first_line: int
    sample: list[list[str]]

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark that some number proves, or that semicolons without points suggest."""
        cells = [cell for row in self.sample for cell in row]
        suggested = self.delimiter == ";" and not any("." in c and is_number(c) for c in cells)
        return proven_mark(cells) or ("," if suggested else None)


def split(lines: Sequence[str], delimiter: str, start: int = 1) -> Iterator[Row]:
    """The line number and cells of each row from line `start` on, but for comments and blanks."""

    def visible() -> Iterator[str]:
        for index in range(start - 1, len(lines)):
            line = "" if _COMMENT.match(lines[index]) else lines[index]
            yield line.replace("\t", " ").strip() if delimiter == " " else line

    reader = csv.reader(visible(), delimiter=delimiter, skipinitialspace=True)
    line = start
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            following = start + reader.line_num
            if following > line + 1 and _swallowed(lines[line : following - 1], delimiter):
                raise csv.Error("a quotation mark opens here and takes in the rows below")
            if any(cells):
                yield line, cells
            line = following
    except csv.Error as error:
        raise ValueError(f"row {line}: {error}") from None


def count_rows(lines: Iterable[str]) -> int:
    """The number of lines that hold a cell, without splitting them."""
    return sum(1 for line in lines if line.strip(" \t,;|") and not _COMMENT.match(line))


def kind(cell: str) -> str:
    """What a cell looks like."""
    return next((name for name, test in _KINDS if test(cell)), "text")


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, a date or a time."""
    return kind(cell) not in ("empty", "text")


def find_layout(lines: Sequence[str], delimiter: str | None) -> Layout:
    """Judge the columns by rows from all over the file, then find the first row that fits them."""
    sample = _sample(lines)
    delimiter = delimiter or _delimiter(sample)
    rows = _body(sample, delimiter)
    if not rows:
        raise ValueError("has no rows of numbers")
    width = Counter(map(len, rows)).most_common(1)[0][0]
    kinds = [column_kind(row[c] for row in rows if len(row) == width) for c in range(width)]

    above: list[Row] = []
    for first, cells in split(lines, delimiter):
        if _fits(cells, kinds, delimiter) and not _counts_columns(cells, rows):
            break
        above.append((first, cells))
    else:
        raise ValueError("has no rows of numbers")

    # A damaged row just under the header is data, to be reported rather than skipped.
    while above and _is_damaged(above[-1][1], kinds) and not _counts_columns(above[-1][1], rows):
        first = above.pop()[0]
    header = _header_rows([cells for _, cells in above], kinds, delimiter)
    if not header:
        comments = [_uncommented(line) for line in lines[: first - 1] if _COMMENT.match(line)]
        last = [cells for line in comments[-20:] for cells in _cells(line, delimiter)][-1:]
        header = [row for row in _header_rows(last, kinds, delimiter) if all(row[1:width])]
    if header and delimiter != " ":
        kinds += ["empty"] * (max(map(_filled, header)) - width)
    return Layout(delimiter, kinds, _headings(header, kinds, rows), first, rows)


def _sample(lines: Sequence[str]) -> list[str]:
    """Lines from all over the file, the last first."""
    filled = list(filter(re.compile(r"\d").search, lines))
    filled = [line for line in filled[:: len(filled) // 20_000 + 1] if not _COMMENT.match(line)]
    size = sum(map(len, filled))
    stride = max(len(filled) // _SAMPLE_LINES, min(size // _SAMPLE_CHARACTERS, len(filled) // 5), 1)
    return filled[::-stride]


def _cells(line: str, delimiter: str) -> list[list[str]]:
    """The cells of one line on its own: one row, or none."""
    try:
        return [cells for _, cells in split([line], delimiter)]
    except ValueError:
        return []


def _body(sample: list[str], delimiter: str) -> list[list[str]]:
    rows = [cells for line in sample for cells in _cells(line, delimiter)]
    return [cells for cells in rows if any(map(is_value, cells))]


def _delimiter(sample: list[str]) -> str:
    """The delimiter that leaves the most digits in values; of equals, one that gives even rows."""

    def score(delimiter: str) -> tuple[int, bool, bool]:
        rows = _body(list(map(_without_words, sample)) if delimiter == " " else sample, delimiter)
        values = [cell for row in rows for cell in row if is_value(cell)]
        splits = 2 * sum(len(row) > 1 for row in rows) > len(rows)
        return sum(map(str.isdigit, "".join(values))), splits, len(set(map(len, rows))) == 1

    return max(DELIMITERS.values(), key=score)


def _without_words(line: str) -> str:
    """The digits of 'ch 1' or 'cut at 5' between tabs are no sign that spaces separate cells."""
    if "\t" not in line:
        return line
    cells = line.split("\t")
    return "\t".join("text" if "text" in map(kind, cell.split()) else cell for cell in cells)


def column_kind(cells: Iterable[str]) -> str:
    """What most cells look like, of those that are not empty."""
    counts = Counter(map(kind, cells))
    del counts["empty"]
    return max(counts, key=lambda name: (counts[name], name != "text"), default="empty")


def _filled(cells: list[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return max((n for n, cell in enumerate(cells, 1) if cell), default=0)


def _value_cells(cells: list[str], kinds: list[str]) -> list[str]:
    return [c for c, k in zip(cells, kinds, strict=False) if k not in ("text", "empty")]


def _fits(cells: list[str], kinds: list[str], delimiter: str) -> bool:
    found = [kind(cell) for cell in _value_cells(cells, kinds)]
    whole = len(found) == len(_value_cells(kinds, kinds))
    # Dashes alone are a rule under the header, or stand for no unit.
    blank = not "".join(_value_cells(cells, kinds)).strip("-–—")
    return whole and "text" not in found and not blank


def _is_damaged(cells: list[str], kinds: list[str]) -> bool:
    """Whether a row that does not fit the columns is more like data than like a title."""
    values = sum(map(is_value, _value_cells(cells, kinds)))
    if len(kinds) == 1:
        return bool(re.fullmatch(r"([a-z~<>]+ ?)?[-(]?\d+[.,]\d+ ?\S*", " ".join(cells)))
    if len(cells) != len(kinds):
        return values > 0 and "text" not in map(kind, cells)
    return values > 0 and not cells[0].endswith((":", "="))


def _counts_columns(cells: list[str], rows: list[list[str]]) -> bool:
    """Whether a row is a header like 'time,2,4' or '0,1,2', above values that are not integers."""
    labels = [cell for cell in cells if is_value(cell)]
    if len(cells) < 3 or len(labels) < 2 or rows[0][-1].lstrip("-").isdigit():
        return False
    if kind(cells[0]) == "text" and labels == [n for n in "12345678" if n in labels]:
        return True  # Those of an oscilloscope's channels that are switched on.
    return any(labels == [str(first + n) for n in range(len(labels))] for first in (0, 1))


def _uncommented(line: str) -> str:
    return _COMMENT.sub("", line, count=1)


def _header_rows(above: list[list[str]], kinds: list[str], delimiter: str) -> list[list[str]]:
    """The rows just above the data that have a cell for each column, top to bottom."""
    width, header = len(kinds), list[list[str]]()
    for cells in reversed(above[-_HEADER_ROWS:]):
        if delimiter == " ":
            cells = _spaced_names(cells, kinds)
        spans = len(cells) == width if delimiter == " " else len(cells) >= _filled_kinds(kinds)
        is_title = width > 2 and _filled(cells) == 1 < _filled_kinds(kinds)
        if not spans or (is_title and not _are_units(cells)):
            break
        header.insert(0, cells)
    return header


def _filled_kinds(kinds: list[str]) -> int:
    return _filled(["" if name == "empty" else name for name in kinds])


def _spaced_names(cells: list[str], kinds: list[str]) -> list[str]:
    """Names between spaces: 'time (s)' is one, and a label such as 'Data:' is none."""
    if len(kinds) == 1:
        return [" ".join(cells)]
    if len(cells) > len(kinds):
        names: list[str] = []
        for cell in cells[cells[0].endswith(":") :]:
            names.append(f"{names.pop()} {cell}" if names and cell[:1] in "([" else cell)
        cells = names
    if len(cells) == len(kinds) - 1 and "clock" in kinds[1:]:
        cells = [*cells[: kinds.index("clock")], "", *cells[kinds.index("clock") :]]
    return cells


def _are_units(cells: list[str]) -> bool:
    named = [cell for cell in cells if not is_missing(cell)]
    units = sum(cell[0] in "([" or is_unit(cell) for cell in named)
    return 2 * units >= len(named)


def _headings(header: list[list[str]], kinds: list[str], sample: list[list[str]]) -> list[Heading]:
    rows = [row + [""] * len(kinds) for row in header] or [[""] * len(kinds)]
    units = rows.pop() if len(rows) > 1 and _are_units(rows[-1]) else [""] * len(kinds)
    stamps = date_and_time(kinds, rows[-1], day_numbers=True)
    return [
        Heading(
            name=rows[-1][c],
            unit=split_unit(rows[-1][c])[1]
            if is_missing(units[c])
            else spelled(units[c].strip("()[]")),
            aliases=tuple(row[c] for row in [*rows[:-1], units] if row[c]),
            numeric=name not in ("text", "empty"),
            garbled=name == "text"
            and all(re.search(r"\d", row[c]) for row in sample[:5] if len(row) > c),
            text=next((row[c] for row in sample if row[c:] and kind(row[c]) == "text"), "")
            if name == "text"
            else "",
            joined=c in stamps and c == stamps[c][1],
        )
        for c, name in enumerate(kinds)
    ]


def _swallowed(lines: Sequence[str], delimiter: str) -> bool:
    """Whether lines inside quotation marks look like rows of the table."""
    return any(
        delimiter in line and is_value(line.strip().split(delimiter)[0]) for line in lines[:100]
    )
