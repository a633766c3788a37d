"""A reader says what is wrong with a file, and these say which file and which format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before an error such as "is empty" or "row 3: …"."""
    try:
        yield
    except ValueError as error:
        if str(error).startswith(f"{path} "):  # Arrays are also read on their own.
            raise
        comma = "," * str(error).startswith(("row ", "column "))
        raise ValueError(f"{path}{comma} {error}") from error


@contextmanager
def parsing(form: str) -> Iterator[None]:
    """Libraries fail on a damaged file in a dozen ways, which all become one error."""
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:
        if "allow_pickle" in str(error):
            fault = "holds pickled Python objects, which are never loaded; save plain numbers"
        else:
            detail = " ".join(str(getattr(error, "error_string", error)).split())[:120]
            fault = f"is truncated, or is not a valid {form} file ({detail})"
        raise ValueError(fault) from error
