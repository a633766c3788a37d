"""The highest peaks in the scan of each record of a stack."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.pursuit.clear.maxima import pick
from basis_mismatch.pursuit.space.scan import Scan


def highest_peaks(scan: Scan, residuals: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """Their places and their gains (B, `most`), in order. Where peaks run out, the gain is 0."""
    track, (period,) = scan.tracks[0], scan.region.periods
    indices, heights = np.zeros((2, len(residuals), most))
    gains = track.stacked_gains(residuals) * scan.allowed
    pick(gains, scan.on_grid, bool(period), indices, heights)
    axis = track.points[0]
    ends = (axis[-1] - period, axis[0] + period) if period else axis[[0, -1]]
    return np.interp(indices, np.arange(-1, len(axis) + 1), np.r_[ends[0], axis, ends[1]]), heights
