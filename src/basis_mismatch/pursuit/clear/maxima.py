"""The compiled search for the highest maxima of each row.

It stands alone because `compiled` parses all that a module imports, at each start.
"""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.compiled import compiled


@compiled()
def pick(gains: NDArray, on_grid: bool, wraps: bool, indices: NDArray, heights: NDArray) -> None:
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
