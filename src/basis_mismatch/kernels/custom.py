"""A kernel from the user's own function."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch.kernels.base import ARC_PER_CELL, Kernel
from basis_mismatch.kernels.sampling import interval, positive

# Five-point differences for the first and second derivative, and their step in cells.
_STENCILS = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) / 12
_STEP = 2e-3


class Custom(Kernel):
    """Atoms from a Python function, differentiated numerically: φ(p) = function(samples, p).

    Args:
        samples: The sample positions.
        function: Takes the array of samples and one position, and returns one real or complex
            value a sample. It must be smooth in the position, up to a little beyond `limits`.
        limits: The range of positions; by default that of the samples, which suits a pulse.
            A grid or a search range given to `recover` takes its place.
        resolution: One cell. By default it is measured from how fast the atoms change.
        period: The period of the position axis, if it has one.
    """

    def __init__(
        self,
        samples: ArrayLike,
        function: Callable[[NDArray, float], ArrayLike],
        limits: tuple[float, float] | None = None,
        resolution: float | None = None,
        period: float | None = None,
    ) -> None:
        super().__init__(samples)
        if not callable(function):
            raise TypeError(f"function must be callable, not {type(function).__name__}")
        self.samples.flags.writeable = False
        self.function = function
        self.period = None if period is None else positive("period", period)
        ends = (self.samples.min(), self.samples.max()) if limits is None else limits
        self.limits = interval("limits", ends)
        self.domain = self.domain if self.period else self.limits
        self.is_complex = np.iscomplexobj(self._atom(sum(self.limits) / 2))
        self._given_resolution = resolution
        self.resolution = (
            self._measure() if resolution is None else positive("resolution", resolution)
        )

    def over(self, limits: tuple[float, float]) -> Kernel:
        return Custom(self.samples, self.function, limits, self._given_resolution, self.period)

    def _grid_anchor(self) -> float:
        return self.limits[0]

    def _atom(self, position: float) -> NDArray:
        atom = np.asarray(self.function(self.samples, position))
        if atom.shape != self.samples.shape:
            raise ValueError(
                f"function must return one value a sample, shape {self.samples.shape}, "
                f"but returned shape {atom.shape}"
            )
        if not np.isfinite(atom).all():
            raise ValueError(f"function returned NaN or infinity at position {position:g}")
        return atom

    def _measure(self) -> float:
        """The move that turns an atom as far as one bin turns a tone, where atoms turn fastest."""
        low, high = self.limits
        step = max((high - low) * 1e-7, 1e3 * np.spacing(max(abs(low), abs(high))))
        speeds = []
        for position in low + (high - low) * (np.arange(1, 34) * 0.618034 % 1):
            atom = self._atom(position)
            if (energy := np.vdot(atom, atom).real) > 0:
                change = self._atom(position + step) - atom
                change = change - atom * (np.vdot(atom, change) / energy)
                speeds.append(np.linalg.norm(change) / np.sqrt(energy) / step)
        speed = np.quantile(speeds, 0.9) if speeds else 0.0
        return float(ARC_PER_CELL / max(speed, ARC_PER_CELL / (high - low)))

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        dtype = complex if self.is_complex else float
        rows = np.empty((order + 1, len(positions), len(self.samples)), dtype)
        for index, position in enumerate(positions):
            rows[0, index] = self._atom(position)
            if order:
                step = (position + _STEP * self.resolution) - position
                atoms = np.array([self._atom(position + n * step) for n in range(-2, 3)])
                rows[1:, index] = (_STENCILS @ atoms / [[step], [step**2]])[:order]
        return rows
