"""The arguments that the bounds share: variances, counts, a dictionary and its supports."""

import operator
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Field = Literal["real", "complex"]
Values = NDArray[np.float64]


def variances(value: ArrayLike, name: str) -> Values:
    """An array of finite numbers that are not negative."""
    array = np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a real number or an array of them, not {value!r}")
    if not np.all(np.isfinite(array) & (array >= 0)):
        raise ValueError(f"{name} must be finite and not negative, but is {value}")
    return array.astype(np.float64)


def variance(value: float, name: str, *, positive: bool = False) -> float:
    """One finite number that is not negative, or that is `positive`."""
    array = variances(value, name)
    if array.ndim:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    if positive and array == 0:
        raise ValueError(f"{name} must be positive, but is 0")
    return float(array)


def count(value: int, name: str, least: int = 1) -> int:
    """A whole number of at least `least`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, but is {number}")
    return number


def real_parts(field: Field) -> int:
    """β, the real numbers in one entry: 1 for real data and 2 for complex."""
    if field not in ("real", "complex"):
        raise ValueError(f"field must be 'real' or 'complex', not {field!r}")
    return 1 if field == "real" else 2


def matrix(value: ArrayLike, name: str, like: NDArray | None = None) -> NDArray:
    """A finite matrix in double precision, with the shape of `like` if that is given."""
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{name} must be a matrix of numbers, but holds {array.dtype}")
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"{name} must be a non-empty matrix, but has shape {array.shape}")
    if like is not None and array.shape != like.shape:
        raise ValueError(f"{name} must have the shape of H, {like.shape}, but has {array.shape}")
    if not np.all(np.isfinite(array)):
        raise ValueError(f"{name} holds NaN or infinity")
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def indices(support: ArrayLike, atoms: int) -> NDArray[np.intp]:
    """A support of shape (S,) or (S, B), in which −1 is padding."""
    array = np.asarray(support)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"support must hold column indices, but holds {array.dtype}")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"support must have shape (S,) or (S, B), but has {array.shape}")
    array = array.astype(np.intp)
    outside = array[(array < -1) | (array >= atoms)]
    if outside.size:
        raise ValueError(f"support holds index {outside[0]}, but H has {atoms} columns")
    ordered = np.sort(array, axis=0)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0)]
    if repeated.size:
        raise ValueError(f"support holds index {repeated[0]} twice")
    return array


def over_supports(
    bound: Callable[[NDArray[np.intp]], ArrayLike], support: ArrayLike, atoms: int
) -> Values:
    """`bound` of one support, or of each of a batch along a new last axis."""
    array = indices(support, atoms)
    if array.ndim == 1:
        return np.asarray(bound(array[array >= 0]))[()]
    distinct, which = np.unique(array, axis=1, return_inverse=True)
    values = np.stack([bound(column[column >= 0]) for column in distinct.T], axis=-1)
    return values[..., which.ravel()]


def scaled(scale: ArrayLike, gain: float) -> Values:
    """`scale` × `gain`. An infinite gain marks what cannot be estimated, even without noise."""
    if np.isinf(gain):
        return np.full(np.shape(scale), np.inf)[()]
    return np.multiply(scale, gain)
