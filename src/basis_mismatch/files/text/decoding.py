"""A file's bytes as lines of text."""

import logging
import re
from pathlib import Path

from bs4.dammit import UnicodeDammit

from basis_mismatch.files import limits

# The decoder's own warning would come before our one line about the same fault.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


def read_lines(path: Path) -> list[str]:
    """The lines of a file in UTF-8, UTF-16 or Windows' Western encoding."""
    limits.check_text_size(path.stat().st_size)
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = re.sub(r"\r+\n?", "\n", decoded.unicode_markup or "")
    if not text.strip():
        raise ValueError("is empty")
    if decoded.contains_replacement_characters:
        raise ValueError("is not text in UTF-8, UTF-16 or Windows-1252")
    if (count := text.count("\n")) > limits.TEXT_LINES:
        raise ValueError(f"has {count:,} lines, and the limit is {limits.TEXT_LINES:,}")
    return text.split("\n")
