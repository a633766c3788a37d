"""Result tables on disk: Parquet that says how it was made, and CSV that is safe to open."""

import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

FORMAT_VERSION = 1
_KEY = b"basis_mismatch"
_LIBRARIES = ("basis-mismatch", "numpy", "scipy", "numba", "pandas", "pyarrow")


def describe(schema: pa.Schema, settings: dict[str, Any], **more: Any) -> pa.Schema:
    """Add the format version, the settings, the library versions and any `more` to a schema."""
    record = {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "versions": {name: version(name) for name in _LIBRARIES},
        **more,
    }
    return schema.with_metadata({**(schema.metadata or {}), _KEY: json.dumps(record, default=str)})


def write_table(frame: pd.DataFrame, path: Path, settings: dict[str, Any], **more: Any) -> None:
    """Write a Parquet table with its metadata."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    table = table.replace_schema_metadata(describe(table.schema, settings, **more).metadata)
    with path.open("wb") as file:  # Given a path, pyarrow would read it as a URI.
        pq.write_table(table, file)


def read_metadata(path: Path | str) -> dict[str, Any]:
    """The `format_version`, `settings` and `versions` of a Parquet result table."""
    with Path(path).open("rb") as file:
        metadata = pq.read_schema(file).metadata or {}
    if _KEY not in metadata:
        raise ValueError(f"{path} is not a basis-mismatch result table")
    return json.loads(metadata[_KEY])


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a CSV table in which text that a spreadsheet would run gets a leading apostrophe."""
    path.write_bytes(_csv(frame))


def vouches_for(table: Path, name: str, checksum: str) -> bool:
    """Whether a Parquet result table shows that we wrote the file `name` with this SHA-256.

    The file is the table itself, or lies beside it. The table may list the `checksums` of such
    files, and its CSV form is known in any case.
    """
    csv = table.with_suffix(".csv").name
    try:
        listed = read_metadata(table).get("checksums", {})
        if name == table.name:
            return csv not in listed or listed[csv] == _csv_checksum(table)
        if name in listed:
            return listed[name] == checksum
        return name == csv and checksum == _csv_checksum(table)
    except (ValueError, OSError):
        return False


def _csv_checksum(table: Path) -> str:
    with table.open("rb") as file:
        stored = pq.read_table(file)
    lists = [field.name for field in stored.schema if pa.types.is_list(field.type)]
    return hashlib.sha256(_csv(stored.to_pandas().drop(columns=lists))).hexdigest()


def _csv(frame: pd.DataFrame) -> bytes:
    return frame.rename(columns=_as_text).map(_as_text).to_csv(index=False).encode()


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
