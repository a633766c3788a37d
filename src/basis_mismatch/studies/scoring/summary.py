"""The summary of one series, gathered block by block without holding the whole table."""

import warnings
from typing import IO, NamedTuple

import numpy as np

# The values that are read back at once.
_AT_ONCE = 2**18


class Measure(NamedTuple):
    """A measure of one trial, and the names of its statistics in the summary.

    For a `root`, the mean is the root of the mean square.
    """

    name: str
    mean: str | None = None
    stderr: str | None = None
    median: str | None = None
    root: bool = False

    @classmethod
    def named(cls, name: str, median: bool = False, root: bool = False) -> "Measure":
        """With the usual names."""
        return cls(name, name, f"{name}_stderr", f"{name}_median" if median else None, root)


@np.errstate(invalid="ignore", divide="ignore", over="ignore")
def mean_and_error(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each row without its NaN, and its standard error.

    Values in the same one of `groups` may be correlated.
    """
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    values = values[..., order]
    known = ~np.isnan(values)
    count = known.sum(axis=-1)
    mean = np.where(known, values, 0).sum(axis=-1) / count
    shifted = np.where(known, values - np.fmin.reduce(values, axis=-1, keepdims=True), 0)
    deviations = known * (shifted - (shifted.sum(axis=-1) / count)[..., None])
    sums, used = np.add.reduceat(deviations, starts, -1), np.add.reduceat(known, starts, -1, int)
    used = np.count_nonzero(used, axis=-1)
    error = np.sqrt(used / (used - 1) * np.sum(sums**2, axis=-1)) / count
    return mean, np.where(used > 1, error, np.nan)


class Summary:
    """Medians need every trial of a point at once, so the scores go by point into `scratch`."""

    def __init__(
        self, columns: list[Measure], points: int, trials: int, scratch: IO[bytes]
    ) -> None:
        self._columns = [column for column in columns if column.mean]
        self._points, self._trials, self._scratch = points, trials, scratch
        self._groups = np.zeros(trials, np.int32)
        scratch.truncate(8 * len(self._columns) * points * trials)

    def _seek(self, column: int, point: int, trial: int = 0) -> None:
        self._scratch.seek(8 * ((column * self._points + point) * self._trials + trial))

    def add(
        self, first: int, trials: np.ndarray, groups: np.ndarray, scores: dict[str, np.ndarray]
    ) -> None:
        """Take in the (points, trials) scores of one block, from the point `first` on."""
        self._groups[trials] = groups
        for number, column in enumerate(self._columns):
            for point, values in enumerate(scores[column.name], first):
                self._seek(number, point, int(trials[0]))
                self._scratch.write(values.astype(float).tobytes())

    @np.errstate(invalid="ignore", over="ignore")
    def columns(self) -> dict[str, np.ndarray]:
        """The summary's columns, with a row for each point."""
        result: dict[str, np.ndarray] = {}
        step = max(1, _AT_ONCE // self._trials)
        for number, column in enumerate(self._columns):
            statistics = np.full((3, self._points), np.nan)
            for first in range(0, self._points, step):
                self._seek(number, first)
                size = 8 * self._trials * min(step, self._points - first)
                values = np.frombuffer(self._scratch.read(size)).reshape(-1, self._trials)
                own = statistics[:, first : first + step]
                own[:2] = mean_and_error(values**2 if column.root else values, self._groups)
                if column.median:
                    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                        own[2] = np.nanmedian(values, axis=1)
            if column.root:
                statistics[0] **= 0.5
                statistics[1] /= np.where(statistics[0], 2 * statistics[0], 1)
            result |= {n: v for n, v in zip(column[1:4], statistics, strict=True) if n}
        return result
