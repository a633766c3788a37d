"""What the methods share that start from a grid of a kernel's atoms."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.solvers.off_grid.peaks import Peaks
from basis_mismatch.solvers.off_grid.record import Observed, check_setting

_MOST_ENTRIES = 2**25


def check_linear(method: str, kernel: Kernel, snapshots: int) -> None:
    """Refuse a kernel whose amplitudes do not enter linearly, or that has several coordinates."""
    check_setting(kernel, snapshots)
    if kernel.real_part:
        raise ValueError(f"{method} needs complex data for waves; use tone in place of sinusoid")
    if kernel.dimensions > 1:
        raise ValueError(f"{method} needs a kernel whose position is one number")


class Gridded:
    """The K sorted `points` of a grid with one coordinate, and the `gaps` around them.

    Attributes:
        H, dH: Their atoms as they are measured, and the derivatives, over the atoms' norms.
    """

    def __init__(self, record: Observed, grid: ArrayLike | None, oversampling: int) -> None:
        kernel, self.record = record.kernel, record
        self.points = np.unique(
            kernel.points("grid", kernel.grid(oversampling) if grid is None else grid)
        )
        count = len(self.points)
        if count * max(count, record.size, len(kernel.samples)) > _MOST_ENTRIES or count < 2:
            raise ValueError(f"the grid has {count:,} points, which is too few or too many")
        if (record.sparsity or 0) > min(count, record.size - 1):
            raise ValueError(
                f"sparsity is {record.sparsity}, but there are {record.size} measurements and "
                f"{count} grid points"
            )
        self.gaps, columns = np.gradient(self.points), record.columns(self.points[None], 1)
        self.norms = np.linalg.norm(columns[0], axis=0) + 1e-300
        self.H, self.dH = columns / self.norms
        wraps = np.ptp(self.points) + 1.5 * self.gaps.max() > record.periods
        self._peaks = Peaks(self.points[None], wraps)

    def highest(self, values: NDArray, most: int | None) -> NDArray:
        """The indices of up to `most` local maxima, the highest first."""
        return self._peaks.highest(values, self.H, most)

    def centres(self, peaks: NDArray, sizes: NDArray, moments: NDArray) -> NDArray:
        """The (1, L) centres of mass of peaks and their neighbours, which may share a source.

        `moments` are the sizes times each point's own offset.
        """
        near, periods = (peaks[:, None] + np.arange(-1, 2)) % len(sizes), self.record.periods
        apart = self.points[near] - self.points[peaks, None]
        apart -= np.nan_to_num(periods, posinf=0) * np.rint(apart / periods)
        shares = np.abs(apart) < 2 * self.gaps[peaks, None]
        moment = ((sizes[near] * apart + moments[near]) * shares).sum(1)
        return self.record.inside(
            (self.points[peaks] + moment / (sizes[near] * shares).sum(1))[None]
        )


def leading(record: Observed, count: int) -> NDArray:
    """The data (N, at most `count`) in the directions among the snapshots that hold most."""
    vectors, sizes, _ = np.linalg.svd(record.root, full_matrices=False)
    return (vectors * sizes)[:, :count]
