"""The local maxima of values on a grid."""

import numpy as np
import scipy
from numpy.typing import NDArray

# Atoms at least this coherent lie within about half a cell, and so on one lobe.
_ONE_LOBE = 0.6


class Peaks:
    """For (D, K) points, of which some coordinates may be `periodic`.

    On a lattice a peak is no lower than its neighbours. Other points have no neighbours by index,
    so there a peak is one whose atom resembles that of no higher peak.
    """

    def __init__(self, points: NDArray, periodic: NDArray) -> None:
        self._index = tuple(np.unique(axis, return_inverse=True)[1] for axis in points)
        self._shape = [each.max() + 1 for each in self._index]
        self._modes = ["wrap" if each else "nearest" for each in periodic]
        self.is_lattice = np.prod(self._shape, dtype=float) == points.shape[1]

    def highest(self, values: NDArray, atoms: NDArray, most: int | None) -> NDArray:
        """The indices of up to `most` peaks above zero, the highest first. `atoms` are (M, K)."""
        order = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
        if self.is_lattice:
            table = np.zeros(self._shape)
            table[self._index] = values
            tops = scipy.ndimage.maximum_filter(table, 3, mode=self._modes)[self._index]
            return order[values[order] == tops[order]][:most]
        units, left = atoms[:, order], np.ones(len(order), bool)
        units = units / (np.linalg.norm(units, axis=0) + 1e-300)
        found: list[np.intp] = []
        while left.any() and len(found) != most:
            found.append(top := left.argmax())
            left &= np.abs(units[:, top].conj() @ units) < _ONE_LOBE
            left[top] = False
        return order[found]
