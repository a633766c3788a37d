"""Checks on an axis of sample positions, and the spacing that it implies."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basis_mismatch import checks

# A lattice this much larger than the number of samples is the rounding of scattered positions.
_SPARSEST_LATTICE = 200


def real_vector(name: str, values: ArrayLike) -> NDArray:
    """A finite, one-dimensional float64 copy of `values`, which may be a row or a column."""
    array = checks.real(name, values)
    if sum(length > 1 for length in array.shape) > 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    return array.flatten()


def positive(name: str, value: float) -> float:
    """`value` as a float, which must be finite and above zero."""
    return float(checks.positive(name, value, (0,)))


def interval(name: str, ends: ArrayLike) -> tuple[float, float]:
    """`ends` as (low, high), with low below high."""
    pair = real_vector(name, ends)
    if len(pair) != 2 or pair[0] >= pair[1]:
        raise ValueError(f"{name} must be (low, high) with low below high, not {pair.tolist()}")
    return float(pair[0]), float(pair[1])


def intervals(name: str, ends: ArrayLike, count: int | None = None) -> NDArray:
    """`ends` as (D, 2): a (low, high) for each coordinate, and `count` of them if given."""
    pairs = checks.real(name, ends)
    if pairs.size == 2 and count in (None, 1):
        return np.array([interval(name, pairs)])
    if pairs.ndim != 2 or pairs.shape[1] != 2 or count not in (None, len(pairs)):
        each = "" if count == 1 else f" for each of {count or 'its'} coordinates"
        raise ValueError(f"{name} must be (low, high){each}, not {pairs.tolist()}")
    return np.array([interval(name, pair) for pair in pairs])


def places(name: str, values: ArrayLike) -> NDArray:
    """The places (M, d) of sensors with one to three coordinates."""
    points = checks.real(name, values, (1, 2))
    if points.ndim == 2 and not 1 <= points.shape[1] <= 3:
        raise ValueError(
            f"{name} must be rows of up to 3 coordinates, but has shape {points.shape}"
        )
    if len(points) < 2 or not np.ptp(points, axis=0).any():
        raise ValueError(f"{name} must hold at least two different places")
    return points.reshape(len(points), -1).copy()


def spacing(samples: NDArray) -> tuple[float, bool]:
    """The step of the sampling, and whether every sample lies on a lattice of that step.

    A subset of regular samples gives the regular step. Nearly regular ones, such as calendar
    months or a jittered clock, give their mean step, and scattered ones their typical gap.
    """
    points = np.unique(samples)
    points = points - points[0]
    gaps = np.diff(points)
    finest = points[-1] / (_SPARSEST_LATTICE * len(points))
    small = np.quantile(gaps, [0.5, 0.1, 0.0], method="lower")
    nearly = 0.0
    for guess in np.unique(small[:, None] / np.arange(1, 7))[::-1]:
        if guess < max(finest, 0.7 * nearly):
            break
        step, misses = _fit_lattice(points, gaps, guess)
        if np.abs(misses).max() < 1e-3 and step >= finest:
            return step, True
        if not nearly and np.cos(2 * np.pi * misses).mean() > 0.95:
            nearly = step
    return nearly or max(min(float(small[0]), float(gaps.mean())), finest), False


def _fit_lattice(points: NDArray, gaps: NDArray, step: float) -> tuple[float, NDArray]:
    """The lattice step nearest to a guess, and how far each point misses it, in steps."""
    for reach in (1.5, 4.5, 16.5, np.inf):
        counts = np.rint(gaps / step)
        used = (counts > 0) & (counts < reach)
        if used.any():
            step = float(gaps[used].sum() / counts[used].sum())
    misses = points / step - np.concatenate([[0], np.cumsum(np.rint(gaps / step))])
    return step, misses - misses.mean()
