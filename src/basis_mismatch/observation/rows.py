"""Whitened atoms and their derivatives, and the few products that a fit needs of them."""

from typing import Self

import numpy as np
from numpy.typing import NDArray


class Rows:
    """The rows of L components, without the background.

    Attributes:
        values: (kinds, L·parts, length): the atoms, then their derivatives in each parameter.
        overlap: (kinds, L·parts, B), what they had along the basis of the background.
        size: The values that they take in memory.
    """

    def __init__(self, values: NDArray, overlap: NDArray) -> None:
        self.values, self.overlap, self.size = values, overlap, values.size
        self._flat = values.reshape(-1, values.shape[-1])

    def cost(self, whitening: int) -> float:
        """About the multiplications of one fit, if whitening a value takes so many."""
        return self.size * (self.overlap.shape[1] + 50 + whitening)

    def gram(self) -> NDArray:
        """The products of all rows with each other, kind after kind."""
        return self._flat @ self._flat.T

    def cross(self, other: Self) -> NDArray:
        """The products of the atoms with those of others."""
        return self.values[0] @ other.values[0].T

    def atoms_on(self, vectors: NDArray) -> NDArray:
        """The products (L·parts, V) of the atoms with whitened vectors (V, length)."""
        return self.values[0] @ vectors.T

    def slopes_on(self, vectors: NDArray) -> NDArray:
        """The same of all the derivatives."""
        return self._flat[self.values.shape[1] :] @ vectors.T

    def combined(self, coefficients: NDArray) -> NDArray:
        """The sums (T, length) of the atoms with (L·parts, T) coefficients."""
        return coefficients.T @ self.values[0]

    def leftover(self, leak: NDArray) -> NDArray | None:
        """The Gram matrix of the derivatives less `leak` of the atoms, to full precision."""
        slopes = self._flat[len(leak) :] - leak.T @ self.values[0]
        return slopes @ slopes.T

    def joined(self, other: Self) -> "Rows | None":
        """These rows and others, or None if it is as cheap to make them anew."""
        pairs = (self.values, other.values), (self.overlap, other.overlap)
        return Rows(*(np.concatenate(pair, 1) for pair in pairs))

    def kept(self, lines: NDArray) -> "Rows | None":
        """The same for some of these."""
        return Rows(self.values.compress(lines, 1), self.overlap.compress(lines, 1))
