"""How the time and the memory of some work grow with its input."""

import re
import time
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from benchmarks.race import duration

COLUMNS = "Size", "Time", "At 10 times the size", "Growth of time", "Growth of memory"
Work = Callable[[], object]
T = TypeVar("T")


def chosen(cases: dict[str, T], only: str) -> Iterator[tuple[str, T]]:
    return ((name, case) for name, case in cases.items() if re.search(only, name))


def noise(random: np.random.Generator, like: np.ndarray, level: float) -> np.ndarray:
    parts = random.normal(0, level, (*like.shape, 2))
    return parts @ [1, 1j] if np.iscomplexobj(like) else parts[..., 0]


def seconds(work: Work) -> float:
    """The least CPU time of up to five runs, once it has run before."""
    laps: list[float] = []
    while len(laps) < 5 and sum(laps) < 0.3:
        start = time.process_time()
        work()
        laps.append(time.process_time() - start)
    return min(laps)


def peak_bytes(work: Work) -> int:
    """Those that Python and NumPy allocate."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(prepared: Callable[[int], Work], size: int) -> tuple[list[str], list[float]]:
    """The cells of `COLUMNS`, and the two times."""
    works: list[Any] = [prepared(size), prepared(10 * size)]
    works[0]()
    (small, large), times = map(peak_bytes, works), [seconds(work) for work in works]
    ratios = f"{times[1] / times[0]:.1f}×", f"{large / small:.1f}×, to {large / 1e6:.0f} MB"
    return [f"{size:,}", *map(duration, times), *ratios], times
