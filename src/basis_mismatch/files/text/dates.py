"""Cells of text as dates and clock times. An order of day and month is never guessed."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from basis_mismatch.files.table import Column
from basis_mismatch.files.text.cells import Place, is_missing

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = (
    rf"\d{{1,4}}(?P<mark>[-/.])\d\d?(?P=mark)\d{{1,4}}|\d{{4}}-\d\d|\d\d?/\d{{4}}"
    rf"|(?:\d\d?[-. ]+)?{_MONTH}[-. ]+(?:\d\d?,? )?\d{{2,4}}"
)
_CLOCK = r"\d{1,3}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?"
_STAMP = re.compile(rf"(?P<day>{_DAY})(?:(?:t|,? +)(?P<clock>{_CLOCK}))?", re.I)
_TIME = re.compile(_CLOCK, re.I)
_ZONED = re.compile(r"(z|utc|gmt|[-+][\d:]+)$", re.I)
_COMPACT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_NAMED = ["%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y"]
_UNAMBIGUOUS = ["%Y %m %d", "%Y %m", "%m %Y", *_NAMED]
_ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p", "%I:%M:%S.%f%p"]
_ONE_DAY = np.timedelta64(1, "D")


def is_date(cell: str) -> bool:
    """Whether a cell looks like a date, with or without a time of day."""
    return bool(_STAMP.fullmatch(cell))


def is_clock(cell: str) -> bool:
    """Whether a cell looks like a time of day."""
    return bool(_TIME.fullmatch(cell))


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
    """Times of day without dates, as seconds since midnight."""
    known = np.array([not is_missing(cell) for cell in cells])
    filled = [cell if ok else "0:00" for cell, ok in zip(cells, known, strict=True)]
    for row, cell in enumerate(filled):
        if cell.count(":") == 1 and "m" not in cell.lower() and known[row]:
            raise ValueError(
                f"{place(row)}: {cell!r} may be hours and minutes, or minutes and seconds; "
                "write all three, or add the dates"
            )
    seconds = np.where(known, _clocks(filled, place) / np.timedelta64(1, "s"), np.nan)
    steps = np.diff(seconds[known])
    if (steps < -43_200).any() and (steps[steps >= -43_200] >= 0).all():
        row = np.flatnonzero(known)[np.argmax(steps < -43_200) + 1]
        raise ValueError(f"{place(row)}: the times pass midnight; add a column with the dates")
    return Column(seconds, "s")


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
    texts = pd.Series([re.sub(r"([-+]\d\d)$", r"\1:00", text) for text in tidy], dtype=object)
    late = texts.str.startswith("24:").to_numpy(bool)
    texts = texts.str.replace(r"^24:", "00:", regex=True)
    stamps = _parse(texts, _CLOCKS + [f"{clock}%z" for clock in _CLOCKS], "ns")
    if np.isnat(stamps).any():
        clock = distinct[np.argmax(np.isnat(stamps))]
        raise ValueError(f"{place(cells.index(clock))}: {clock[:60]!r} is not a time of day")
    return (stamps - np.datetime64("1900-01-01") + late * _ONE_DAY)[codes]


def _parse(texts: pd.Series, formats: list[str], unit: str = "us") -> np.ndarray:
    """Each text by the first format that fits it, or NaT."""
    stamps = np.full(len(texts), np.datetime64("NaT"), f"M8[{unit}]")
    for form in formats:
        if (left := np.isnat(stamps)).any():
            parsed = pd.to_datetime(texts[left], format=form, errors="coerce", utc=True)
            stamps[left] = parsed.dt.tz_localize(None).to_numpy(stamps.dtype)
    return stamps
