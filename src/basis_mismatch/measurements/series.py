"""Rows as one series on one clock, or the reason why they are not."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from basis_mismatch.measurements.continuity import breaks_at
from basis_mismatch.measurements.data import Axis
from basis_mismatch.measurements.runs import DIFFERENT, difference, find_runs
from basis_mismatch.measurements.settings import Record
from basis_mismatch.measurements.wraps import unwrapped


def on_one_clock(record: Record, axis: Axis, y: np.ndarray) -> tuple[Axis, list[str]]:
    """The axis, counted on if its clock wrapped; and a note if it did."""
    if axis.values.ndim > 1 or not record.entry.has_samples or record.entry.has_places:
        return axis, []
    known = ~np.isnan(axis.values)
    if not find_runs(axis.values[known])[0]:
        return axis, []
    values = np.nan_to_num(_strongest(y[known]))
    if not (found := unwrapped(axis.values[known], values, axis.quantity, record)):
        return axis, []
    x = axis.values.copy()
    x[known], size = found
    note = f"The clock wraps every {axis.quantity.spell(size)}, so x is counted on from there."
    return Axis(x, axis.quantity), [note]


def check_one_series(
    path: Path, record: Record, x: np.ndarray, y: np.ndarray, rows: np.ndarray
) -> list[str]:
    """Refuse runs with different values at the same x. Of others, a note says how they are read."""
    runs, step = find_runs(x) if x.ndim == 1 and record.entry.has_samples else ([], 0.0)
    if not runs:
        return []
    jump = f"x jumps back at row {rows[runs[1][0]]}"
    jump += f" and {len(runs) - 2:,} more" * (len(runs) > 2)
    # A column of the background may be what tells the runs apart.
    share = None if record.background_column else difference(x, _strongest(y), runs, step, record)
    if share and share > DIFFERENT:
        raise ValueError(
            f"{path}: {jump}, and the {len(runs):,} series differ at the same x; save one to a "
            "file or to a column, or sort the rows by x to fit them as one"
        )
    return [f"{jump}. The rows are fitted as one record, each at the x that it states."]


def check_segments(path: Path, seams: Sequence[int], y: np.ndarray, keep: np.ndarray) -> list[str]:
    """Refuse segments whose values jump at the seams between the kept rows."""
    first, last = np.flatnonzero(keep)[[0, -1]]
    starts = np.array([seam - first for seam in seams if first < seam <= last])
    if not starts.size:
        return []
    if breaks_at(_strongest(y[first : last + 1]), starts):
        raise ValueError(
            f"{path} has {len(starts) + 1:,} segments, and the values jump between them; choose "
            "one with --x-range, save a column of times, or give --step to join them"
        )
    return [f"The {len(starts) + 1:,} segments are taken to follow each other without a gap."]


def _strongest(y: np.ndarray) -> np.ndarray:
    """The snapshot that varies most, about its mean, and scaled so that its squares stay finite."""
    known = ~np.isnan(y)
    scaled = np.where(known, y, 0).astype(np.result_type(y, float))
    scaled /= np.abs(scaled).max() or 1.0
    centred = known * (scaled - scaled.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    best = centred.var(axis=0).argmax()
    return np.where(known[:, best], centred[:, best], np.nan)
