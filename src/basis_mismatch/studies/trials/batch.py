"""The unit of work: one realisation's trials, at all the points that differ only in their noise.

A sampler is a subclass of `Batch`. It draws the truth and the data, and all that follows is shared.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np

from basis_mismatch.fingerprint import digest
from basis_mismatch.kernels.base import Kernel
from basis_mismatch.studies.trials.block import Block
from basis_mismatch.studies.trials.grid import Grid
from basis_mismatch.studies.trials.kernel import make_kernel
from basis_mismatch.studies.trials.loading import call_with, load, located
from basis_mismatch.studies.trials.point import Description, Point
from basis_mismatch.studies.trials.progress import Progress
from basis_mismatch.studies.trials.store import Archive

# What starts the name of a stored array that comes from the user's files or code.
OWN = "own-"
# The most noise levels in one batch, so that memory does not grow with the sweep, and the vectors
# or snapshots of a trial from which there is only one.
MOST_LEVELS, _LARGE = 16, 100
# The most values in the data of trials that are solved together.
STACKED = 2**18


def member(draw: Description | str, realisation: int = 0) -> str:
    """The name under which a draw, or the user's array `hash:variable`, is stored."""
    prefix = OWN if isinstance(draw, str) or draw.get("own") else ""
    return f"{prefix}{digest(json.dumps(draw, sort_keys=True))}-{realisation}"


def levels_at_once(point: Point) -> int:
    """How many noise levels a batch may have."""
    return 1 if point.snapshots * (point.vectors or 1) > _LARGE else MOST_LEVELS


class TrueComponents(NamedTuple):
    """The components of a batch's C records, padded with NaN positions and zero amplitudes.

    `positions` and the widths of their `cells` are (C, L, D), and `amplitudes` (C, L, T).
    """

    positions: np.ndarray
    amplitudes: np.ndarray
    cells: np.ndarray


@dataclass(frozen=True, eq=False)
class Work:
    """A block of trials at every point of a sweep.

    Attributes:
        points: None where one is skipped.
        stored: The archives with the block's draws, and with the user's arrays.
        files: Where each of the user's files is, by the hash of its content.
    """

    sampler: type["Batch"]
    points: Sequence[Any]
    block: Block
    stored: Sequence[Archive]
    files: dict[str, str]
    progress: Progress = field(default_factory=Progress)

    def groups(self, rows: Iterable[int] | None = None) -> Iterator[list[int]]:
        """Some points, or all, in the sets that share their batches."""
        alike: dict[str, list[int]] = {}
        rows = [row for row, point in enumerate(self.points) if point] if rows is None else rows
        for row in rows:
            alike.setdefault(replace(self.points[row], noise_variance=0).key, []).append(row)
            self.progress.total += self.block.count
        for same in alike.values():
            most = levels_at_once(self.points[same[0]])
            yield from (same[start : start + most] for start in range(0, len(same), most))

    def batches(self, rows: list[int]) -> Iterator["Batch"]:
        """Those of one group."""
        owners = self.block.owners
        for realisation in self.block.realisations:
            slots = np.flatnonzero(owners == realisation)
            yield self.sampler(self, rows, realisation, slots)
            self.progress.advance(len(rows) * len(slots))

    def stacks(self, rows: list[int], stacked: bool) -> Iterator[list["Batch"]]:
        """The same, one at a time, or many if `stacked` and they share their sensing."""
        point, batches = self.points[rows[0]], self.batches(rows)
        is_shared = stacked and (point.sensing == "none" or ":" in point.sensing)
        most = STACKED // (point.samples * point.snapshots) * is_shared
        while stack := list(islice(batches, max(most, 1))):
            yield stack

    def drawn(self, draw: Description | str, realisation: int = 0) -> np.ndarray:
        """What an earlier rule has stored. A replay has only the user's, and draws ours again."""
        name = member(draw, realisation)
        if archive := next((each for each in self.stored if name in each), None):
            return (_array if isinstance(draw, str) else Archive.__getitem__)(archive, name)
        if isinstance(draw, str) or draw.get("own"):
            raise ValueError(f"the stored draws lack {name}")
        return self.sampler.draw(draw, realisation, self.files)


@lru_cache(maxsize=3)
def _array(archive: Archive, name: str) -> np.ndarray:
    return archive[name]


