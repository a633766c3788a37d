"""The axes of the data, and the order in which a noise model visits the measurements."""

from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.observation.observation import Observation

# An axis is None for all samples in turn, a number for one of a product's, or this.
SNAPSHOTS = -1


class Samples:
    """The real values of a row, in the order of their samples.

    The lines of a product along one `axis` are laid end to end, with a gap between them. Samples
    that lie along no axis all have a gap between them.

    Attributes:
        order, gaps: The index of each value in turn, and its distance from the one before.
        stated: The stated variance of each measurement, with a median of one.
        turns: The index of each measurement in turn.
        follows: Whether each measurement in turn lies one regular step after the one before.
        memo: What has been worked out from these samples alone, for all records of a batch.
    """

    def __init__(self, model: Observation, axis: int | None = None) -> None:
        kernel = model.kernel.along(axis)
        self.width, self.step, self.span, self.axis = model.width, kernel.step, kernel.span, axis
        self.model, self.stated = model, model.errors**2
        self.equal = not np.ptp(self.stated)
        self.memo: dict[Any, Any] = {}
        places: NDArray
        if model.sensing is not None:
            places = np.zeros(model.size)
        elif not kernel.has_axis:
            places = 2 * self.step * np.arange(model.size)
        elif axis is None:
            places = kernel.samples
        else:
            others = np.delete(model.kernel.data_shape, axis)
            starts = 2 * self.span * np.arange(others.prod()).reshape(*others, 1)
            places = np.moveaxis(starts + (kernel.samples - kernel.centre), -1, axis).ravel()
        self._arrange(places)

    def _arrange(self, places: NDArray) -> None:
        self._places, self.turns = places, np.argsort(places, kind="stable")
        self.order = (self.turns[:, None] * self.width + np.arange(self.width)).ravel()
        self.gaps = np.zeros(len(self.order))
        self.gaps[self.width :: self.width] = np.diff(places[self.turns])
        self.follows = np.abs(self.gaps[:: self.width] / self.step - 1) < 0.2

    def along(self, axis: int | None) -> "Samples":
        """The same measurements in the order of another axis."""
        if axis != self.axis and axis not in self.memo:
            self.memo[axis] = Samples(self.model, axis)
        return self.memo.get(axis, self)

    def part(self, indices: NDArray) -> Self:
        """Some of the measurements."""
        other = copy(self)
        other.stated = self.stated[indices]
        other._arrange(self._places[indices])
        return other

    def binned(self, rows: NDArray, most: int) -> NDArray:
        """Sums along the last axis over a power of two of stretches, with equally many samples.

        That axis holds real values, or whole measurements.
        """
        size = len(self.stated)
        order, width = (self.turns, 1) if rows.shape[-1] == size else (self.order, self.width)
        count = min(most, 2 ** int(np.log2(max(size / 2, 1))))
        starts = np.arange(count) * size // count * width
        return np.add.reduceat(rows[..., order], starts, axis=-1)
