"""What a reader may be told about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """What the file itself may leave open. With None, the reader finds it from the file.

    Attributes:
        variable: The matrix of an NPZ or MAT file whose columns are the table.
        sheet: The sheet of a workbook.
        skip: Lines to ignore at the top of a text file.
        delimiter: A mark, "tab" or "space".
        decimal: The decimal mark.
        date_order: "dmy", "mdy" or "ymd".
        long: The table must have a sample to a line, so a text of one or two long rows is refused.
        keep_rows: An array of a few long rows is not read as so many columns.
        has_axis: One column is x, so rows like 3,25 are two numbers.
        in_part: Only some rows will be used, so the limit on rows does not bind the file.
    """

    variable: str | None = None
    sheet: str | None = None
    skip: int = 0
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    long: bool = False
    keep_rows: bool = False
    has_axis: bool = False
    in_part: bool = False
