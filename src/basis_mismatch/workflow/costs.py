"""What a job will take, estimated from above from the size of its problem."""

import math
from dataclasses import dataclass

from basis_mismatch.studies.scenes.scene import Scene
from basis_mismatch.studies.trials.batches import MOST_LEVELS
from basis_mismatch.studies.trials.point import Block, Point

# An interpreter with the libraries loaded, while numba compiles.
BASE_MB = 700
_SECONDS_A_FLOP = 2e-9
_SECONDS_A_CALL = 2e-3
_SECONDS_A_SOURCE = 0.1


@dataclass(frozen=True)
class Cost:
    """Peak memory in MB, and run time in minutes."""

    memory: int
    minutes: int

    @classmethod
    def of(cls, size: float, seconds: float) -> "Cost":
        """The cost of a job that holds `size` bytes and computes for `seconds`."""
        return cls(BASE_MB + math.ceil(size / 1e6), 5 + math.ceil(seconds / 60))


def _entry(point: Point) -> int:
    return 16 if point.field == "complex" or point.real_part else 8


def draw_cost(points: list[Point], block: Block) -> Cost:
    """A job that draws matrices and stores them one at a time."""
    sizes = {_entry(p) * p.measurements * max(p.samples, p.atoms) for p in points}
    return Cost.of(3 * max(sizes), 2e-8 * sum(sizes) * len(block.realisations))


def batch_cost(points: list[Point], block: Block, slow: bool) -> Cost:
    """A job that works through every batch of a block, at NKL a vector or, if `slow`, N²K."""
    levels = min(len(points), MOST_LEVELS)
    largest = seconds = results = 0.0
    for p in points:
        N, M, K, L = (
            p.measurements,
            p.samples,
            p.atoms,
            max(p.sparsity, p.candidates * (p.support == "bernoulli")),
        )
        columns = p.vectors or levels * math.ceil(block.count / block.width)
        matrices = 8 * N * max(M, K) + 4 * min(N, K) ** 2 + min(K, 8 * N) ** 2
        matrices += 6 * M * K * p.dimensions if p.kernel else 0
        vectors = columns * (8 * (N + K) + (5 * L * (L + 1) * p.dimensions if p.kernel else 0))
        largest = max(largest, _entry(p) * (matrices + vectors))
        flops = N * K * (N if slow else L) * (_entry(p) / 8) ** 3
        seconds += _SECONDS_A_FLOP * flops * block.count * (p.vectors or 1)
        seconds += (_SECONDS_A_CALL + _SECONDS_A_FLOP * N * K * M) * len(block.realisations)
        results += block.count * (160 + 4 * L * (p.vectors or 1))
    return Cost.of(largest + results, seconds)


def scene_cost(sizes: list[tuple[Scene, int]], block: Block, dense: bool, slow: bool) -> Cost:
    """A job on scenes, each with the K points of its grid. It holds their atoms if `dense`."""
    largest = seconds = 0.0
    for s, K in sizes:
        N, M, T, L = s.measurements, s.samples, s.snapshots, (s.count or 0) + 1
        matrices = 4 * N * M * (s.sensing != "none") + 12 * M * M * s.has_mismatch
        matrices += (4 + 2 * s.dimensions) * max(M, N) * K if dense else 8 * K
        vectors = T * (8 * max(M, N) * L * s.dimensions + 3 * K * dense)
        largest = max(largest, 16 * (matrices + vectors))
        flops = 8 * (matrices * L + 50 * vectors + (200 * N * N * K if slow and dense else 0))
        seconds += block.count * (_SECONDS_A_FLOP * flops + _SECONDS_A_SOURCE * L)
    return Cost.of(largest + 200 * len(sizes) * block.count, seconds)


def table_cost(points: int, block: Block, trials: int, series: int) -> Cost:
    """Aggregation, which holds one block of one series, and every trial of one point."""
    return Cost.of(100 * points * block.count + 48 * trials, 5e-6 * points * trials * series)
