"""Excel workbooks. A sheet is searched for its table just as a text file is."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.sheet_xml import search_sheets
from basis_mismatch.files.table import Column, Table
from basis_mismatch.files.text.delimited import table_in
from basis_mismatch.files.text.layout import is_value

# Longer than a stopwatch runs, and earlier than a logger stamps its rows: 1910.
_LONGEST_CLOCK_DAYS = 3650
# The cells whose formulas have no saved value, by their row and column from 1.
Unsaved = dict[tuple[int, int], str]


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """The table on the sheet that is named, or on the only one with rows of numbers."""
    from openpyxl import load_workbook
    from openpyxl.utils import coordinate_to_tuple

    # The warnings are about styles and extensions, which are not read.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with parsing("Excel"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        limits.check_text_size(unpacked)
        with parsing("Excel"):
            findings = search_sheets(file, options.sheet)
        if not options.in_part:
            limits.check_rows(max((found.rows for found in findings.values()), default=0))
        with parsing("Excel"):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            unsaved: dict[str, Unsaved] = {sheet.title: {} for sheet in sheets}
            for title, found in findings.items():
                unsaved[title] = {coordinate_to_tuple(cell): cell for cell in found.unsaved}
            filled = [sheet for sheet in sheets if _holds_data(sheet, unsaved[sheet.title])]
        sheet = _chosen(filled, options.sheet)
        lines = _lines(sheet, unsaved[sheet.title])
    table = table_in(lines, replace(options, delimiter="tab"))
    if unsaved[sheet.title]:
        _refuse_on_reading(table, unsaved[sheet.title])
    return table


def _refuse_on_reading(table: Table, unsaved: Unsaved) -> None:
    """A formula without a value matters only among the data of a chosen column."""
    convert = table.read
    convert([])
    first = 0 if table.lines is None else table.lines[0]

    def read(indices: Sequence[int]) -> list[Column]:
        for (row, column), cell in unsaved.items():
            if row >= first and column - 1 in indices:
                raise ValueError(
                    f"has formulas without saved values, such as {cell}; open it in a spreadsheet "
                    "program, recalculate and save it"
                )
        return convert(indices)

    table.read = read


def _rows(sheet: Any, unsaved: Unsaved) -> Iterator[list[str]]:
    """The cells as text. A formula without a value counts as a number, to find the table."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    for row, cells in enumerate(sheet.rows, 1):
        yield ["0" if (row, c) in unsaved else _text(cell) for c, cell in enumerate(cells, 1)]


def _holds_data(sheet: Any, unsaved: Unsaved) -> bool:
    """Whether it has more rows with a number or a date than a page of remarks would."""
    rows = (row for row in _rows(sheet, unsaved) if any(map(is_value, row)))
    return len(list(islice(rows, 3))) == 3


def _chosen(sheets: list[Any], name: str | None) -> Any:
    if not sheets:
        raise ValueError("has no sheet with rows of numbers")
    found = [sheet for sheet in sheets if name is None or sheet.title.lower() == name.lower()]
    if len(found) != 1:
        fault = "several sheets" if found else f"no sheet {name!r} with data"
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise ValueError(f"has {fault}; give --sheet with one of {titles}")
    return found[0]


def _lines(sheet: Any, unsaved: Unsaved) -> list[str]:
    """A line of tab-separated text for each row, all of one width."""
    rows, width = list[list[str]](), 0
    with parsing("Excel"):
        for cells in _rows(sheet, unsaved):
            rows.append(cells)
            while cells and not cells[-1]:
                cells.pop()
            width = max(width, len(cells))
            if len(rows) * max(width, 1) > limits.ARRAY_ENTRIES:
                break
    limits.check_entries(len(rows) * max(width, 1))
    text = io.StringIO()
    padded = (row and row + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(padded)
    return text.getvalue().split("\n")


def _is_clock(form: str) -> bool:
    """Whether a number format shows hours or seconds, and no day or year."""
    codes = set(re.sub(r'".*?"|\[.*?\]|\\.', "", form.lower()))
    return bool(codes & set("hs")) and not codes & set("dy")


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, timedelta):
        return f"{value.days} days {value % timedelta(days=1)}"
    if isinstance(value, datetime) and _is_clock(cell.number_format):
        from openpyxl.utils.datetime import to_excel

        # Past 24:00, openpyxl makes a date of a time. A whole stamp may also show only its time.
        days = int(to_excel(value, cell.parent.parent.epoch))
        if days < _LONGEST_CLOCK_DAYS:
            return f"{24 * days + value.hour}:{value:%M:%S.%f}"
    if isinstance(value, float):
        # A fourth decimal shows that the point of 1.503 does not mark thousands.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
    return "" if value is None else " ".join(str(value).split())
