"""What openpyxl would find in a sheet only slowly, or not at all: a search of its XML."""

import re
from typing import IO, NamedTuple

from basis_mismatch.files import limits

_NS = rb"(?:\w+:)?"
# A row whose first cell is a number; or is not empty, from row 1000 on, which no header reaches.
_ROW = re.compile(
    rb'<%brow\b(?:[^>]*? r="\d{4}[^>]*>\s*<%bc\b|[^>]*>\s*<%bc\b(?![^>]* t="[^n]))[^>]*(?<!/)>'
    % (_NS, _NS, _NS)
)
# One whose result is text is left out, since that text may be empty.
_FORMULA = re.compile(
    rb'<%bc\b(?![^>]* t="str")[^>]*? r="([A-Z]+\d+)"[^>]*>\s*'
    rb"<%bf\b[^>]*(?:/>|>[^<]*</%bf>)\s*(?:<%bv>([^<]*))?" % (_NS, _NS, _NS, _NS)
)


class SheetSurvey(NamedTuple):
    """At least how many rows of data a sheet has, and its formulas that have no saved value."""

    rows: int
    unsaved: list[str]


def search_sheets(file: IO[bytes], wanted: str | None) -> dict[str, SheetSurvey]:
    """A survey of the sheet with this name, or else of each."""
    from openpyxl.reader.excel import ExcelReader

    reader = ExcelReader(file)
    reader.read_manifest()
    reader.read_workbook()
    book = reader.archive.read(reader.parser.workbook_part_name)
    is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', book)
    found = {}
    for sheet, link in reader.parser.find_sheets():
        if (
            link.target in reader.valid_files
            and (wanted or sheet.name).lower() == sheet.name.lower()
        ):
            xml = reader.archive.read(link.target)
            rows = sum(1 for _ in _ROW.finditer(xml)) if xml.count(b"row>") > limits.SAMPLES else 0
            formulas = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >]", xml) else []
            # A program that cannot calculate saves nothing, or zeros and a request to recalculate.
            are_zeros = is_stale and all(value == b"0" for _, value in formulas)
            unsaved = [cell.decode() for cell, value in formulas if are_zeros or not value]
            found[sheet.name] = SheetSurvey(rows, unsaved)
    return found
