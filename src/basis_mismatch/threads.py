"""How a batch gets its threads.

A batch is cut into chunks whose bounds do not depend on the number of threads, and BLAS is held
to one thread meanwhile. Results are therefore the same to the bit on any number of threads, and
no more threads run than were given.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
_worker = threading.local()


def thread_count() -> int:
    """The usable cores, capped by OMP_NUM_THREADS and NUMBA_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for name in "OMP_NUM_THREADS", "NUMBA_NUM_THREADS":
        # OpenMP allows a list, with one count for each level of nesting.
        text = os.environ.get(name, "").partition(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            limits.append(int(text))
    return min(limits)


def map_chunks(
    work: Callable[[int, int], T], count: int, size: int, threaded: bool = True
) -> list[T]:
    """`work(start, stop)` for each chunk of `size` items out of `count`, results in order.

    Only code that releases the GIL gains from the threads: `@compiled` functions and BLAS do.
    A call from inside another's `work` stays on its thread.
    """
    bounds, threads = _shared_out(count, size, threaded)
    with single_threaded_blas:
        if threads == 1:
            return [work(*chunk) for chunk in bounds]
        with _pool(threads) as pool:
            return list(pool.map(work, *zip(*bounds, strict=True)))


def each_chunk(
    work: Callable[[int, int], T], count: int, size: int, most: int | None = None
) -> Generator[T, None, None]:
    """The results of `map_chunks` as they come, for a caller that has more to do with each.

    The caller is one of the threads: whenever no result is ready, it takes a chunk from the end.
    It must hold `single_threaded_blas`, and close the iterator if it stops early. Chunks that have
    begun then end on their own. At `most` so many run at once.
    """
    bounds, threads = _shared_out(count, size, True)
    if (threads := min(threads, most or threads)) == 1:
        yield from (work(*chunk) for chunk in bounds)
        return
    pool = _pool(threads - 1)
    waiting = deque((pool.submit(work, *chunk), chunk) for chunk in bounds)
    try:
        while waiting:
            if not waiting[0][0].done() and waiting[-1][0].cancel():
                yield work(*waiting.pop()[1])
            else:
                yield waiting[0][0].result()
                waiting.popleft()
    finally:
        pool.shutdown(wait=not waiting, cancel_futures=True)


def _shared_out(count: int, size: int, threaded: bool) -> tuple[list[tuple[int, int]], int]:
    """The bounds of the chunks, and the number of threads for them."""
    bounds = [(start, min(start + size, count)) for start in range(0, count, size)]
    threaded = threaded and len(bounds) > 1 and not hasattr(_worker, "busy")
    return bounds, min(thread_count(), len(bounds)) if threaded else 1


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True))


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SingleThreadedBlas:
    """Holds BLAS to one thread until the last of any overlapping users has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                counts = [(library, library.get_num_threads()) for library in _blas_libraries()]
                self._restore = [(library, count) for library, count in counts if count != 1]
                for library, _ in self._restore:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                for library, count in self._restore:
                    library.set_num_threads(count)


single_threaded_blas = _SingleThreadedBlas()
