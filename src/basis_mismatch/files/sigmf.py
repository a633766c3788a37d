"""SigMF recordings.

The sigmf package rounds samples to single precision, and heeds neither `core:offset` nor most
`core:header_bytes`. So the captures are located here, and NumPy reads them.
"""

import json
import tarfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.recordings import Stretch, channels
from basis_mismatch.files.table import Table

_META, _DATA, _ARCHIVE = SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")


@dataclass(frozen=True)
class _Dataset:
    """Where the samples are: `size` bytes from the byte `start` of a file."""

    path: Path
    start: int
    size: int


@dataclass(frozen=True)
class _Capture(Stretch):
    """Its samples start at `byte` of the dataset. Those of one `series` share an exact clock."""

    byte: int
    series: int
    centre: float | None
    is_placed: bool


def sigmf_files(path: Path) -> list[Path]:
    """A recording's description and its samples, which the description may name; or its archive."""
    if path.suffix.lower() == _ARCHIVE:
        return [path]
    meta, data = path.with_suffix(_META), path.with_suffix(_DATA)
    with suppress(OSError, ValueError, LookupError, TypeError):  # The reader names the damage.
        data = meta.with_name(json.loads(meta.read_bytes())["global"]["core:dataset"])
    return [meta, data]


def read_sigmf(path: Path, options: ReadOptions) -> Table:
    """A column for each channel, from either file of a recording or from its archive."""
    from sigmf.hashing import calculate_sha512
    from sigmf.sigmffile import dtype_info

    meta, data = _unpacked(path) if path.suffix.lower() == _ARCHIVE else _paired(path)
    with parsing("SigMF"):
        head = meta["global"]
        form = dtype_info(head["core:datatype"])
        count, rate = int(head.get("core:num_channels", 1)), float(head.get("core:sample_rate", 0))
        width = form["sample_size"] * count
        captures = _captures(meta, data.size, width, rate)
    limits.check_columns(count)

    def load(wanted: dict[int, range]) -> tuple[np.ndarray, tuple[str, ...]]:
        notes = _notes([captures[n] for n in wanted], rate)
        with parsing("SigMF"):
            stated = head.get("core:sha512", "").lower()
            if stated and stated != calculate_sha512(data.path, offset=data.start, size=data.size):
                raise ValueError("the samples do not match their checksum")
        raw = bytearray()
        with data.path.open("rb") as file:
            for n, rows in wanted.items():
                file.seek(data.start + captures[n].byte + rows.start * width)
                raw += file.read(len(rows) * width)
        numbers = _scaled(np.frombuffer(raw, form["component_dtype"]))
        samples = numbers.view(f"c{2 * numbers.itemsize}") if form["is_complex"] else numbers
        return samples.reshape(-1, count), notes

    return channels(load, captures, count, rate, options)


def _paired(path: Path) -> tuple[Any, _Dataset]:
    meta, data = sigmf_files(path)
    if not meta.is_file():
        raise ValueError(f"needs its description beside it, in {meta.name}")
    limits.check_text_size(meta.stat().st_size)
    with parsing("SigMF"):
        description = json.loads(meta.read_bytes())
    if not data.is_file():
        raise ValueError(f"needs its samples beside it, in {data.name}")
    return description, _Dataset(data, 0, data.stat().st_size)


def _unpacked(path: Path) -> tuple[Any, _Dataset]:
    with parsing("SigMF"), tarfile.open(path, "r:") as archive:
        members = {PurePosixPath(member.name): member for member in archive if member.isfile()}
        # macOS adds a file ._NAME for the attributes of each.
        names = [name for name in members if name.suffix == _META and name.name[:2] != "._"]
        if len(names) == 1 and (file := archive.extractfile(members[names[0]])):
            meta = json.load(file)
            dataset = meta["global"].get("core:dataset", names[0].stem + _DATA)
            member = (
                members.get(names[0].with_name(dataset)) or members[names[0].with_suffix(_DATA)]
            )
            return meta, _Dataset(path, member.offset_data, member.size)
    raise ValueError(f"holds {len(names)} recordings, and one is needed; unpack it with tar")