@dataclass(frozen=True, eq=False)
class Batch(ABC):
    """C records, one for each trial and vector, at each noise level.

    `rows` are its points in the sweep, one for each level, and `slots` its trials in the block.

    Attributes:
        noise_chance: The probability with which the noise passes `residual_norm`. None takes the
            root of its mean square.
        scales_penalty: Whether `penalty` follows the norms of the atoms, or takes them to be one.
    """

    work: Work
    rows: list[int]
    realisation: int
    slots: np.ndarray

    point_class: ClassVar[type[Point]]
    noise_chance: ClassVar[float | None] = None
    scales_penalty: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def draw(cls, draw: Description, realisation: int, files: dict[str, str]) -> np.ndarray:
        """Make one of `Point.draws`."""

    @property
    @abstractmethod
    def truth(self) -> TrueComponents: ...

    @abstractmethod
    def y(self, level: int) -> np.ndarray:
        """The data, (N, C, T). Every noise level scales the same draw."""

    @property
    @abstractmethod
    def sensing(self) -> np.ndarray | None:
        """Ψ, or None if it would change nothing."""

    @property
    @abstractmethod
    def axis(self) -> Grid | None:
        """The estimator's grid, if there is a kernel."""

    @property
    @abstractmethod
    def grid(self) -> np.ndarray:
        """The K positions that the estimator believes in."""

    @abstractmethod
    def columns(self, order: int, used: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Some columns of the estimator's dictionary, or of its derivative per cell of the grid.

        With several coordinates the derivative is (D, N, K).
        """

    @property
    @abstractmethod
    def sparsity(self) -> Any:
        """What an estimator is told of L: a number, one for each record, or None."""

    @property
    @abstractmethod
    def search(self) -> np.ndarray | None:
        """The range to search, where the kernel or the grid does not show it."""

    def peaks(self, support: np.ndarray, sizes: np.ndarray) -> np.ndarray | None:
        """Which of (C, S) atoms in use stand for components, if not just the largest."""
        return None

    @property
    def point(self) -> Any:
        """That of its first noise level."""
        return self.work.points[self.rows[0]]

    @cached_property
    def noise(self) -> np.ndarray:
        """The variance at each level."""
        return np.array([self.work.points[row].noise_variance for row in self.rows])

    @property
    def trials(self) -> np.ndarray:
        """Their numbers."""
        return self.work.block.size * self.work.block.index + self.slots

    @property
    def vectors(self) -> int:
        """The records of one trial."""
        return self.point.vectors or 1

    @cached_property
    def places(self) -> np.ndarray:
        """Where each record stands among those of the block."""
        return (self.slots[:, None] * self.vectors + np.arange(self.vectors)).ravel()

    @cached_property
    def kernel(self) -> Kernel | None:
        """The nominal one."""
        return self.point.kernel and make_kernel(self.point.kernel, self.work.files)[0]

    def where(self, level: int, record: int) -> str:
        """A record's trial, for a message."""
        return f"trial {self.trials[record // self.vectors]} (sweep point {self.rows[level] + 1})"

    def as_given(self, values: np.ndarray) -> np.ndarray:
        """Without the last axis, if that is one snapshot."""
        return values[..., 0] if self.point.snapshots == 1 else values

    def as_positions(self, points: np.ndarray) -> np.ndarray:
        """(L, D) points as users have them."""
        return points[:, 0] if points.shape[1] == 1 else points

    def offered(self, name: str, level: int, record: int) -> Any:
        """What a user's measure or bound can be given of one record."""
        match name:
            case "kernel" | "sensing":
                return getattr(self, name)
            case "y":
                return self.as_given(_data(self, level)[:, record])
            case "positions" | "amplitudes":
                real = np.isfinite(self.truth.positions[record, :, 0])
                shaped = self.as_positions if name == "positions" else self.as_given
                return shaped(getattr(self.truth, name)[record, real])
        return getattr(self.work.points[self.rows[level]], name)

    def call(self, own: Description, level: int, record: int, **more: Any) -> Any:
        """Call a user's `function` with what it `takes`, and with the `swept` options."""
        named = {n: more[n] if n in more else self.offered(n, level, record) for n in own["takes"]}
        named |= {name: self.point.options[name] for name in own["swept"]}
        function = load(located(own["function"], self.work.files))
        seed = [self.point.seed, int(self.trials[record // self.vectors]), 1]
        return call_with(function, f"on {self.where(level, record)}", seed, (), named)


@lru_cache(maxsize=1)
def _data(batch: Batch, level: int) -> np.ndarray:
    return batch.y(level)
