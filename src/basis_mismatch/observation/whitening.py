"""An observation under one noise covariance, in which least squares is the best fit."""

from typing import cast

import numpy as np
from numpy.typing import NDArray

from basis_mismatch.kernels.product import Product
from basis_mismatch.observation.noise.covariance import Noise
from basis_mismatch.observation.observation import Observation
from basis_mismatch.observation.product_rows import ProductRows, separable
from basis_mismatch.observation.rows import Rows

# Long rows are made a few at a time, so that no temporary is as large as the result.
_BLOCK_ENTRIES = 2**20


class Whitening:
    """Whitens rows, and takes the background out of them.

    Attributes:
        basis, triangle: The QR factors of the whitened background, the first as rows.
        log_determinant: log|C| + log|BᵀC⁻¹B|, as a restricted likelihood needs it.
        separable: The noise by axis, if the atoms are outer products that stay so when whitened.
    """

    def __init__(self, model: Observation, noise: Noise) -> None:
        self.model, self.noise, self.separable = model, noise, separable(model, noise)
        self.basis, self.triangle = model.background, np.empty((0, 0))
        self.log_determinant = noise.log_determinant
        if len(model.background):
            basis, self.triangle = np.linalg.qr(noise.whiten(model.background).T)
            self.basis = np.ascontiguousarray(basis.T)
            self.log_determinant += 2 * np.log(np.abs(self.triangle.diagonal())).sum()

    def split(self, rows: NDArray) -> tuple[NDArray, NDArray]:
        """Whitened rows without their projection on the background, and that on `basis`."""
        if not len(self.basis):
            return rows, rows[..., :0]
        overlap = rows @ self.basis.T
        projection = overlap * self.basis if len(self.basis) == 1 else overlap @ self.basis
        return np.subtract(rows, projection, out=projection), overlap

    def rows(self, parameters: NDArray, order: int = 1) -> Rows:
        """The observation's rows, whitened and `split`."""
        if not self.separable:
            return Rows(*self.dense(parameters, order))
        raw = cast(Product, self.model.kernel).factored(parameters, order)
        raw = [part * self.model.gains.get(axis, 1) for axis, part in enumerate(raw)]
        return ProductRows(self.model, self.separable, self.basis, raw)

    def dense(self, parameters: NDArray, order: int = 1) -> tuple[NDArray, NDArray]:
        """The `values` and the `overlap` of those rows."""
        model, count = self.model, parameters.shape[1]
        kinds = 1 + order * model.free
        size = max(
            1, _BLOCK_ENTRIES // (model.length * model.parts * kinds), 4 * self.noise.is_coloured
        )
        if 0 < count <= size:
            rows = model.rows(parameters, order)
            return self.split(self.noise.whiten(rows.reshape(-1, model.length)).reshape(rows.shape))
        rows = np.empty((kinds, count * model.parts, model.length))
        overlap = np.empty((*rows.shape[:2], len(self.basis)))
        for start in range(0, count, size):
            block = slice(start, start + size)
            lines = slice(start * model.parts, (start + size) * model.parts)
            rows[:, lines], overlap[:, lines] = self.dense(parameters[:, block], order)
        return rows, overlap
