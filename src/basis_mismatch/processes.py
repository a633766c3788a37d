"""How a long batch of work in Python gets other processes, since threads would only wait."""

import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from multiprocessing import current_process
from typing import Any, TypeVar

from basis_mismatch import threads

T = TypeVar("T")

# A process takes a second or two to start, and some hundred megabytes.
_WORTHWHILE_SECONDS, _MOST_HELPERS, _IDLE_SECONDS = 4.0, 7, 20
_SHARE_SECONDS = 1.0


def each_item(
    items: Iterable[int],
    here: Callable[[int], T],
    elsewhere: Callable[[list[int]], Callable[[], list[T]]],
) -> Iterator[T]:
    """The result for each item, in any order.

    The caller works through them `here`. If that is going to take long, helper processes get some,
    as the function that `elsewhere` gives for them. Both ways must give the same result.
    """
    helpers = 0 if current_process().daemon else min(threads.thread_count() - 1, _MOST_HELPERS)
    waiting, running = deque(items), list[Future]()
    count, total, longest = 0, 0.0, 0.0
    while waiting:
        start = time.perf_counter()
        yield here(waiting.popleft())
        seconds = time.perf_counter() - start
        count, total, longest = count + 1, total + seconds, max(longest, seconds)
        each = (total - longest) / count  # The longest may have been spent on loading code.
        is_long = bool(running) or each * len(waiting) > _WORTHWHILE_SECONDS
        for done in [future for future in running if future.done()]:
            running.remove(done)
            yield from done.result()
        # Each helper has a second share at hand, and the shares shrink towards the end.
        while is_long and len(running) < 2 * helpers and len(waiting) > 2 * helpers:
            size = min(_SHARE_SECONDS / each, len(waiting) / (4 * helpers + 2))
            share = [waiting.pop() for _ in range(max(1, int(size)))]
            running.append(_helpers(helpers).submit(elsewhere(share)))
    for future in running:
        yield from future.result()


def _helpers(count: int) -> Any:
    """Unlike those of the standard library, loky's do not run the caller's script again."""
    from loky import get_reusable_executor

    return get_reusable_executor(
        count,
        timeout=_IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )
