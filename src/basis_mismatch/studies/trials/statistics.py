"""The summary of one series, gathered block by block without holding the whole table."""

from typing import IO

import numpy as np

# Columns of the trials table whose mean goes into the summary, by their name there.
RATES = {
    "support_rate": "support_found",
    "gross_failure_rate": "gross_failure",
    "bound_ratio": "bound_ratio",
}
_SPILLED = ("value", "position_error")


def standard_error(values: np.ndarray, groups: np.ndarray) -> float:
    """The standard error of the mean of `values`, of which those in a group may be correlated."""
    count = int(groups.max()) + 1
    if count < 2 or not np.isfinite(values).all():
        return np.nan
    shifted = values - values[0]
    sums = np.bincount(groups, shifted - shifted.mean())
    return float(np.sqrt(count / (count - 1) * np.sum(sums**2)) / len(values))


class Summary:
    """Medians need every trial of a point at once, so errors go point by point into `scratch`."""

    def __init__(self, points: int, trials: int, scratch: IO[bytes]) -> None:
        self._points, self._trials, self._scratch = points, trials, scratch
        self._groups = np.zeros(trials, np.int32)
        self._sums = {name: np.zeros(points) for name in (*RATES.values(), "failed")}

    def _seek(self, point: int, part: int, trial: int = 0) -> None:
        self._scratch.seek(8 * ((point * len(_SPILLED) + part) * self._trials + trial))

    def add(
        self, trials: np.ndarray, realisations: np.ndarray, scores: dict[str, np.ndarray]
    ) -> None:
        """Take in the (points, trials) scores of one block."""
        self._groups[trials] = realisations
        for name, total in self._sums.items():
            total += scores[name].sum(axis=1)
        for point in range(self._points):
            for part, name in enumerate(_SPILLED):
                self._seek(point, part, int(trials[0]))
                self._scratch.write(scores[name][point].tobytes())

    def columns(self) -> dict[str, np.ndarray]:
        """The summary's columns, with a row for each point."""
        rows = np.empty((len(_SPILLED), 3, self._points))
        for point in range(self._points):
            for part in range(len(_SPILLED)):
                self._seek(point, part)
                values = np.frombuffer(self._scratch.read(8 * self._trials))
                error = standard_error(values, self._groups)
                rows[part, :, point] = values.mean(), error, np.median(values)
        return {
            **dict(zip(("value", "stderr", "median"), rows[0], strict=True)),
            "support_rate": self._sums["support_found"] / self._trials,
            "trials": np.full(self._points, self._trials),
            "failures": self._sums["failed"].astype(np.int64),
            **dict(
                zip(("position_error", "position_stderr", "position_median"), rows[1], strict=True)
            ),
            **{name: self._sums[source] / self._trials for name, source in RATES.items()},
        }
