"""The energy that each atom of a lattice would take from a residual."""

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.geometry import lattice_points
from basis_mismatch.solvers.off_grid.record import Observed

# An atom with less than this share of the strongest one's energy is within the error of an FFT.
_FAINT = 1e-10


class LatticeScan:
    """A lattice across the kernel's limits, with `oversampling` of its (D, K) `points` a cell."""

    def __init__(self, record: Observed, oversampling: int) -> None:
        kernel, self._sensing = record.kernel, record.model.sensing
        axes = kernel.lattice(kernel.ranges, kernel.shape, oversampling)
        self.points, self._correlate = lattice_points(axes), kernel.scanner(axes, kernel.shape)
        # Σ|φ|², and for the real part of an atom also conj(Σφ²).
        if self._sensing is None:
            ones = np.ones((1, record.size))
            sums = [kernel.scanner(axes, kernel.shape, p)(ones)[0] for p in (0, 2)[: record.parts]]
        else:
            atoms = self._correlate(self._sensing.conj())
            sums = [(np.abs(atoms) ** 2).sum(0), (atoms**2).sum(0)][: record.parts]
        energy = sums[0].real
        self._energy = np.where(energy > _FAINT * energy.max(), energy, np.inf)
        self._skew = sums[1].conj() / self._energy if kernel.real_part else None

    def __call__(self, residual: NDArray) -> NDArray:
        """The squared norm of the projection of an (N, T) residual on each atom, (K,)."""
        values = residual.T if self._sensing is None else residual.T @ self._sensing.conj()
        products = self._correlate(np.ascontiguousarray(values))
        power = np.abs(products) ** 2
        if self._skew is not None:
            power -= (self._skew * products**2).real
            power *= 2 / np.maximum(1 - np.abs(self._skew) ** 2, _FAINT)
        return power.sum(0) / self._energy
