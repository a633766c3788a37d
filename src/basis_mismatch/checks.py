"""Argument checks. Each names the argument and its fault, and never alters the caller's array."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def numbers(name: str, value: ArrayLike, ndim: Collection[int] | None = None) -> NDArray[Any]:
    """`value` as a float64 or complex128 array, with one of the given numbers of dimensions."""
    if type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; leave those samples out")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "biufc":
        found = type(value).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise TypeError(f"{name} must hold numbers, not {found}")
    if ndim is not None and array.ndim not in ndim:
        allowed = " or ".join(map(str, ndim))
        raise ValueError(f"{name} must be {allowed}-dimensional, but has shape {array.shape}")
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def finite(name: str, value: ArrayLike, ndim: Collection[int] | None = None) -> NDArray[Any]:
    """As `numbers`, and free of NaN and infinity."""
    array = numbers(name, value, ndim)
    good = np.isfinite(array)
    if not good.all():
        index = ", ".join(map(str, np.unravel_index(np.argmin(good), array.shape)))
        where = f"{name}[{index}]" if index else "it"
        raise ValueError(f"{name} must be finite, but {where} is {array[~good][0]}")
    return array


def real(name: str, value: ArrayLike, ndim: Collection[int] | None = None) -> NDArray[np.float64]:
    """As `finite`, and not complex."""
    array = finite(name, value, ndim)
    if array.dtype.kind == "c":
        raise TypeError(f"{name} must be real, not complex")
    return array


def non_negative(
    name: str, value: ArrayLike, ndim: Collection[int] | None = None
) -> NDArray[np.float64]:
    """As `real`, and nowhere below zero."""
    array = real(name, value, ndim)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative, but is {array.min():g}")
    return array


def positive(
    name: str, value: ArrayLike, ndim: Collection[int] | None = None
) -> NDArray[np.float64]:
    """As `real`, and everywhere above zero."""
    array = real(name, value, ndim)
    if (array <= 0).any():
        raise ValueError(f"{name} must be positive, but is {array.min():g}")
    return array


def per_vector(name: str, value: ArrayLike, vectors: int) -> NDArray[np.float64]:
    """A setting that is not negative, given once or once for each vector, as a new (B,) array."""
    result = np.empty(vectors)
    # A plain valid number skips the array checks, which cost as much as a small solve.
    if not (isinstance(value, (float, int)) and 0 <= value < math.inf):
        value = non_negative(name, value, (0, 1))
        if value.ndim and len(value) != vectors:
            raise ValueError(
                f"{name} must be one number, or one for each of the {vectors} vectors in y, "
                f"but has {len(value)}"
            )
    result[:] = value
    return result


def sparsity(value: ArrayLike, vectors: int, measurements: int, atoms: int) -> NDArray[np.int64]:
    """A number of atoms for each vector, at most N and K."""
    if type(value) is int and 0 <= value <= min(measurements, atoms):
        counts = np.empty(vectors, np.int64)
        counts.fill(value)
        return counts
    counts = whole("sparsity", per_vector("sparsity", value, vectors))
    for limit, what in (atoms, "atoms (columns)"), (measurements, "measurements (rows)"):
        if counts.max(initial=0) > limit:
            raise ValueError(f"sparsity is {counts.max()}, but H has only {limit} {what}")
    return counts


def whole(name: str, value: ArrayLike, ndim: Collection[int] | None = None) -> NDArray[np.int64]:
    """As `real`, for whole numbers; the result is an integer array."""
    array = real(name, value, ndim)
    wrong = (array != np.rint(array)) | (abs(array) > 2**53)
    if wrong.any():
        raise ValueError(f"{name} must be a whole number, not {array[wrong][0]:g}")
    return array.astype(np.int64)


def support(value: Any, vectors: int, atoms: int) -> NDArray[np.int64]:
    """A support, or a fit's, as sorted indices (S, B) with any −1 last."""
    value = getattr(value, "support", value)
    indices = whole("support", value, (1, 2))
    if np.asarray(value).dtype == bool:
        raise TypeError("support must hold indices, not a mask; see numpy.flatnonzero")
    if indices.ndim == 2 and indices.shape[1] != vectors:
        raise ValueError(
            f"support must have one column for each of the {vectors} vectors in y, "
            f"but has shape {indices.shape}"
        )
    outside = (indices < -1) | (indices >= atoms)
    if outside.any():
        raise ValueError(
            f"support holds {indices[outside][0]}, but H has atoms 0 to {atoms - 1} (−1 pads)"
        )
    # Read without its sign, −1 is the largest index.
    indices = np.sort(indices.view(np.uint64), axis=0).view(np.int64)
    repeated = (indices[1:] == indices[:-1]) & (indices[1:] >= 0)
    if repeated.any():
        raise ValueError(f"support holds atom {indices[1:][repeated][0]} twice")
    if indices.ndim == 1:
        indices = indices[:, None].repeat(vectors, axis=1)
    return np.ascontiguousarray(indices[: (indices >= 0).any(axis=1).sum()])


def choice(name: str, value: str, allowed: Collection[str]) -> str:
    """One of a few words."""
    if value not in allowed:
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")
    return value