def _captures(meta: Any, size: int, width: int, rate: float) -> list[_Capture]:
    """The captures in a dataset of `size` bytes, whose rows have `width` bytes."""
    listed = meta.get("captures") or [{}]
    starts = [int(one.get("core:sample_start", 0)) for one in listed]
    # Indices should include the offset, and some programs count from the start of the file.
    offset = int(meta["global"].get("core:offset", 0))
    starts = [start - offset * (starts[0] >= offset) for start in starts]
    headers = np.cumsum([int(one.get("core:header_bytes", 0)) for one in listed]).tolist()
    total, rest = divmod(size - headers[-1] - meta["global"].get("core:trailing_bytes", 0), width)
    if rest:
        raise ValueError("the data end within a sample")
    if starts != sorted(starts) or starts[-1] > total:
        raise ValueError(f"its captures do not lie in order within its {max(total, 0):,} samples")

    captures = [_Capture(0, starts[0], 0, 0, None, True)]  # Any samples before the first capture.
    # The latest sample number, and the index or time that a capture gave it.
    counted: tuple[int, int] | None = None
    stamped: tuple[int, str] | None = None
    for one, start, stop, header in zip(listed, starts, [*starts[1:], total], headers, strict=True):
        first, series = captures[-1].first + captures[-1].count, captures[-1].series
        index, stamp = one.get("core:global_index"), one.get("core:datetime")
        counted = counted or (first, one.get("core:global_index", one.get("core:sample_start", 0)))
        is_placed, lost = len(captures) == 1 or index is not None, 0
        if index is not None:
            lost = counted[0] + int(index) - counted[1] - first
            series += lost < 0
        elif stamp and stamped and rate > 0:
            is_placed, lost = True, _lost(stamped[1], stamp, first - stamped[0], rate)
            series += lost != 0
        first += max(lost, 0)
        counted = counted if index is None else (first, int(index))
        stamped = (first, stamp) if stamp else stamped
        centre = float(one["core:frequency"]) if "core:frequency" in one else None
        byte = header + start * width
        captures.append(_Capture(first, stop - start, byte, series, centre, is_placed))
    return captures


def _lost(earlier: str, later: str, samples: int, rate: float) -> int:
    """How many more samples than these lie between two time stamps, beyond the stamps' rounding."""
    first, last = (
        np.datetime64(stamp.upper().removesuffix("Z"), "ns") for stamp in (earlier, later)
    )
    excess = (last - first) / np.timedelta64(1, "s") - samples / rate
    # Stamps with fewer than three decimals are taken to have dropped zeros.
    decimals = max(3, *(len(stamp.partition(".")[2].rstrip("Zz")) for stamp in (earlier, later)))
    return round(excess * rate) if abs(excess) >= 0.999 * 10.0**-decimals else 0


def _notes(captures: list[_Capture], rate: float) -> tuple[str, ...]:
    """What to know of the captures that are read, which must make one record."""
    centres = {one.centre for one in captures} - {None}
    if len(centres) > 1 or captures[0].series != captures[-1].series:
        fault = "at several frequencies" if len(centres) > 1 else "with gaps of no exact length"
        ends = np.array([captures[0].first, captures[0].first + captures[0].count - 1])
        low, high = ends / (rate if rate > 0 else 1)
        raise ValueError(
            f"has captures {fault}; choose one, such as --x-range {low:.15g} {high:.15g}"
        )
    notes = [f"Frequencies are offsets from the centre, {centre:.12g} Hz." for centre in centres]
    span = captures[-1].first + captures[-1].count - captures[0].first
    if lost := span - sum(one.count for one in captures):
        notes.append(f"{lost:,} samples were lost between the captures, which x allows for.")
    if not all(one.is_placed for one in captures[1:]):
        notes.append("The captures are taken to follow each other without a gap.")
    return tuple(notes)


def _scaled(numbers: np.ndarray) -> np.ndarray:
    """Floats in this machine's byte order. Full scale of an integer type is 1."""
    if numbers.dtype.kind == "f":
        return numbers.astype(numbers.dtype.newbyteorder("="))
    return numbers / 2.0 ** (8 * numbers.itemsize - 1) - (numbers.dtype.kind == "u")
