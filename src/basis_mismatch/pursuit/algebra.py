"""The small dense algebra of one Gauss-Newton step."""

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray
from scipy.linalg import blas, lapack


def gram_of(rows: NDArray) -> NDArray:
    """The inner products of all rows. NumPy halves the work only if they are real."""
    if rows.dtype.kind != "c" or rows.size < 4096:
        return rows.conj() @ rows.T
    upper = blas.zherk(1.0, rows.T, trans=2)
    return upper + np.triu(upper, 1).conj().T


def inner(rows: NDArray, vectors: NDArray) -> NDArray:
    """The inner product of each row with each of a few vectors, without a copy of the rows."""
    return (rows @ vectors.conj().T).conj()


def invert(matrix: NDArray) -> NDArray:
    """The inverse of a Hermitian positive definite matrix, without NumPy's overhead."""
    if not len(matrix):
        return matrix
    solve = lapack.zposv if matrix.dtype.kind == "c" else lapack.dposv
    _, inverse, failed = solve(matrix, np.eye(len(matrix)))
    if failed:
        raise LinAlgError("the matrix is not positive definite")
    return inverse


def invert_damped(hessian: NDArray, diagonal: NDArray) -> NDArray:
    """(hessian + diag(diagonal))⁻¹, with a larger diagonal if rounding has made it indefinite."""
    for boost in (1.0, 1e3, 1e6, 1e9):
        try:
            return invert(hessian + np.diag(boost * diagonal))
        except LinAlgError:
            continue
    raise LinAlgError("the Gauss-Newton system is not positive definite")


def boxed_step(
    covariance: NDArray, gradient: NDArray, below: NDArray, above: NDArray
) -> tuple[NDArray, float]:
    """Descend a quadratic inside a box, holding each unknown at the first wall that it meets."""
    covariance, gradient = covariance.copy(), gradient.copy()
    step, fall = np.zeros(len(gradient)), 0.0
    for _ in gradient:
        direction = covariance @ gradient
        room = np.where(direction > 0, above, below) - step
        shares = np.divide(room, direction, out=np.full(len(room), np.inf), where=direction != 0)
        wall = shares.argmin()
        share = min(max(shares[wall], 0.0), 1.0)
        step += share * direction
        fall += share * (2 - share) * (direction @ gradient)
        if share == 1 or covariance[wall, wall] <= 0:
            break
        gradient *= 1 - share
        covariance -= np.outer(covariance[wall], covariance[wall] / covariance[wall, wall])
        covariance[wall] = covariance[:, wall] = 0
    return step, fall
