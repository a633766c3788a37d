"""How much one record may hold. Each limit is checked before the work that it guards."""

TEXT_BYTES = 256 * 2**20
TEXT_LINES = 5_000_000
TEXT_LINE_LENGTH = 250_000
ARRAY_ENTRIES = 100_000_000
SAMPLES = 1_000_000
VALUES = 20_000_000


def check_text_size(size: int) -> None:
    """Refuse too many bytes of text."""
    if size > TEXT_BYTES:
        raise ValueError(
            f"has {size / 2**20:,.0f} MB, and the limit for text is {TEXT_BYTES >> 20} MB; "
            "split it, or save the columns that you need as NPY"
        )


def check_entries(entries: int) -> None:
    """Refuse too large an array."""
    if entries > ARRAY_ENTRIES:
        raise ValueError(f"has {entries:,} entries, and the limit is {ARRAY_ENTRIES:,}")


def check_rows(rows: int) -> None:
    """Refuse more rows than one fit takes."""
    if rows > SAMPLES:
        raise ValueError(
            f"has {rows:,} rows, and the limit is {SAMPLES:,}; choose a part with --x-range"
        )


def check_columns(columns: int) -> None:
    """Refuse a table that can only be lying on its side."""
    if columns > SAMPLES:
        raise ValueError(
            f"has {columns:,} columns, and the limit is {SAMPLES:,}; save one sample to a row"
        )


def check_values(rows: int, columns: int) -> None:
    """Refuse more cells in the chosen columns than one fit takes."""
    if rows * columns > VALUES:
        raise ValueError(
            f"has {columns:,} chosen columns of {rows:,} rows, above the limit of {VALUES:,} values"
        )
