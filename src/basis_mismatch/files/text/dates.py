"""Cells of text as dates and clock times. An order of day and month is never guessed."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from basis_mismatch.files.table import Column, bare_name
from basis_mismatch.files.text.cells import Place, is_missing

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = (
    rf"\d{{1,4}}(?P<mark>[-/.])\d\d?(?P=mark)\d{{1,4}}|\d{{4}}-\d\d|\d\d?/\d{{4}}"
    rf"|(?:\d\d?[-. ]+)?{_MONTH}[-. ]+(?:\d\d?,? )?\d{{2,4}}"
)
_CLOCK = r"\d{1,6}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
_STAMP = re.compile(rf"(?P<day>{_DAY})(?:(?:t|,? +)(?P<clock>{_CLOCK}))?", re.I)
_TIME = re.compile(_CLOCK, re.I)
_DURATION = re.compile(r"(?P<days>-?\d{1,5}) days?,? \+?(?P<clock>\d\d?:\d\d:\d\d(?:[.,]\d+)?)")
_MIDNIGHT = re.compile(r"(?:t|,? +)(?:00?:00(?::00(?:[.,]0+)?)?|12:00(?::00)? ?am)$", re.I)
_ZONED = re.compile(r"(z|utc|gmt|[-+][\d:]+)$", re.I)
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"]
_UNAMBIGUOUS = ["%Y %m %d", "%Y %m", "%m %Y", *_NAMED]
_ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p"]
_ONE_DAY = np.timedelta64(1, "D")
_DAY_SECONDS = 86_400


def is_date(cell: str) -> bool:
    """Whether a cell looks like a date, with or without a time of day."""
    return bool(_STAMP.fullmatch(cell))


def is_clock(cell: str) -> bool:
    """Whether a cell looks like a time of day."""
    return bool(_TIME.fullmatch(cell))


def is_duration(cell: str) -> bool:
    """Whether a cell looks like '2 days 10:30:00'."""
    return bool(_DURATION.fullmatch(cell))


def date_and_time(
    kinds: Sequence[str], names: Sequence[str], day_numbers: bool = False
) -> dict[int, tuple[int, int]]:
    """For each half of a time stamp in two columns, the column of its date and that of its time.

    The time follows the date. Or else it is called so, or precedes the only date. With
    `day_numbers`, numbers that are called dates count too.
    """
    days = [
        c
        for c, kind in enumerate(kinds)
        if kind == "date" or (day_numbers and kind == "number" and bare_name(names[c]) == "date")
    ]
    pairs = [(c, c + 1) for c in days if kinds[c + 1 : c + 2] == ["clock"]]
    if len(days) == 1 and not pairs:
        pairs = [
            (days[0], c)
            for c, kind in enumerate(kinds)
            if (kind in ("clock", "duration") and bare_name(names[c]) == "time")
            or (kind == "clock" and c == days[0] - 1)
        ][:1]
    return {column: pair for pair in pairs for column in pair}


def joined_cells(days: Sequence[str], clocks: Sequence[str]) -> list[str] | None:
    """Each date with its time, or None if the dates have times of their own besides midnight."""
    days = [_MIDNIGHT.sub("", day) for day in days]
    if any(":" in day for day in days):
        return None
    return [
        "" if is_missing(day) or is_missing(clock) else f"{day} {_in_hours(clock)}"
        for day, clock in zip(days, clocks, strict=True)
    ]


def since_first(stamps: np.ndarray, notes: tuple[str, ...] = ()) -> Column:
    """Time stamps as days since the earliest, which keeps their full precision."""
    known = stamps[~np.isnat(stamps)]
    if not known.size:
        return Column(np.full(stamps.shape, np.nan))
    origin = known.min()
    return Column((stamps - origin) / _ONE_DAY, "day", origin, notes)


def dates(cells: Sequence[str], order: str | None, place: Place) -> Column:
    """Dates, with or without times. Those with a time zone are converted to UTC."""
    days, clocks = [], []
    for row, cell in enumerate(cells):
        match = _STAMP.fullmatch(cell)
        if not match and not is_missing(cell):
            raise ValueError(f"{place(row)}: {cell[:60]!r} is not a date")
        days.append(match["day"] if match else None)
        clocks.append(match["clock"] if match else None)
    zoned = [bool(clock and _ZONED.search(clock)) for clock in clocks]
    if any(zoned):
        for row, day in enumerate(days):
            if day and not zoned[row]:
                raise ValueError(f"{place(row)}: {cells[row]!r} has no time zone, and others do")
    midnights, notes = _days(days, order, place), ["Times are in UTC."] * any(zoned)
    if any(days) and not any(day and re.search(r"\d{4}", day) for day in set(days)):
        known = ~np.isnat(midnights)
        midnights[known] = _in_their_centuries(midnights[known])
        first, last = np.sort(midnights[known])[[0, -1]].astype("M8[Y]")
        notes.append(f"Two-digit years are taken as {first} to {last}.")
    times = _clocks([clock or "0:00" for clock in clocks], place)
    # Nanoseconds reach back only to 1678, so they are kept for the stamps that have some.
    coarse = times.astype("m8[us]")
    return since_first(midnights + (coarse if (coarse == times).all() else times), tuple(notes))


def _in_their_centuries(days: np.ndarray) -> np.ndarray:
    """Dates with two-digit years: in order if centuries can make them so, and the last recent."""
    months = days.astype("M8[M]")
    century = 1200
    latest = np.datetime64("today", "M") + np.timedelta64(120, "M")  # Tide tables look ahead.
    ages = (latest - months).astype(int) % century
    unwrapped = np.unwrap(ages, period=century)
    if (np.diff(unwrapped) >= 0).all() or (np.diff(unwrapped) <= 0).all():
        ages = unwrapped - unwrapped.min() // century * century
    return (latest - ages.astype("m8[M]")) + (days - months)


def compact_dates(cells: Sequence[str]) -> Column | None:
    """The column as dates if every cell is one like 20240131 or 202401311030, else None."""
    length = len(next((cell for cell in cells if not is_missing(cell)), ""))
    pattern = re.compile(rf"(18|19|20)\d{{{max(length - 2, 0)}}}")
    if length not in _COMPACT or not all(pattern.fullmatch(c) or is_missing(c) for c in cells):
        return None
    known = pd.Series([None if is_missing(cell) else cell for cell in cells])
    stamps = pd.to_datetime(known, format=_COMPACT[length], errors="coerce")
    if stamps.count() < known.count():
        return None
    return since_first(stamps.to_numpy(), (f"Numbers like {known.dropna().iloc[0]} are dates.",))


def clock_times(cells: Sequence[str], place: Place) -> Column:
    """Durations, or times of day without dates, as seconds since the first midnight."""
    known = np.array([not is_missing(cell) for cell in cells])
    filled = [_in_hours(cell) if ok else "0:00" for cell, ok in zip(cells, known, strict=True)]
    for row, cell in enumerate(filled):
        if cells[row].startswith("-") and known[row] and not is_duration(cells[row]):
            raise ValueError(f"{place(row)}: {cells[row][:60]!r} is not a time of day")
        if cell.count(":") == 1 and "m" not in cell.lower() and known[row]:
            raise ValueError(
                f"{place(row)}: {cell!r} may be hours and minutes, or minutes and seconds; "
                "write all three, or add the dates"
            )
    seconds = np.where(known, _clocks(filled, place) / np.timedelta64(1, "s"), np.nan)
    steps = np.diff(seconds[known])
    midnights = (steps < -_DAY_SECONDS / 2) & (seconds[known][:-1] <= _DAY_SECONDS)
    if not midnights.any() or (steps[~midnights] < 0).any():
        return Column(seconds, "s")
    # A pause over midnight may as well have lasted for days.
    pauses = midnights & (steps + _DAY_SECONDS > 2 * steps.max())
    if pauses.any():
        row = np.flatnonzero(known)[pauses.argmax() + 1]
        raise ValueError(f"{place(row)}: the times pass midnight; add a column with the dates")
    seconds[known] += _DAY_SECONDS * np.r_[0, np.cumsum(midnights)]
    return Column(seconds, "s", notes=("The times pass midnight, and are counted on.",))


def time_of_day(cells: Sequence[str], place: Place) -> np.ndarray:
    """The times that go with some dates, in days."""
    known = np.array([not is_missing(cell) for cell in cells])
    filled = [_in_hours(cell) if ok else "0:00" for cell, ok in zip(cells, known, strict=True)]
    return np.where(known, _clocks(filled, place) / _ONE_DAY, np.nan)


def _in_hours(cell: str) -> str:
    """A duration as a clock that goes on past 24:00. Only its hours are negative: -1:59:00."""
    if not (match := _DURATION.fullmatch(cell)):
        return cell
    hours, _, rest = match["clock"].partition(":")
    return f"{24 * int(match['days']) + int(hours)}:{rest}"


def _days(cells: Sequence[str | None], order: str | None, place: Place) -> np.ndarray:
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object))
    words = pd.Series([re.sub(r"[-/., ]+", " ", day) for day in distinct], dtype=object)
    if order:
        orders = [order]
    elif all("." in day for day in distinct):
        orders = ["dmy"]
    else:
        orders = list(_ORDERS)
    readings = {name: _parse(words, _ORDERS[name] + _UNAMBIGUOUS) for name in orders}
    valid = {name: days for name, days in readings.items() if not np.isnat(days).any()}
    if not valid:
        nearest = min(readings.values(), key=lambda days: np.isnat(days).sum())
        day = distinct[np.argmax(np.isnat(nearest))]
        raise ValueError(f"{place(cells.index(day))}: {day!r} is not a date like the others")
    first, *others = valid.values()
    for other in others:
        if (differs := first != other).any():
            at = np.argmax(differs)
            either = " or ".join(np.datetime_as_string(days[at], "D") for days in (first, other))
            raise ValueError(
                f"{place(cells.index(distinct[at]))}: {distinct[at]!r} may mean {either}; "
                f"give --date-order {' or '.join(valid)}"
            )
    return np.append(first, np.datetime64("NaT", "us"))[codes]


def _clocks(cells: Sequence[str], place: Place) -> np.ndarray:
    """Time since midnight, less any offset from UTC."""
    codes, distinct = pd.factorize(pd.Series(cells, dtype=object))
    tidy = [re.sub("UTC|GMT", "Z", c.upper().replace(" ", "").replace(",", ".")) for c in distinct]
    hours = [re.match(r"-?\d{1,7}(?=:)", text) for text in tidy]
    days = np.array([int(match[0]) // 24 if match else 0 for match in hours])
    tidy = [
        f"{int(match[0]) % 24}{text[match.end() :]}" if match else text
        for match, text in zip(hours, tidy, strict=True)
    ]
    texts = pd.Series([re.sub(r"([-+]\d\d)$", r"\1:00", text) for text in tidy], dtype=object)
    stamps = _parse(texts, _CLOCKS + [f"{clock}%z" for clock in _CLOCKS], "ns")
    if np.isnat(stamps).any():
        clock = distinct[np.argmax(np.isnat(stamps))]
        raise ValueError(f"{place(cells.index(clock))}: {clock[:60]!r} is not a time of day")
    return (stamps - np.datetime64("1900-01-01") + days * _ONE_DAY)[codes]


def _parse(texts: pd.Series, formats: list[str], unit: str = "us") -> np.ndarray:
    """Each text by the first format that fits it, or NaT."""
    stamps = np.full(len(texts), np.datetime64("NaT"), f"M8[{unit}]")
    for form in formats:
        if (left := np.isnat(stamps)).any():
            parsed = pd.to_datetime(texts[left], format=form, errors="coerce", utc=True)
            stamps[left] = parsed.dt.tz_localize(None).to_numpy(stamps.dtype)
    return stamps
