"""What a job will take, estimated from above from the size of its problem."""

import math
from dataclasses import dataclass

from basis_mismatch.studies.trials.batches import MOST_LEVELS
from basis_mismatch.studies.trials.point import Block, Point

# An interpreter with the libraries loaded, while numba compiles.
BASE_MB = 700
_SECONDS_A_FLOP = 2e-9
_SECONDS_A_CALL = 2e-3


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


def table_cost(points: int, block: Block, trials: int, series: int) -> Cost:
    """Aggregation, which holds one block of one series, and every trial of one point."""
    return Cost.of(100 * points * block.count + 48 * trials, 5e-6 * points * trials * series)
