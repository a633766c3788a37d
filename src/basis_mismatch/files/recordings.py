"""Recordings: channels of evenly taken samples, of which only the chosen part is loaded."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Part, Table, TimeBase

# A program that writes to a pipe cannot know the length, and states about 2 or 4 GB.
_UNKNOWN_LENGTH = 0x7FFF0000


@dataclass(frozen=True)
class Stretch:
    """`count` rows without a gap, from the sample with the number `first`."""

    first: int
    count: int


# Gives some rows of some stretches, by their index, as one matrix; and notes on them.
Loader = Callable[[dict[int, range]], tuple[np.ndarray, tuple[str, ...]]]


def read_wav(path: Path, options: ReadOptions) -> Table:
    """A column for each channel. Full scale of an integer type is 1."""
    import soundfile

    with path.open("rb") as file, parsing("WAV"):
        info = soundfile.info(file)
    if info.format not in ("WAV", "WAVEX", "RF64"):
        raise ValueError(f"is not a WAV file, but {info.format_info}")
    # libsndfile reads what there is of a file that is cut short, and says so only in its log.
    cut = re.search(r"^data : (\d+) \(should be (\d+)\)", info.extra_info, re.M)
    if cut and int(cut[2]) < int(cut[1]) < _UNKNOWN_LENGTH:
        raise ValueError(f"is truncated: it has {cut[2]} of its {cut[1]} bytes of samples")
    if cut := re.search(r"frame count (\d+) does not match .* of (\d+)", info.extra_info):
        raise ValueError(f"is truncated or altered: it has {cut[1]} samples, and states {cut[2]}")

    def load(wanted: dict[int, range]) -> tuple[np.ndarray, tuple[str, ...]]:
        rows, precision = wanted[0], "float32" if info.subtype == "FLOAT" else "float64"
        with path.open("rb") as file, parsing("WAV"):
            return soundfile.read(file, len(rows), rows.start, dtype=precision, always_2d=True)[
                0
            ], ()

    return channels(load, [Stretch(0, info.frames)], info.channels, info.samplerate, options)


def channels(
    load: Loader, stretches: Sequence[Stretch], count: int, rate: float, options: ReadOptions
) -> Table:
    """The table of a recording with `count` channels. A rate of 0 is unknown."""
    starts = np.cumsum([0, *(stretch.count for stretch in stretches)])
    if not (total := int(starts[-1])):
        raise ValueError("has no samples")

    def read(indices: Sequence[int]) -> list[Column]:
        part = table.part or Part()
        wanted = {n: rows for n, s in enumerate(stretches) if (rows := part.rows(s.count, s.first))}
        size = sum(map(len, wanted.values()))
        if table.part or not options.in_part:
            part.check(size, stretches[-1].first + stretches[-1].count - 1)
        limits.check_entries(size * count)
        limits.check_values(size, len(indices))
        samples, notes = load(wanted)
        within = {n: np.arange(rows.start, rows.stop) for n, rows in wanted.items()}
        table.numbers = np.concatenate([stretches[n].first + within[n] for n in wanted])
        table.lines = np.concatenate([starts[n] + within[n] + 1 for n in wanted])
        table.unread = total - size
        return [Column(samples[:, index], notes=notes) for index in indices]

    base = TimeBase(0.0, 1 / rate, "s", f"the sample rate, {rate:.12g} Hz") if rate > 0 else None
    table = Table([Heading(f"channel {n + 1}") for n in range(count)], read, time_base=base)
    return table
