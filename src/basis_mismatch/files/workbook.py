"""Excel workbooks. A sheet is searched for its table just as a text file is."""

import csv
import io
import re
import warnings
import zipfile
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Table
from basis_mismatch.files.text.delimited import table_in
from basis_mismatch.files.text.layout import is_value


def read_workbook(path: Path, options: ReadOptions) -> Table:
    """The table on the sheet that is named, or on the only one with rows of numbers."""
    from openpyxl import load_workbook

    # The warnings are about styles and extensions, which are not read.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        with parsing("Excel"):
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        limits.check_text_size(unpacked)
        with parsing("Excel"):
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # Some programs state them wrongly.
            filled = list(filter(_holds_data, sheets))
        lines = _lines(_chosen(filled, options.sheet))
    return table_in(lines, replace(options, delimiter="tab"))


def _holds_data(sheet: Any) -> bool:
    """Whether it has more rows with a number or a date than a page of remarks would."""
    rows = (row for row in sheet.values if any(is_value(_text(cell)) for cell in row))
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


def _lines(sheet: Any) -> list[str]:
    """A line of tab-separated text for each row, all of one width."""
    rows, width = list[list[str]](), 0
    with parsing("Excel"):
        for row in sheet.values:
            rows.append(cells := list(map(_text, row)))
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


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        # A fourth decimal shows that the point of 1.503 does not mark thousands.
        return re.sub(r"(\.\d{3})$", r"\g<1>0", repr(value))
    return "" if value is None else " ".join(str(value).split())
