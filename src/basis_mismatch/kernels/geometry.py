"""How fast atoms change with their parameters, and sets of points in a range."""

import numpy as np
from numpy.typing import NDArray

# How far a unit-norm tone moves on the sphere over one Fourier bin. It carries the notion of a
# bin over to kernels that have no natural one.
ARC_PER_CELL = np.pi / np.sqrt(3)


def metric(jacobian: NDArray) -> NDArray:
    """The products (P, F, F) of the derivatives of unit atoms, from (1 + F, P, M) rows."""
    rows = jacobian.swapaxes(0, 1)
    products = rows.conj() @ rows.swapaxes(1, 2)
    products = products / np.maximum(products[:, :1, :1].real, 1e-300)
    return (products[:, 1:, 1:] - products[:, 1:, :1] * products[:, :1, 1:]).real


def lattice_points(axes: list[NDArray]) -> NDArray:
    """Every combination of values on D axes, as (D, G). The last axis runs fastest."""
    return np.reshape(np.meshgrid(*axes, indexing="ij"), (len(axes), -1))


def spread_points(ranges: NDArray, count: int) -> NDArray:
    """(D, count) points that cover ranges evenly, by the golden ratio and its generalisations."""
    ratio = 2.0
    for _ in range(20):
        ratio = (1 + ratio) ** (1 / (len(ranges) + 1))
    shares = (np.outer(ratio ** -np.arange(1.0, len(ranges) + 1), np.arange(count)) + 0.5) % 1
    return ranges[:, :1] + np.ptp(ranges, axis=1)[:, None] * shares
