"""One record of a kernel's components, checked."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation
from basis_mismatch.solvers.components import Components

# A power below this share of the data's is rounding.
ROUNDING = 1e-26


def check_setting(kernel: Kernel, snapshots: int) -> None:
    """Refuse what no estimator takes."""
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must be a basis_mismatch kernel, not {kernel!r:.60}")
    if snapshots < 1:
        raise ValueError(f"there must be at least one snapshot, not {snapshots}")


def whole(name: str, value: int, least: int) -> int:
    """One whole number of at least `least`."""
    number = int(checks.whole(name, value, (0,)))
    if number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}")
    return number


def probability(name: str, value: float) -> float:
    """One number strictly between 0 and 1."""
    if not 0 < checks.real(name, value, (0,)) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")
    return float(value)


class Observed:
    """The data Y of N measurements by T snapshots, and the atoms as they are measured.

    Attributes:
        sparsity: The number of components, if it is given.
        scale: The largest magnitude in Y, or 1 if Y is zero.
        root: (N, at most N), with root·rootᴴ = Y·Yᴴ/scale². It can stand in for the snapshots.
        parts: The columns of one atom: Re φ and −Im φ if the data are Re(a·φ), and otherwise φ.
        periods: That of each coordinate, or infinity.
    """

    def __init__(
        self, y: ArrayLike, kernel: Kernel, sparsity: int | None, sensing: ArrayLike | None = None
    ) -> None:
        y = checks.finite("y", y)
        self.model = Observation(kernel, sensing, None, "none", np.iscomplexobj(y))
        self.kernel, self.size = kernel, self.model.size
        self._y = checks.numbers("y", self.model.flat(y), (1, 2))
        if len(self._y) != self.size:
            source = "the kernel has {} samples" if sensing is None else "sensing has {} rows"
            raise ValueError(f"y has shape {y.shape}, but {source.format(self.size)}")
        self.sparsity = None if sparsity is None else whole("sparsity", sparsity, 0)
        self.snapshots, self.parts = self._y.size // self.size, 1 + kernel.real_part
        self.scale = float(np.abs(self._y).max(initial=0)) or 1.0
        self.root = self._y.reshape(self.size, self.snapshots) / self.scale
        if self.snapshots > self.size:
            self.root = np.asarray(np.linalg.qr(self.root.T, mode="r")).T
        periods = np.broadcast_to(np.array(kernel.period, float), kernel.dimensions)
        self.periods = np.where(periods > 0, periods, np.inf)

    def columns(self, points: NDArray, order: int = 0) -> NDArray:
        """The atoms at (D, P) points and their derivatives, as (kinds, N, P·parts)."""
        kernel, count = self.kernel, points.shape[1]
        if not count:
            return np.empty((1 + order * kernel.dimensions, self.size, 0))
        shapes = np.full(count, kernel.shape)
        rows = self.model.measure(kernel.rows(kernel.positions(points), shapes, order))
        return (self.model.to_rows(rows, 2) if kernel.real_part else rows).mT

    def inside(self, points: NDArray) -> NDArray:
        """(D, P) points wrapped or clipped into the kernel's limits."""
        kernel, periodic = self.kernel, np.isfinite(self.periods)
        points, low = points.copy(), kernel.ranges[periodic, :1]
        points[periodic] = low + (points[periodic] - low) % self.periods[periodic, None]
        return kernel.canonical(points.clip(*kernel.walls(kernel.ranges).T[:, :, None]))

    def components(self, points: NDArray) -> Components:
        """Those at (D, P) points, in ascending order, with least-squares amplitudes."""
        points = points[:, np.lexsort(points[::-1])]
        amplitudes = np.linalg.lstsq(self.columns(points)[0], self._y)[0]
        if self.kernel.real_part:
            amplitudes = amplitudes[::2] + 1j * amplitudes[1::2]
        return Components(self.kernel.positions(points), amplitudes)
