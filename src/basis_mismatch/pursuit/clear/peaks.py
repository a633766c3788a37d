"""The highest peaks in the scan of each record of a stack."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled
from basis_mismatch.pursuit.scan import Scan


def highest_peaks(scan: Scan, residuals: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """Their places and their gains (B, `most`), in order. Where peaks run out, the gain is 0."""
    track, (period,) = scan.tracks[0], scan.region.periods
    indices, heights = np.zeros((2, len(residuals), most))
    gains = track.stacked_gains(residuals) * scan.allowed
    _pick(gains, scan.on_grid, bool(period), indices, heights)
    axis = track.points[0]
    ends = (axis[-1] - period, axis[0] + period) if period else axis[[0, -1]]
    return np.interp(indices, np.arange(-1, len(axis) + 1), np.r_[ends[0], axis, ends[1]]), heights


@compiled()
def _pick(gains: NDArray, on_grid: bool, wraps: bool, indices: NDArray, heights: NDArray) -> None:
    """Each maximum is placed by a parabola. On a grid, two neighbours may both be components."""
    size, last = gains.shape[1], heights.shape[1] - 1
    for record in range(len(gains)):
        row = gains[record]
        for n in range(size):
            height, shift = row[n], 0.0
            before = row[n - 1] if wraps or n > 0 else 0.0
            after = row[n + 1] if n + 1 < size else row[0] * wraps
            if height <= 0.8 * heights[record, last] or not (on_grid or before < height >= after):
                continue
            if not on_grid and before > 0 and after > 0:
                left, top, right = np.sqrt(before), np.sqrt(height), np.sqrt(after)
                shift = (right - left) / (2 * max(2 * top - left - right, 0.01 * top))
                height = (top + (right - left) * shift / 4) ** 2
            place = last + 1
            while place and height > heights[record, place - 1]:
                place -= 1
                if place < last:
                    heights[record, place + 1] = heights[record, place]
                    indices[record, place + 1] = indices[record, place]
                heights[record, place], indices[record, place] = height, n + shift
