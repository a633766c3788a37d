"""Which column is x and which is y: as the user says, or where the file leaves no doubt."""

import re
from dataclasses import dataclass

import numpy as np

from basis_mismatch.files.arrays import SUFFIXES
from basis_mismatch.files.table import Heading, Table, bare_name, is_ordered
from basis_mismatch.files.units import JULIAN_DATE
from basis_mismatch.measurements.settings import Record, listed

# The first names are seldom those of values. The others may be, as a spectrum's 'Sample' is.
_SURE_AXIS = re.compile(
    rf"x(axis|value)?|t|f|(date)?time(stamp)?|date|freq(uency)?|{JULIAN_DATE.pattern}"
)
_AXIS = re.compile(
    rf"{_SURE_AXIS.pattern}|pos(ition)?|sensors?|index|sample|sequence"
    r"|(second|minute|hour|day|month|year)s?"
)
_INDEX = ("x", "index", "sample", "sequence")
_ERRORS = ("err", "error", "errors", "sigma", "std", "stddev", "stderr", "sd", "unc", "uncertainty")
_PARTS = (("real", "imag"), ("real", "imaginary"), ("re", "im"), ("i", "q"))


@dataclass(frozen=True)
class Roles:
    """Column indices. `second` pairs off with `y`, as its imaginary parts or its phases.

    `unused` were not taken for values, because they are named as their errors.
    """

    x: list[int]
    y: list[int]
    second: list[int]
    unused: list[int]


def assign_roles(table: Table, record: Record, taken: list[int]) -> Roles:
    """`taken` are the columns that have another role already."""

    def find(wanted: object) -> list[int]:
        return [index for name in listed(wanted) for index in table.find(name)]

    x, y, second = find(record.x), find(record.y), find(record.imag) + find(record.phase)
    if any(_is_renamed(table, name) for name in listed(record.x)):
        x = _numbered_axis(table, record, x)
    if len(x) > 1 and not record.entry.has_places:
        raise ValueError(f"--x takes one column for the {record.kernel} kernel, not {len(x)}")
    spoken_for = {*x, *y, *second, *taken}
    free = [index for index in table.numeric if index not in spoken_for]
    unused = [] if y else _error_columns(table, free)
    free = [i for i in free if i not in unused and not table.headings[i].joined]

    if not x and record.step is None and record.samples is None and record.sensing is None:
        x = _places(table, free, y) if record.entry.has_places else []
        x = x or listed(_axis(table, free, y, record.entry.has_places))
    elif table.time_base and not table.time_base.yields and len(free) > 1:
        free = [index for index in free if not is_index(table.headings[index])]
    free = [i for i in free if i not in x]
    if not y:
        y = free
        if len(y) != 1 and not _parts(table, y):
            advice = "choose the values with --y" if y else "no column is left for the values"
            raise ValueError(f"{table.path}: {advice}; {table.listing()}")
    if not second and (parts := _parts(table, y)):
        y, second = parts[:1], parts[1:]
    if second and len(second) != len(y):
        option = "--imag" if record.imag else "--phase"
        raise ValueError(f"--y stands for {len(y)} columns, and {option} for {len(second)}")
    used = [*x, *y, *second]
    if len(set(used)) < len(used):
        twice = next(index for index in used if used.count(index) > 1)
        raise ValueError(f"{table.path}: {table.label(twice)} is chosen twice")
    return Roles(x, y, second, unused)


def _error_columns(table: Table, free: list[int]) -> list[int]:
    """Those like 'magerr', 'e_mag' or 'dmag' beside 'mag', or like 'error' after the values."""
    names = {index: _own_name(table.headings[index]) for index in free}
    values = {name for name in names.values() if name and not _AXIS.fullmatch(name)}

    def is_error(index: int, name: str) -> bool:
        if name in _ERRORS:  # As the second column, the errors are the very values to fit.
            return table.numeric.index(index) > 1 and bool(values - {name})
        stems = {
            stem for word in _ERRORS for stem in (name.removesuffix(word), name.removeprefix(word))
        }
        stems |= {name.removeprefix("e"), name.removeprefix("d")}
        return not values.isdisjoint(stems - {name})

    return [index for index, name in names.items() if name and is_error(index, name)]


def coordinate_columns(table: Table, among: list[int]) -> list[int]:
    """The columns called x, y and z, in that order, if there are the first two.

    One that holds text counts too, so that reading it fails and no coordinate is lost unseen.
    """
    among = [*(i for i, heading in enumerate(table.headings) if not heading.numeric), *among]
    names = {bare_name(table.headings[index].name): index for index in among}
    return [names[name] for name in "xyz" if name in names] if {"x", "y"} <= names.keys() else []


