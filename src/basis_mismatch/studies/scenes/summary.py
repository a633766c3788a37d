"""The summary of one series of a scene, whose trials are independent."""

import numpy as np

MEASURES = ("nmse", "count_rate", "detection_rate", "false_alarms", "resolution_rate", "coverage")


class SceneSummary:
    """Means and their standard errors, over the trials in which each measure has a value.

    For the columns in `roots` it is the root of the mean square.
    """

    def __init__(self, points: int, trials: int, names: list[str], roots: list[str]) -> None:
        self._trials, self._roots = trials, roots
        self._failures = np.zeros(points, np.int64)
        # The count, the mean, and the sum of squared deviations.
        self._moments = {name: np.zeros((3, points)) for name in names if name != "failed"}

    @np.errstate(invalid="ignore", over="ignore")
    def add(
        self, trials: np.ndarray, realisations: np.ndarray, scores: dict[str, np.ndarray]
    ) -> None:
        """Take in the (points, trials) scores of one block (Chan, Golub and LeVeque, 1979)."""
        self._failures += scores["failed"].sum(axis=1)
        for name, moments in self._moments.items():
            values = scores[name] ** (2 if name in self._roots else 1)
            (old, old_mean, _), new = moments, (~np.isnan(values)).sum(axis=1)
            mean = np.nansum(values, axis=1) / np.maximum(new, 1)
            share = new / np.maximum(old + new, 1)
            moments[2] += np.nansum((values - mean[:, None]) ** 2, axis=1)
            moments[2] += (mean - old_mean) ** 2 * old * share
            moments[1] = np.where(
                np.isinf(old_mean), old_mean, old_mean + (mean - old_mean) * share
            )
            moments[0] += new

    @np.errstate(invalid="ignore", divide="ignore")
    def columns(self) -> dict[str, np.ndarray]:
        """The summary's columns, with a row for each point."""
        columns = {"trials": np.full(len(self._failures), self._trials), "failures": self._failures}
        for name, (count, mean, squares) in self._moments.items():
            mean = np.where(count, mean, np.nan)
            error = np.where(count > 1, np.sqrt(squares / (count - 1) / count), np.nan)
            if name in self._roots:
                mean = np.sqrt(mean)
                error = error / np.where(mean, 2 * mean, 1)
            columns |= {name: mean, f"{name}_stderr": error}
        return columns
