"""How a batch gets its threads.

A batch is cut into chunks whose bounds do not depend on the number of threads, and BLAS is held
to one thread meanwhile. Results are therefore the same to the bit on any number of threads, and
no more threads run than were given.
"""

import os
import threading
from collections.abc import Callable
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
    starts = range(0, count, size)

    def run(start: int) -> T:
        return work(start, min(start + size, count))

    threaded = threaded and len(starts) > 1 and not hasattr(_worker, "busy")
    threads = min(thread_count(), len(starts)) if threaded else 1
    with single_threaded_blas:
        if threads == 1:
            return [run(start) for start in starts]
        with ThreadPoolExecutor(
            threads, initializer=setattr, initargs=(_worker, "busy", True)
        ) as pool:
            return list(pool.map(run, starts))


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
