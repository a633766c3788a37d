"""Delimited text, as people, spreadsheets and instruments save it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Table, bare_name, is_ordered
from basis_mismatch.files.text.cells import (
    decimal_mark,
    is_missing,
    is_number,
    number_column,
    numbers,
)
from basis_mismatch.files.text.dates import (
    clock_times,
    compact_dates,
    date_and_time,
    dates,
    joined_cells,
    time_of_day,
)
from basis_mismatch.files.text.decoding import read_lines
from basis_mismatch.files.text.layout import (
    DELIMITERS,
    Layout,
    Row,
    count_rows,
    find_layout,
    is_value,
    split,
)
from basis_mismatch.files.text.time_base import take_time_base

_JCAMP = re.compile(r"\s*##\s*(JCAMP[-_ ]?DX|XYDATA)\s*=", re.I)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)


def read_delimited(path: Path, options: ReadOptions) -> Table:
    """The table in a text file."""
    return table_in(read_lines(path), options)


def table_in(lines: list[str], options: ReadOptions) -> Table:
    """The table in some lines. Cells are converted only when their column is read."""
    if (longest := max(map(len, lines))) > limits.TEXT_LINE_LENGTH:
        raise ValueError(
            f"has a line of {longest:,} characters, and the limit is "
            f"{limits.TEXT_LINE_LENGTH:,}; save one sample to a line, or use NPY"
        )
    lines[: options.skip] = [""] * min(options.skip, len(lines))
    # Its rows are scaled, packed and split into blocks by labels that would pass for comments.
    if any(_JCAMP.match(line) for line in lines if "##" in line):
        raise ValueError("is JCAMP-DX, which is not read; export one spectrum as CSV")
    delimiter = DELIMITERS[options.delimiter] if options.delimiter else None
    if hint := re.fullmatch(r'"?sep=([,;|\t])"?\s*', lines[0]):
        lines[0], delimiter = "", delimiter or hint[1]
    time_base, lines = take_time_base(lines)
    layout = find_layout(lines, delimiter)
    if delimiter is None and _is_unit_after_comma(lines, layout):
        layout = find_layout(lines, ",")
    if delimiter is None and layout.delimiter == "," and not layout.headings[-1].name:
        layout = _one_column_or_two(lines, layout, options)

    if options.long and len(layout.sample) <= 2 and len(layout.kinds) > 10:
        raise ValueError("has its values along the rows; save one sample to a line")
    if len(lines) > limits.SAMPLES and not options.in_part:
        limits.check_rows(count_rows(lines[layout.first_line - 1 :]))

    stamps = date_and_time(
        layout.kinds, [heading.name for heading in layout.headings], day_numbers=True
    )

    def read(indices: Sequence[int]) -> list[Column]:
        if len(lines) * len(indices) > limits.VALUES:
            limits.check_values(count_rows(lines[layout.first_line - 1 :]), len(indices))
        sources = {index: stamps.get(index, (index,)) for index in indices}
        cells: dict[int, list[str]] = {c: [] for group in sources.values() for c in group}
        rows = []
        for line, row in _rows(lines, layout):
            rows.append(line)
            for index, column in cells.items():
                column.append(row[index])
        table.lines = np.array(rows)
        if len(layout.kinds) - layout.kinds.count("empty") == 1:
            blank = (n for n in range(rows[0], rows[-1]) if not lines[n - 1].strip(' "\t,;'))
            leading = rows[0] > 1 and lines[rows[0] - 2] == '""'  # How pandas writes a gap.
            table.gap = rows[0] - 1 if leading else next(blank, None)
        return [
            _joined(table, layout, options, {c: cells[c] for c in sources[i]})
            or _convert(table, layout, options, i, cells[i])
            for i in indices
        ]

    table = Table(layout.headings, read, time_base=time_base)
    return table


def _is_unit_after_comma(lines: list[str], layout: Layout) -> bool:
    """Under a header like time,level the row '3,25 V' is two cells, and not 3.25 and a word."""
    if layout.delimiter != " " or layout.kinds != ["number", "text"]:
        return False
    above = next(filter(str.strip, reversed(lines[: layout.first_line - 1])), "")
    return above.count(",") == 1 and all("," in row[0] for row in layout.sample)


def _one_column_or_two(lines: list[str], two: Layout, options: ReadOptions) -> Layout:
    """Decide whether rows like 3,25 hold two integers, or one number with a decimal comma."""
    pairs = [row for row in two.sample if len(row) == 2]
    if options.decimal == "." or not all(is_number(",".join(row)) for row in two.sample):
        return two
    one = find_layout(lines, ";")
    if options.decimal or any(a == "-0" or re.match(r"0\d", b) for a, b in pairs):
        return two if options.has_axis else one
    if not pairs or options.has_axis or is_ordered(numbers([row[0] for row in pairs], ".", str)):
        return two
    if one.headings[0].name:
        return one
    raise ValueError(
        f"has rows like {','.join(pairs[-1])!r}, which may be one number or two; "
        "give --decimal , for one or --delimiter , for two"
    )


def _rows(lines: Sequence[str], layout: Layout) -> Iterator[Row]:
    """The rows of data, each with a cell for every column."""
    width, spaced = len(layout.kinds), layout.delimiter == " "
    needed = max(c for c, heading in enumerate(layout.headings, 1) if heading.numeric)
    above = split(lines[: layout.first_line - 1], layout.delimiter)
    header = {tuple(cells) for _, cells in above if not any(map(is_value, cells))}
    footer: list[Row] = []
    line, cells = 0, list[str]()
    for line, cells in split(lines, layout.delimiter, layout.first_line):
        if tuple(cells) in header and not all(map(is_missing, cells)):
            continue  # A logger that starts again writes it again.
        if len(cells) != width:
            if not any(map(is_value, cells)) and not all(map(is_missing, cells)):
                footer.append((line, cells))
                continue
            if any(map(is_value, cells[width:])) and not (spaced and _is_remark(cells, layout)):
                raise ValueError(
                    f"row {line} has {len(cells)} cells where the others have {width}: "
                    f"{lines[line - 1].strip()[:60]!r}"
                )
            if spaced and len(cells) < needed and all(is_value(c) or is_missing(c) for c in cells):
                cells = []  # Nothing tells which of its cells is the missing one.
            cells = cells + [""] * (width - len(cells))
        if footer:
            at = footer[0][0]
            raise ValueError(f"row {at}: {lines[at - 1].strip()[:60]!r} is not a number")
        yield line, cells
    if summary := next(filter(_SUMMARY.fullmatch, cells), None):
        raise ValueError(f"row {line}: {summary!r} is not a measurement; delete that row")


def _is_remark(cells: list[str], layout: Layout) -> bool:
    """Whether the surplus words of a row are free text."""
    return layout.kinds[-1] == "text" or not is_value(cells[len(layout.kinds)])


def _joined(
    table: Table, layout: Layout, options: ReadOptions, sources: dict[int, list[str]]
) -> Column | None:
    """A column of whole days with that of their times, if these are such."""
    if len(sources) != 2:
        return None
    (day, days), (clock, clocks) = sources.items()
    if layout.kinds[day] == "date":
        both = joined_cells(days, clocks)
        return dates(both, options.date_order, partial(table.cell, index=day)) if both else None
    column = _convert(table, layout, options, day, days)
    if column.unit != "day" or np.nansum(column.values % 1):
        return None
    times = time_of_day(clocks, partial(table.cell, index=clock))
    return replace(column, values=column.values + times)


def _convert(
    table: Table, layout: Layout, options: ReadOptions, index: int, cells: list[str]
) -> Column:
    place = partial(table.cell, index=index)
    if layout.kinds[index] == "date":
        return dates(cells, options.date_order, place)
    if layout.kinds[index] in ("clock", "duration"):
        return clock_times(cells, place)
    unit = layout.headings[index].unit
    if not unit and (column := compact_dates(cells)):
        return column
    mark = options.decimal or decimal_mark(cells, layout.decimal, place)
    column = number_column(cells, mark, unit, place)
    is_date = not unit and bare_name(layout.headings[index].name) in ("date", "datetime")
    # Spreadsheets and astronomers count the days since 1899 and 1858, which gives five digits.
    if is_date and not ((column.values.real < 1e4) | (column.values.real >= 1e5)).any():
        note = "The dates are numbers, and are taken to count days."
        return replace(column, unit="day", notes=(*column.notes, note))
    return column
