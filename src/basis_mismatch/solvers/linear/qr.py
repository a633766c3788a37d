"""Least squares on a few atoms by QR: the general path, for operators and coherent atoms."""

from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from basis_mismatch.solvers.linear.dictionary import inverse_norms

# A unit atom this close to the span of others is taken to lie in it.
DEPENDENT = 1e-13


def unit_columns(A: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """A with its non-zero columns scaled to unit norm, and the factors that did so."""
    weights = inverse_norms(np.einsum("ij,ij->j", A.conj(), A).real)
    return A * weights, weights


def solve(A: NDArray[Any], Y: NDArray[Any]) -> NDArray[Any]:
    """argmin ‖Y − AX‖. Dependent columns share their coefficient; a zero column gets 0."""
    if not A.shape[1]:
        return np.zeros((0, *Y.shape[1:]), Y.dtype)
    unit, weights = unit_columns(A)
    X = scipy.linalg.lstsq(unit, Y, DEPENDENT, check_finite=False, lapack_driver="gelsy")[0]
    return (X.T * weights).T


def independent_fit(A: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """argmin ‖y − Ax‖, with 0 for each column that lies in the span of those before it."""
    x = np.zeros(A.shape[1], y.dtype)
    unit, weights = unit_columns(A)
    R = scipy.linalg.qr(np.column_stack([unit, y]), mode="r", check_finite=False)[0][: len(x)]
    if (abs(R.diagonal()) > DEPENDENT).all():
        return weights * scipy.linalg.solve_triangular(R[:, :-1], R[:, -1], check_finite=False)
    basis = Basis(len(y), y.dtype)
    independent = [basis.add(atom) for atom in A.T]
    x[independent] = basis.coefficients(y)
    return x


class Basis:
    """A QR factorisation that grows one atom at a time, by Gram-Schmidt done twice."""

    def __init__(self, measurements: int, dtype: Any) -> None:
        self.size = 0
        self._Q = np.zeros((8, measurements), dtype)  # one basis vector a row
        self._R = np.zeros((8, 8), dtype)

    @property
    def newest(self) -> NDArray[Any]:
        """The last vector of the basis."""
        return self._Q[self.size - 1]

    def split(self, v: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The coordinates of v in the basis, and the part of v outside its span."""
        Q = self._Q[: self.size]
        coordinates = (Q @ v.conj()).conj()
        return coordinates, v - coordinates @ Q

    def add(self, atom: NDArray[Any]) -> bool:
        """Extend the basis, unless the atom lies in its span."""
        first, rest = self.split(atom)
        second, rest = self.split(rest)
        distance, k = np.linalg.norm(rest), self.size
        if distance <= DEPENDENT * np.linalg.norm(atom):
            return False
        if k == len(self._Q):
            self._Q, self._R = np.pad(self._Q, ((0, k), (0, 0))), np.pad(self._R, (0, k))
        self._Q[k], self._R[:k, k], self._R[k, k] = rest / distance, first + second, distance
        self.size += 1
        return True

    def remove(self, place: int) -> None:
        """Take out the atom that was added at this place."""
        k = self.size
        Q, R = scipy.linalg.qr_delete(
            self._Q[:k].T, self._R[:k, :k], place, which="col", check_finite=False
        )
        self.size = k = k - 1
        self._Q[:k], self._R[:k, :k] = Q.T[:k], R[:k]

    def coefficients(self, y: NDArray[Any]) -> NDArray[Any]:
        """The least-squares coefficients of y on the atoms, in the order they were added."""
        return self._solve(self.split(y)[0], "N")

    def dual(self, products: NDArray[Any]) -> NDArray[Any]:
        """The vector in the span of the atoms that has these inner products with them."""
        return self._solve(products, "C") @ self._Q[: self.size]

    def _solve(self, b: NDArray[Any], transpose: str) -> NDArray[Any]:
        R = self._R[: self.size, : self.size]
        return scipy.linalg.solve_triangular(R, b, transpose, check_finite=False)
