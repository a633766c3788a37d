"""WAV and SigMF: channels of evenly taken samples. Full scale of an integer type is 1."""

import json
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from basis_mismatch.files import limits
from basis_mismatch.files.errors import parsing
from basis_mismatch.files.options import ReadOptions
from basis_mismatch.files.table import Column, Heading, Table, TimeBase

# A program that writes to a pipe cannot know the length, and states about 2 or 4 GB.
_UNKNOWN_LENGTH = 0x7FFF0000


def read_wav(path: Path, options: ReadOptions) -> Table:
    """A column for each channel."""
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

    def load() -> np.ndarray:
        with path.open("rb") as file, parsing("WAV"):
            return soundfile.read(file, dtype="float32" if info.subtype == "FLOAT" else "float64")[
                0
            ]

    return _channels(load, (info.frames, info.channels), info.samplerate, options)


def sigmf_files(path: Path) -> list[Path]:
    """A recording's description and its samples, which the description may name; or its archive."""
    if path.suffix.lower() == ".sigmf":
        return [path]
    meta, data = path.with_suffix(".sigmf-meta"), path.with_suffix(".sigmf-data")
    with suppress(OSError, ValueError, LookupError, TypeError):  # The reader names the damage.
        data = meta.with_name(json.loads(meta.read_bytes())["global"]["core:dataset"])
    return [meta, data]


def read_sigmf(path: Path, options: ReadOptions) -> Table:
    """A column for each channel, from either file of a recording or from its archive."""
    from sigmf import sigmffile

    if path.suffix == ".sigmf-data" and not path.with_suffix(".sigmf-meta").is_file():
        raise ValueError(f"needs its description beside it, in {path.stem}.sigmf-meta")
    # The library only warns of data that end within a sample or before an annotation.
    with parsing("SigMF"), warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", "Data source")
        recording = sigmffile.fromfile(str(path), skip_checksum=True)
        field, captures = recording.get_global_field, recording.get_captures()
        shape = recording.sample_count, int(field("core:num_channels", 1))
        rate = float(field("core:sample_rate", 0))
        centres = {float(one["core:frequency"]) for one in captures if "core:frequency" in one}
        starts = [one.get("core:sample_start", 0) for one in captures]
        lost = {c.get("core:global_index", n) - n for c, n in zip(captures, starts, strict=True)}
    if recording.data_file is None and recording.data_buffer is None:
        raise ValueError(f"needs its samples beside it, in {path.stem}.sigmf-data")
    if max(starts, default=0) > shape[0]:
        raise ValueError(f"is truncated: a capture starts beyond its {shape[0]:,} samples")
    if len(centres) > 1 or len(lost) > 1 or any(c.get("core:header_bytes") for c in captures[1:]):
        raise ValueError("has captures at several frequencies or with gaps; save one of them")
    notes = [f"Frequencies are offsets from the centre, {centre:.12g} Hz." for centre in centres]
    notes += ["The captures are taken to follow each other without a gap."] * (len(captures) > 1)

    def load() -> np.ndarray:
        with parsing("SigMF"), warnings.catch_warnings(action="ignore"):
            is_summed = bool(field("core:sha512"))
            return sigmffile.fromfile(str(path), skip_checksum=not is_summed).read_samples()

    return _channels(load, shape, rate, options, tuple(notes))


def _channels(
    load: Callable[[], np.ndarray],
    shape: tuple[int, int],
    rate: float,
    options: ReadOptions,
    notes: tuple[str, ...] = (),
) -> Table:
    rows, count = shape
    if not rows:
        raise ValueError("has no samples")
    limits.check_entries(rows * count)
    if not options.in_part:
        limits.check_rows(rows)

    def read(indices: Sequence[int]) -> list[Column]:
        limits.check_values(rows, len(indices))
        samples = load().reshape(shape)
        return [Column(samples[:, index], notes=notes) for index in indices]

    base = TimeBase(0.0, 1 / rate, "s", f"the sample rate, {rate:.12g} Hz") if rate > 0 else None
    return Table([Heading(f"channel {n + 1}") for n in range(count)], read, time_base=base)
