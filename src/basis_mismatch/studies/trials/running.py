"""Storing the estimates of a block, point by point, without solving any record twice."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from basis_mismatch.studies.trials.batch import Batch, Work
from basis_mismatch.studies.trials.store import DAMAGE, Archive, merged

# A table of estimates, and the seconds that each took.
Timed = tuple[np.ndarray, np.ndarray]
# Batches, each with those of its records that are to be estimated.
Asked = list[tuple[Batch, np.ndarray]]


def read_estimates(archive: Archive, key: str) -> Timed:
    """Those at the point with this key."""
    return archive[key], archive[f"{key}.seconds"]


def store_estimates(
    work: Work,
    estimate: Callable[[Asked, int], tuple[np.ndarray, float]],
    out: Archive,
    known: Callable[[str, int], Timed | None] = lambda *_: None,
    stacked: bool = False,
) -> None:
    """Store each distinct point under its key, and the key of each row.

    `estimate` gets one batch, or several if `stacked`, and a level. `known` may give the first
    records of a point that has so many.
    """
    keys = [point and point.key for point in work.points]
    out.note("keys", keys)
    firsts = {key: row for row, key in reversed(list(enumerate(keys))) if key}
    for rows in work.groups(sorted(firsts.values())):
        total = work.block.count * (work.points[rows[0]].vectors or 1)
        pieces: dict[int, list] = {row: [] for row in rows}
        seconds, done = {row: np.empty(total) for row in rows}, dict.fromkeys(rows, 0)
        for row in rows:
            if earlier := known(keys[row], total):
                done[row] = len(earlier[0])
                seconds[row][: done[row]] = earlier[1]
                pieces[row].append((slice(done[row]), earlier[0]))
        left = [row for row in rows if done[row] < total]
        work.progress.total -= (len(rows) - len(left)) * work.block.count
        for stack in work.stacks(left, stacked) if left else ():
            for level, row in enumerate(left):
                asked = [(batch, np.flatnonzero(batch.places >= done[row])) for batch in stack]
                if len(places := np.concatenate([batch.places[own] for batch, own in asked])):
                    found, time = estimate(asked, level)
                    pieces[row].append((places, found))
                    seconds[row][places] = time / len(places)
        for row in rows:
            out[keys[row]], out[f"{keys[row]}.seconds"] = (
                merged(total, pieces.pop(row)),
                seconds[row],
            )


class Earlier(ExitStack):
    """The archives of other jobs with the same estimator, code and block, the newest first.

    Args:
        whole: Whether a point is only of use with as many trials as are needed now. A solver that
            takes all of them at once rounds by their number.

    Attributes:
        files: The hashes of the user's files behind those that estimates were taken from.
    """

    def __init__(self, paths: Iterable[Path], whole: bool) -> None:
        super().__init__()
        self._whole, self._archives = whole, []
        self.files: dict[str, str] = {}
        for path in paths:
            with suppress(*DAMAGE):
                archive = self.enter_context(Archive(path))
                self._archives.append((path.stat().st_mtime, archive))
        self._archives.sort(key=lambda each: -each[0])

    def known(self, key: str, total: int) -> Timed | None:
        """As many as are stored of the first `total` estimates at a point."""
        best = None
        for _, archive in self._archives:
            with suppress(KeyError, *DAMAGE):
                count = len(archive[f"{key}.seconds"])
                if count == total or not (self._whole or (best and count <= len(best[0]))):
                    estimates, seconds = read_estimates(archive, key)
                    best = estimates[:total], seconds[:total]
                    self.files |= archive.files_behind
                    if count >= total:
                        break
        return best
