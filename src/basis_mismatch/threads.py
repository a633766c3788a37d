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
    def begin() -> None:
        _worker.busy = True
        _limit(per_thread=True)

    return ThreadPoolExecutor(threads, initializer=begin)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_per_thread(library: Any) -> bool:
    """Whether a limit binds only the thread that sets it, as threadpoolctl's README lists them."""
    api = library.internal_api
    return bool(api == "mkl" or (api == "openblas" and library.threading_layer == "openmp"))


@cache
def _setter(library: Any) -> Callable[[int], object]:
    """The function that sets a library's limit, from whichever thread it is called.

    threadpoolctl gives the process-wide limit of OpenBLAS to the first thread that sets it, and
    ignores all others while that one lives. OpenBLAS's own function neither needs nor takes that
    right, so the caller's own use of threadpoolctl is not disturbed.
    """
    if library.internal_api == "openblas" and not _is_per_thread(library):
        for getter in library.check_symbols:
            if setter := getattr(library.dynlib, getter.replace("_get_", "_set_"), None):
                return setter
    return library.set_num_threads


def _limit(per_thread: bool) -> dict[Any, int]:
    """Set the libraries of one kind to one thread. Returns the earlier counts of those changed."""
    changed = {}
    for library in _blas_libraries():
        if _is_per_thread(library) == per_thread and (count := library.get_num_threads()) != 1:
            changed[library] = count
            _setter(library)(1)
    return changed


def _restore(counts: dict[Any, int]) -> None:
    for library, count in counts.items():
        if library.get_num_threads() == 1:  # Any other count was chosen by someone meanwhile.
            _setter(library)(count)


class _SingleThreadedBlas:
    """Holds BLAS to one thread, for any number of nested or overlapping users.

    A process-wide limit lasts until the last user has left. A thread's own ends with its block.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shared: dict[Any, int] = {}
        self._blocks: dict[int, list[dict[Any, int]]] = {}

    def __enter__(self) -> None:
        with self._lock:
            self._shared |= _limit(per_thread=False)
            self._blocks.setdefault(threading.get_ident(), []).append(_limit(per_thread=True))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            blocks = self._blocks[threading.get_ident()]
            _restore(blocks.pop())
            if not blocks:
                del self._blocks[threading.get_ident()]
            if not self._blocks:
                _restore(self._shared)
                self._shared = {}


single_threaded_blas = _SingleThreadedBlas()
