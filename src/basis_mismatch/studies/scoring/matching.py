"""Which estimate belongs to which true component."""

import numpy as np
import scipy

from basis_mismatch.studies.trials.batch import TrueComponents
from basis_mismatch.studies.trials.estimates import compacted


class Gaps:
    """From each of L true components to each of the `chosen` estimates, in C records.

    They go the short way round a periodic axis. The S places of the estimates end with an empty
    one, so that a partner of −1 means none.

    Attributes:
        places: Where each of those stands among all estimates, (C, S).
        errors, in_cells, turns: Each (C, L, S, D): the estimate less the truth, the same in the
            true component's cells, and the whole periods that were taken off. NaN pads.
        squares: The squared distances in cells, (C, L, S). Infinity pads.
    """

    def __init__(
        self, truth: TrueComponents, positions: np.ndarray, chosen: np.ndarray, periods: np.ndarray
    ) -> None:
        count, size, dimensions = positions.shape
        places = compacted(np.tile(np.arange(size), (count, 1)), chosen, -1)
        self.places = np.c_[places, np.full(count, -1)]
        positions = np.concatenate([positions, np.full((count, 1, dimensions), np.nan)], 1)
        gaps = (
            positions[np.arange(count)[:, None], self.places][:, None] - truth.positions[:, :, None]
        )
        self.turns = np.rint(gaps / np.where(periods, periods, np.inf))
        self.errors = gaps - periods * self.turns
        self.in_cells = self.errors / truth.cells[:, :, None]
        squares = np.minimum((self.in_cells.clip(-1e50, 1e50) ** 2).sum(axis=-1), 1e100)
        self.squares = np.where(np.isnan(squares), np.inf, squares)
        self._counts = np.isfinite(truth.positions[..., 0]).sum(1), chosen.sum(1)

    def along(self, values: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Of (C, L, S, …) values, those of each true component with its partner."""
        return values[*np.indices(partners.shape, sparse=True), partners]

    def paired(self, cutoff: float = np.inf) -> np.ndarray:
        """The partners (C, L), one to one, whose squared distances up to a cutoff sum to least."""
        partners = np.where(self.squares.min(axis=2) < cutoff, self.squares.argmin(axis=2), -1)
        ordered = np.sort(partners, axis=1)
        clashes = ((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0)).any(axis=1)
        for record in np.flatnonzero(clashes):
            sources = np.flatnonzero(partners[record] >= 0)
            costs = np.minimum(self.squares[record, sources, : self._counts[1][record]], cutoff)
            rows, columns = scipy.optimize.linear_sum_assignment(costs)
            partners[record] = -1
            partners[record, sources[rows]] = columns
        return partners

    def mutual(self, reach: float) -> np.ndarray:
        """The partners that are each other's nearest, within so many cells in every coordinate."""
        distances = np.nan_to_num(np.abs(self.in_cells).max(axis=-1), nan=np.inf)
        nearest = distances.argmin(axis=2)
        if not nearest.size:
            return nearest
        records, sources = np.indices(nearest.shape, sparse=True)
        is_mutual = distances.argmin(axis=1)[records, nearest] == sources
        return np.where(is_mutual & (self.along(distances, nearest) <= reach), nearest, -1)

    def ospa(self) -> np.ndarray:
        """The OSPA distance of order 2, cut off at one cell (Schuhmacher, Vo and Vo, 2008)."""
        squares = np.minimum(self.along(self.squares, self.paired(1)), 1)
        larger, near = np.maximum(*self._counts), squares < 1
        return np.sqrt(((squares * near).sum(1) + (larger - near.sum(1))) / np.maximum(larger, 1))
