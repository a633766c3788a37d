"""The arguments that the bounds share: variances, counts, a dictionary and its supports."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks

Field = Literal["real", "complex"]
Values = NDArray[np.float64]


def variance(name: str, value: float, *, positive: bool = False) -> float:
    """One finite number that is not negative, or that is `positive`."""
    return float((checks.positive if positive else checks.non_negative)(name, value, (0,)))


def count(name: str, value: int, least: int = 1) -> int:
    """One whole number of at least `least`."""
    number = int(checks.whole(name, value, (0,)))
    if number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}")
    return number


def real_parts(field: Field) -> int:
    """β, the real numbers in one entry: 1 for real data and 2 for complex."""
    return 1 if checks.choice("field", field, ("real", "complex")) == "real" else 2


def matrix(name: str, value: ArrayLike, like: NDArray | None = None) -> NDArray:
    """A finite matrix, with the shape of `like` if that is given."""
    array = checks.finite(name, value, (2,))
    if array.size == 0:
        raise ValueError(f"{name} must not be empty, but has shape {array.shape}")
    if like is not None and array.shape != like.shape:
        raise ValueError(f"{name} has shape {array.shape}, but H has shape {like.shape}")
    return array


def over_supports(
    bound: Callable[[NDArray[np.int64]], ArrayLike], support: ArrayLike, atoms: int
) -> Values:
    """`bound` of one support, or of each of a batch along a new last axis."""
    shape = checks.numbers("support", support, (1, 2)).shape
    indices = checks.support(support, shape[1] if shape[1:] else 1, atoms)
    if len(shape) == 1:
        return np.asarray(bound(indices[:, 0]))[()]
    if not shape[1]:
        raise ValueError(f"support has shape {shape}: the batch holds no supports")
    distinct, which = np.unique(indices, axis=1, return_inverse=True)
    values = np.stack([bound(column[column >= 0]) for column in distinct.T], axis=-1)
    return values[..., which.ravel()]


def scaled(scale: ArrayLike, gain: float) -> Values:
    """`scale` × `gain`. An infinite gain marks what cannot be estimated, even without noise."""
    if np.isinf(gain):
        return np.full(np.shape(scale), np.inf)[()]
    return np.multiply(scale, gain)
