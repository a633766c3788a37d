"""What every reader returns: a table whose columns are found by name or number."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.units import split_unit

_LISTED = 30
# Fewer values that each repeat are more likely the numbers of runs than the ticks of a clock.
_FEWEST_TICKS = 10


@dataclass(frozen=True)
class Heading:
    """A column's name, its unit, and the other header cells above it.

    A `garbled` column is text with digits in it: perhaps an axis, in a notation that is not read.
    `text` is a cell of a column that holds text, for a message. A `joined` column holds the times
    of day of another's dates, and either gives both.
    """

    name: str = ""
    unit: str = ""
    aliases: tuple[str, ...] = ()
    numeric: bool = True
    garbled: bool = False
    text: str = ""
    joined: bool = False

    @classmethod
    def parse(cls, name: str, numeric: bool = True) -> "Heading":
        return cls(name, split_unit(name)[1], numeric=numeric)


@dataclass(frozen=True)
class Column:
    """The values of a column, NaN where missing. Dates are days since `origin`.

    `rounding` is what the file's numbers exceed the values by, if they have too many digits.
    """

    values: np.ndarray
    unit: str = ""
    origin: np.datetime64 | None = None
    notes: tuple[str, ...] = ()
    rounding: np.ndarray | None = None


@dataclass(frozen=True)
class TimeBase:
    """Sample n lies at start + n·step, as the file says. `step` is None if it says several.

    A base that `yields` stands beside the table, and any column of x comes before it. `seams` are
    the rows that start a new segment, whose own time the file does not give.
    """

    start: float
    step: float | None
    unit: str
    source: str
    yields: bool = False
    seams: Sequence[int] = ()


@dataclass(frozen=True)
class Part:
    """The range of x that is wanted, where sample n lies at n·step."""

    low: float = -np.inf
    high: float = np.inf
    step: float = 1.0

    def rows(self, count: int, first: int = 0) -> range:
        """Those within the range, of `count` rows that start with sample `first`."""
        low, high = self.low / self.step - first, self.high / self.step - first
        slack = 1e-3  # Of a step, for the rounding of the division.
        ends = np.clip([np.ceil(low - slack), np.floor(high + slack) + 1], 0, count)
        return range(*ends.astype(int))

    def check(self, rows: int, last: int) -> None:
        """Refuse a part without rows, or with too many. `last` is the file's last sample."""
        if not rows:
            raise ValueError(f"has no row in --x-range: x runs from 0 to {last * self.step:.15g}")
        limits.check_rows(rows)


@dataclass
class Table:
    """A file's columns. `read` converts those with the given indices, in one pass.

    `lines` holds each row's line in a text file, and `gap` the first empty line between the rows
    of a one-column file, which may stand for a lost sample.

    A reader that can load some rows alone heeds `part`. It then gives their sample `numbers`, and
    counts the others as `unread`.
    """

    headings: list[Heading]
    read: Callable[[Sequence[int]], list[Column]]
    lines: np.ndarray | None = None
    gap: int | None = None
    time_base: TimeBase | None = None
    path: Path = Path()
    part: Part | None = None
    numbers: np.ndarray | None = None
    unread: int = 0

    @property
    def numeric(self) -> list[int]:
        """The columns that hold numbers or dates."""
        return [index for index, heading in enumerate(self.headings) if heading.numeric]

    def find(self, wanted: int | str) -> list[int]:
        """The indices of the columns that a name, a number or a range such as 2-9 stands for.

        A name wins over a number, so only a range such as 2-2 is sure to count columns.
        """
        text, count = str(wanted).strip(), len(self.headings)
        is_name = any(heading.name == text for heading in self.headings)
        if not is_name and (span := re.fullmatch(r"([0-9]+)(-([0-9]*))?", text)):
            first = int(span[1])
            last = int(span[3] or count) if span[2] else first
            if 1 <= first <= last <= count:
                return list(range(first - 1, last))
        tests: list[Callable[[Heading], bool]] = [
            lambda heading: heading.name == text,
            lambda heading: _folded(heading.name) == _folded(text),
            lambda heading: _key(heading.name) == _key(text) != "",
            lambda heading: bare_name(heading.name) == _key(text) != "",
        ]
        for test in tests:
            found = [index for index, heading in enumerate(self.headings) if test(heading)]
            if len(found) > 1:
                numbers = " and ".join(str(index + 1) for index in found[:_LISTED])
                raise ValueError(
                    f"{self.path}: columns {numbers} are all called {text!r}; give the number"
                )
            if found:
                return found
        found = [
            index
            for index, heading in enumerate(self.headings)
            if _folded(text) in map(_folded, heading.aliases)
        ]
        if not found:
            raise ValueError(f"{self.path} has no column {text!r}; {self.listing()}")
        return found

    def find_one(self, wanted: int | str, role: str) -> int:
        """As `find`, for a `role` that takes one column."""
        found = self.find(wanted)
        if len(found) > 1:
            raise ValueError(f"{role} takes one column, and {wanted!r} stands for {len(found)}")
        return found[0]

    def listing(self) -> str:
        """The columns, for a message."""
        count = len(self.headings)
        if not any(heading.name for heading in self.headings):
            return f"it has no header, and its columns are numbered 1 to {count}"
        names = [
            f"{n} {heading.name!r}" + f" (text, such as {heading.text[:30]!r})" * bool(heading.text)
            for n, heading in enumerate(self.headings[:_LISTED], 1)
        ]
        more = f" and {count - _LISTED} more" if count > _LISTED else ""
        return f"its columns are {', '.join(names)}{more}"

    def label(self, index: int) -> str:
        """A column, for a message."""
        name = self.headings[index].name
        if not name:
            return f"column {index + 1}"
        has_twin = sum(heading.name == name for heading in self.headings) > 1
        return f"column {index + 1}, {name!r}" if has_twin else f"column {name!r}"

    def source(self, indices: Sequence[int]) -> str:
        """Some columns by number and name, to say what was read."""
        names = [self.headings[index].name[:40] for index in indices]
        each = [f"{i + 1}, {n!r}" if n else str(i + 1) for i, n in zip(indices, names, strict=True)]
        if len(each) > 3:
            return f"{len(each)} columns, from {each[0]} to {each[-1]}"
        return " and ".join(f"column {one}" for one in each)

    def cell(self, row: int, index: int) -> str:
        """A cell, for a reader's message."""
        return f"row {row + 1 if self.lines is None else self.lines[row]}, {self.label(index)}"

    def place(self, row: int, index: int) -> str:
        """A cell and its file, for a message."""
        return f"{self.path}, {self.cell(row, index)}"


def is_ordered(values: np.ndarray) -> bool:
    """Whether real values only rise or only fall, with few or even repeats, as an axis does."""
    steps = np.diff(values[~np.isnan(values)])
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    repeats = np.diff(np.flatnonzero(steps))
    is_even = len(repeats) >= _FEWEST_TICKS and np.ptp(repeats) <= 1
    return bool(is_even or 2 * np.count_nonzero(steps) > len(steps))


def bare_name(name: str) -> str:
    """A name without its unit, case, spaces and punctuation."""
    return _key(split_unit(name)[0])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _folded(name))