def _places(table: Table, free: list[int], y: list[int]) -> list[int]:
    """The coordinates of sensors that leave the x axis, if other columns hold the values."""
    found = coordinate_columns(table, free)
    if not found or not (y or len(free) > len(found)):
        return []
    return found if any(np.ptp(column.values.real) for column in table.read(found[1:])) else []


def _is_renamed(table: Table, wanted: object) -> bool:
    """Whether this is the number of one column and the name of another."""
    text, names = str(wanted), [heading.name for heading in table.headings]
    is_number = text.isdecimal() and 1 <= int(text) <= len(names)
    return is_number and text in names and names[int(text) - 1] != text


def _numbered_axis(table: Table, record: Record, by_name: list[int]) -> list[int]:
    """--x 1 under the header x-axis,1,2 counts columns, unless only the named one is in order."""
    by_number = [
        index
        for name in listed(record.x)
        for index in table.find(f"{name}-{name}" if str(name).isdecimal() else name)
    ]
    if _in_order(table, [by_name[0], by_number[0]]) == by_name:
        return by_name
    for name in (*listed(record.y), *listed(record.imag), *listed(record.phase)):
        if _is_renamed(table, name):
            raise ValueError(
                f"{table.path}: --x counts columns, so {name} may be column {name} or the one "
                f"called '{name}'; give --x by name, or write {name}-{name} to count; "
                f"{table.listing()}"
            )
    return by_number


def _in_order(table: Table, indices: list[int]) -> list[int]:
    columns = zip(indices, table.read(indices), strict=True)
    return [i for i, c in columns if c.values.ndim == 1 and is_ordered(c.values.real)]


def _rivals(table: Table, named: int, free: list[int], y: list[int]) -> list[int]:
    """The columns that are in order, if the one named like an axis is not and may hold values."""
    others = [index for index in free if index != named]
    if _SURE_AXIS.fullmatch(_own_name(table.headings[named])):
        others = [index for index in others if index < named and not y and len(free) == 2]
    if not others or table.read([named])[0].origin is not None or _in_order(table, [named]):
        return []
    return _in_order(table, others)


def _axis(table: Table, free: list[int], y: list[int], has_places: bool) -> int | None:
    """The column of x, or None if the file holds values alone."""
    named = [i for i in free if _is_named_as_axis(table.headings[i])]
    base = table.time_base
    if base and not base.yields:  # After the first column, F or T is a channel: a force, say.
        named = [i for i in named if i == 0 or _in_order(table, [i])]
    # A lone column called x holds values, as signal processing names them.
    if len(named) == 1 and (y or len(free) > 1 or len(table.headings[named[0]].name) > 1):
        rivals = [] if has_places else _rivals(table, named[0], free, y)
        if len(rivals) <= 1:
            return (rivals or named)[0]
    elif base and not base.yields and not named:
        return None
    elif len(free) <= (0 if y else 1) or (not y and _parts(table, free)):
        others = (heading for heading in table.headings if not heading.numeric)
        if not any(heading.garbled or _is_named_as_axis(heading) for heading in others):
            return None
    elif len(free) + len(y) == 2:
        ordered = _in_order(table, free + y)
        if free[0] in ordered and not (y and y[0] in ordered and y < free):
            return free[0]
    if base and not has_places and not named and not _may_hold_axis(table, free):
        return None
    frame = "; a frame needs a --kernel for each axis" * (table.path.suffix.lower() in SUFFIXES)
    raise ValueError(
        f"{table.path}: choose {'the axis with --x' if y else 'the columns with --x and --y'}, or "
        f"give --step for evenly spaced samples; {table.listing()}{frame}"
    )


def _may_hold_axis(table: Table, free: list[int]) -> bool:
    """Whether a column is in order, or is named as an axis and cannot be read."""
    unread = (heading for heading in table.headings if not heading.numeric and heading.text)
    return any(map(_is_named_as_axis, unread)) or bool(free and _in_order(table, free))


def _is_named_as_axis(heading: Heading) -> bool:
    return bool(_AXIS.fullmatch(_own_name(heading)))


def is_index(heading: Heading) -> bool:
    """Whether a column is named as one that counts the samples."""
    return bare_name(heading.name) in _INDEX and heading.unit.lower() in ("", *_INDEX)


def _own_name(heading: Heading) -> str:
    """The bare name, and of a struct's field that of the field."""
    field = heading.name.rpartition(".")[2]
    return bare_name(field if field in heading.aliases else heading.name)


def _parts(table: Table, indices: list[int]) -> list[int]:
    """The real and the imaginary part, if two columns are named so, like 'S11 re' and 'S11 im'."""
    for pair in (indices, indices[::-1]) if len(indices) == 2 else ():
        first, second = (bare_name(table.headings[index].name) for index in pair)
        if any(
            (first.startswith(real) and second == imag + first.removeprefix(real))
            or (first.endswith(real) and second == first.removesuffix(real) + imag)
            for real, imag in _PARTS
        ):
            return pair
    return []
