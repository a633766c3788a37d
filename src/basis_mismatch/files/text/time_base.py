"""The start and step of x, where an instrument writes them above the table."""

import re
from dataclasses import replace

from basis_mismatch.files.table import TimeBase
from basis_mismatch.files.text.cells import is_number
from basis_mismatch.files.text.layout import count_rows
from basis_mismatch.files.units import spelled, split_unit

_HEADER_LINES = 100
_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"
_ASSIGNED = re.compile(rf"[,;\t] *t0 *= *{_NUMBER}s? *[,;\t] *tInc *= *{_NUMBER}.*", re.I)


def take_time_base(lines: list[str]) -> tuple[TimeBase | None, list[str]]:
    """The time base, and the lines without the cells that state it."""
    head, rest = lines[:_HEADER_LINES], lines[_HEADER_LINES:]
    for at, line in enumerate(head):
        if match := _ASSIGNED.search(line):
            head[at] = line[: match.start()]
            return _checked(match[1], [match[2]], "s", "t0 and tInc"), head + rest
        if "increment" in line.lower() and (base := _rigol(head, at)):
            return base, head + rest
    lines = head + rest
    return _labview(lines), lines


def _rigol(head: list[str], at: int) -> TimeBase | None:
    """Columns Start and Increment that have one number each. They are cut from `head`."""
    mark = _mark(head[at])
    filled = [n for n in range(at, len(head)) if _cells(head[n], mark)][:3]
    if len(filled) < 3:
        return None
    names, values, below = (_cells(head[n], mark) for n in filled)
    if [split_unit(name)[0].lower() for name in names[-2:]] != ["start", "increment"]:
        return None
    if len(values) != len(names) or len(below) > len(names) - 2:
        return None
    for n in filled[:2]:
        head[n] = mark.join(head[n].split(mark)[: len(names) - 2])
    return _checked(values[-2], values[-1:], split_unit(names[-1])[1] or "s", "Start and Increment")


def _labview(lines: list[str]) -> TimeBase | None:
    """Rows X0 and Delta_X, with a number for each channel. The headers are cut from `lines`."""
    fields = _fields(lines[:_HEADER_LINES])
    if "delta_x" not in fields or not is_number(fields["delta_x"][0]):
        return None
    ends = [n for n, line in enumerate(lines) if line[:7].lower() == "x_value"]
    if not ends or not (at := ends[0]):
        return _labview_base(fields)
    fields |= _fields(lines[:at])
    base, names, mark = _labview_base(fields), lines[at], _mark(lines[at])
    # The channels' properties stand in the channels' columns, and would pass for data.
    units = ["", *(f"({unit})" for unit in fields.get("y_unit_label", []))]
    is_whole = len(units) == len(_cells(names, mark)) - names.endswith("Comment")
    lines[: at + 1] = [""] * (at - 1) + [names, mark.join(units) * is_whole]

    seams, rows, start, step = [], 0, at + 1, base.step
    for end in ends[1:]:
        # A row of a header starts with a word, and a row of data with x or with the separator.
        top = next(n for n in range(start, end + 1) if re.match(r'"?[A-Za-z*]', lines[n]))
        own = _labview_base(fields | _fields(lines[top:end]))
        if lines[end] != names or own.step != step:
            raise ValueError(
                f"row {top + 1}: a segment with other channels or another Delta_X starts here; "
                "save one segment to a file"
            )
        rows += count_rows(lines[start:top])
        if step and own.start != base.start and abs((own.start - base.start) / step - rows) > 0.5:
            base = replace(base, step=None, source="the segments' X0 and Delta_X")
        seams.append(rows)
        lines[top : end + 1], start = [""] * (end + 1 - top), end + 1
    if not seams and (size := fields.get("samples", [""])[0]).isdecimal() and int(size):
        return replace(base, seams=range(int(size), count_rows(lines[start:]), int(size)))
    return replace(base, seams=seams)


def _fields(lines: list[str]) -> dict[str, list[str]]:
    rows = filter(None, (_cells(line, _mark(line)) for line in lines))
    return {name.lower(): values for name, *cells in rows if (values := [*filter(None, cells)])}


def _labview_base(fields: dict[str, list[str]]) -> TimeBase:
    is_time = fields.get("x_dimension", ["time"])[0].lower() == "time"
    unit = spelled(fields.get("x_unit_label", ["s" * is_time])[0])
    return _checked(fields.get("x0", ["0"])[0], fields["delta_x"], unit, "X0 and Delta_X")


def _checked(start: str, steps: list[str], unit: str, names: str) -> TimeBase:
    try:
        first, step, *others = (float(cell.replace(",", ".")) for cell in (start, *steps))
    except ValueError:
        raise ValueError(f"has {names} in its header, and they are not numbers") from None
    is_common = 0 < step < float("inf") and all(other == step for other in others)
    return TimeBase(first, step if is_common else None, unit, f"{names} in the header")


def _mark(line: str) -> str:
    return next((mark for mark in "\t;|," if mark in line), " ")


def _cells(line: str, mark: str) -> list[str]:
    """The cells up to the last that holds anything."""
    line = line.rstrip(mark + ' "')
    return [cell.strip(' "') for cell in line.split(mark)] if line else []
