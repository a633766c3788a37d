"""The covariance of uncorrelated sources as data, in which each source is one positive component.

Snapshots with the covariance R = Σₖ pₖ·hₖhₖᴴ + σ²·I have a sample covariance that is linear in the
powers p and in σ². Once it is whitened on both sides, its entries have equal, uncorrelated errors
(Ottersten, Stoica and Roy, 1998).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.base import Kernel
from basis_mismatch.observation.observation import Observation


def entries(matrices: NDArray, is_complex: bool) -> NDArray:
    """Hermitian matrices (…, N, N) as real vectors.

    For the sample covariance of T snapshots of unit white noise, each has the variance 1/T.
    """
    if is_complex:
        return (matrices.real + matrices.imag).reshape(
            *matrices.shape[:-2], matrices.shape[-1] ** 2
        )
    rows, columns = np.triu_indices(matrices.shape[-1])
    return matrices.real[..., rows, columns] * np.where(rows == columns, 0.5**0.5, 1)


class CovarianceKernel(Kernel):
    """The `entries` of W·h·hᴴ·Wᴴ, where h is a measured atom of `model` and W is `whitener`."""

    has_axis, movable, positive, on_lattice, step = False, 0, True, False, 1.0

    def __init__(self, model: Observation, whitener: NDArray) -> None:
        self._model, self._whitener, self._kernel = model, whitener, model.kernel
        for name in ["coordinates", "resolution", "limits", "domain", "period", "shared"]:
            setattr(self, name, getattr(model.kernel, name))
        for name in ["shape_name", "shape", "shape_limits"]:
            setattr(self, name, getattr(model.kernel, name))
        # The positions are those of the kernel itself, and so is all that concerns only them.
        for name in [
            "units",
            "shape_ladder",
            "lattice",
            "lattice_sizes",
            "images",
            "walls",
            "canonical",
        ]:
            setattr(self, name, getattr(model.kernel, name))
        self.span = float(len(entries(np.eye(len(whitener)), model.is_complex)))
        self.samples = np.arange(self.span)
        self.centre: Any = 0.0

    def jacobian(self, parameters: NDArray, order: int = 1) -> NDArray:
        rows = self._model.measure(self._kernel.jacobian(parameters, order)) @ self._whitener.T
        products = rows[..., None] * rows[0, :, None].conj()
        products[1:] += products[1:].swapaxes(-1, -2).conj()
        return entries(products, self._model.is_complex) / (1 + self._kernel.real_part)

    def rows(self, positions: NDArray, shapes: NDArray, order: int) -> NDArray:
        points = np.reshape(positions, (-1, self.dimensions)).T
        return self.jacobian(self.parameters(points, shapes), order)[: 1 + order * self.dimensions]
